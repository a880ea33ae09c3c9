import { afterAll, onTestFinished } from "vitest";
import { ShellWorkers } from "../../../../src/sandbox/interpreter/shell-workers.ts";
import { Sandbox } from "../../../../src/sandbox/sandbox.ts";
import { Approvals } from "../../../../src/storage/approvals.ts";
import { BackgroundCommands } from "../../../../src/tools/commands/background-commands.ts";
import { ShellTools } from "../../../../src/tools/shell/shell-tools.ts";
import { installDir, scratch } from "../../../support/scratch.ts";
import { rig } from "../commands/rig.ts";

// A thread takes long to start, so the tests of one file share theirs.
const workers = new ShellWorkers(`${installDir}/dist/shell.worker.js`);
afterAll(() => workers.dispose());

/** The `shell` tool on a real workspace. `sh` takes a command, or all the arguments. */
export async function shellWith(
  backEnd,
  files = {},
  { profile = {}, userFiles = {}, env: more = {}, ...options } = {},
) {
  const base = await rig(files, { ...options, profile: { tools: { deny: [] }, ...profile } });
  const { workspace, draft } = base;
  const user = scratch(userFiles);
  const env = { PATH: process.env.PATH, HOME: user.dir, ...more };
  const approvals = new Approvals(workspace.storageDir);
  const settings = { sandbox: backEnd === "copy" ? "copy" : "auto" };
  const shared = { workspace, approvals, settings: () => settings };
  const sandbox = new Sandbox({ ...shared, env });
  const background = new BackgroundCommands();
  const shell = new ShellTools(
    { ...shared, sandbox, background, installDir, userEnv: env, env: async () => env },
    workers,
  );
  onTestFinished(() => sandbox.dispose());
  return {
    ...{ ...base, user, approvals, settings, sandbox, shell, background },
    sh: (args, context = {}) => base.call(shell.tools[0], typeof args === "string" ? { command: args } : args, context),
    commit: () => draft.commit({ chat: "chat", message: "Test" }),
    changed: () => draft.changes.map(({ kind, path }) => `${kind} ${path}`).sort(),
    drafted: async (file) => Buffer.from((await draft.readBytes(file)).bytes),
  };
}
