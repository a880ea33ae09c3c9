import fs from "node:fs";
import { setImmediate as tick } from "node:timers/promises";
import { expect, test } from "vitest";
import { cast, delegate, gate, submit } from "../../../support/cast.ts";
import { cliWith } from "../../../support/cli.ts";
import { answer, ended } from "../../../support/engine.ts";
import { calls, commit, edit, finish, promptText, read, toolResults, write } from "../../../support/scripted-model.ts";
import { drafted, jobsOf, never, team, until } from "./setup.ts";

const start = (task = "ALPHA", acceptance = undefined) => delegate(task, acceptance, { background: true });
const work = (hold) => [{ ...calls(write("a.txt", "fine\n"), submit), hold }];
const question = calls(["ask_user", { question: "Which?" }]);
const told = (chat) => chat.events.filter(({ topic }) => topic?.startsWith("job:")).map(({ text }) => text);
const phase = (chat) => jobsOf(chat)[0]?.phase;

test("a result wakes an idle chat once, and its files count as that run's uncommitted work", async () => {
  const hold = gate();
  const { run, chat, disk, seen } = await team({
    parent: [calls(start()), { text: "Started." }, { text: "Good." }, calls(commit, finish)],
    ALPHA: work(hold),
  });
  expect([(await run()).status, toolResults(seen.parent[1])[0]]).toEqual([
    "completed",
    expect.stringContaining(jobsOf(chat)[0].id),
  ]);
  hold.open();
  await chat.allIdle();
  expect([disk.read("a.txt"), promptText(seen.parent[3])]).toEqual([
    "fine\n",
    expect.stringContaining("only in the draft"),
  ]);
  await run("Again");
  expect(promptText(seen.parent.at(-1)).match(/was accepted/g)).toHaveLength(1);
});

test("a result that comes during a request waits for the round boundary", async () => {
  const hold = gate();
  const { chat, seen } = await team({
    parent: [calls(start()), { ...calls(read("a.txt")), hold }, calls(commit, finish)],
    ALPHA: [
      async () => {
        await until(() => seen.parent.length === 2);
        return work()[0];
      },
    ],
  });
  await chat.send({ text: "Go" });
  await until(() => phase(chat) === "ready");
  expect(drafted(chat)).toEqual([]);
  hold.open();
  await chat.allIdle();
  expect(seen.parent[2].messages.slice(-3).map(({ role }) => role)).toEqual(["tool", "assistant", "user"]);
  expect([told(chat).length, seen.parent.length]).toEqual([1, 3]);
});

test("a result does not pass an open question", async () => {
  const hold = gate();
  const { run, chat, seen } = await team({
    parent: [calls(start(), question.calls[0]), calls(commit, finish)],
    ALPHA: work(hold),
  });
  await run();
  hold.open();
  await chat.allIdle();
  expect([phase(chat), seen.parent.length, told(chat)]).toEqual(["ready", 1, []]);
  await answer(chat, { kind: "reply", values: ["This"] });
  expect(promptText(seen.parent[1])).toMatch(/This[\s\S]*was accepted/);
});

test("a job's files never slip into a commit that the user is reviewing", async () => {
  const hold = gate();
  const { run, chat, disk } = await team(
    { parent: [calls(start(), write("own.txt", "x\n"), commit), question], ALPHA: work(hold) },
    { yes: false },
  );
  await run();
  hold.open();
  await chat.allIdle();
  await answer(chat, { kind: "accept" });
  expect([disk.has("own.txt"), disk.has("a.txt"), drafted(chat)]).toEqual([true, false, ["a.txt"]]);
});

