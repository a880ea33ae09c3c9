import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { AcceptanceMemory } from "../../../../src/features/subtasks/acceptance-memory.ts";
import { delegate, submit } from "../../../support/cast.ts";
import { scratch } from "../../../support/scratch.ts";
import { calls, commit, read, toolResults, write } from "../../../support/scripted-model.ts";
import { jobsOf, team } from "./setup.ts";

const task = (name) => calls(delegate(name, { checks: ["good"] }));
const writes = (file, text) => calls(write(file, text), submit);
const roles = () => ({
  parent: [task("ALPHA"), task("BRAVO"), calls(commit), calls(read("@rules/acceptance/summary.md"))],
  ALPHA: [writes("a.txt", "fine\n")],
  BRAVO: [writes("b.txt", "bad\n"), writes("b.txt", "fine\n")],
});
const folderOf = ({ workspace }) => path.join(workspace.storageDir, "acceptance");

test("outcomes are summed up with their denominator, hold nothing of the task, and can be cleared", async () => {
  const { run, chat, engine, seen } = await team(roles());
  await run();
  expect(toolResults(seen.parent[4]).at(-1)).toMatch(
    /test\/scripted; profile code, checks good.*: 1 of 2 first time, 1 of 2 after repair/,
  );
  expect(jobsOf(chat).map(({ history }) => history)).toEqual([undefined, { firstTime: 1, total: 1 }]);
  expect(fs.readFileSync(path.join(folderOf(engine), "outcomes.json"), "utf8")).not.toMatch(
    /ALPHA|\.txt|says bad|It works/,
  );
  await engine.clearAcceptanceMemory();
  expect(fs.existsSync(folderOf(engine))).toBe(false);
});

test("switched off, it stores nothing", async () => {
  const { run, engine } = await team(roles(), { settings: { acceptanceMemory: false } });
  await run();
  expect(fs.existsSync(folderOf(engine))).toBe(false);
});

test("a storage failure changes no verdict", async () => {
  const { run, chat, engine } = await team(roles());
  fs.mkdirSync(engine.workspace.storageDir, { recursive: true });
  fs.writeFileSync(folderOf(engine), "in the way");
  await run();
  expect(jobsOf(chat).map(({ phase }) => phase)).toEqual(["accepted", "accepted"]);
});

test("it keeps the last 128, each once, apart by model", async () => {
  const contract = { schemas: [], checks: ["t"], review: false, maxRepairs: 2, maxTurns: 20 };
  const terms = (ref) => ({ model: { client: { ref } }, profile: { name: "code" }, contract });
  const disk = scratch();
  const memory = new AcceptanceMemory(disk.dir);
  const passed = { stopReason: "accepted", repairs: 0 };
  await memory.add("first", terms("a/one"), passed);
  const [outcome] = JSON.parse(disk.read("acceptance/outcomes.json")).outcomes;
  const outcomes = Array.from({ length: 128 }, (_, id) => ({ ...outcome, id: `${id}` }));
  disk.write("acceptance/outcomes.json", JSON.stringify({ format: 1, outcomes }));
  await Promise.all(
    ["x", "x", "y"].map((id) => memory.add(id, terms("a/two"), { ...passed, repairs: id === "y" ? 1 : 0 })),
  );
  expect([await memory.tally(terms("a/one")), await memory.tally(terms("a/two"))]).toEqual([
    { firstTime: 126, total: 126 },
    { firstTime: 1, total: 2 },
  ]);
});
