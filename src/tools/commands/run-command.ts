import fs from "node:fs/promises";
import { approve } from "../../protocol/ask.ts";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { oweGates } from "../../publish/gates.ts";
import { named, publish } from "../../publish/publish.ts";
import {
  describeLeftRunning,
  type ProcessOptions,
  type ProcessResult,
  startProcess,
} from "../../sandbox/processes/process.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { serversOf } from "../../sandbox/servers.ts";
import type { Approvals } from "../../storage/approvals.ts";
import { ifExists } from "../../storage/files.ts";
import { GlobList } from "../../workspace/paths/scopes.ts";
import type { ToolContext, ToolOutput } from "../tool.ts";
import { BACKGROUND_TOOL, type BackgroundCommands } from "./background-commands.ts";
import { type Recorded, recordChanges } from "./change-recorder.ts";
import { commandApproval } from "./command-approval.ts";
import { type Reading, readingOf, runOnDraft } from "./read-on-draft.ts";

const DEFAULT_TIMEOUT_S = 600;
/** A day. Timers overflow not far beyond, and anything longer belongs in the background. */
const MAX_TIMEOUT_S = 86_400;
/** Linux takes 128 kB in one argument, and Windows 32,767 characters in a command line. */
const MAX_COMMAND_BYTES = process.platform === "win32" ? 30_000 : 120_000;
const MESSAGE_CHARS = 60;
const TRAILING_AMPERSAND = /(?<![&\\|>])&$/;

interface CommandArgs {
  command: string;
  cwd?: string;
  timeout_s?: number;
  background?: boolean;
}

interface CommandHost {
  approvals: Approvals;
  sandbox: Sandbox;
  env(): Promise<NodeJS.ProcessEnv>;
  background: BackgroundCommands;
  closing: AbortSignal;
}

/** Checks the call, gets the draft committed and the command approved, then runs it. */
export async function runCommand(args: CommandArgs, context: ToolContext, host: CommandHost): Promise<ToolOutput> {
  refuseUnusable(args);
  // With its own trailing &, the shell would exit at once and take the command with it.
  const command = args.command.trim().replace(TRAILING_AMPERSAND, "").trimEnd();
  const background = args.background === true || command !== args.command.trim();
  if (background) host.background.checkRoom();
  const { folder, cwd, root } = await workingFolder(args.cwd ?? "", context);

  const options = { command, cwd, venvRoot: root, env: await host.env(), signal: host.closing };
  const timeoutS = args.timeout_s || DEFAULT_TIMEOUT_S;
  const reading =
    background || context.draft.changes.length === 0 ? undefined : await readingOf(command, folder, context);
  if (reading) return read({ ...options, folder, timeoutS }, reading, context, host);

  const approval = await commandApproval(context, host.approvals, { command, folder, background });
  const published = await publish(context, {
    message: `Before ${headline(command)}`,
    command: approval.request,
    route: "command",
  });
  await approval.honour(published.choice);
  if (!(await ifExists(fs.stat(cwd)))?.isDirectory()) {
    const problem = `Not run: ${folder} is not a folder on the disk. Commit its files first, or choose another cwd.`;
    return { code: "command.cwd", text: joined(published.text, problem) };
  }

  const unsaved = [...(await context.draft.workspace.files.unsaved()).keys()];
  await oweGates(context, { untracked: background });
  // The journal must show that this began, or a crash would leave a command that ran looking as if it had not.
  await context.run.persist();
  context.signal.throwIfAborted();
  const outcome = background
    ? await startInBackground(options, context, host.background)
    : await context.shield(runToEnd(options, timeoutS, context));
  const missed = unsaved.length > 0 && `The command did not see the unsaved changes in ${named(unsaved)}.`;
  const mounts = context.draft.mounts.filter(({ name }) => outcome.code && command.includes(name));
  const hints = mounts.map(({ name, dir }) => `A real command does not know ${name}. For it, that is ${dir}`);
  return { ...outcome, text: joined(published.text, outcome.text, missed, ...hints), attention: published.attention };
}

/** A command that only reads sees the draft, and so needs no commit. Confined, it needs no approval either. */
async function read(
  {
    folder,
    timeoutS,
    ...options
  }: Omit<ProcessOptions, "signal"> & { folder: string; timeoutS: number; signal: AbortSignal },
  { ignoresDraft, fitsConfinement }: Reading,
  context: ToolContext,
  { sandbox, approvals }: CommandHost,
): Promise<ToolOutput> {
  const { command } = options;
  const stopped = AbortSignal.any([options.signal, context.signal]);
  const timed = () => ({
    ...options,
    signal: AbortSignal.any([stopped, AbortSignal.timeout(Math.ceil(timeoutS * 1000))]),
  });
  const report = (result: ProcessResult, signal: AbortSignal): ToolOutput => {
    const { code, text } = ending({ ...result, timedOut: signal.aborted && !stopped.aborted }, timeoutS, stopped);
    return { code, text: joined(text, !ignoresDraft && "It ran on the draft, which is still uncommitted.") };
  };
  if (!ignoresDraft && fitsConfinement && (await sandbox.status()).confinement) {
    const confined = timed();
    const result = await runOnDraft(confined, true, sandbox, context);
    if (!result.denied) return report(result, confined.signal);
  }
  const approval = await commandApproval(context, approvals, {
    command,
    folder,
    background: false,
    onDraft: !ignoresDraft,
  });
  await approval.honour(approval.request && (await approve(context.ask, `command:${command}`, approval.request)));
  const approved = timed();
  const result = await (ignoresDraft
    ? startProcess({ ...approved, onOutput: context.output }).done
    : runOnDraft(approved, false, sandbox, context));
  return report(result, approved.signal);
}

