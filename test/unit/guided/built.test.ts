import { expect, test } from "vitest";
import { cliWith } from "../../support/cli.ts";
import { code } from "./setup.ts";

// Each parser is loaded when it is first needed, which a bundle does differently from the source.
test.each([
  ["a.yaml", "limit: 1", "limit: [2"],
  ["a.json", '{ "limit": 1 }', '{ "limit": 2'],
  ["a.ts", "const limit: number = 1;", "const limit: number = (2;"],
  ["a.py", "limit = 1", "limit = (2"],
  ["a.go", "const limit = 1", "const limit = (2"],
  ["a.rs", "const limit: u8 = 1;", "const limit: u8 = (2;"],
  ["A.java", "class A { int limit = 1; }", "class A { int limit = (2; }"],
])("the built CLI refuses a broken %s, and takes the next answer", async (path, old, broken) => {
  const replies = [broken, old.replace("1", "2")];
  const { run, disk } = await cliWith({ files: { [path]: `${old}\n` }, summary: () => code(replies.shift()) });
  expect((await run("--yes", "--profile", "guided", `Set the limit in ${path} to 2.`)).code).toBe(0);
  expect(disk.read(path)).toBe(`${old.replace("1", "2")}\n`);
});
