import fs from "node:fs";
import { expect, test } from "vitest";
import { delegate, gate, submit, verdict } from "../../../support/cast.ts";
import { answer, callResults, ended } from "../../../support/engine.ts";
import {
  calls,
  commit,
  edit,
  finish,
  promptText,
  read,
  toolNames,
  toolResults,
  write,
} from "../../../support/scripted-model.ts";
import { drafted, jobsOf, never, profile, team, until } from "./setup.ts";

const good = { checks: ["good"] };
const writes = (path, text = "fine\n") => calls(write(path, text), submit);
const once = (acceptance, more) => [calls(delegate("ALPHA", acceptance, more)), calls(commit, finish)];

test("without a contract the work is merged as unverified, and leaves its records", async () => {
  const { run, chat, disk, seen } = await team({ parent: once(), ALPHA: [writes("a.txt")] });
  await run();
  const [job] = jobsOf(chat);
  expect([job.stopReason, job.unverified, disk.read("a.txt")]).toEqual(["accepted", true, "fine\n"]);
  expect(toolResults(seen.parent[1])[0]).toMatch(/unverified[\s\S]*a\.txt[\s\S]*It works/);
  expect(job.records).toEqual(["work/prompt.md", "work/transcript.jsonl", "work/result.md"]);
  const [prompt, transcript, result] = job.records.map((name) =>
    fs.readFileSync(chat.jobs.recordFile(job.id, name), "utf8"),
  );
  expect([prompt.includes("ALPHA"), transcript.includes("write_file"), result]).toEqual([true, true, "It works.\n"]);
  expect(promptText(seen.ALPHA[0])).toMatch(/^Workspace: .*\nRole: subagent \(code\)\nPhase: work\nOutput paths: /);
  expect(promptText(seen.ALPHA[0])).not.toContain("Do the task.");
  expect(chat.state.usage.output).toBe(30);
});

test("a child has no way to commit, delegate or run commands, and gets only the outside tools that it names", async () => {
  const tool = (name) => ({
    name,
    description: name,
    parameters: { type: "object" },
    effect: "host",
    run: async () => ({ text: "" }),
  });
  const { run, engine, seen } = await team(
    {
      parent: [calls(delegate("ALPHA"), delegate("BRAVO", {}, { profile: "wired" }))],
      ALPHA: [calls(submit)],
      BRAVO: [calls(submit)],
    },
    { files: profile("wired", { tools: { allow: ["tickets", "commit", "run_command", "delegate"] } }) },
  );
  engine.addProvider({ source: "other", tools: async () => [tool("tickets"), tool("deploy")] });
  await run();
  const forbidden = /\b(commit|finish|delegate|run_command|background_command|ask_user|handoff|tickets|deploy)\b/;
  expect(toolNames(seen.ALPHA[0]).filter((name) => forbidden.test(name))).toEqual([]);
  expect(toolNames(seen.BRAVO[0])).toEqual(["submit", "tickets"]);
});

test("a child writes only where its parent, its profile and its call all allow", async () => {
  const attempts = ["src/a/x.txt", "src/b/x.txt", "docs/x.txt"].map((path) => write(path, "x\n"));
  const { run, chat } = await team(
    {
      parent: [calls(delegate("ALPHA", {}, { write: ["src/a", "docs"] })), calls(finish)],
      ALPHA: [calls(...attempts), calls(submit)],
    },
    { files: profile("narrow", { write: ["src/**"] }) },
  );
  await run("Go", { profile: "narrow" });
  expect(drafted(chat)).toEqual(["src/a/x.txt"]);
});

test.each([
  [{ checks: ["missing"] }, {}, /lacks. Its checks are: good/],
  [{ schema: { type: "wrong" } }, {}, /schema that cannot be used/],
  [{ max_turns: 0 }, {}, /max_turns/],
  [{ must_pass: ["good"] }, {}, /must_pass/],
  [{}, { profile: "nobody" }, /no profile "nobody"/],
  [{}, { task: " " }, /empty/],
])("the contract %j %j is refused before any model call", async (acceptance, more, reason) => {
  const { run, chat, script } = await team({ parent: [calls(delegate("ALPHA", acceptance, more))] });
  await run();
  expect([callResults(chat)[0].text, script.counts()]).toEqual([expect.stringMatching(reason), { parent: 2 }]);
});

