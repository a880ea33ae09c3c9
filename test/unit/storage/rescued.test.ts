import fs from "node:fs";
import { expect, test } from "vitest";
import { engineWith } from "../../support/engine.ts";
import { calls, commit, edit, toolResults } from "../../support/scripted-model.ts";
import { intercepting } from "../workspace/intercept.ts";

test("a write to the old file after the commit's record is rescued, and named to the user and the model", async () => {
  const script = [calls(edit("a.txt", "one", "two"), commit), { text: "Done." }];
  const { run, disk, engine, model } = await engineWith({ files: { "a.txt": "one\n" }, script });
  const held = fs.openSync(disk.at("a.txt"), "r+");
  const log = `${engine.workspace.storageDir}/commits/log.jsonl`;
  await intercepting(() => fs.existsSync(log) && fs.writeSync(held, "ONE", 0), run);
  fs.closeSync(held);
  const [note] = engine.workspace.recovered;
  const [, copy] = /kept at (.+)\.$/.exec(note);
  expect([disk.read("a.txt"), fs.readFileSync(copy, "utf8")]).toEqual(["two\n", "ONE\n"]);
  expect(toolResults(model.requests.at(-1)).at(-1)).toContain(note);
});