test("the jobs tool waits through the repair of an overlap, and the round cannot commit unread", async () => {
  const hold = gate();
  const { chat, disk, seen } = await team(
    {
      parent: [
        calls(start()),
        { ...calls(edit("a.txt", "one", "mine"), ["jobs", { wait: true }], commit), hold },
        calls(commit, finish),
      ],
      ALPHA: [
        async () => {
          await until(() => seen.parent.length === 2);
          return calls(edit("a.txt", "one", "theirs"), submit);
        },
        calls(read("a.txt")),
        calls(edit("a.txt", "mine", "ours"), submit),
      ],
    },
    { files: { "a.txt": "one\n" } },
  );
  await chat.send({ text: "Go" });
  await until(() => phase(chat) === "ready");
  hold.open();
  await chat.allIdle();
  expect(toolResults(seen.parent[2]).slice(-2)).toEqual([
    expect.stringContaining("accepted"),
    expect.stringContaining("round.failed"),
  ]);
  expect([disk.read("a.txt"), told(chat).length]).toEqual(["ours\n", 1]);
});

test("a message from the user ends a wait", async () => {
  const { chat, seen } = await team({ parent: [calls(start(), ["jobs", { wait: true }])], ALPHA: work(never) });
  await chat.send({ text: "Go" });
  await until(() => seen.ALPHA);
  await chat.send({ text: "Never mind" });
  await ended(chat);
  expect(promptText(seen.parent[1])).toContain("Never mind");
});

test("an abort ends the request in flight, keeps the usage, and tells the parent in one line", async () => {
  const late = gate();
  const { run, chat, seen } = await team({
    parent: [calls(start())],
    ALPHA: [calls(write("b.txt", "x\n")), ...work(late)],
  });
  await run();
  await until(() => seen.ALPHA?.length === 2);
  await chat.jobs.abort(jobsOf(chat)[0].id);
  late.open();
  await chat.allIdle();
  expect([jobsOf(chat), seen.parent.length]).toMatchObject([[{ phase: "aborted", usage: { output: 10 } }], 2]);
  expect(fs.readFileSync(chat.jobs.recordFile(jobsOf(chat)[0].id, "work/error.txt"), "utf8")).toContain("cancelled");
  await run("And?");
  expect([told(chat), drafted(chat)]).toEqual([[expect.stringMatching(/^[^\n]*aborted[^\n]*$/)], []]);
});

test("an abort drops a result that is queued, and a job that has not started never does", async () => {
  const hold = gate();
  const { run, chat, seen } = await team(
    { parent: [calls(start(), start("BRAVO"), question.calls[0])], ALPHA: work(hold), BRAVO: work() },
    { settings: { subtaskConcurrency: 1 } },
  );
  await run();
  await chat.jobs.abort(jobsOf(chat)[1].id);
  hold.open();
  await until(() => phase(chat) === "ready");
  await chat.jobs.abort(jobsOf(chat)[0].id);
  await answer(chat, { kind: "reply", values: ["This"] });
  expect([told(chat), drafted(chat), seen.BRAVO]).toEqual([
    Array(2).fill(expect.stringContaining("aborted")),
    [],
    undefined,
  ]);
});

test.each(["working", "validating", "ready"].flatMap((at) => [0, 2, 30].map((ticks) => [at, ticks])))(
  "an abort just after %s (%d ticks) leaves one ending, which the draft and the parent agree with",
  async (at, ticks) => {
    const { run, chat, disk } = await team({
      parent: [calls(start("ALPHA", { checks: ["good"] })), ...Array(4).fill(calls(commit, finish))],
      ALPHA: work(),
    });
    let aborted;
    const abort = async (id) => {
      for (let n = 0; n < ticks; n++) await tick();
      await chat.jobs.abort(id);
    };
    chat.subscribe(([{ job }]) => {
      if (job?.phase === at) aborted ??= abort(job.id);
    });
    await run();
    await chat.allIdle();
    await aborted;
    await run("And?");
    const endings = chat.events.flatMap(({ job }) =>
      /^(accepted|aborted|rejected)$/.test(job?.phase) ? job.phase : [],
    );
    expect(endings).toEqual([disk.has("a.txt") ? "accepted" : "aborted"]);
    expect(told(chat)).toEqual([expect.stringContaining(endings[0])]);
  },
);

