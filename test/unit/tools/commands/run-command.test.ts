import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { Sandbox } from "../../../../src/sandbox/sandbox.ts";
import { Approvals } from "../../../../src/storage/approvals.ts";
import { CommandTools } from "../../../../src/tools/commands/command-tools.ts";
import { commitAll, git } from "../../../support/sandbox.ts";
import { scratch } from "../../../support/scratch.ts";
import { eventually, isRunning, pidsIn } from "./processes.ts";
import { rig } from "./rig.ts";

async function project(files, options) {
  const base = await rig(files, options);
  const approvals = new Approvals(base.workspace.storageDir);
  const env = { PATH: process.env.PATH, ...options?.env };
  const sandbox = new Sandbox({ workspace: base.workspace, approvals, env, settings: () => options?.settings ?? {} });
  const tools = new CommandTools({ approvals, sandbox, env: async () => env });
  onTestFinished(() => Promise.all([tools.dispose(), sandbox.dispose()]));
  const [runCommand, background] = tools.tools;
  return {
    ...base,
    approvals,
    tools,
    run: (args, more) => base.call(runCommand, typeof args === "string" ? { command: args } : args, more),
    background: (args, more) => base.call(background, args, more),
  };
}

const choose = (choice) => ({ answer: () => ({ kind: "accept", choice }) });
const choicesOf = (request) => request.choices.map(({ id }) => id);
const SLEEPER = "echo started; sleep 600 & echo $$ $! > pids; wait";
const WAIT_FOR_GO = "echo $$ > pids; until [ -e go ]; do sleep 0.02; done; rm go pids";

