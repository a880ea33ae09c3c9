import fs from "node:fs";
import path from "node:path";
import { expect, test, vi } from "vitest";
import { answer, callResults, ended, engineWith } from "../../support/engine.ts";
import { calls, commit, edit, finish, promptText, read, toolResults, write } from "../../support/scripted-model.ts";

const journalOf = (chat) => path.join(chat.dir, "journal.jsonl");
const lastMessageSeq = (chat) => chat.events.findLast(({ type }) => type === "user.message").seq;

/** Leaves the journal as a crash just after the last event of this type would have. */
function crashAfter(chat, type) {
  const lines = fs.readFileSync(journalOf(chat), "utf8").split("\n");
  const kept = lines.slice(0, lines.findLastIndex((line) => line.includes(`"type":"${type}"`)) + 1);
  fs.writeFileSync(journalOf(chat), `${kept.join("\n")}\n{"seq":99,"type":"torn`);
}

test("a stopped reply stays visible and is not sent to the model", async () => {
  const script = [
    calls(write("a.txt", "x\n")),
    { text: "HALF A THOUGHT", hold: new Promise(() => {}) },
    calls(commit, finish),
  ];
  const { chat, model, disk } = await engineWith({ script });
  await chat.send({ text: "Go" });
  await vi.waitFor(() => expect(chat.state.streaming[0]?.text).toBe("HALF A THOUGHT"), 10_000);
  await chat.stop();
  expect(chat.state.items.slice(-2)).toMatchObject([
    { text: "HALF A THOUGHT", stopped: true },
    { status: "cancelled" },
  ]);
  await chat.resume();
  expect([(await ended(chat)).status, disk.read("a.txt")]).toEqual(["completed", "x\n"]);
  expect(promptText(model.requests.at(-1))).not.toContain("HALF");
});

test("a call cut short by a crash is reported as unknown and not run again", async () => {
  const { run, chat, open, disk, model } = await engineWith({
    script: [calls(["run_command", { command: "echo x >> log" }])],
  });
  await run();
  crashAfter(chat, "call.started");
  const reopened = await (await open()).chat(chat.id);
  await reopened.resume();
  await reopened.idle();
  expect(toolResults(model.requests.at(-1))[0]).toMatch(/interrupted, outcome unknown/);
  expect(disk.read("log")).toBe("x\n");
  expect((await (await open()).chat(chat.id)).events).toEqual(JSON.parse(JSON.stringify(reopened.events)));
});

test("a commit that a crash kept out of the journal is found, and not made twice", async () => {
  const script = [calls(edit("a.txt", "a", "a\nb")), calls(commit)];
  const { run, chat, open, disk } = await engineWith({ files: { "a.txt": "a\n" }, script });
  await run();
  crashAfter(chat, "call.started");
  const { state } = await (await open()).chat(chat.id);
  expect([state.draft, state.items.at(-1).commits.length, disk.read("a.txt")]).toEqual([[], 1, "a\nb\n"]);
});

test("a review that was open at a crash can still be answered", async () => {
  const { run, chat, open, disk } = await engineWith({
    script: [calls(write("a.txt", "x\n"), commit, finish)],
    yes: false,
  });
  await run();
  crashAfter(chat, "request.opened");
  const reopened = await (await open()).chat(chat.id);
  expect([(await answer(reopened, { kind: "accept" })).status, disk.read("a.txt")]).toEqual(["completed", "x\n"]);
});

test("while the journal cannot be written the chat goes on, and commits wait", async () => {
  const { run, chat, disk, model, open } = await engineWith({
    script: [{ text: "Hello" }, calls(write("a.txt", "x\n"))],
  });
  await run();
  const file = journalOf(chat);
  fs.renameSync(file, `${file}.away`);
  fs.mkdirSync(file);
  model.play(calls(commit), () => {
    expect([disk.has("a.txt"), callResults(chat).at(-1).code]).toEqual([false, "storage.unwritable"]);
    expect(chat.state.storageProblem).toMatch(/cannot be saved/);
    fs.rmdirSync(file);
    fs.renameSync(`${file}.away`, file);
    return calls(commit, finish);
  });
  expect([(await run()).status, disk.has("a.txt"), chat.state.storageProblem]).toEqual(["completed", true, undefined]);
  expect((await (await open()).chat(chat.id)).events).toHaveLength(chat.events.length);
});

