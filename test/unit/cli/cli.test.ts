import fs from "node:fs";
import { Value } from "@sinclair/typebox/value";
import { expect, test } from "vitest";
import { EventBody } from "../../../src/protocol/events.ts";
import { cliWith } from "../../support/cli.ts";
import { calls, commit, edit, finish, promptText, toolResults, write } from "../../support/scripted-model.ts";

const change = () => [calls(edit("a.txt", "old", "new"), commit, finish)];
const files = { "a.txt": "old\n" };

test("a run waits without a terminal, goes on with --yes, and is undone and redone", async () => {
  const { run, cli, disk } = await cliWith({ files, script: change() });
  expect(await run("Change it")).toMatchObject({ code: 3, stderr: expect.stringContaining("modified a.txt +1 -1") });
  expect(await run("--continue", "--yes")).toMatchObject({ code: 0, stdout: "All done.\n" });
  expect([(await cli(["undo"])).code, disk.read("a.txt"), (await cli(["undo"])).code]).toEqual([0, "old\n", 1]);
  expect([(await cli(["redo"])).code, disk.read("a.txt")]).toEqual([0, "new\n"]);
  const [, id] = /^(\w+) .* Change it\n$/.exec((await cli(["chats"])).stdout);
  expect(await cli(["chats", "--delete", id])).toMatchObject({ code: 0, stderr: expect.stringContaining("Change it") });
  expect((await cli(["storage", "--clean"])).stdout).toMatch(/^ +\d+ kB {2}Undo history\n.*commits\n$/);
  expect([(await cli(["undo"])).code, disk.read("a.txt")]).toEqual([0, "old\n"]);
});

test("--json prints events that fit their schema, in order", async () => {
  const { run } = await cliWith({ files, script: change() });
  const lines = (await run("--yes", "--json", "Change it")).stdout.trim().split("\n");
  const events = lines.map((line) => JSON.parse(line));
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
  expect(events.filter((event) => !Value.Check(EventBody, event))).toEqual([]);
});

test("--yes answers no question; the next prompt does", async () => {
  const { run, model } = await cliWith({ script: [calls(["ask_user", { question: "Which?" }])] });
  expect([(await run("--yes", "Go")).code, (await run("--continue", "--yes", "That one")).code]).toEqual([3, 0]);
  expect(toolResults(model.requests[1])[0]).toContain("That one");
});

test("--yes does not override a gate", async () => {
  const gated = { ".drydock/checks.json": '{"t": {"command": "exit 1", "gate": true}}' };
  const { run, disk } = await cliWith({
    files: gated,
    script: [calls(write("a.txt", "x\n"), commit), calls(commit), calls(commit)],
  });
  expect([(await run("--yes", "Go")).code, disk.has("a.txt")]).toEqual([3, false]);
});

test("the prompt can come from standard input, and the model from settings.json", async () => {
  const { cli, home, model } = await cliWith({ script: [{ text: "\x1b[2JHello" }] });
  const endpoints = JSON.stringify([{ id: "team", baseUrl: model.url }]);
  home.write("settings.json", `\ufeff{ // mine\n"drydock.model": "team/scripted", "endpoints": ${endpoints}, }`);
  expect(await cli(["run", "-"], "From a pipe")).toMatchObject({ code: 0, stdout: "\ufffd[2JHello\n" });
  expect(promptText(model.requests[0])).toContain("From a pipe");
});

test.each([
  [["run", "Go"], /No model/],
  [["run", "--model", "nobody/x", "Go"], /no provider/],
  [["run", "--base-url", "localhost", "--model", "x", "Go"], /base URL/],
  [["run", "--base-url", "http://127.0.0.1", "--model", "x", "--context-window", "8k", "Go"], /whole number/],
  [["run", "--profile", "nobody", "Go"], /no profile/],
  [["run", "--chat", "../x"], /no chat/],
  [["chats", "--delete", "nobody"], /no chat/],
  [["chats", "--cwd", "missing"], /not a folder/],
  [["run", "--frobnicate"], /Unknown option/],
])("%j exits 2 and says why", async (args, cause) => {
  const { cli } = await cliWith();
  expect(await cli(args)).toMatchObject({ code: 2, stderr: expect.stringMatching(cause) });
});