test("Stop ends every subtask, and closes their requests", async () => {
  const { chat } = await team(
    { parent: [calls(start(), delegate("BRAVO"))], ALPHA: work(never), BRAVO: [calls(read(".env"))] },
    { files: { ".env": "KEY=1\n" }, yes: false },
  );
  await chat.send({ text: "Go" });
  await until(() => chat.state.requests.length > 0);
  await chat.stop();
  expect([jobsOf(chat).map((job) => job.phase), chat.state.requests, chat.state.run.status]).toEqual([
    ["aborted", "aborted"],
    [],
    "cancelled",
  ]);
});

test("another process neither interrupts a running job nor writes beside it", async () => {
  const { run, chat, open } = await team({ parent: [calls(start())], ALPHA: work(never) });
  await run();
  const other = await (await open()).chat(chat.id);
  await expect(other.send({ text: "Hello" })).rejects.toMatchObject({ code: "chat.locked" });
  expect(other.state.jobs).toHaveLength(1);
});

test("after a reload a job that had passed is merged, and one that was working is reported as interrupted", async () => {
  const hold = gate();
  const { run, chat, engine, open, disk } = await team({
    parent: [calls(start(), start("BRAVO"), question.calls[0]), calls(commit, finish)],
    ALPHA: work(hold),
    BRAVO: work(never),
  });
  await run();
  hold.open();
  await until(() => phase(chat) === "ready");
  await engine.dispose();
  const again = await (await open()).chat(chat.id);
  await answer(again, { kind: "reply", values: ["This"] });
  expect(told(again)).toEqual([expect.stringMatching(/BRAVO.*interrupted/), expect.stringMatching(/ALPHA.*accepted/)]);
  expect(disk.read("a.txt")).toBe("fine\n");
});

test("the CLI waits for a background job before it exits", async () => {
  const second = gate();
  const script = cast({
    parent: [calls(start()), () => void second.open(), calls(commit, finish)],
    ALPHA: work(second),
  });
  const { run, disk } = await cliWith({ script });
  expect([(await run("--yes", "Go")).code, disk.read("a.txt")]).toEqual([0, "fine\n"]);
});

test("with no terminal, a child's request makes the CLI exit 3", async () => {
  const script = cast({ parent: [calls(delegate("ALPHA"))], ALPHA: [calls(read(".env"))] });
  const { run } = await cliWith({ script, files: { ".env": "KEY=1\n" } });
  expect(await run("Go")).toMatchObject({ code: 3, stderr: expect.stringContaining("Show this file") });
  expect((await run("--continue", "--yes")).code).toBe(0);
  expect(promptText(script.seen.parent[1]).match(/was interrupted/g)).toHaveLength(1);
});

test("after a crash the parent learns, once, which jobs were interrupted", async () => {
  const script = cast({ parent: [calls(start())], ALPHA: work(never) });
  const { run, start: spawn, program, modelFlags } = await cliWith({ script });
  const { child, exited } = spawn([...program, "run", ...modelFlags, "Go"]);
  await until(() => script.seen.ALPHA && script.seen.parent.length === 2);
  child.kill("SIGKILL");
  await exited;
  expect([(await run("--continue", "And?")).code, (await run("--continue", "And now?")).code]).toEqual([0, 0]);
  expect(promptText(script.seen.parent.at(-1)).match(/ALPHA\) was interrupted/g)).toHaveLength(1);
});

test("going back past a job that passed before a reload drops its result", async () => {
  const { run, chat, engine, open } = await team({ parent: [calls(start(), question.calls[0])], ALPHA: work() });
  await run();
  await until(() => phase(chat) === "ready");
  await engine.dispose();
  const again = await (await open()).chat(chat.id);
  await again.restore(again.state.items[0].seq, "both");
  await again.send({ text: "Something else" });
  await again.allIdle();
  expect([drafted(again), again.state.jobs, told(again)]).toEqual([[], [], []]);
});

test("a read-only run that a result arrives in is not made to commit it", async () => {
  const hold = gate();
  const { run, chat } = await team({ parent: [calls(start())], ALPHA: work(hold) });
  await run();
  await run("A question", { profile: "ask" });
  hold.open();
  await chat.allIdle();
  expect([chat.state.run.status, drafted(chat), told(chat).length]).toEqual(["completed", ["a.txt"], 1]);
});