describe.skipIf(process.platform === "win32")("run_command", () => {
  test("streams its output, and fails on a non-zero exit", async () => {
    const { run } = await project({ "sub/a.txt": "hello\n" });
    let streamed = "";
    const result = await run({ command: "cat a.txt; exit 3", cwd: "sub" }, { output: (text) => (streamed += text) });
    expect([result.code, result.text, streamed]).toEqual(["command.failed", "hello\nExit code 3.", "hello\n"]);
  });

  test.each([
    ["auto", []],
    ["copy", ["Run this command on the draft?"]],
  ])("with sandbox %s, one that only reads sees the draft and commits nothing", async (sandbox, titles) => {
    const { run, disk, draft, asked } = await project({ "a.txt": "old\n" }, { settings: { sandbox } });
    commitAll(disk.dir);
    await draft.writeBytes("a.txt", Buffer.from("fresh\n"));
    expect((await run("git diff 2>&1 | head -20")).text).toMatch(/\+fresh.*still uncommitted/s);
    expect([asked.map(({ title }) => title), disk.read("a.txt"), draft.changes.length]).toEqual([titles, "old\n", 1]);
  });

  test("a draft that holds a program of the same name is reviewed first", async () => {
    const { run, draft, asked } = await project({}, { review: "ask" });
    await draft.writeBytes(".venv/bin/ls", Buffer.from("#!/bin/sh\n"), { mode: 0o755 });
    await run("ls");
    expect(asked).toMatchObject([{ kind: "review" }]);
  });

  test("one that reads a secret or the repository asks, and commits nothing either", async () => {
    const { run, disk, draft, asked } = await project({ "a.txt": "old\n" });
    commitAll(disk.dir);
    disk.write("a.txt", "stashed\n");
    git(disk.dir, "stash");
    disk.write(".env", "MODE=on\n");
    await draft.writeBytes("a.txt", Buffer.from("fresh\n"));
    expect((await run("cat .env a.txt")).text).toContain("MODE=on\nfresh");
    expect((await run("git stash list")).text).toContain("stash@{0}");
    expect([asked.length, disk.read("a.txt")]).toEqual([2, "old\n"]);
  });

  test("has the user's variables, and keeps the values of secrets out of its result", async () => {
    const files = {
      ".env":
        "\uFEFFDB_PASSWORD='hunter2 x' # dev\r\nT=Odd-Words\r\nHOST=localhost\r\nAUTH_URL=http://localhost:3000/api\r\n",
      "app/.npmrc": "//r.invalid/:_authToken=npm_abcdef\nregistry=https://r.invalid/\n",
      ".git/config": "url = https://me:in-the-url@r.invalid/x\n",
      "server.key": "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n",
    };
    const { run } = await project(files, { env: { HF_TOKEN: "hf_mine-1234" } });
    const { text } = await run(`cat ${Object.keys(files).join(" ")}; echo "$HF_TOKEN has \${#HF_TOKEN}"`);
    expect(text.replaceAll("[secret removed]", "#").split("\n")).toEqual([
      expect.stringContaining("DB_PASSWORD='#' # dev"),
      ...["T=#", "HOST=localhost", "AUTH_URL=http://localhost:3000/api"],
      ...["//r.invalid/:_authToken=#", "registry=https://r.invalid/", "url = https://me:#@r.invalid/x"],
      ...["-----BEGIN KEY-----", "#", "# has 12", "Exit code 0."],
    ]);
  });

  test("does not run when the user says no", async () => {
    const { run, disk } = await project();
    const result = await run("touch made", { answer: () => ({ kind: "reject", reason: "Not now" }) });
    expect([result.code, disk.has("made")]).toEqual(["approval.denied", false]);
    expect(result.text).toContain("Not now");
  });

  test.each([
    [{ command: " " }, "command.invalid"],
    [{ command: "echo \0" }, "command.invalid"],
    [{ command: `echo ${"x".repeat(200_000)}` }, "command.invalid"],
    [{ command: "ls", timeout_s: -1 }, "command.invalid"],
    [{ command: "ls", cwd: "missing" }, "command.cwd"],
    [{ command: "ls", cwd: "a.txt" }, "command.cwd"],
    [{ command: "ls", cwd: ".." }, "path.outside"],
  ])("refuses a bad call before it asks (%#)", async (args, code) => {
    const { run, asked } = await project({ "a.txt": "" });
    expect([(await run(args)).code, asked]).toEqual([code, []]);
  });

  test("asks no more for a prefix that is always allowed, but does for a chain", async () => {
    const { run, asked } = await project();
    await run("echo one", choose("always"));
    await run("echo two");
    expect(asked).toHaveLength(1);
    await run("echo two && touch x");
    expect(asked).toHaveLength(2);
  });

  test("can be allowed for one chat, until that is revoked", async () => {
    const { run, asked, approvals } = await project();
    await run("touch a", choose("chat"));
    await run("rm a > /dev/null; touch $(echo b)");
    expect(asked).toHaveLength(1);
    await run("touch c", { chatId: "other" });
    const [rule] = await approvals.list();
    await approvals.revoke(rule.kind, rule.value);
    await run("touch d");
    expect(asked).toHaveLength(3);
  });

  test("says that a process left by & was ended", async () => {
    const { run } = await project();
    expect((await run("sleep 600 > /dev/null &\necho started")).text).toMatch(/It left .* running.*background: true/);
  });

  test("keeps to a refusal even if a rule was added while the question was open", async () => {
    const { run, approvals, disk } = await project();
    await approvals.add("command", "touch made");
    const no = { kind: "reject" };
    await run("touch made", { answer: () => no, recall: (key) => (key.startsWith("command:") ? no : undefined) });
    expect(disk.has("made")).toBe(false);
  });

  test("commits the draft on the same card, and may run in a folder that the draft makes", async () => {
    const { run, draft, asked } = await project({}, { review: "ask" });
    await draft.writeText("new/a.txt", "fresh\n");
    expect((await run({ command: "sh -c 'cat a.txt'", cwd: "new" })).text).toContain("fresh");
    expect(asked).toMatchObject([{ kind: "review", command: { subject: "sh -c 'cat a.txt'" } }]);
  });

  test("runs in the first of several folders unless told otherwise", async () => {
    const { run } = await project({ "api/name": "api", "web/name": "web" }, { folders: ["api", "web"] });
    expect((await run("cat name")).text).toMatch(/^api/);
    expect((await run({ command: "cat name", cwd: "web" })).text).toMatch(/^web/);
  });

  test("says where a skill's script really is", async () => {
    const skill = scratch({ "go.sh": "" });
    const { run } = await project({}, { mounts: [{ name: "@skills/demo", dir: skill.dir }] });
    expect((await run("sh @skills/demo/go.sh")).text).toContain(skill.dir);
  });

  test("offers to save unsaved documents, and tells the model if they were not", async () => {
    const { run, unsaved, disk, asked } = await project({ "a.txt": "saved\n" });
    unsaved.set(disk.at("a.txt"), "typed\n");
    expect((await run("cat a.txt")).text).toMatch(/^saved\n.*did not see the unsaved changes in a.txt/s);
    expect(choicesOf(asked[0])).toContain("save");
    expect((await run("cat a.txt", choose("save"))).text).toBe("typed\nExit code 0.");
  });

  test("an allowed command still asks if it would miss the chat's own edit", async () => {
    const { run, unsaved, disk, asked, approvals, draft } = await project({ "a.txt": "one\n" });
    await approvals.add("command", "grep");
    unsaved.set(disk.at("a.txt"), "one\ntwo\n");
    await run("grep one a.txt");
    expect(asked).toEqual([]);
    await draft.edit("a.txt", [{ oldText: "one", newText: "ONE" }]);
    expect((await run("grep ONE a.txt", choose("save"))).code).toBeUndefined();
  });

  test("under a profile that may not write, always asks, and fails if the command wrote", async () => {
    const { run, approvals, asked, workspace, disk } = await project({}, { profile: { write: [] } });
    await approvals.add("command", "touch made");
    const result = await run("touch made");
    expect([result.code, choicesOf(asked[0])]).toEqual(["command.out_of_scope", ["once"]]);
    expect(asked[0].note).toContain("may not write");
    await workspace.commits.undo();
    expect(disk.has("made")).toBe(false);
  });

  test("a timeout ends the process tree and keeps the output", async () => {
    const { run, disk } = await project();
    const result = await run({ command: SLEEPER, timeout_s: 2 });
    expect(result.code).toBe("command.timeout");
    expect(result.text).toMatch(/^started\nStopped after 2 s/);
    expect((await pidsIn(disk)).filter(isRunning)).toEqual([]);
  });

  test("Stop ends the process tree, and what it had changed can be undone", async () => {
    const { run, disk, workspace } = await project();
    const stop = new AbortController();
    const running = run(SLEEPER, { signal: stop.signal });
    const pids = await pidsIn(disk);
    stop.abort();
    expect([(await running).code, pids.filter(isRunning)]).toEqual(["command.stopped", []]);
    await workspace.commits.undo();
    expect(disk.has("pids")).toBe(false);
  });

  test.each([false, true])("what a command changed can be undone (in git: %s)", async (inGit) => {
    const bytes = Buffer.from([0, 255, 13, 10]);
    const files = { ".gitignore": "out/\n", "lock.json": "v1\r\n", "gone.bin": bytes, "same.txt": "x" };
    const { run, disk, events, workspace } = await project(files);
    fs.chmodSync(disk.at("gone.bin"), 0o755);
    for (const file of Object.keys(files)) fs.utimesSync(disk.at(file), 1e9, 1e9);
    if (inGit)
      for (const args of [
        ["init", "-q"],
        ["add", "."],
      ])
        execFileSync("git", args, { cwd: disk.dir });
    await run(
      "echo v2 > lock.json; rm gone.bin; touch same.txt; mkdir -p db/up out; echo sql > db/up/1; echo o > out/o",
    );
    expect(events[0].commit.files.map(({ path }) => path).sort()).toEqual(["db/up/1", "gone.bin", "lock.json"]);

    expect((await workspace.commits.undo()).kind).toBe("done");
    expect([disk.read("lock.json"), disk.bytes("gone.bin"), disk.has("db/up/1")]).toEqual(["v1\r\n", bytes, false]);
    expect([fs.statSync(disk.at("gone.bin")).mode & 0o777, disk.has("out/o")]).toEqual([0o755, true]);
  });

  test("undo leaves what the user saved while the command ran, and typed after it", async () => {
    const { run, disk, unsaved, save, workspace } = await project({ "mine.txt": "old\n", "gen.txt": "a\nb\nc\n" });
    unsaved.set(disk.at("mine.txt"), "typed\n");
    const running = run(`printf 'A\\nb\\nc\\n' > gen.txt; ${WAIT_FOR_GO}`);
    await pidsIn(disk);
    save(disk.at("mine.txt"));
    disk.write("go", "");
    await running;
    disk.write("gen.txt", "A\nb\nc\nlater\n");
    await workspace.commits.undo();
    expect([disk.read("mine.txt"), disk.read("gen.txt")]).toEqual(["typed\n", "a\nb\nc\nlater\n"]);
  });

  test("undo does not delete a file that only stopped being ignored", async () => {
    const { run, disk, workspace } = await project({ ".gitignore": "notes.txt\n", "notes.txt": "mine\n" });
    await run("echo other > .gitignore");
    await workspace.commits.undo();
    expect([disk.read("notes.txt"), disk.read(".gitignore")]).toEqual(["mine\n", "notes.txt\n"]);
  });

  test.each([
    ["mv notes.local notes.md", "notes.local"],
    ["cp notes.local notes.md && rm notes.local && echo more >> notes.md", "notes.local"],
    ["mv notes.local kept.md", "notes.local"],
    ["mv *.local notes.md", "notes.md"],
    ["mv private.local public", "public/notes"],
    ["mv kept.md notes.md", "kept.md"],
  ])("after undoing %j, the only copy is in %s", async (line, place) => {
    const inFolder = line.includes("private");
    const { run, disk, workspace } = await project({
      ".gitignore": "*.local\n",
      [inFolder ? "private.local/notes" : "notes.local"]: "only copy",
      "kept.md": place === "kept.md" ? "only copy" : "kept",
    });
    const { text } = await run(line);
    await workspace.commits.undo();
    expect(disk.read(place)).toBe("only copy");
    expect([text.includes("beyond Undo"), disk.has("notes.md"), disk.has("kept.md")]).toEqual([
      place === "notes.md" || inFolder,
      place === "notes.md",
      true,
    ]);
  });

  test("names a change that undo cannot cover", async () => {
    const { run } = await project();
    expect((await run("head -c 20000000 /dev/zero > big")).text).toContain("beyond Undo: big");
  });

  test("a background command can be read and stopped, by its own chat only", async () => {
    const { run, background, disk } = await project();
    const started = await run({ command: `${WAIT_FOR_GO}; ${SLEEPER}`, background: true });
    expect(started.text).toContain("Background command 1 is running");
    await pidsIn(disk);
    disk.write("go", "");
    await eventually(async () => expect((await background({ id: 1 })).text).toMatch(/\nstarted$/));
    const pids = await pidsIn(disk);
    expect((await background({ id: 1, stop: true }, { chatId: "other" })).code).toBe("command.unknown");
    expect((await background({ id: 1, stop: true })).text).toMatch(/was stopped.*\n\(no new output\)/);
    expect(pids.filter(isRunning)).toEqual([]);
  });

  test("a trailing & means background, and closing ends what is running", async () => {
    const { run, disk, tools } = await project();
    expect((await run("sh -c 'echo $$ > pids; sleep 600' &")).text).toContain("is running");
    const pids = await pidsIn(disk);
    await tools.dispose();
    expect(pids.filter(isRunning)).toEqual([]);
  });
});
