import { describe, expect, test } from "vitest";
import { cast, submit } from "../../support/cast.ts";
import { answer, callResults, ended, engineWith } from "../../support/engine.ts";
import { calls, commit, edit, finish, read, write } from "../../support/scripted-model.ts";

const CHECKS = ".drydock/checks.json";
const checks = (gate = true) => JSON.stringify({ good: { rule: "no-bad", gate } });
const bad = edit("a.txt", "old", "bad");
const good = edit("a.txt", "old", "good");
const command = (text) => ["run_command", { command: text }];
const accept = { kind: "accept" };
const open = (chat) => chat.state.requests.map(({ request }) => request.topic ?? request.kind);
const drafted = (chat) => chat.draft.changes.map(({ path }) => path);
const messageSeq = (chat, text) =>
  chat.events.find((event) => event.type === "user.message" && event.text === text).seq;

function withGate(engine) {
  engine.checks.register("no-bad", async ({ draft }) => {
    const { bytes } = await draft.readBytes("a.txt");
    return Buffer.from(bytes).includes("bad") ? [{ path: "a.txt", code: "text.bad", message: "It says bad." }] : [];
  });
  return engine;
}

/** A project whose one gate fails while a.txt says "bad". Approvals are on unless `yes` is given. */
async function gated(script, options = {}) {
  const made = await engineWith({ files: { "a.txt": "old\n", [CHECKS]: checks() }, script, yes: false, ...options });
  withGate(made.engine);
  return { ...made, reload: async () => withGate(await made.open()).chat(made.chat.id) };
}

describe("a draft that fails a gate stays out", () => {
  test.each(["ask", "auto"])("when a command needs the real files, in the %s mode", async (review) => {
    const { run, chat, disk } = await gated([calls(bad, command("touch ran"))], { settings: { review }, yes: true });
    await run();
    expect([callResults(chat)[1].code, disk.read("a.txt"), disk.has("ran")]).toEqual(["gate.failed", "old\n", false]);
  });

  test("when the user reviews it after Stop, until they override on a card that shows the failure", async () => {
    const { chat, disk, model } = await gated([calls(bad), { hold: new Promise(() => {}) }]);
    await chat.send({ text: "Go" });
    await expect.poll(() => model.requests.length).toBe(2);
    await chat.stop();
    for (const [decision, text] of [
      ["reject", "old\n"],
      ["accept", "bad\n"],
    ]) {
      await chat.reviewDraft();
      await chat.idle();
      expect([open(chat), chat.state.checks]).toMatchObject([["review"], [{ name: "good", status: "failed" }]]);
      await answer(chat, accept);
      expect(chat.state.requests[0].request).toMatchObject({ topic: "gate", log: expect.stringContaining("says bad") });
      expect(disk.read("a.txt")).toBe("old\n");
      await answer(chat, { kind: decision });
      expect(disk.read("a.txt")).toBe(text);
    }
  });

  test("when the user keeps a race entrant that failed, and the race can then be decided again", async () => {
    const script = cast({
      sloppy: [calls(bad, submit), ...Array(8).fill(calls(submit))],
      careful: [calls(good, submit)],
    });
    const { chat, disk } = await gated(script);
    await chat.send({ text: "/race --models test/sloppy,test/careful Fix a.txt" });
    await chat.allIdle();
    const [sloppy, careful] = chat.state.items.filter(({ kind }) => kind === "job").map(({ job }) => job.id);
    await chat.adopt(sloppy);
    await chat.idle();
    expect(chat.state.checks).toMatchObject([{ name: "good", status: "failed" }]);
    await answer(chat, { kind: "reject" });
    await chat.adopt(careful);
    await chat.idle();
    expect(chat.state.requests[0].request.message).toBe("Fix a.txt");
    await answer(chat, accept);
    expect([disk.read("a.txt"), open(chat)]).toEqual(["good\n", []]);
  });

  test("when it is what remains after the user leaves a part out", async () => {
    const { run, chat, disk } = await gated([calls(edit("a.txt", "bad", "good"), write("b.txt", "b\n"), commit)]);
    disk.write("a.txt", "bad\n");
    await run();
    await answer(chat, { kind: "accept", rejected: [{ path: "a.txt" }] });
    expect([open(chat), disk.has("b.txt")]).toEqual([["gate"], false]);
  });

  test("when the override was given in a part of the chat that the user took back", async () => {
    const { run, chat, disk, model } = await gated([calls(bad, commit), { status: 400 }, { status: 400 }]);
    await run("One");
    await run("Two");
    await chat.overrideGates();
    await chat.restore(messageSeq(chat, "Two"), "chat");
    model.play(calls(commit));
    await chat.resume();
    await chat.idle();
    expect([open(chat), disk.read("a.txt")]).toEqual([["gate"], "old\n"]);
  });

  test("when --yes is asked to switch the gate off", async () => {
    const { run, chat, disk } = await gated([calls(read(CHECKS)), calls(write(CHECKS, checks(false)), commit)], {
      yes: true,
    });
    expect((await run()).status).toBe("waiting");
    expect([chat.state.requests[0].request.changedGates, disk.read(CHECKS)]).toEqual([["good"], checks()]);
  });
});

