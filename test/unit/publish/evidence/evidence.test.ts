import { expect, test } from "vitest";
import { answer, callResults, ended, engineWith } from "../../../support/engine.ts";
import { calls, commit, edit, finish, promptText, write } from "../../../support/scripted-model.ts";
import { fix, minusTest, skipAdds, sumProject, sumTest } from "../../../support/sum-project.ts";

const evidenceOf = (chat) => chat.events.filter(({ type }) => type === "evidence");
const summary = (chat) =>
  evidenceOf(chat)
    .at(-1)
    .findings.map(({ code, message }) => `${code.slice(6)}: ${message}`);
const editor = { save: async () => {}, watchErrors: async () => async () => [] };

async function commitOf(files, edits, options = {}) {
  const world = await engineWith({
    files,
    script: [calls(...edits), calls(commit, finish), calls(finish)],
    ...options,
  });
  return { ...world, end: await world.run() };
}

test("a real fix is red, then green, and its receipt says so", async () => {
  const { chat, end, model } = await commitOf(sumProject(), [fix, minusTest]);
  expect(summary(chat)).toEqual(["red_green: 1 new test fails before and passes after."]);
  expect(end.receipt).toMatchObject({
    changed: ["sum.js", "test/minus.test.js"],
    checks: [{ name: "test", status: "passed" }],
    findings: [{ tests: [{ name: "minus", path: "test/minus.test.js", line: 4 }] }],
  });
  expect(model.requests).toHaveLength(2);
});

test("a test of a new name is weaker evidence", async () => {
  const edits = [
    edit("sum.js", "exports", "exports.two = () => 2;\nexports"),
    write("test/two.test.js", sumTest("two", "two(), 2")),
  ];
  expect(summary((await commitOf(sumProject(), edits)).chat)).toEqual([
    expect.stringMatching(/^red_green: .*weaker evidence/),
  ]);
});

test("a test that never failed is a doubt, which the model hears once and which blocks nothing", async () => {
  const { chat, end, disk, model } = await commitOf(sumProject(), [
    fix,
    write("test/zero.test.js", sumTest("zero", "sum(0, 0), 0")),
  ]);
  expect(summary(chat)).toEqual([expect.stringMatching(/^never_red: 1 new test passes on the old code too/)]);
  expect(promptText(model.requests.at(-1)).match(/on the old code too/g)).toHaveLength(1);
  expect([end.status, disk.has("test/zero.test.js")]).toEqual(["completed", true]);
});

test("a test that was bent to fit broken code is a doubt, and no proof", async () => {
  const { chat } = await commitOf(sumProject(), [
    edit("sum.js", "+ b", "* b"),
    edit("test/sum.test.js", "), 5", "), 6"),
  ]);
  expect(summary(chat)).toEqual(["changed_to_pass: 1 old test fails on the new code, and the draft changed it."]);
});

