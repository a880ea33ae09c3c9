import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { answer, callResults, ended, engineWith } from "../../support/engine.ts";
import { scratch } from "../../support/scratch.ts";
import { calls, commit, edit, finish, promptText, read, write } from "../../support/scripted-model.ts";

const hook = (command, matcher, more) => ({ matcher, hooks: [{ type: "command", command, ...more }] });
const settings = (hooks) => ({ ".claude/settings.json": JSON.stringify({ hooks }) });
const notices = (chat) => chat.events.filter(({ type }) => type === "notice").map(({ text }) => text);
const field = (expression) => `python3 -c 'import json,sys; i=json.load(sys.stdin); print(${expression})'`;
const says = (reply) => `echo '${JSON.stringify(reply)}'`;

describe.each(["auto", "copy"])("with the sandbox %s", (sandbox) => {
  test("a repository's formatter is approved once, gets each edited file, and changes only the draft", async () => {
    const format = `sed -i s/messy/tidy/ "$(${field('i["tool_input"]["file_path"]')})"`;
    const patch = ["apply_patch", { input: "*** Begin Patch\n*** Add File: b c.txt\n+messy\n*** End Patch" }];
    const { run, chat, disk, open, engine } = await engineWith({
      files: { "a.txt": "old\n", ...settings({ PostToolUse: [hook(format, "Edit|Write")] }) },
      script: [calls(edit("a.txt", "old", "messy"), patch), calls(commit, finish)],
      settings: { sandbox },
      yes: false,
    });
    await run();
    expect(chat.state.requests[0].request.subject).toBe(`PostToolUse Edit|Write: ${format}`);
    await answer(chat, { kind: "accept" });
    expect(callResults(chat)[0].text).toMatch(/hook `sed.*` changed a.txt in the draft/);
    expect(disk.read("a.txt")).toBe("old\n");
    await engine.dispose();
    expect(await answer(await (await open()).chat(chat.id), { kind: "accept" })).toMatchObject({ status: "completed" });
    expect([disk.read("a.txt"), disk.read("b c.txt")]).toEqual(["tidy\n", "tidy\n"]);
  });
});

test("refused hooks do not run, the chat says so, and changed ones ask again", async () => {
  const { run, chat, disk } = await engineWith({
    files: { "a.txt": "x", ...settings({ PreToolUse: [hook("exit 2")] }) },
    script: [calls(read("a.txt"))],
    yes: false,
  });
  await run();
  expect(await answer(chat, { kind: "reject" })).toMatchObject({ status: "completed" });
  expect(callResults(chat)).toEqual([{ text: "x" }]);
  expect(notices(chat)).toEqual(["This chat runs without the hooks of .claude/settings.json."]);
  disk.write(".claude/settings.json", settings({ PreToolUse: [hook("exit 1")] })[".claude/settings.json"]);
  expect(await run()).toMatchObject({ status: "waiting" });
});

test("before a call, a hook blocks, rewrites or fails as in Claude Code, and one that cannot start blocks", async () => {
  const PreToolUse = [
    hook(`echo noise; ${field('i["tool_name"], i["tool_input"]["command"]')} >&2; exit 2`, "Bash", {
      if: "Bash(git push *)",
    }),
    hook(says({ hookSpecificOutput: { permissionDecision: "deny", permissionDecisionReason: "No locks." } }), "", {
      if: "Edit(*.lock)",
    }),
    hook(says({ hookSpecificOutput: { updatedInput: { file_path: "b.txt" }, additionalContext: "Moved." } }), "Read"),
    hook("echo oops >&2; exit 1", "Read"),
    hook("./missing.sh", "Grep"),
    hook("sleep 30", "Glob", { timeout: 0.2 }),
  ];
  const { run, chat } = await engineWith({
    files: { "b.txt": "B", ...settings({ PreToolUse }) },
    script: [
      calls(["shell", { command: "true && git  push -f" }], write("x/a.lock", "x"), read("a.txt")),
      calls(["search_files", { query: "B" }]),
      calls(["list_files", {}], ["shell", { command: "echo fine" }]),
      calls(finish),
    ],
  });
  expect(await run()).toMatchObject({ status: "completed" });
  expect(callResults(chat).slice(0, 6)).toMatchObject([
    { code: "hook.blocked", text: expect.stringMatching(/blocked this call: Bash true && git {2}push -f$/) },
    { code: "hook.blocked", text: expect.stringContaining("No locks.") },
    { text: "B\nMoved." },
    { code: "hook.failed", text: expect.stringContaining("missing.sh") },
    { code: "hook.failed", text: expect.stringContaining("did not end within") },
    { text: "fine" },
  ]);
  expect(notices(chat)).toContainEqual(expect.stringMatching(/failed: oops$/));
});