test("a chat has one writer at a time", async () => {
  const { run, chat, model, open } = await engineWith();
  model.play(async () => {
    const other = await (await open()).chat(chat.id);
    await expect(other.send({ text: "Me too" })).rejects.toMatchObject({ code: "chat.locked" });
  });
  expect((await run()).status).toBe("completed");
});

test("/revise is told once what the user changed by hand and what they undid", async () => {
  const script = [calls(write("a.txt", "a\n"), commit), calls(write("b.txt", "b\n"), commit, finish)];
  const { run, engine, disk, model } = await engineWith({ script });
  await run();
  await engine.undo();
  disk.write("a.txt", "a\nby hand\n");
  await run("/revise make it blue");
  await run("Thanks");
  const text = promptText(model.requests.at(-1));
  expect(text).toMatch(/make it blue.*\+by hand.*undid your change to b\.txt/s);
  expect(text.match(/by hand\n|undid/g)).toHaveLength(2);
});

test.each([
  ["chat", "2\n", false],
  ["files", "1\n", true],
  ["both", "1\n", false],
])("restoring the %s to a message", async (what, content, remembers) => {
  const script = [calls(write("a.txt", "1\n"), commit, finish), calls(edit("a.txt", "1", "2"), commit, finish)];
  const { run, chat, disk, model } = await engineWith({ script });
  await run("FIRST");
  await run("SECOND");
  expect(await chat.restore(lastMessageSeq(chat), what)).toEqual({ kind: "done" });
  await run("THIRD");
  const text = promptText(model.requests.at(-1));
  expect([disk.read("a.txt"), text.includes("FIRST"), text.includes("SECOND")]).toEqual([content, true, remembers]);
});

test("a restore that overlaps the user's later edit changes nothing", async () => {
  const { run, chat, disk } = await engineWith({ script: [calls(write("a.txt", "1\n"), commit, finish)] });
  await run();
  disk.write("a.txt", "mine\n");
  expect(await chat.restore(lastMessageSeq(chat), "both")).toEqual({ kind: "conflict", paths: ["a.txt"] });
  expect([disk.read("a.txt"), chat.state.items[0].kind]).toEqual(["mine\n", "user"]);
});

test("a fork has the conversation and the draft, and goes its own way", async () => {
  const { run, chat, model, disk } = await engineWith({ script: [calls(write("a.txt", "x\n"), commit)], yes: false });
  await run("ORIGINAL");
  const fork = await chat.fork();
  await answer(fork, { kind: "accept" });
  expect([disk.read("a.txt"), chat.state.run.status]).toEqual(["x\n", "waiting"]);
  expect(promptText(model.requests.at(-1))).toContain("ORIGINAL");
});

test("after a failed run the user can review the draft without the model, more than once", async () => {
  const script = [calls(write("a.txt", "x\n")), { status: 401 }];
  const { run, chat, disk, model } = await engineWith({ script, yes: false });
  expect((await run()).failure).toMatchObject({ code: "model.auth", retryable: false, userRetryable: true });
  await chat.reviewDraft();
  await chat.idle();
  await answer(chat, { kind: "skip" });
  await chat.reviewDraft();
  await chat.idle();
  await answer(chat, { kind: "accept" });
  expect([disk.read("a.txt"), model.requests.length]).toEqual(["x\n", 2]);
});

