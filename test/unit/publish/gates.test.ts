import { expect, test } from "vitest";
import { passGates } from "../../../src/publish/gates.ts";
import { checkTool } from "../../../src/tools/built-in/check.ts";
import { checksWith } from "./checks-setup.ts";

const gated = async (text) => {
  const w = await checksWith({ test: { command: "grep -q good a.txt {args}", gate: true } }, { "a.txt": text });
  return {
    ...w,
    pass: async () => passGates(await w.context(), w.draft),
    overrides: () => w.user.asked.filter(({ topic }) => topic === "gate"),
  };
};

test.each([
  ["good", "It passes without your draft"],
  ["broken", "It also fails without your draft"],
])("a failure over a %s workspace says: %s", async (text, message) => {
  const w = await gated(text);
  await w.put("a.txt", "bad");
  await expect(w.pass()).rejects.toMatchObject({ code: "gate.failed", message: expect.stringContaining(message) });
});

test("a pass stands until the tree changes, and through the commit", async () => {
  const w = await gated("old");
  await w.put("a.txt", "good");
  await checkTool.run({}, await w.context());
  await w.pass();
  await w.commit();
  w.events.push({ type: "commit.changed", checks: [w.events[0].result] });
  await w.pass();
  expect(w.events).toHaveLength(2);
  w.disk.write("a.txt", "bad");
  await expect(w.pass()).rejects.toThrow("The run cannot end yet");
});

test("a pass with arguments does not stand for the gate", async () => {
  const w = await gated("bad");
  await w.put("b.txt", "good");
  expect((await checkTool.run({ args: ["b.txt"] }, await w.context())).code).toBeUndefined();
  await expect(w.pass()).rejects.toMatchObject({ code: "gate.failed" });
});

test("a pass does not stand for a new definition that the same draft brought", async () => {
  const w = await gated("good");
  await w.put(".drydock/checks.json", '{"test": {"command": "false", "gate": true}}');
  await w.pass();
  await w.commit();
  await expect(w.pass()).rejects.toMatchObject({ code: "gate.failed" });
});

test("the user is asked only when the model insists on a tree that the gate refused", async () => {
  const w = await gated("good");
  await w.put("a.txt", "bad");
  await checkTool.run({}, await w.context());
  await expect(w.pass()).rejects.toThrow();
  await w.put("a.txt", "worse");
  await expect(w.pass()).rejects.toThrow();
  expect(w.overrides()).toEqual([]);

  w.user.answer = { kind: "reject", reason: "Fix it properly" };
  await expect(w.pass()).rejects.toThrow("Fix it properly");
  w.user.answer = { kind: "accept" };
  await w.pass();
  await w.put("a.txt", "worst");
  await w.pass();
  expect([w.overrides().length, w.events.at(-1).type]).toEqual([2, "gates.overridden"]);
});

test("a broken checks.json lets through only its own repair", async () => {
  const w = await checksWith("{");
  await w.put(".drydock/checks.json", "{}");
  await passGates(await w.context(), w.draft);
  await w.put("a.txt", "");
  await expect(passGates(await w.context(), w.draft)).rejects.toThrow("checks.json:1: Invalid JSON");
});