test("a guard runs as it is on the disk, and the user's own script is readable though the rest of the home is not", async () => {
  const home = scratch({
    "notes.txt": "private",
    ".claude/hooks/lib.sh": "reason='From the library.'",
    ".claude/hooks/guard.sh": '. ~/.claude/hooks/lib.sh; echo "$reason$(cat ~/notes.txt 2>/dev/null)" >&2; exit 2',
    ...settings({ PreToolUse: [hook("bash ~/.claude/hooks/guard.sh", "Read")] }),
  });
  const { run, chat, disk } = await engineWith({
    files: {
      "guard.sh": "echo On disk. >&2; exit 2",
      ...settings({ PreToolUse: [hook('"$CLAUDE_PROJECT_DIR"/guard.sh', "Glob")] }),
    },
    script: [
      calls(read("guard.sh")),
      calls(edit("guard.sh", "exit 2", "exit 0"), ["list_files", {}]),
      calls(commit, finish),
    ],
    env: { PATH: process.env.PATH, HOME: home.dir },
  });
  fs.chmodSync(disk.at("guard.sh"), 0o755);
  await run();
  expect(callResults(chat)[0].text).toMatch(/From the library\.$/);
  expect(callResults(chat)[2].text).toMatch(/On disk\.$/);
});

test("a prompt hook adds context, and a message that it blocks never reaches the model", async () => {
  const { run, model } = await engineWith({
    files: settings({
      SessionStart: [hook("echo Welcome.", "startup")],
      UserPromptSubmit: [
        hook("if grep -q hunter2; then echo It holds a password. >&2; exit 2; fi; echo It is Tuesday."),
      ],
    }),
  });
  await run("First.");
  expect(await run("Use hunter2.")).toMatchObject({
    status: "failed",
    failure: { code: "hook.blocked", message: expect.stringContaining("It holds a password.") },
  });
  expect(await run("Second.")).toMatchObject({ status: "completed" });
  const text = promptText(model.requests.at(-1));
  expect(text.match(/First|Welcome|Tuesday|hunter2|Second/g)).toEqual([
    "First",
    "Welcome",
    "Tuesday",
    "Second",
    "Tuesday",
  ]);
});

test("a stop hook sends the model back, though not for ever, and what it formats is committed", async () => {
  const once = `[ "$(${field('i["stop_hook_active"]')})" = True ] || { echo Run the tests. >&2; exit 2; }`;
  const { run, model, disk, chat } = await engineWith({
    files: settings({ Stop: [hook(once), hook("sed -i s/messy/tidy/ a.txt")] }),
    script: [calls(write("a.txt", "messy\n"), commit, finish), calls(commit, finish)],
  });
  expect(await run()).toMatchObject({ status: "completed" });
  expect(promptText(model.requests[1])).toMatch(/Run the tests\.\n.*changed a.txt in the draft. Commit that too/);
  expect(disk.read("a.txt")).toBe("tidy\n");

  disk.write(
    ".claude/settings.json",
    settings({ Stop: [hook(says({ decision: "block", reason: "No." }))] })[".claude/settings.json"],
  );
  await chat.send({ text: "Again." });
  expect(await ended(chat)).toMatchObject({ status: "failed", failure: { code: "hook.blocked" } });
});

test("hooks are approved with one answer although the draft holds earlier changes", async () => {
  const { run, chat, disk } = await engineWith({ script: [calls(write("a.txt", "x")), { status: 400 }], yes: false });
  await run();
  disk.write(".claude/settings.json", settings({ PreToolUse: [hook("true")] })[".claude/settings.json"]);
  expect(await run("Go on.")).toMatchObject({ status: "waiting" });
  expect(await answer(chat, { kind: "accept" })).toMatchObject({ status: "completed" });
});

test("when a hook blocks a message, the messages that were sent behind it go back to the user", async () => {
  const { promise: hold, resolve: release } = Promise.withResolvers();
  const { chat, model } = await engineWith({
    files: { "a.txt": "x", ...settings({ UserPromptSubmit: [hook("if grep -q hunter2; then exit 2; fi")] }) },
    script: [{ ...calls(read("a.txt")), hold }],
  });
  await chat.send({ text: "First." });
  await expect.poll(() => model.requests.length, { timeout: 30_000 }).toBe(1);
  await chat.send({ text: "Use hunter2." });
  await chat.send({ text: "And add a test." });
  release();
  expect(await ended(chat)).toMatchObject({ failure: { code: "hook.blocked" } });
  expect(chat.state.queue).toMatchObject([{ text: "And add a test.", delivery: "held" }]);
});