test("chats are listed, searched, renamed, exported and deleted with their storage", async () => {
  const script = [calls(read("a.txt"), edit("a.txt", "old", "new"), commit), { text: "The Quokka is in place." }];
  const { run, chat, engine, home, disk } = await engineWith({ files: { "a.txt": "old ```\n" }, script });
  await run("Add an animal");
  await chat.rename("Zoo");
  expect(await engine.chats("quokka ANIMAL")).toMatchObject([
    { id: chat.id, title: "Zoo", snippet: expect.stringContaining("Quokka") },
  ]);
  expect(await engine.chats("walrus")).toEqual([]);
  expect(chat.export("markdown")).toMatch(/^# Zoo.*````\n.*old ```\n````.*Quokka/s);
  await engine.deleteChat(chat.id);
  const left = fs.readdirSync(home.dir, { recursive: true }).filter((name) => /chats./.test(name));
  expect([left, await engine.chats(), disk.read("a.txt")]).toEqual([[], [], "new ```\n"]);
});

test("a key is in no journal, commit log or export", async () => {
  const key = "sk-very-secret-key";
  const { run, chat, engine } = await engineWith({
    files: { "a.txt": key },
    script: [calls(read("a.txt"), write("b.txt", "x\n"), ["commit", { message: `Use ${key}` }])],
    env: { DRYDOCK_API_KEY: key },
  });
  await run(`My key is ${key}`);
  expect(fs.readFileSync(journalOf(chat), "utf8") + chat.export("json") + chat.export("markdown")).not.toContain(key);
  expect(await engine.workspace.commits.list()).toMatchObject([{ message: "Use [key removed]" }]);
});

test("a chat from a newer version is left alone, and a damaged line costs only itself", async () => {
  const { run, chat, open } = await engineWith();
  await run("x".repeat(100_000));
  const text = fs.readFileSync(journalOf(chat), "utf8");
  fs.writeFileSync(journalOf(chat), text.replace(/.*"type":"reply".*/, "\0\0\0"));
  const { items } = (await (await open()).chat(chat.id)).state;
  expect(items.map(({ kind }) => kind)).toEqual(["user", "notice", "end"]);
  expect(items[0].text).toHaveLength(100_000);

  const newer = text.replace('"format":1', '"format":2');
  fs.writeFileSync(journalOf(chat), newer);
  const engine = await open();
  await expect(engine.chat(chat.id)).rejects.toMatchObject({ code: "storage.newer" });
  expect([(await engine.chats())[0].problem, fs.readFileSync(journalOf(chat), "utf8")]).toEqual([
    expect.stringContaining("newer"),
    newer,
  ]);
});

test("a key that is an ordinary word alters neither the name nor the text of a file after a restart", async () => {
  const files = { "lm-studio.md": "Use lm-studio.\nold\n" };
  const script = [calls(read("lm-studio.md"), write("docs/lm-studio.txt", "x\n"), commit)];
  const env = { OPENAI_API_KEY: "lm-studio" };
  const { run, chat, open, disk, model } = await engineWith({ files, script, env, yes: false });
  await run();
  model.play((request) => calls(write("lm-studio.md", toolResults(request)[0].replace("old", "new"))));
  const reopened = await (await open()).chat(chat.id);
  await answer(reopened, { kind: "accept" });
  expect([disk.read("docs/lm-studio.txt"), callResults(reopened).at(-1).code]).toEqual(["x\n", "edit.placeholder"]);
});

test("a journal that is deleted in the middle of a run stops commits", async () => {
  const { run, chat, disk, model } = await engineWith({ script: [calls(write("a.txt", "x\n"))] });
  model.play(() => {
    fs.rmSync(journalOf(chat));
    return calls(commit);
  });
  await run();
  expect([disk.has("a.txt"), callResults(chat).at(-1).code]).toEqual([false, "storage.unwritable"]);
});

test("Stop reaches a run that is still being prepared, and spares the next message", async () => {
  const { run, chat, model } = await engineWith();
  await Promise.all([chat.send({ text: "Go" }), chat.stop()]);
  expect([(await ended(chat)).status, model.requests.length]).toEqual(["cancelled", 0]);
  expect((await run()).status).toBe("completed");
});

test("a first message whose run was torn off by a crash is taken up", async () => {
  const { run, chat, open, model } = await engineWith();
  await run("WALRUS");
  crashAfter(chat, "user.message");
  const reopened = await (await open()).chat(chat.id);
  await reopened.resume();
  expect([(await ended(reopened)).status, promptText(model.requests[1])]).toEqual([
    "completed",
    expect.stringContaining("WALRUS"),
  ]);
});
