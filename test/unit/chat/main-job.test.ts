import { expect, test } from "vitest";
import { answer, callResults, ended, engineWith } from "../../support/engine.ts";
import { calls, commit, edit, finish, promptText, read, toolResults, write } from "../../support/scripted-model.ts";

const TEN_LINES = Array.from({ length: 10 }, (_, i) => `line ${i}\n`).join("");
const askColour = ["ask_user", { question: "Which colour?", options: ["red", "blue"] }];

test("nothing reaches the files until the review is accepted, and undo takes it back", async () => {
  const script = [calls(edit("a.txt", "old", "new"), commit, finish)];
  const { run, chat, disk, engine } = await engineWith({ files: { "a.txt": "old\n" }, script, yes: false });
  expect((await run()).status).toBe("waiting");
  expect(disk.read("a.txt")).toBe("old\n");
  expect(await answer(chat, { kind: "accept" })).toMatchObject({ status: "completed", summary: "All done." });
  expect(disk.read("a.txt")).toBe("new\n");
  await engine.undo();
  expect(disk.read("a.txt")).toBe("old\n");
  expect(chat.state.items.find(({ kind }) => kind === "commit").commit.state).toBe("undone");
});

test("a rejection empties the draft, tells the model why and holds back finish", async () => {
  const { run, chat, disk, model } = await engineWith({
    script: [calls(write("a.txt", "x\n"), commit, finish)],
    yes: false,
  });
  await run();
  await answer(chat, { kind: "reject", reason: "Wrong folder" });
  expect([disk.has("a.txt"), chat.state.draft]).toEqual([false, []]);
  expect(toolResults(model.requests[1]).join()).toMatch(/Wrong folder.*round\.failed/s);
});

test("a rejected hunk stays out and is shown to the model", async () => {
  const script = [calls(edit("a.txt", "line 0", "first"), edit("a.txt", "line 9", "last"), commit, finish)];
  const { run, chat, disk, model } = await engineWith({ files: { "a.txt": TEN_LINES }, script, yes: false });
  await run();
  const [, second] = await chat.draft.hunks("a.txt");
  await answer(chat, { kind: "accept", rejected: [{ path: "a.txt", hunks: [second.id] }] });
  expect(disk.read("a.txt")).toBe(TEN_LINES.replace("line 0", "first"));
  expect(toolResults(model.requests[1]).join()).toMatch(/rejected these hunks of a\.txt.*\+last/s);
});

test("what the user types between the card and the click is kept", async () => {
  const script = [calls(edit("a.txt", "line 0", "first"), commit, finish)];
  const { run, chat, disk } = await engineWith({ files: { "a.txt": TEN_LINES }, script, yes: false });
  await run();
  disk.write("a.txt", `${TEN_LINES}mine\n`);
  await answer(chat, { kind: "accept" });
  expect(disk.read("a.txt")).toBe(`${TEN_LINES.replace("line 0", "first")}mine\n`);
});

test.each(["auto", "each-round"])("in the %s mode only protected paths ask", async (review) => {
  const script = [calls(write("a.txt", "x\n"), commit), calls(write(".vscode/tasks.json", "{}\n"), commit)];
  const { run, disk } = await engineWith({ script, settings: { review }, yes: false });
  expect((await run()).status).toBe("waiting");
  expect([disk.has("a.txt"), disk.has(".vscode")]).toEqual([true, false]);
});

test("each-round commits after every round that wrote, without being asked", async () => {
  const script = [calls(write("a.txt", "x\n")), calls(write("b.txt", "y\n"), finish)];
  const { run, disk } = await engineWith({ script, settings: { review: "each-round" }, yes: false });
  const end = await run();
  expect([end.status, end.commits.length, disk.read("b.txt")]).toEqual(["completed", 2, "y\n"]);
});