test("without per-test results the exit code decides, and a JUnit file names the tests", async () => {
  const quiet = await commitOf(sumProject({ command: "node test/minus.test.js >/dev/null" }), [fix, minusTest]);
  expect(summary(quiet.chat)).toEqual([
    expect.stringMatching(/^red_green: The check "test" fails with the draft's tests/),
  ]);
  const command = "node --test --test-reporter=junit >report.xml";
  const named = await commitOf(sumProject({ command, junit: "report.xml" }), [fix, minusTest]);
  expect(summary(named.chat)).toEqual(["red_green: 1 new test fails before and passes after."]);
});

test("unchecked code is said to be so, and evidence never asks to run a check", async () => {
  const { chat } = await commitOf(sumProject({ gate: false }), [fix, minusTest], { yes: false });
  expect(chat.state.requests).toMatchObject([{ request: { kind: "review" } }]);
  expect(summary(chat)).toEqual([
    expect.stringMatching(/^unknown: .*needs an approval/),
    expect.stringMatching(/^none: /),
  ]);
});

test("the setting turns it off", async () => {
  const { chat, end } = await commitOf(sumProject(), [skipAdds], { settings: { evidence: false } });
  expect([evidenceOf(chat), end.receipt.changed]).toEqual([[], ["test/sum.test.js"]]);
});

test("a gate that asks for evidence holds a doubt back until the user overrides it, under review: auto too", async () => {
  const { chat, disk, run } = await engineWith({
    files: sumProject({ evidence: true }),
    script: [calls(skipAdds, commit), calls(commit), calls(finish)],
    settings: { review: "auto" },
  });
  await run();
  expect(callResults(chat)[1]).toMatchObject({
    code: "gate.failed",
    text: expect.stringContaining("1 test was skipped."),
  });
  expect(disk.read("test/sum.test.js")).not.toContain("skip");
  expect((await answer(chat, { kind: "accept" })).receipt).toMatchObject({
    overridden: true,
    findings: [{ code: "tests.weakened" }],
  });
});

test("in the editor the review opens first, and fills in, also after a reload or an edit", async () => {
  const autoAnswer = (request) => (request.kind === "review" ? undefined : { kind: "accept" });
  const { chat, engine, open } = await commitOf(sumProject(), [fix, minusTest], { editor, autoAnswer });
  expect([chat.state.requests.length, chat.state.evidence]).toEqual([1, { findings: [], pending: true }]);
  await engine.dispose();
  const reloaded = await (await open()).chat(chat.id);
  await expect.poll(() => summary(reloaded), { timeout: 30_000 }).toEqual([expect.stringMatching(/^red_green/)]);
  await reloaded.amend("test/minus.test.js", Buffer.from(sumTest("minus", "sum(1, 1), 2")));
  await expect.poll(() => summary(reloaded), { timeout: 30_000 }).toEqual([expect.stringMatching(/^never_red/)]);
  expect((await answer(reloaded, { kind: "accept" })).receipt.findings).toMatchObject([{ code: "tests.never_red" }]);
});

test("a user who accepts at once is not kept waiting, and the receipt says what was not compared", async () => {
  const command = "grep -q abs sum.js && sleep 600; true";
  const autoAnswer = (request) => (request.kind === "review" ? undefined : { kind: "accept" });
  const { chat } = await commitOf(sumProject({ command }), [fix, minusTest], { editor, autoAnswer });
  const { receipt } = await answer(chat, { kind: "accept" });
  expect(receipt.findings).toMatchObject([
    { code: "tests.unknown", message: expect.stringContaining("without comparing") },
  ]);
});

test("a gate may allow the failures that were there, but no new one, and lists failing tests first", async () => {
  const files = { ...sumProject({ allow_existing_failures: true }), "test/minus.test.js": minusTest[1].content };
  const script = [calls(edit("sum.js", "+ b", "* b"), commit), calls(edit("sum.js", "* b", "+ (b)"), commit, finish)];
  const { chat, run } = await engineWith({ files, script });
  const end = await run();
  expect(callResults(chat)[1].text).toMatch(
    /did not before[\s\S]*2 failing tests of 2 that ran:\n- minus \(test\/minus\.test\.js:4\)\n- adds/,
  );
  expect(callResults(chat)[1].text).not.toContain("TAP version");
  expect(summary(chat)).toEqual(["failed_before: 1 test fails without the draft too."]);
  expect(end).toMatchObject({ status: "completed", receipt: { checks: [{ status: "failed", failedBefore: true }] } });
});

test("a failure that the chat's own command caused is not an existing one", async () => {
  const entry = { command: "! grep -H bad *.txt", gate: true, allow_existing_failures: true };
  const files = { "a.txt": "bad\n", "b.txt": "good\n", ".drydock/checks.json": JSON.stringify({ lint: entry }) };
  const set = (word) => ["run_command", { command: `echo ${word} > b.txt` }];
  const { chat, run } = await engineWith({ files, script: [calls(set("bad"), finish), calls(set("fine"), finish)] });
  expect((await run()).status).toBe("completed");
  expect(callResults(chat).map(({ code }) => code)).toEqual([undefined, "gate.failed", undefined, undefined]);
});

test("a run that tried to edit and changed nothing is told once, and a plain answer costs one request", async () => {
  const claim = { text: "The edit has been made." };
  const { run, model } = await engineWith({
    files: { "a.txt": "old\n" },
    script: [calls(edit("a.txt", "absent", "new")), claim, claim],
  });
  expect(await run()).toMatchObject({ status: "completed", receipt: { changed: [], drafted: [] } });
  expect(promptText(model.requests[2]).match(/No files changed/g)).toHaveLength(1);
  await run("What is in a.txt?");
  expect(model.requests).toHaveLength(4);
});

test("the escalate role takes the draft and its failures over, for that run only, before the user is asked", async () => {
  const entry = { command: "grep good a.txt", gate: true };
  const replies = {
    scripted: [calls(write("a.txt", "bad\n"), commit), calls(commit)],
    strong: [calls(write("a.txt", "good\n"), commit), calls(finish)],
  };
  const { chat, disk, model, run } = await engineWith({
    files: { ".drydock/checks.json": JSON.stringify({ test: entry }) },
    script: (request) => replies[request.model].shift(),
    settings: { roles: { escalate: { model: "test/strong" } } },
    autoAnswer: (request) => (request.topic === "check" ? { kind: "accept" } : undefined),
  });
  await run();
  await chat.answer(chat.state.requests[0].id, { kind: "accept" }, { model: "test/scripted" });
  expect([(await ended(chat)).status, disk.read("a.txt"), chat.state.run.model]).toEqual([
    "completed",
    "good\n",
    "test/scripted",
  ]);
  expect(model.requests.map((request) => request.model)).toEqual(["scripted", "scripted", "strong", "strong"]);
  expect(promptText(model.requests[2])).toMatch(/did not pass[\s\S]*You take over/);
});