test("a profile starts only the delegates that it lists", async () => {
  const { run, chat } = await team({
    parent: [calls(delegate("ALPHA", {}, { profile: "code" }), delegate("BRAVO"))],
    BRAVO: [calls(submit)],
  });
  await run("Go", { profile: "plan" });
  expect([callResults(chat)[0].code, jobsOf(chat).map((job) => job.profile)]).toEqual(["subtask.profile", ["ask"]]);
});

test("a call cannot lower what the settings and the profile ask", async () => {
  const { run, chat } = await team(
    {
      parent: once({ checks: [], review: false, max_repairs: 0 }, { profile: "careful" }),
      ALPHA: [writes("a.txt", "bad\n"), writes("a.txt")],
      reviewer: [calls(read("a.txt")), calls(verdict(true))],
    },
    {
      files: profile("careful", { acceptance: { review: true, max_repairs: 1 } }),
      settings: { subtaskChecks: ["good"] },
    },
  );
  await run();
  expect(jobsOf(chat)).toMatchObject([{ phase: "accepted", repairs: 1, reviewed: true, checks: [{ name: "good" }] }]);
});

test("the schema comes before the checks, and a result sent as a string is read as JSON", async () => {
  const schema = { type: "object", properties: { count: { type: "integer" } }, required: ["count"] };
  const result = (value) => calls(["submit", { summary: "Counted.", result: value }]);
  const { run, engine, seen } = await team({
    parent: once({ schema, checks: ["spy"] }),
    ALPHA: [result({ count: "many" }), result('{"count":3}')],
  });
  const submissions = [];
  engine.checks.register("spy", async ({ submission }) => (submissions.push(submission) ? [] : []));
  await run();
  expect(promptText(seen.ALPHA[1])).toContain("result.count");
  expect(submissions).toMatchObject([
    { task: "ALPHA", result: { count: 3 }, calls: [{ name: "submit" }, { name: "submit" }] },
  ]);
  expect(toolResults(seen.parent[1])[0]).toContain('{"count":3}');
});

test.each([
  ["repair_limit", { ...good, max_repairs: 1 }, { ALPHA: [writes("a.txt", "bad\n"), calls(submit)] }],
  ["turn_limit", { max_turns: 2 }, { ALPHA: [calls(write("a.txt", "x\n")), calls(read("a.txt")), calls(submit)] }],
  [
    "turn_limit",
    { review: true, max_turns: 2 },
    { ALPHA: [writes("a.txt")], reviewer: [calls(read("a.txt")), calls(verdict(true))] },
  ],
  ["validator_error", { checks: ["crash"] }, { ALPHA: [writes("a.txt")] }],
  ["reviewer_error", { review: true }, { ALPHA: [writes("a.txt")], reviewer: [{ status: 400 }] }],
  ["reviewer_error", { review: true }, { ALPHA: [writes("a.txt")], reviewer: [{ text: "Looks good to me." }] }],
  ["reviewer_error", { review: true }, { ALPHA: [writes("a.txt")], reviewer: [calls(read("a.txt"), verdict(true))] }],
  [
    "reviewer_error",
    { review: true },
    { ALPHA: [writes("a.txt", "1\n2\n")], reviewer: [calls(read("a.txt", { line_count: 1 })), calls(verdict(true))] },
  ],
  ["failed", {}, { ALPHA: [calls(write("a.txt", "x\n")), { status: 401 }] }],
])("%s (case %#) merges nothing, and keeps the draft aside", async (reason, acceptance, roles) => {
  const { run, chat, engine, disk } = await team({ parent: once(acceptance), ...roles });
  engine.checks.register("crash", () => Promise.reject(new Error("Out of order")));
  await run();
  const [job] = jobsOf(chat);
  expect([callResults(chat)[0].code, job.phase, disk.has("a.txt")]).toEqual([`subtask.${reason}`, "rejected", false]);
  expect(job.records.filter((name) => !fs.existsSync(chat.jobs.recordFile(job.id, name)))).toEqual([]);
  await chat.adopt(job.id);
  await chat.idle();
  expect(disk.has("a.txt")).toBe(true);
});

test("a reviewer that runs out of time fails closed", async () => {
  const { run, chat } = await team(
    { parent: once({ review: true }), ALPHA: [writes("a.txt")], reviewer: [{ hold: never }] },
    { settings: { reviewerTimeout: 1 } },
  );
  await run();
  expect(jobsOf(chat)).toMatchObject([{ stopReason: "reviewer_error", problems: [{ code: "review.timeout" }] }]);
});