test("a question is answered in another process, by the next message", async () => {
  const { run, chat, open, model } = await engineWith({ script: [calls(askColour)] });
  expect((await run()).status).toBe("waiting");
  const reopened = await (await open()).chat(chat.id);
  await reopened.send({ text: "Teal, please" });
  expect((await ended(reopened)).status).toBe("completed");
  expect(toolResults(model.requests[1])).toEqual(["The user answered: Teal, please"]);
  await expect(chat.answer(chat.state.requests[0].id, { kind: "reply", values: ["red"] })).rejects.toThrow(/already/);
});

test("a new message in place of a review keeps the draft and commits nothing", async () => {
  const { run, chat, disk, model } = await engineWith({ script: [calls(write("a.txt", "x\n"), commit)], yes: false });
  await run();
  expect((await run("What does it do?")).status).toBe("completed");
  expect([disk.has("a.txt"), chat.state.requests, chat.state.draft.length]).toEqual([false, [], 1]);
  expect(promptText(model.requests[1])).toMatch(/uncommitted changes to: a\.txt/);
});

test("a secret is shown to the model only after the user agrees", async () => {
  const script = [calls(read(".env")), calls(edit(".env", "TOKEN=no", "x"))];
  const { run, chat, model } = await engineWith({ files: { ".env": "TOKEN=hunter2\n" }, script, yes: false });
  await run();
  await answer(chat, { kind: "reject" });
  await answer(chat, { kind: "reject" });
  expect(promptText(model.requests.at(-1))).not.toContain("hunter2");
});

test("bad arguments name their cause and leave the run going", async () => {
  const bad = [
    read("src"),
    read("none.txt"),
    read("blob.bin"),
    read("src/a.txt", { start_line: 1, start_char: 3 }),
    read("src/a.txt", { start_line: 99 }),
    ["search_files", { query: "(", regex: true }],
  ];
  const files = { "src/a.txt": "one\n", "blob.bin": Buffer.from([0, 1, 2, 0, 0, 255, 0, 3]) };
  const { run, chat } = await engineWith({ files, script: [calls(...bad)] });
  expect((await run()).status).toBe("completed");
  expect(callResults(chat).filter(({ code }) => code && !code.startsWith("tool."))).toHaveLength(bad.length);
});

test("a message that cannot start a run is refused with nothing stored", async () => {
  const { chat, engine } = await engineWith();
  await expect(chat.send({ text: "Hi", model: "nobody/x" })).rejects.toMatchObject({ code: "model.unknown" });
  await expect(chat.send({ text: "Hi", profile: "nobody" })).rejects.toMatchObject({ code: "profile.unknown" });
  expect(await engine.chats()).toEqual([]);
});

test("a message steers at the next round, or waits for the end, unless it is withdrawn", async () => {
  const { run, chat, model } = await engineWith({ files: { "a.txt": "x\n" } });
  model.play(async () => {
    await chat.send({ text: "AFTERWARDS", delivery: "queue" });
    await chat.send({ text: "typo" });
    await chat.send({ text: "NEVER" });
    chat.editQueued(chat.state.queue[1].id, "STEERING");
    chat.withdraw(chat.state.queue[2].id);
    return calls(read("a.txt"));
  });
  await run();
  const seen = model.requests.map((request) => promptText(request).match(/STEERING|AFTERWARDS|NEVER|typo/g));
  expect(seen).toEqual([null, ["STEERING"], ["STEERING", "AFTERWARDS"]]);
});

test("a gate that an implicit commit skipped runs before the run completes", async () => {
  const files = { "a.txt": "old\n", ".drydock/checks.json": '{"t": {"command": "grep -q good a.txt", "gate": true}}' };
  const script = [calls(edit("a.txt", "old", "bad")), { text: "Done!" }, calls(edit("a.txt", "bad", "good"), finish)];
  const { run, model } = await engineWith({ files, script, settings: { review: "each-round" } });
  expect((await run()).status).toBe("completed");
  expect(promptText(model.requests[2])).toContain("gate.failed");
});
