import path from "node:path";
import { allowsTool } from "../../library/profile-rules.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { lstat } from "../../sandbox/disk.ts";
import type { ShellWorkers } from "../../sandbox/interpreter/shell-workers.ts";
import type { SandboxStatus } from "../../sandbox/tree.ts";
import { isLink } from "../../workspace/file-state.ts";
import type { ToolOutput } from "../tool.ts";
import type { ShellCall } from "./call.ts";
import { runReal } from "./real-command.ts";
import { runScript } from "./run-script.ts";
import { mountPattern, needsHostPrograms, pathsIn, wordsOf } from "./script.ts";

/** The sed of macOS would take the script after -i for a suffix. */
const GNU_SED = /\bsed\b[^|;&]* -\w*i (?!''|"")/;

/** Runs a call in real bash or in the interpreter, whichever can run it with the least asking. */
export async function runShell(call: ShellCall, workers: ShellWorkers): Promise<ToolOutput> {
  const { command, context, host, background, network } = call;
  const status = await host.sandbox.status();
  const { profile } = context.run;
  const isTrusted = allowsTool(profile, "run_command");
  const mayRunReal = Boolean(status.confinement) || isTrusted;
  if (!isTrusted && (network || (background && !mayRunReal))) {
    const what = network ? "no network" : "no background commands on this machine";
    throw new DrydockError(
      "shell.not_allowed",
      `Not run: the ${profile.name} profile has ${what}. Work without, or tell the user.`,
    );
  }
  if (background && context.draft.isChild) {
    const message = "A subtask has no background commands. Start the server with & and use it in the same command.";
    throw new DrydockError("shell.not_allowed", message);
  }
  const wasAsked = context.recall(`command:${command}`) !== undefined;
  const tryInterpreter =
    !mayRunReal || (!background && !network && !wasAsked && (await suitsInterpreter(call, status)));
  return (tryInterpreter && (await runScript(call, workers, mayRunReal))) || runReal(call, status);
}

async function suitsInterpreter(call: ShellCall, { confinement }: SandboxStatus): Promise<boolean> {
  const { command, context, host, session } = call;
  const { draft } = context;
  if (confinement) {
    // The interpreter knows the mounts, and the top of a multi-root workspace, as real folders.
    const groups = draft.mounts.map(({ name }) => ({ name: name.split("/", 1)[0] ?? name }));
    const isVirtual = draft.workspace.folders.length > 1 || groups.some((group) => mountPattern(group).test(command));
    const isBetter = isVirtual || (process.platform === "darwin" && GNU_SED.test(command));
    if (!isBetter || /(?<![\w.])\/tmp\b/.test(command)) return false;
  }
  // It does not see the links that real commands made, or what they left in the scratch or in /tmp.
  if ([...draft.entries.values()].some(isLink)) return false;
  const inTmp = wordsOf(command).flatMap((word) => /^\/tmp\/([^/]+)/.exec(word)?.[1] ?? []);
  if (inTmp.some((name) => lstat(path.join(host.sandbox.tmpOf(session.name), name)))) return false;
  return (
    (await needsHostPrograms(command, draft)) !== "yes" &&
    !(await host.sandbox.hasScratch(session.scratch, pathsIn(command, draft)))
  );
}
