import { expect, test } from "vitest";
import { answer, callResults, engineWith } from "../../support/engine.ts";
import { calls, commit, finish, promptText, read, toolNames, write } from "../../support/scripted-model.ts";

const profile = (name, fields) => ({ [`.drydock/profiles/${name}.md`]: `---\n${fields}\n---\nYou are ${name}.\n` });
const handoff = ["handoff", { profile: "code", brief: "Write it" }];
const tool = (name, more) => ({
  name,
  description: name,
  parameters: { type: "object" },
  effect: "read",
  run: async () => ({ text: name }),
  ...more,
});

test("a small window gets the lean profile, whose omitted parameters still work", async () => {
  const script = [calls(read("a.txt", { max_chars: 3 }))];
  const { run, chat, model } = await engineWith({ files: { "a.txt": "abcdef" }, script, contextWindow: 16_384 });
  await run();
  expect(chat.state.run.profile.name).toBe("lean");
  expect(JSON.stringify(model.requests[0].tools)).not.toContain("max_chars");
  expect(callResults(chat)[0].text).toMatch(/^abc\n/);
});

test("a run keeps the profile that it started with, and a repository's cannot skip the review", async () => {
  const files = profile("docs", 'write: ["docs/**"]\nreview: auto');
  const script = [calls(write("docs/a.md", "x\n"), commit), calls(write("b.js", "x\n"))];
  const { run, chat, disk } = await engineWith({ files, script, yes: false });
  expect((await run("Go", { profile: "docs" })).status).toBe("waiting");
  disk.write(".drydock/profiles/docs.md", "---\ndescription: Anything\n---\nFree.\n");
  await answer(chat, { kind: "accept" });
  expect(callResults(chat).at(-1).code).toMatch(/^path\./);
});

test("a handoff that widens permissions asks, and then goes on under the new profile", async () => {
  const script = [calls(handoff), calls(write("a.txt", "x\n"), commit, finish)];
  const { run, chat, model, disk } = await engineWith({ script, settings: { review: "auto" }, yes: false });
  expect((await run("Plan it", { profile: "plan" })).status).toBe("waiting");
  await answer(chat, { kind: "accept" });
  expect(model.requests.map((request) => toolNames(request).includes("write_file"))).toEqual([false, true]);
  expect([disk.has("a.txt"), chat.state.run.profile.name]).toEqual([true, "code"]);
});

test("two profiles cannot hand a run back and forth for ever, and each keeps the thinking level", async () => {
  const files = { ...profile("ping", "description: Ping"), ...profile("pong", "description: Pong") };
  let count = 0;
  const script = () => calls(["handoff", { profile: count++ % 2 ? "ping" : "pong", brief: `Turn ${count}` }]);
  const { run, chat } = await engineWith({ files, script });
  expect([(await run("Go", { profile: "ping", thinking: "high" })).failure.code, count]).toEqual(["agent.stuck", 13]);
  const levels = chat.events.filter(({ type }) => type === "run.started").map(({ thinking }) => thinking);
  expect(new Set(levels)).toEqual(new Set(["high"]));
});

test("a slash command cannot switch to a wider profile", async () => {
  const { chat } = await engineWith({ files: { ".drydock/commands/go.md": "---\nprofile: code\n---\nGo.\n" } });
  await expect(chat.send({ text: "/go", profile: "ask" })).rejects.toMatchObject({ code: "command.widens" });
});

test("a nested AGENTS.md arrives once, when work enters its folder", async () => {
  const files = { "lib/AGENTS.md": "Use herons.\n", "lib/a.js": "a\n", "lib/b.js": "b\n" };
  const { run, model, chat } = await engineWith({ files, script: [calls(read("lib/a.js"), read("lib/b.js"))] });
  await run();
  expect(model.requests.map((request) => promptText(request).match(/herons/g)?.length)).toEqual([undefined, 1]);
  expect(chat.state.run.used).toEqual([{ kind: "rule", name: "lib/AGENTS.md" }]);
});

test("a loadable tool is declared once it is loaded, and the plan stays in view", async () => {
  const script = [calls(["load_tools", { names: ["`plan`"] }]), calls(["plan", { steps: [{ text: "Look" }] }])];
  const { run, model, chat } = await engineWith({ script });
  await run();
  expect(model.requests.map((request) => toolNames(request).includes("plan"))).toEqual([false, true, true]);
  expect(chat.state.plan).toEqual([{ text: "Look", status: "todo" }]);
});