test("a reviewer's issues go back to the same child, and the next reviewer starts afresh on its own model", async () => {
  const { run, disk, seen } = await team(
    {
      parent: once({ review: true }),
      ALPHA: [writes("a.txt", "first\n"), writes("a.txt", "second\n")],
      reviewer: [
        calls(verdict(false, { path: "a.txt", message: "Too early." })),
        calls(read("a.txt")),
        calls(verdict(true)),
      ],
    },
    { settings: { roles: { reviewer: { model: "test/judge" } } } },
  );
  await run();
  expect(promptText(seen.ALPHA[1])).toMatch(/ALPHA[\s\S]*repair 1 of 2[\s\S]*a\.txt: Too early/);
  expect(promptText(seen.reviewer[1])).not.toContain("Too early");
  expect([seen.reviewer[0].model, toolNames(seen.reviewer[0])]).toEqual([
    "judge",
    ["verdict", "list_files", "search_files", "read_file"],
  ]);
  expect(disk.read("a.txt")).toBe("second\n");
});

test("no more than 20 problems are passed on", async () => {
  const { run, chat, engine } = await team({
    parent: once({ checks: ["picky"], max_repairs: 0 }),
    ALPHA: [calls(submit)],
  });
  engine.checks.register("picky", async () =>
    Array.from({ length: 50 }, (_, n) => ({ path: `${n}`, code: "no", message: "No." })),
  );
  await run();
  expect(jobsOf(chat)[0].problems).toHaveLength(20);
});

test("siblings merge into one file, and an overlap goes back to the later one", async () => {
  const [second, allEdited] = [gate(), gate()];
  const change = (from, to, hold) => [calls(edit("a.txt", from, to)), { ...calls(submit), hold }];
  const { chat, disk, seen } = await team(
    {
      parent: [calls(delegate("ALPHA"), delegate("BRAVO"), delegate("CHARLIE")), calls(commit, finish)],
      ALPHA: change("one", "ONE", allEdited),
      BRAVO: [...change("one", "uno", second), calls(read("a.txt")), calls(edit("a.txt", "ONE", "ONE uno"), submit)],
      CHARLIE: change("three", "THREE", second),
    },
    { files: { "a.txt": "one\ntwo\nthree\n" } },
  );
  await chat.send({ text: "Go" });
  await until(() => ["ALPHA", "BRAVO", "CHARLIE"].every((role) => seen[role]?.length === 2));
  allEdited.open();
  await until(() => jobsOf(chat)[0].phase === "accepted");
  second.open();
  await ended(chat);
  expect([disk.read("a.txt"), jobsOf(chat).map(({ repairs }) => repairs)]).toEqual([
    "ONE uno\ntwo\nTHREE\n",
    [0, 1, 0],
  ]);
});

test("work that passes alone is checked again beside its sibling's", async () => {
  const both = gate();
  let runs = 0;
  const { run, chat, engine } = await team({
    parent: [
      calls(...["ALPHA", "BRAVO"].map((task) => delegate(task, { checks: ["single"], max_repairs: 0 }))),
      calls(commit),
    ],
    ALPHA: [writes("a.txt")],
    BRAVO: [writes("b.txt")],
  });
  engine.checks.register("single", async ({ draft }) => {
    const { size } = await draft.overlay();
    if (++runs === 2) both.open();
    await both;
    return size > 1 ? [{ path: "", code: "many", message: "There can be only one." }] : [];
  });
  await run();
  expect(
    jobsOf(chat)
      .map(({ phase }) => phase)
      .sort(),
  ).toEqual(["accepted", "rejected"]);
});

test("an only rule does not hold the parent's changes against a child", async () => {
  const { run, chat } = await team(
    {
      parent: [calls(write("src/a.txt", "x\n"), delegate("ALPHA", { checks: ["docs"] })), calls(commit)],
      ALPHA: [writes("docs/a.txt")],
    },
    { files: { ".drydock/checks.json": '{"docs": {"only": ["docs/**"]}}' } },
  );
  await run();
  expect(jobsOf(chat)).toMatchObject([{ phase: "accepted", repairs: 0 }]);
});

