import fs from "node:fs/promises";
import path from "node:path";
import { approve } from "../../protocol/ask.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { named } from "../../publish/publish.ts";
import { spelledAt } from "../../sandbox/copy/relocation.ts";
import { SYSTEM_PATH } from "../../sandbox/disk.ts";
import { mentionsInstall, plainInstall } from "../../sandbox/installs.ts";
import { isScratch } from "../../sandbox/interpreter/stage.ts";
import { describeLeftRunning, type ProcessResult } from "../../sandbox/processes/process.ts";
import { secretFilter } from "../../sandbox/processes/secret-values.ts";
import { quoteWord } from "../../sandbox/processes/user-shell.ts";
import type { Command, SandboxStatus, SandboxTree, TreeOptions, Write, Writes } from "../../sandbox/tree.ts";
import { writeAtomic } from "../../storage/files.ts";
import { BACKGROUND_TOOL } from "../commands/background-commands.ts";
import { commandApproval } from "../commands/command-approval.ts";
import type { ToolOutput } from "../tool.ts";
import { CUT_SHORT_CODES, describeChanges, REFUSALS_SHOWN, type ShellCall } from "./call.ts";
import { HostApproval } from "./host-approval.ts";
import { mayWriteFiles, mountPattern, namesFile, needsHostPrograms, pathsIn } from "./script.ts";
import { type Taken, takeWrites } from "./take-writes.ts";

const DEFAULT_TIMEOUT_S = 600;
/** Linux takes 128 kB in one argument, and Windows 32,767 characters in a line. A longer script comes as input. */
const MAX_ARGUMENT_BYTES = process.platform === "win32" ? 8_000 : 100_000;

/** Runs a command in real bash on the draft. Unless it is confined, the user is asked first. */
export async function runReal(call: ShellCall, status: SandboxStatus): Promise<ToolOutput> {
  const { command, background, context, host, session } = call;
  const { draft } = context;
  if (background) host.background.checkRoom();
  if (!status.confinement) await approveUnconfined(call, status);
  // After a crash, a command that may have acted outside the draft must not run a second time.
  if (!status.confinement || call.network) await context.run.persist();

  const { approvals, userEnv: env } = host;
  const listed = host.settings().webAllowedHosts ?? [];
  const network = call.network
    ? new HostApproval(context, { command, approvals, env, listed, mayAsk: !background })
    : undefined;
  const { toRun, readable, writable } = await prepare(call, status);
  // What was built under a wider profile could show files that this one may not read.
  const scratch = draft.limitsReading ? `${session.scratch}-${context.run.profile.name}` : session.scratch;
  const options: TreeOptions = {
    ...{ files: await draft.overlay(), visible: await draft.visibility(), confined: true, network, readable, writable },
    ...{ scratch, chat: session.name, installsOf: context.chatId, signal: call.signal },
  };
  if (background)
    return startInBackground(call, await host.sandbox.open({ ...options, purpose: "background" }), toRun, network);
  const isInstall = plainInstall(command) !== undefined;
  const run = async (isInstall: boolean) => {
    const tree = await host.sandbox.open({ ...options, purpose: isInstall ? "install" : undefined });
    return runToEnd(call, tree, toRun, { network, isInstall }).finally(() => tree.close());
  };
  const { exitCode, ...output } = await run(isInstall);
  // Installs do not see the rest of the scratch, where an earlier command may have made the installer's environment.
  if (!isInstall || exitCode !== 127) return output;
  const { exitCode: _, ...again } = await run(false);
  return again;
}

async function approveUnconfined({ command, background, context, host, session }: ShellCall, status: SandboxStatus) {
  const dialect = status.bash ? "posix" : undefined;
  const approval = await commandApproval(context, host.approvals, {
    command,
    folder: "",
    background,
    onDraft: true,
    dialect,
  });
  if (!approval.request) return;
  const why = !session.wasToldWhy && `Commands ask because they cannot be confined here. ${status.problem}`;
  const note = [approval.request.note, why].filter(Boolean).join(" ") || undefined;
  const choice = await approve(context.ask, `command:${command}`, { ...approval.request, note });
  session.wasToldWhy = true;
  await approval.honour(choice);
}

