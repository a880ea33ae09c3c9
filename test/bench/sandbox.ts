// What the sandbox adds to a command among 50,000 files, from the call of `shell` to its result.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Sandbox } from "../../src/sandbox/sandbox.ts";
import { Approvals } from "../../src/storage/approvals.ts";
import { BackgroundCommands } from "../../src/tools/commands/background-commands.ts";
import { ShellTools } from "../../src/tools/shell/shell-tools.ts";
import { installDir } from "../support/temporary-folder.ts";
import { fileName, sourceTree } from "./support/fixtures.ts";
import { alternate, compare, median, timed, verdict } from "./support/measure.ts";
import { openDraft } from "./support/open-draft.ts";

const FILES = 50_000;
const RUNS = 7;
const MOST_ADDED_MS = { overlay: 100, copy: 500 };
const MOST_TIMES = 3;

const project = sourceTree(FILES, { inGit: true });
const direct = (command) => timed(() => promisify(execFile)("bash", ["-c", command], { cwd: project }));

async function measure(setting) {
  const draft = await openDraft(project);
  const { workspace } = draft;
  const { env } = process;
  const shared = { workspace, approvals: new Approvals(workspace.storageDir), settings: () => ({ sandbox: setting }) };
  const sandbox = new Sandbox({ ...shared, env });
  const background = new BackgroundCommands();
  const shell = new ShellTools({ ...shared, sandbox, background, installDir, userEnv: env, env: async () => env });
  const context = {
    ...{ draft, chatId: "chat", callId: "call", signal: new AbortController().signal, output() {}, recall() {} },
    ...{ shield: (work) => work, ask: async () => ({ kind: "accept" }), nameOf: (name) => name },
    run: { profile: { name: "code", tools: { deny: [] } }, persist: async () => {} },
  };
  let round = 0;
  /** Each run has a newly drafted file to show. */
  async function onDraft(command, code = undefined) {
    await draft.writeBytes(fileName((++round * 7919) % FILES), Buffer.from(`// Round ${round}.\n`));
    return timed(async () => {
      const result = await shell.run({ command }, context);
      assert.equal(result.code, code, result.text);
    });
  }

  const { backEnd, problem } = await sandbox.status();
  if (setting === "auto" && problem) console.log(`No confinement here. ${problem}`);
  console.log(`First command on the ${backEnd}: ${Math.round(await onDraft("uname"))} ms`);
  const both = (command) => alternate(RUNS, { ours: () => onDraft(command), theirs: () => direct(command) });
  const idle = await both("uname");
  const added = Math.round(median(idle.ours) - median(idle.theirs));
  console.log(`Added to a command on the ${backEnd}: ${added} ms${verdict(added, MOST_ADDED_MS[backEnd])}`);
  for (const command of ["git status --short", "uname; grep -r --exclude-dir=.git needle ."]) {
    const { ours, theirs } = await both(command);
    compare(`${command} on the ${backEnd}`, ours, theirs, { most: backEnd === "overlay" ? MOST_TIMES : undefined });
  }
  if (setting === "copy")
    console.log(`grep -r in the interpreter: ${Math.round(await onDraft("grep -r needle ."))} ms`);
  const before = draft.changes.length + 2;
  for (const command of ["uname; mkdir many; cd many; seq 100000 | xargs touch", "uname; head -c 10G /dev/zero >big"]) {
    console.log(`Refusing "${command}" on the ${backEnd}: ${Math.round(await onDraft(command, "shell.too_much"))} ms`);
  }
  assert.equal(draft.changes.length, before);
  await Promise.all([shell.dispose(), sandbox.dispose()]);
}

for (const setting of process.argv.length > 2 ? process.argv.slice(2) : ["auto", "copy"]) await measure(setting);