test("a provider's tool gets a suffix in a collision, and 200 of them take one line", async () => {
  const script = [calls(["read_file_2", {}], ["load_tools", { names: ["many"] }])];
  const { run, engine, model, chat } = await engineWith({ script });
  const many = Array.from({ length: 200 }, (_, i) => tool(`many_${i}`, { loadable: "one of many" }));
  engine.addProvider({ source: "many", tools: async () => [tool("read_file"), ...many] });
  await run();
  expect(JSON.stringify(model.requests[0].tools)).not.toContain("many_199");
  expect(callResults(chat).map(({ text }) => text)).toEqual(
    expect.arrayContaining(["read_file", expect.stringContaining("many_199")]),
  );
});

test("after a failed call the later ones run, but none commits or finishes", async () => {
  const script = [
    calls(read("none.txt"), write("a.txt", "x\n"), commit, finish),
    calls(commit, finish, write("b.txt", "y\n")),
  ];
  const { run, chat } = await engineWith({ script });
  await run();
  const codes = callResults(chat).map(({ code }) => code);
  expect(codes.slice(1)).toEqual([undefined, "round.failed", "round.failed", undefined, undefined, "round.ended"]);
});

test("--yes lets neither a command nor a handoff get round a profile", async () => {
  const command = (line) => ["run_command", { command: line }];
  const lines = [
    "touch b.js",
    "git status; touch b.js",
    "git diff --output=b.js",
    "git status > b.js",
    "git status -s",
  ];
  const script = [calls(write("docs/a.md", "x\n")), ...lines.map((line) => calls(command(line))), calls(handoff)];
  const { run, chat, disk } = await engineWith({ files: profile("docs", "write: docs"), script, yes: true });
  await run("Go", { profile: "docs" });
  expect(callResults(chat).map(({ code }) => code)).toEqual([
    undefined,
    ...Array(4).fill("command.out_of_scope"),
    // It ran on the draft, in a folder that is no repository.
    "command.failed",
    "handoff.widens",
  ]);
  expect([disk.has("b.js"), chat.draft.changes.length, chat.state.run.profile.name]).toEqual([false, 1, "docs"]);
});

test("a nested AGENTS.md stays out if it is hidden, and is cut to fit a small window", async () => {
  const files = {
    ...profile("js", 'read: ["**/*.js", "c"]'),
    ".drydockignore": "c/d/AGENTS.md\n",
    "a/AGENTS.md": "Use herons.\n",
    "a/a.js": "a\n",
    "c/AGENTS.md": "Use storks. ".repeat(3000),
    "c/d/AGENTS.md": "Use egrets.\n",
    "c/d/d.js": "d\n",
  };
  const script = [calls(read("a/a.js"), read("c/d/d.js"))];
  const { run, model } = await engineWith({ files, script, contextWindow: 8192 });
  await run("Go", { profile: "js" });
  const text = promptText(model.requests.at(-1));
  expect(text).not.toMatch(/herons|egrets/);
  expect(text).toContain("Read c/AGENTS.md for the rest");
  expect(text.length).toBeLessThan(8192);
});

test("a skill that the profile excludes cannot be invoked", async () => {
  const { chat } = await engineWith({ files: profile("docs", 'skills: ["!debug"]') });
  await expect(chat.send({ text: "/debug it", profile: "docs" })).rejects.toMatchObject({ code: "skill.excluded" });
});

test("an MCP server is asked about only once a profile can use it", async () => {
  const files = {
    ".mcp.json": JSON.stringify({ mcpServers: { tracker: { command: "never-started" } } }),
    ...profile("closed", "tools:\n  deny: [tracker_*, delegate]"),
    ...profile("boss", "tools:\n  allow: [delegate]\ndelegates: [clerk]"),
    ...profile("clerk", "tools:\n  allow: [tracker_find]"),
  };
  const { run, chat } = await engineWith({ files, yes: false });
  for (const name of ["ask", "lean", "closed"]) expect((await run("Go", { profile: name })).status).toBe("completed");
  expect((await run("Go", { profile: "boss" })).status).toBe("waiting");
  expect(chat.state.requests[0].request.subject).toContain("never-started");
});
