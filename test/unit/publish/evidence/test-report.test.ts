import fs from "node:fs";
import { expect, test } from "vitest";
import { readTestReport } from "../../../../src/publish/evidence/test-report.ts";

/** What each runner really printed for a suite with a wrong result, a missing name and a file that does not load. */
const printed = (name) => fs.readFileSync(new URL(`../../../fixtures/test-output/${name}`, import.meta.url), "utf8");
const locate = (file) => file.replace("/project/", "");
const brief = ({ name, unloaded, missingName }) =>
  `${name}${unloaded ? " (unloaded)" : ""}${missingName ? " (name)" : ""}`;

test.each([
  ["node-tap.txt", 5, ["fails # here", "group > inner fails (name)", "test/b.test.js (unloaded) (name)"]],
  ["node-spec.txt", 5, ["fails # here", "inner fails (name)", "test/b.test.js (unloaded) (name)"]],
  ["vitest.txt", 3, ["b.test.js (unloaded) (name)", "fails", "group > inner fails (name)"]],
  ["jest.txt", 3, ["fails", "group > inner fails (name)", "b.test.js (unloaded) (name)"]],
  ["mocha.txt", 3, ["fails", "group > inner fails (name)"]],
  ["pytest.txt", 4, ["test_fails", "TestGroup > test_inner[a - b] (name)", "test_b.py (unloaded) (name)"]],
  ["unittest.txt", 4, ["Group > test_inner (name)", "test_b (unloaded) (name)", "Group > test_fails"]],
  ["cargo.txt", 2, ["group > fails"]],
  ["cargo-build.txt", undefined, ["tests/b.rs (unloaded) (name)"]],
  ["go.txt", undefined, ["shop > TestFails", "shop > TestGroup > inner_fails", "shop/b (unloaded) (name)"]],
])("reads %s, with either line ending", (file, ran, failed) => {
  for (const output of [printed(file), printed(file).replaceAll("\n", "\r\n")]) {
    const { report } = readTestReport({ output }, locate);
    expect([report.ran, report.failed.map(brief)]).toEqual([ran, failed]);
    expect(report.partial === true).toBe(file.startsWith("cargo"));
  }
});

test("reads each package of a recursive pnpm run, with its folder", () => {
  const script = (folder, file) => `${folder} test$ run\n${printed(file).replace(/^/gm, `${folder} test: `)}\n`;
  const output = script("packages/a", "vitest.txt") + script("packages/b", "mocha.txt");
  const { report } = readTestReport({ output });
  expect([report.ran, report.failed.length, report.partial]).toEqual([6, 5, undefined]);
  expect(report.failed[0].path).toBe("packages/a/b.test.js");
  expect(readTestReport({ output: `${output} ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL\n` }).report.partial).toBe(true);
});

test("a JUnit file wins over the output, unless it is cut off", () => {
  const [output, junit] = [printed("pytest.txt"), printed("pytest.xml")];
  expect(readTestReport({ output, junit }).report).toMatchObject({ runner: "JUnit", failed: { length: 3 } });
  expect(readTestReport({ output, junit: junit.slice(0, 900) }).report.runner).toBe("pytest");
  expect(readTestReport({ output: "", junit: printed("node-junit.xml") }).report.failed).toHaveLength(3);
});

test("the failing tests come first, with their places, and then what each said", () => {
  const { failures } = readTestReport({ output: printed("node-tap.txt") }, locate);
  expect(failures).toMatch(/^3 failing tests of 5 that ran:\n- fails # here \(test\/a\.test\.js:2\)\n/);
  expect(failures).toContain("1 == 2");
  expect(failures).toContain("Cannot find module '../missing.js'");
  expect(failures).not.toContain("inner passes");
});

test("a run that stops early or hides its failures' names is partial, and other output is no report", () => {
  const stopped = "FAILED a.py::test_a - no\n!!!!! stopping after 1 failures !!!!!\n1 failed in 0.01s\n";
  for (const output of [stopped, "2 failed, 1 passed in 0.10s\n", "TAP version 13\nnot ok 1 - a\n"]) {
    expect(readTestReport({ output }).report.partial).toBe(true);
  }
  expect(readTestReport({ output: "src/a.ts(1,1): error TS2304: Cannot find name 'x'.\nok\n" })).toBeUndefined();
});
