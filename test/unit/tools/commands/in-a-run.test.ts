import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { cliWith } from "../../../support/cli.ts";
import { callResults, engineWith } from "../../../support/engine.ts";
import { calls, finish } from "../../../support/scripted-model.ts";

test.each([
  [[], false],
  [["shell"], true],
  [["load_tools"], true],
])("a profile that denies %j is told of run_command from the start: %s", async (deny, declared) => {
  const files = { ".drydock/profiles/mine.md": `---\n${JSON.stringify({ tools: { deny } })}\n---\nWork.` };
  const { run, model } = await engineWith({ files, script: [calls(finish)] });
  await run("Go", { profile: "mine" });
  expect(model.requests[0].tools.some((tool) => tool.function.name === "run_command")).toBe(declared);
});

test("a command keeps the user's variables but not a provider's key, and no key is stored in @output/", async () => {
  const key = "sk-test-0123456789";
  const command =
    'echo $(printf %s "$AWS_SECRET_ACCESS_KEY" | wc -c) $(printf %s "$OPENAI_API_KEY" | wc -c); cat key.txt; seq 20000';
  const { run, chat } = await engineWith({
    files: { "key.txt": key },
    env: { PATH: process.env.PATH, OPENAI_API_KEY: key, AWS_SECRET_ACCESS_KEY: "the-users-own" },
    script: [calls(["run_command", { command }]), calls(finish)],
  });
  await run("Go", { attachments: [{ label: "log", text: `${key}\n`.repeat(5000) }] });
  expect(callResults(chat)[0].text).toMatch(/^13 0\n/);
  const dir = path.join(chat.dir, "output");
  const stored = fs.readdirSync(dir).map((name) => fs.readFileSync(path.join(dir, name), "utf8"));
  expect(stored.map((text) => text.includes(key))).toEqual([false, false]);
});

test("what a command did before Drydock was killed is the next thing that undo takes back", async () => {
  const { start, program, modelFlags, cli, disk } = await cliWith({
    files: { "work.txt": "not in git\n" },
    script: [calls(["run_command", { command: "rm work.txt; sleep 60" }])],
  });
  const { child, exited } = start([...program, "run", ...modelFlags, "--yes", "Go"]);
  child.stdin.end();
  await expect.poll(() => disk.has("work.txt"), { timeout: 60_000 }).toBe(false);
  child.kill("SIGKILL");
  await exited;
  expect((await cli(["undo"])).stderr).toContain("A command was interrupted");
  expect(disk.read("work.txt")).toBe("not in git\n");
});
