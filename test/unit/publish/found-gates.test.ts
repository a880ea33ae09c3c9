import { expect, test } from "vitest";
import { callResults, ended, engineWith } from "../../support/engine.ts";
import { calls, finish } from "../../support/scripted-model.ts";

const write = (path, content) => ["write_file", { path, content }];
const commit = ["commit", { message: "Change" }];

test("/gates commits the found checks and nothing of the draft, and they then hold commits back", async () => {
  const { chat, disk, run, engine } = await engineWith({
    files: { Makefile: "test:\n\t@test ! -e bad.txt\nlint:\n\t@false\n" },
    script: [
      calls(write("good.txt", "x"), ["check", { name: "test" }], commit, finish),
      calls(write("bad.txt", "x"), commit),
      calls(["commit", { message: "Drop", discard: true }], finish),
    ],
  });
  await run();
  expect(chat.events.findLast(({ type }) => type === "commit.changed").checks).toMatchObject([{ found: true }]);
  await expect(chat.send({ text: "/gates tests" })).rejects.toThrow("/gates test lint");

  await engine.approvals.add("check", "make lint");
  await chat.draft.writeText("unreviewed.txt", "x");
  await chat.send({ text: "/gates" });
  await ended(chat);
  expect(JSON.parse(disk.read(".drydock/checks.json"))).toEqual({
    test: { command: "make test", gate: true, confined: true },
    lint: { command: "make lint" },
  });
  expect(chat.draft.changes.map(({ path }) => path)).toEqual(["unreviewed.txt"]);
  await expect(chat.send({ text: "/gates lint" })).rejects.toThrow('Set "gate": true');

  await run();
  expect(callResults(chat).map(({ code }) => code)).toContain("gate.failed");
  expect(disk.has("bad.txt")).toBe(false);
});