describe("a chat whose command broke a gate owes it", () => {
  async function owing(options) {
    const made = await gated([calls(command("echo bad > a.txt")), { status: 400 }], { yes: true, ...options });
    await made.run("Break it");
    expect(made.disk.read("a.txt")).toBe("bad\n");
    return made;
  }

  test("after a reload and a new prompt, until it passes", async () => {
    const { reload, model } = await owing();
    const chat = await reload();
    model.play(calls(finish), calls(edit("a.txt", "bad", "good"), commit, finish));
    await chat.send({ text: "Just finish" });
    expect((await ended(chat)).receipt.owedGates).toBeUndefined();
    expect(callResults(chat).map(({ code }) => code)).toEqual([undefined, "gate.failed", ...Array(3)]);
  });

  test("after the chat is rewound, or the review mode has changed", async () => {
    const settings = {};
    const { run, chat, model } = await owing({ settings });
    await chat.restore(messageSeq(chat, "Break it"), "chat");
    settings.review = "each-round";
    model.play(calls(finish), calls(finish));
    expect([(await run()).status, open(chat)]).toEqual(["waiting", ["gate"]]);
  });

  test("as it was defined then, although the command has removed it", async () => {
    const script = [calls(command(`echo bad > a.txt; rm ${CHECKS}`)), { status: 400 }, calls(finish), { status: 400 }];
    const { run, chat } = await gated(script, { yes: true });
    await run();
    await run();
    expect(callResults(chat).at(-1).code).toBe("gate.failed");
  });

  test("but a question is answered, with a word on the debt", async () => {
    const { run, model } = await owing();
    model.play({ text: "It says bad." }, calls(finish));
    expect(await run("What does it say?")).toMatchObject({ status: "completed", receipt: { owedGates: ["good"] } });
    expect(await run("Look", { profile: "ask" })).toMatchObject({
      status: "completed",
      receipt: { owedGates: ["good"] },
    });
  });

  test("but no longer once the change is undone", async () => {
    const { run, engine, model, chat } = await owing();
    await engine.undo();
    model.play(calls(finish));
    expect([(await run()).receipt.owedGates, callResults(chat).at(-1).code]).toEqual([undefined, undefined]);
  });
});

describe("a command that waits on a draft", () => {
  test.each([
    ["commit and run", accept, "good\n", true, []],
    ["run without the draft", { ...accept, withoutCommit: true }, "old\n", true, ["a.txt"]],
    ["skip the command", { kind: "reject" }, "old\n", false, ["a.txt"]],
  ])("%s", async (_, choice, text, ran, left) => {
    const { run, chat, disk } = await gated([calls(good, command("touch ran")), { status: 400 }]);
    await run();
    await answer(chat, choice);
    expect([disk.read("a.txt"), disk.has("ran"), drafted(chat)]).toEqual([text, ran, left]);
  });
});

test("a rejected draft can be brought back after a reload, and committed", async () => {
  const { run, chat, disk, reload } = await gated([calls(good, commit)]);
  await run();
  await answer(chat, { kind: "reject" });
  const later = await reload();
  expect([drafted(later), later.state.discarded]).toEqual([[], ["a.txt"]]);
  await later.send({ text: "/restore-draft" });
  await later.idle();
  await answer(later, accept);
  expect([disk.read("a.txt"), later.state.discarded]).toEqual(["good\n", undefined]);
});

test("Restore in a fork undoes the commits that the fork inherited", async () => {
  const { run, chat, disk } = await gated([calls(good, commit, finish)], { yes: true });
  await run("One");
  const fork = await chat.fork();
  expect([await fork.restore(messageSeq(fork, "One"), "both"), disk.read("a.txt")]).toEqual([
    { kind: "done" },
    "old\n",
  ]);
});

describe("a gate that allows existing failures", () => {
  const lint = { command: "! grep -H bad *.txt", gate: true, allow_existing_failures: true };
  const files = { "a.txt": "old\n", "b.txt": "old\n", [CHECKS]: JSON.stringify({ lint }) };

  test("runs again if the user edits a file while those failures are being found", async () => {
    const { run, chat, disk } = await engineWith({ files, script: [calls(good, commit), { status: 400 }] });
    chat.subscribe((updates) => updates.some(({ type }) => type === "gates.owed") && disk.write("b.txt", "bad\n"));
    await run();
    expect([callResults(chat)[1].code, disk.read("a.txt")]).toEqual(["gate.failed", "old\n"]);
  });

  test("can be overridden by a user who does not let it run", async () => {
    const { run, chat, disk } = await engineWith({ files, script: [calls(good), { status: 400 }], yes: false });
    await run();
    await chat.reviewDraft();
    await chat.idle();
    for (const kind of ["reject", "accept", "accept"]) await answer(chat, { kind });
    expect([open(chat), disk.read("a.txt")]).toEqual([[], "good\n"]);
  });
});