test("four run at once and the rest queue", async () => {
  const hold = gate();
  const tasks = ["ALPHA", "BRAVO", "CHARLIE", "DELTA", "ECHO", "FOXTROT"];
  const children = Object.fromEntries(tasks.map((task) => [task, [{ ...calls(submit), hold }]]));
  const { chat, model } = await team({ parent: [calls(...tasks.map((task) => delegate(task)))], ...children });
  await chat.send({ text: "Go" });
  await until(() => model.requests.length === 5);
  expect(jobsOf(chat).map(({ phase }) => phase)).toEqual([...Array(4).fill("working"), "queued", "queued"]);
  hold.open();
  await ended(chat);
  expect(jobsOf(chat).map(({ phase }) => phase)).toEqual(Array(6).fill("accepted"));
});

test("a check's approval is asked once for a round, before any child starts", async () => {
  const { run, chat, script } = await team(
    {
      parent: [calls(delegate("ALPHA", { checks: ["t"] }), delegate("BRAVO", { checks: ["t"] }))],
      ALPHA: [calls(submit)],
      BRAVO: [calls(submit)],
    },
    { files: { ".drydock/checks.json": '{"t": {"command": "exit 0"}}' }, yes: false },
  );
  expect([(await run()).status, chat.state.requests.length, script.counts()]).toEqual(["waiting", 1, { parent: 1 }]);
  expect((await answer(chat, { kind: "accept" })).status).toBe("completed");
  expect(script.counts()).toEqual({ parent: 2, ALPHA: 1, BRAVO: 1 });
});

test("a child's request waits for the user, and goes on with the answer", async () => {
  const { chat, seen } = await team(
    { parent: [calls(delegate("ALPHA"))], ALPHA: [calls(read(".env")), calls(submit)] },
    { files: { ".env": "KEY=hidden\n" }, yes: false },
  );
  await chat.send({ text: "Go" });
  await until(() => chat.state.requests[0]?.job);
  expect((await answer(chat, { kind: "reject" })).status).toBe("completed");
  expect(toolResults(seen.ALPHA[1])[0]).toMatch(/^Error \(approval\.denied\)/);
});

test("adopting a draft that overlaps later edits changes nothing, and it can still be inspected", async () => {
  const { run, chat, disk } = await team(
    {
      parent: once({ ...good, max_repairs: 0 }),
      ALPHA: [calls(edit("a.txt", "one", "bad"), write("b.txt", "x\n"), submit)],
    },
    { files: { "a.txt": "one\n" } },
  );
  await run();
  const [{ id }] = jobsOf(chat);
  disk.write("a.txt", "mine\n");
  await expect(chat.adopt(id)).rejects.toMatchObject({ code: "job.conflict" });
  expect([drafted(chat), (await chat.jobs.hunks(id, "a.txt"))[0].lines]).toEqual([[], ["-one", "+bad"]]);
  disk.write("a.txt", "one\n");
  await chat.send({ text: `/adopt ${id}` });
  await chat.idle();
  expect(disk.read("a.txt")).toBe("bad\n");
  await expect(chat.adopt(id)).rejects.toMatchObject({ code: "job.nothing_kept" });
});

test("arguments written without their call count, but not a verdict that is unread or quoted", async () => {
  const yes = '{"accepted": true}';
  const { run, chat, seen } = await team({
    parent: once({ review: true }),
    ALPHA: [calls(write("a.txt", "x\n")), { text: 'I have submitted it.\n\n{\n  "summary": "Wrote it."\n}' }],
    reviewer: [
      { text: yes },
      calls(read("a.txt")),
      { text: `The file says:\n${yes}` },
      { text: `\`\`\`json\n${yes}\n\`\`\`` },
    ],
  });
  await run();
  expect([jobsOf(chat), seen.reviewer.length]).toMatchObject([[{ phase: "accepted", summary: "Wrote it." }], 4]);
});

test.skipIf(process.platform === "win32").each(["kill -9 $$", "no-such-test-runner"])(
  "the check `%s` is an error that costs no repair",
  async (command) => {
    const { run, chat, disk, seen } = await team({ parent: once({ checks: ["odd"] }), ALPHA: [writes("a.txt")] });
    disk.write(".drydock/checks.json", JSON.stringify({ odd: { command } }));
    await run();
    expect([jobsOf(chat)[0].stopReason, seen.ALPHA.length, disk.has("a.txt")]).toEqual(["validator_error", 1, false]);
  },
);
