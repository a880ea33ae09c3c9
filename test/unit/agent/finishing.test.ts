import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { ended, engineWith } from "../../support/engine.ts";
import { calls, commit, finish, promptText, read, toolResults, write } from "../../support/scripted-model.ts";

const files = { "a.txt": "a\n", "b.txt": "b\n" };
const now = { headers: { "retry-after": "0" } };

test("three identical replies with an uncommitted draft fail the run, and a retry starts afresh", async () => {
  const script = [calls(write("a.txt", "x\n")), ...Array(4).fill({ text: "Done!" }), calls(commit, finish)];
  const { run, chat, model, disk } = await engineWith({ script });
  expect([(await run()).failure.code, model.requests.length]).toEqual(["model.tool_call_required", 4]);
  await chat.resume();
  expect([(await ended(chat)).status, disk.has("a.txt")]).toEqual(["completed", true]);
});

test("the model gets twenty reminders", async () => {
  const chatter = Array.from({ length: 30 }, (_, i) => ({ text: `Reply ${i}` }));
  const { run, model } = await engineWith({ script: [calls(write("a.txt", "x\n")), ...chatter] });
  expect([(await run()).failure.code, model.requests.length]).toEqual(["model.tool_call_required", 22]);
});

test("an empty or cut-off reply does not end the run", async () => {
  const { run, model } = await engineWith({
    script: [{ text: "" }, { text: "The answer is", finish: "length" }, { text: "42" }],
  });
  expect([(await run()).status, model.requests.length]).toEqual(["completed", 3]);
});

test.each([
  ["Let me look, with search_files.", 2],
  ["Let me check the file for you. The port is 8080.", 2],
  ['{"name": "read_file", "arguments": {"path": "a"}, {"name": "commit", "arguments": {}}}', 2],
  ["You can call read_file like that. Let me know if it fails.", 1],
])("the plain reply %j gets %i request(s) in all", async (text, count) => {
  const { run, model } = await engineWith({ script: [{ text }, { text }] });
  expect([(await run()).status, model.requests.length]).toEqual(["completed", count]);
});

test.each([1, 2])("a cycle of %i is warned of at its third time and stopped at its fifth", async (length) => {
  const cycle = [calls(read("a.txt")), calls(read("b.txt"))].slice(0, length);
  const { run, model } = await engineWith({ files, script: Array(9).fill(cycle).flat() });
  expect((await run()).failure).toMatchObject({ code: "agent.stuck", userRetryable: true });
  expect(model.requests.findIndex((request) => /repeated the same/.test(promptText(request)))).toBe(3 * length);
  expect(model.requests).toHaveLength(5 * length);
});

test("a loop is stopped although each of its rounds needs an approval", async () => {
  const { run, model } = await engineWith({ script: () => calls(["run_command", { command: "mkdir no/such" }]) });
  expect([(await run()).failure.code, model.requests.length]).toEqual(["agent.stuck", 5]);
});

test("the same call with changing results is no loop", async () => {
  const { run, model, disk } = await engineWith({ files });
  for (let i = 0; i < 7; i++) {
    model.play(() => {
      disk.write("a.txt", `version ${i}\n`);
      return calls(read("a.txt"));
    });
  }
  expect((await run()).status).toBe("completed");
});

test("transient errors are retried up to a limit, and the failure lists the run's commits", async () => {
  const script = [calls(write("c.txt", "x\n"), commit), ...Array(9).fill({ status: 503, ...now })];
  const { run, chat } = await engineWith({ script });
  expect(await run()).toMatchObject({
    failure: { retryable: true, userRetryable: true },
    commits: [expect.any(String)],
  });
  expect(chat.events.filter(({ type }) => type === "run.retrying")).toHaveLength(5);
});

test("Stop ends the wait for a retry", async () => {
  const { run, chat } = await engineWith({ script: [{ status: 429, headers: { "retry-after": "200" } }] });
  chat.subscribe(([update]) => update.type === "run.retrying" && chat.stop());
  expect((await run()).status).toBe("cancelled");
});

test("500 rounds fit an 8k window, and the task and the draft are never forgotten", async () => {
  let round = 0;
  const script = (request) => {
    expect(request.size / 4).toBeLessThan(8192);
    expect(promptText(request)).toContain("Count the walruses");
    if (round > 0) expect(JSON.stringify(request.messages)).toContain("tally.txt");
    if (++round === 1) return calls(write("tally.txt", "0\n"));
    return round < 500 ? calls(read("big.txt", { start_line: round, line_count: 12 })) : calls(commit, finish);
  };
  const big = Array.from({ length: 600 }, (_, i) => `Line ${i} is about as long as a line of code.\n`).join("");
  const { run, model, disk } = await engineWith({ files: { "big.txt": big }, script, contextWindow: 8192 });
  expect([(await run("Count the walruses")).status, round, disk.has("tally.txt")]).toEqual(["completed", 500, true]);
  expect(model.sideRequests.length).toBeLessThan(60);
  expect(Math.max(...model.sideRequests.map(({ size }) => size / 4))).toBeLessThan(8192);
}, 120_000);

