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
  expect((await cli(["chats"])).stdout).toMatch(/^\w+ .* Change it\n$/);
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
  expect([(await run("--yes", "Go")).code, disk.has("a.txt")]).toEqual([1, false]);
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
  [["chats", "--cwd", "missing"], /not a folder/],
  [["run", "--frobnicate"], /Unknown option/],
])("%j exits 2 and says why", async (args, cause) => {
  const { cli } = await cliWith();
  expect(await cli(args)).toMatchObject({ code: 2, stderr: expect.stringMatching(cause) });
});

// util-linux's `script` gives a command a terminal.
test.runIf(process.platform === "linux")("on a terminal it shows the diff and asks", async () => {
  const { start, program, modelFlags, disk } = await cliWith({ files, script: change() });
  const command = [...program, "run", ...modelFlags, "Go"].map((word) => `'${word}'`).join(" ");
  const { child, exited } = start(["script", "-qec", command, "/dev/null"]);
  let shown = "";
  child.stdout.on("data", (data) => {
    shown += data;
  });
  await expect.poll(() => shown, { timeout: 60_000 }).toMatch(/\+new.*y to accept/s);
  child.stdin.write("y\r");
  expect([await exited, disk.read("a.txt")]).toEqual([0, "new\n"]);
});