/** Gives real bash what a script can count on in the interpreter: its programs, the mounts, and the same top folder. */
async function prepare(
  { command, context: { draft }, host, session }: ShellCall,
  { bash, confinement }: SandboxStatus,
) {
  const { workspace } = draft;
  const quote = (word: string) => quoteWord(word, "posix");
  const mounts = draft.mounts.filter((mount) => mountPattern(mount).test(command));
  let text = command;
  for (const mount of mounts) {
    if (mount.writable) await fs.mkdir(mount.dir, { recursive: true });
    text = text.replace(mountPattern(mount), (_, at: number, all: string) =>
      spelledAt(all, at, mount.dir.replaceAll(path.sep, "/")),
    );
  }
  const folders = [] as string[];
  for (const [key, entry] of session.interpreted) {
    if (entry.kind === "directory" && !isScratch(key)) folders.push(quote(key));
    // A confined command could have left links there, and has the interpreter's /tmp only if a skill's script wrote it.
    if (entry.kind !== "file" || !key.startsWith("/tmp/") || confinement) continue;
    await writeAtomic(
      path.join(host.sandbox.tmpOf(session.name), key.slice("/tmp/".length)),
      Buffer.concat(entry.pieces),
    );
    session.interpreted.delete(key);
  }
  const links = workspace.folders.length > 1 && process.platform !== "win32" ? workspace.files.roots.all : [];
  const linked = links.map((root) => `ln -s ${quote(root.path)} ${quote(root.prefix)} && `).join("");
  const prelude = [
    linked && `cd "$(mktemp -d)" && ${linked}chmod a-w .; `,
    folders.length > 0 && `mkdir -p -- ${folders.join(" ")}; `,
  ];
  if (bash) text = prelude.filter(Boolean).join("") + text;

  const env = await host.env();
  const fallbacks = process.platform === "win32" ? undefined : await host.fallbacks();
  const outside = mounts.filter(({ dir }) => workspace.relative(dir) === undefined);
  const toRun: Command = {
    command: text,
    shell: bash,
    env: fallbacks ? { ...env, PATH: `${env.PATH ?? SYSTEM_PATH}:${fallbacks.dir}` } : env,
  };
  return {
    toRun,
    readable: [...(fallbacks?.readable ?? []), ...outside.filter(({ writable }) => !writable).map(({ dir }) => dir)],
    writable: outside.filter(({ writable }) => writable).map(({ dir }) => dir),
  };
}

async function withoutSecrets(text: string, { context, host }: ShellCall, tree: SandboxTree): Promise<string> {
  const filter = await secretFilter(
    { secretFiles: async () => tree.secrets },
    context.draft.workspace,
    await host.env(),
  );
  return filter(text);
}

function start(tree: SandboxTree, toRun: Command) {
  const isLong = toRun.shell && Buffer.byteLength(toRun.command) > MAX_ARGUMENT_BYTES;
  return tree.start(isLong ? { ...toRun, command: 'eval "$(cat)"', input: tree.relocate(toRun.command) } : toRun);
}

async function startInBackground(
  call: ShellCall,
  tree: SandboxTree,
  toRun: Command,
  network?: HostApproval,
): Promise<ToolOutput> {
  const { command, context, host, session } = call;
  const place = { chat: context.chatId, command, sandbox: host.sandbox, tree, loopback: session.name };
  const { text, exitCode } = await host.background.addOnDraft(place, toRun);
  const hints = exitCode ? tree.explain(text) : [];
  const next =
    exitCode === undefined &&
    `It follows the draft, and its own writes are not drafted. Read or stop it with ${context.nameOf(BACKGROUND_TOOL)}.`;
  return {
    text: [await withoutSecrets(text, call, tree), ...hints, ...(network?.refusals ?? []), next]
      .filter(Boolean)
      .join("\n"),
    code: exitCode ? "shell.failed" : undefined,
  };
}