test("an overflow error compacts and tries again", async () => {
  const overflow = { status: 400, message: "This model's maximum context length is 4096 tokens" };
  const script = [calls(read("big.txt")), calls(read("a.txt")), overflow];
  const { run, model } = await engineWith({ files: { ...files, "big.txt": "BULK\n".repeat(4000) }, script });
  expect((await run("The task")).status).toBe("completed");
  expect(promptText(model.requests.at(-1))).toMatch(/A summary.*The task/s);
  expect(promptText(model.requests.at(-1))).not.toContain("BULK");
});

test("/compact keeps the user's answers, and uses the summary role's model", async () => {
  const script = [calls(["ask_user", { question: "Which port?" }])];
  const { run, model } = await engineWith({ script, settings: { roles: { summary: { model: "test/cheap" } } } });
  await run("Set it up");
  await run("8443");
  await run("/compact");
  await run("Go on", { model: "test/other" });
  expect([model.sideRequests[0].model, model.requests.at(-1).model]).toEqual(["cheap", "other"]);
  expect(promptText(model.requests.at(-1))).toMatch(/Which port\? 8443.*Go on/s);
  expect(toolResults(model.requests.at(-1))).toEqual([]);
});

test("a large result goes to @output/, where it can be read", async () => {
  const again = (request) =>
    calls(read(/@output\/\w+\.txt/.exec(toolResults(request)[0])[0], { start_line: 10_000, line_count: 1 }));
  const { run, model } = await engineWith({ script: [calls(["run_command", { command: "seq 1 20000" }]), again] });
  await run();
  const [spilled, line] = toolResults(model.requests[2]);
  expect(spilled.length).toBeLessThanOrEqual(30_000);
  expect(spilled).toMatch(/^1\n.*20000/s);
  expect(line).toMatch(/^10000\n/);
});

test("usage that the provider does not report is unknown, not zero", async () => {
  const { run, chat } = await engineWith({ script: [{ text: "Hi", usage: false }] });
  await run();
  expect(chat.state.usage).toMatchObject({ input: null, cost: null });
});

test("a spending limit ends the run before the next request", async () => {
  const usage = { prompt_tokens: 600, completion_tokens: 1, cost: 0.6 };
  const script = ["a.txt", "b.txt", "a.txt"].map((file) => ({ ...calls(read(file)), usage }));
  const { run, model } = await engineWith({ files, script, settings: { spendingLimit: 1 } });
  expect([(await run()).failure?.code, model.requests.length]).toEqual(["run.spending_limit", 2]);
});

test("the provider log is off until asked for, and then marks each run", async () => {
  const settings = {};
  const { run, chat } = await engineWith({ settings });
  const log = path.join(chat.dir, "provider.jsonl");
  await run();
  expect(fs.existsSync(log)).toBe(false);
  settings.logProviderEvents = true;
  await run();
  expect(fs.readFileSync(log, "utf8")).toMatch(/"marker".*\n.*"agent":"main".*Done/s);
});

test("a draft cannot remove a gate that it fails by having a command commit it", async () => {
  const checks = JSON.stringify({ good: { exists: ["good.txt"], gate: true } });
  const script = [
    calls(read(".drydock/checks.json"), write(".drydock/checks.json", "{}"), write("bad.txt", "x\n")),
    calls(["run_command", { command: "echo hi" }], finish),
  ];
  const { run, disk, model } = await engineWith({ files: { ".drydock/checks.json": checks }, script });
  expect((await run()).status).toBe("failed");
  expect(toolResults(model.requests[2]).at(-2)).toContain("gate.failed");
  expect([disk.read(".drydock/checks.json"), disk.has("bad.txt")]).toEqual([checks, false]);
});

test("results fit a window that shrank when the model loaded", async () => {
  const shrinking = {
    id: "shrinking",
    async open() {
      const client = await engine.models.open("test/scripted");
      const loaded = {
        ...client.model,
        get contextWindow() {
          return model.requests.length > 0 ? 8192 : 128_000;
        },
      };
      return { model: loaded, stream: client.stream };
    },
  };
  const { run, engine, model } = await engineWith({
    files: { "long.txt": "some words\n".repeat(2000) },
    script: [calls(read("long.txt"))],
    sources: [shrinking],
  });
  expect((await run("Go", { model: "shrinking/one" })).status).toBe("completed");
  expect(toolResults(model.requests.at(-1))[0].length).toBeLessThan(8192);
});

test("a round that is larger than the window is summarised, not sent", async () => {
  const script = [calls(write("long.txt", "x y z\n".repeat(9000))), calls(commit, finish)];
  const { run, model, disk } = await engineWith({ script, contextWindow: 8192 });
  expect([(await run("Write herons")).status, disk.has("long.txt")]).toEqual(["completed", true]);
  const last = model.requests.at(-1);
  expect(JSON.stringify(last.messages).length).toBeLessThan(8192 * 3);
  expect(promptText(last)).toMatch(/Write herons[\s\S]*long\.txt/);
});