// util-linux's `script` gives a command a terminal.
test.runIf(process.platform === "linux")("a terminal shows the diff, and ignores a y typed ahead", async () => {
  const script = change();
  const { start, program, modelFlags, disk } = await cliWith({ files, script });
  const command = [...program, "run", ...modelFlags, "Go"].map((word) => `'${word}'`).join(" ");
  const { child, exited } = start(["script", "-qec", command, "/dev/null"]);
  let shown = "";
  child.stdout.on("data", (data) => {
    shown += data;
  });
  child.stdin.write("y\r");
  await expect.poll(() => shown, { timeout: 60_000 }).toMatch(/\+new.*y to accept/s);
  script.push(calls(edit("a.txt", "old", "newer"), commit, finish));
  child.stdin.write("Not that\r");
  await expect.poll(() => shown, { timeout: 60_000 }).toMatch(/\+newer.*y to accept/s);
  expect(disk.read("a.txt")).toBe("old\n");
  child.stdin.write("y\r");
  expect([await exited, disk.read("a.txt")]).toEqual([0, "newer\n"]);
});

test.runIf(process.platform === "linux")("SIGTERM ends a question on the terminal", async () => {
  const { start, program, modelFlags } = await cliWith({ files, script: change() });
  const command = [...program, "run", ...modelFlags, "Go"].map((word) => `'${word}'`).join(" ");
  const { child, exited } = start(["script", "-qec", `echo pid $$; exec ${command}`, "/dev/null"]);
  let shown = "";
  child.stdout.on("data", (data) => {
    shown += data;
  });
  await expect.poll(() => shown, { timeout: 60_000 }).toMatch(/y to accept/);
  process.kill(Number(/pid (\d+)/.exec(shown)[1]), "SIGTERM");
  expect(await exited).toBe(130);
});

test("a prompt may begin with a dash, and the command that is suggested for going on works", async () => {
  const { run, cli, disk, model } = await cliWith({ files, script: change() });
  const { stderr } = await run("- change it\n- test it");
  expect(promptText(model.requests[0])).toContain("- change it");
  expect(await cli(["run", "--continue"])).toMatchObject({ code: 2, stderr: expect.stringContaining("--base-url") });
  const suggested = /Go on with: drydock (.*)/.exec(stderr)[1].split(" ");
  expect([(await cli(suggested)).code, disk.read("a.txt")]).toEqual([0, "new\n"]);
});

test("a run goes on when nobody reads its progress", async () => {
  const { start, program, modelFlags, disk } = await cliWith({ files, script: change() });
  const { child, exited } = start([...program, "run", ...modelFlags, "--yes", "Go"]);
  child.stderr.destroy();
  expect([await exited, disk.read("a.txt")]).toEqual([0, "new\n"]);
});

test.skipIf(process.platform === "win32")("Ctrl-C in the middle of an undo lets it finish", async () => {
  const names = Array.from({ length: 30 }, (_, index) => `${index}.txt`);
  const script = [calls(...names.map((name) => write(name, "x\n")), commit, finish)];
  const { run, start, program, disk } = await cliWith({ script });
  await run("--yes", "Go");
  const { child, exited } = start([...program, "undo"]);
  const watcher = fs.watch(disk.dir, () => child.killed || child.kill("SIGINT"));
  await exited.finally(() => watcher.close());
  expect([child.killed, fs.readdirSync(disk.dir)]).toEqual([true, []]);
});

test("a prompt that could not be sent behind an approval is not dropped in silence", async () => {
  const { run } = await cliWith({
    script: [calls(write("a.txt", "x\n"), commit, ["ask_user", { question: "More?" }])],
  });
  await run("Go");
  const next = await run("--continue", "--yes", "Add a test");
  expect(next).toMatchObject({ code: 3, stderr: expect.stringMatching(/not sent.*Add a test/) });
});