function refuseUnusable({ command, timeout_s = 0 }: CommandArgs): void {
  const invalid = (message: string) => new DrydockError("command.invalid", message);
  if (!command.replace("&", "").trim()) throw invalid("The command is empty. Give the command line to run.");
  if (command.includes("\0")) throw invalid("The command holds a NUL character, which no shell accepts. Remove it.");
  if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
    throw invalid(`The command is over ${MAX_COMMAND_BYTES} bytes. Write it to a script file and run that.`);
  }
  if (timeout_s < 0 || timeout_s > MAX_TIMEOUT_S) {
    throw invalid(`timeout_s is in seconds, from 1 to ${MAX_TIMEOUT_S}. Leave it out for ${DEFAULT_TIMEOUT_S}.`);
  }
}

/** The folder's canonical and absolute paths, and the workspace folder that holds it. The default is the first. */
async function workingFolder(asked: string, { draft }: ToolContext) {
  const { roots } = draft.workspace.files;
  const { path, stat } = await draft.locate(asked);
  if (stat?.kind !== "directory") {
    throw new DrydockError("command.cwd", `cwd ${asked} is not a folder. Name one in the workspace, or leave cwd out.`);
  }
  const folder = path || (roots.all[0]?.prefix ?? "");
  return { folder, cwd: roots.absolute(folder), root: roots.rootOf(folder)?.path };
}

async function startInBackground(
  options: ProcessOptions,
  context: ToolContext,
  background: BackgroundCommands,
): Promise<ToolOutput> {
  const { text, exitCode } = await background.add({
    chat: context.chatId,
    command: options.command,
    onDraft: false,
    start: (onOutput) => startProcess({ ...options, onOutput }),
    servers: serversOf,
  });
  if (exitCode === undefined) return { text: joined(text, `Read or stop it with ${context.nameOf(BACKGROUND_TOOL)}.`) };
  return { text, code: exitCode === 0 ? undefined : "command.failed" };
}

async function runToEnd(
  options: ProcessOptions & { signal: AbortSignal },
  timeoutS: number,
  context: ToolContext,
): Promise<ToolOutput> {
  const { command, cwd } = options;
  const about = { chat: context.chatId, message: `Changed by ${headline(command)}`, command, cwd };
  const stopped = AbortSignal.any([options.signal, context.signal]);
  const { result, recorded } = await recordChanges(context.draft.workspace, about, async () => {
    const process = startProcess({ ...options, signal: stopped, onOutput: (text) => context.output(text) });
    let timedOut = false;
    const timer = setTimeout(() => {
      timedOut = true;
      void process.stop();
    }, timeoutS * 1000);
    const ended = await process.done;
    clearTimeout(timer);
    return { ...ended, timedOut };
  });

  const changes = reportChanges(recorded, context);
  const { code, text } = ending(result, timeoutS, stopped);
  return { code: changes.code ?? code, text: joined(text, changes.text) };
}

/** A command's output, and how it ended. */
function ending(result: ProcessResult & { timedOut: boolean }, timeoutS: number, stopped: AbortSignal): ToolOutput {
  const report = (code: string | undefined, status: string) => ({
    code,
    text: joined(result.output.trimEnd(), status, describeLeftRunning(result.leftRunning)),
  });
  if (result.exitCode !== null) {
    return report(result.exitCode === 0 ? undefined : "command.failed", `Exit code ${result.exitCode}.`);
  }
  if (result.timedOut) {
    return report("command.timeout", `Stopped after ${timeoutS} s. Raise timeout_s, or use background for a server.`);
  }
  return stopped.aborted
    ? report("command.stopped", "Stopped by the user before it ended.")
    : report("command.failed", "Ended by a signal.");
}

/** Puts what the command changed on a card, and into words for the model. */
function reportChanges(recorded: Recorded | { error: unknown }, context: ToolContext): ToolOutput {
  if ("error" in recorded) {
    return { text: `Changes to files were not tracked, so they cannot be undone: ${messageOf(recorded.error)}` };
  }
  const { commit, uncovered } = recorded;
  if (commit) context.emit({ type: "commit.changed", commit, checks: [] });
  const covered = commit?.files.map(({ path }) => path) ?? [];
  const { name, write } = context.run.profile;
  const nocase = context.draft.workspace.files.roots.all.some((root) => root.foldsCase);
  const scope = write && new GlobList(write, nocase);
  const forbidden = scope ? [...covered, ...uncovered].filter((path) => !scope.covers(path)) : [];
  return {
    code: forbidden.length > 0 ? "command.out_of_scope" : undefined,
    text: joined(
      covered.length > 0 && `It changed ${named(covered)}.`,
      uncovered.length > 0 && `Changed, but beyond Undo: ${named(uncovered)}.`,
      forbidden.length > 0 &&
        `The ${name} profile may not write ${named(forbidden)}. Run no more commands that do, and tell the user, who can undo it.`,
    ),
  };
}

function headline(command: string): string {
  const line = command.replace(/\s+/g, " ");
  return line.length > MESSAGE_CHARS ? `${line.slice(0, MESSAGE_CHARS).toWellFormed()}…` : line;
}

function joined(...lines: (string | false)[]): string {
  return lines.filter(Boolean).join("\n");
}