async function runToEnd(
  call: ShellCall,
  tree: SandboxTree,
  toRun: Command,
  { network, isInstall }: { network?: HostApproval; isInstall: boolean },
): Promise<ToolOutput & Pick<ProcessResult, "exitCode">> {
  const { command, context, timeoutS = DEFAULT_TIMEOUT_S } = call;
  const { draft } = context;
  const timeout = AbortSignal.timeout(Math.ceil(timeoutS * 1000));
  const signal = AbortSignal.any([call.signal, timeout, ...(network ? [network.interrupted.signal] : [])]);
  const { exitCode, output, leftRunning } = await start(tree, { ...toRun, signal, onOutput: context.output }).done;
  const ended = howItEnded(exitCode, call.signal.aborted, timeout.aborted && timeoutS);
  network?.interrupted.signal.throwIfAborted();

  const writes = await writesOf(call, tree);
  const cutShort = exitCode === null || CUT_SHORT_CODES.includes(exitCode);
  let refusal =
    writes.refusal && new DrydockError("shell.too_much", `${writes.refusal} The draft is as it was before.`);
  const { paths, dropped } = await takeWrites(draft, writes, { command, cutShort }).catch((error: unknown): Taken => {
    if (!(error instanceof DrydockError)) throw error;
    refusal = error;
    return { paths: [], dropped: [] };
  });
  if (isInstall && exitCode === 0 && !refusal) tree.installed(command, await draft.overlay());

  const onlyScratch = [];
  for (const file of pathsIn(command, draft))
    if (!paths.includes(file) && (await tree.wroteScratch(file))) onlyScratch.push(file);
  const failed = exitCode !== 0;
  const lines = [
    await withoutSecrets(output.trimEnd(), call, tree),
    refusal && exitCode === null ? "" : ended.text,
    refusal ? refusal.message : "",
    describeLeftRunning(leftRunning),
    ...(network?.refusals ?? []),
    // A pipe or a later command often hides the exit code of the one that was denied.
    ...(failed || /[|;\n]/.test(command) ? tree.explain(output, failed) : []),
    ...(await tree.doubts()),
    ...dropped.slice(0, REFUSALS_SHOWN).map(({ reason }) => `Not kept: ${reason}`),
    dropped.length > REFUSALS_SHOWN &&
      `Not kept either: ${named(dropped.slice(REFUSALS_SHOWN).map(({ path }) => path))}.`,
    onlyScratch.length > 0 &&
      `Git ignores ${named(onlyScratch)}, so that change is scratch: later commands see it, but the file tools and the commit do not.`,
    !isInstall &&
      !failed &&
      mentionsInstall(command) &&
      "Checks get packages only from an install that is a command of its own.",
    describeChanges(draft, paths),
  ];
  const code = (refusal ? refusal.code : undefined) ?? dropped[0]?.code ?? ended.code;
  return { exitCode, code, text: lines.filter(Boolean).join("\n") || "(no output)", paths };
}

/** What a plain script writes to an ignored file, it means to, as with the file tools. A program's is only output. */
async function writesOf({ command, context: { draft } }: ShellCall, tree: SandboxTree): Promise<Writes> {
  const ignored = mayWriteFiles(command) && (await needsHostPrograms(command, draft)) === "no";
  const writes = await tree.writes({ ignored });
  if (!ignored) return writes;
  // The scratch does not record when a file was deleted, and an earlier `make clean` must not reach the draft now.
  const deletes = /\b(rm|mv|gzip|gunzip)\b|-delete/.test(command);
  const files: Write[] = [];
  for (const write of writes.files) {
    const isMeant =
      write.after || (deletes && namesFile(command, write.path)) || !(await tree.wroteScratch(write.path));
    if (isMeant) files.push(write);
  }
  return { ...writes, files };
}

function howItEnded(
  exitCode: number | null,
  stopped: boolean,
  timedOutS: number | false,
): { code?: string; text: string } {
  if (exitCode === 0) return { text: "" };
  if (exitCode !== null) return { code: "shell.failed", text: `Exit code ${exitCode}.` };
  if (stopped) return { code: "shell.stopped", text: "The user stopped it before it ended." };
  if (!timedOutS) return { code: "shell.failed", text: "Ended by a signal." };
  return {
    code: "shell.timeout",
    text: `Stopped after ${timedOutS} s. Raise timeout_s, or use background for a server.`,
  };
}
