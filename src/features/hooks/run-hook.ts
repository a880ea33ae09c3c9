import { randomUUID } from "node:crypto";
import path from "node:path";
import { statOrNothing } from "../../library/finder.ts";
import type { Hook } from "../../library/hooks.ts";
import { userHomeIn } from "../../library/places.ts";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { isRecord, parseJson } from "../../protocol/schema.ts";
import { secretFilter } from "../../sandbox/processes/secret-values.ts";
import { quoteWord } from "../../sandbox/processes/user-shell.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Approvals } from "../../storage/approvals.ts";
import { takeWrites } from "../../tools/shell/take-writes.ts";
import type { ToolContext } from "../../tools/tool.ts";
import { below } from "../../workspace/paths/roots.ts";
import { isSecret } from "../../workspace/paths/special-names.ts";

const BLOCKS = 2;
/** What a shell exits with for a program that it cannot find or run. */
const CANNOT_START = [126, 127];
/** An interpreter exits with 1 when its script or a package is missing, as it does for any other error. */
const MISSING = /Cannot find (module|package)|ModuleNotFoundError|command not found|No such file or directory/;
const SCRIPT = /\.(sh|bash|zsh|py|[cm]?[jt]s|rb|pl|ps1)$/i;

export interface HooksHost {
  sandbox: Sandbox;
  approvals: Approvals;
  /** Without the keys of model providers. */
  env(): Promise<NodeJS.ProcessEnv>;
}

export interface HookResult {
  /** `blocked` is exit code 2, and `failed` any other error of the hook's own. */
  status: "passed" | "blocked" | "failed" | "not-run";
  stdout: string;
  /** Its standard error, or why it did not run. */
  message: string;
  /** The JSON object that it printed, with the fields of `hookSpecificOutput` among the others. */
  reply: Record<string, unknown>;
  /** The files that it changed in the draft, and why others could not be. */
  changed: string[];
  dropped: string[];
}

/** Runs a hook on the draft, confined where the machine allows. What it writes joins the draft. */
export async function runHook(hook: Hook, input: object, host: HooksHost, context: ToolContext): Promise<HookResult> {
  const notRun = (message: string): HookResult => ({
    status: "not-run",
    message,
    stdout: "",
    reply: {},
    changed: [],
    dropped: [],
  });
  try {
    const result = await runInTree(hook, input, host, context);
    context.signal.throwIfAborted();
    return typeof result === "string" ? notRun(result) : result;
  } catch (error) {
    if (context.signal.aborted || !(error instanceof DrydockError)) throw error;
    return notRun(messageOf(error));
  }
}

/** A string says why the hook came to no verdict. */
async function runInTree(
  hook: Hook,
  input: object,
  host: HooksHost,
  context: ToolContext,
): Promise<HookResult | string> {
  const { draft, chatId } = context;
  const { workspace } = draft;
  const [base, { bash }, files, visible] = await Promise.all([
    host.env(),
    host.sandbox.status(),
    draft.overlay(),
    draft.visibility(),
  ]);
  const cwd = hook.projectDir ?? workspace.folders[0]?.path ?? "";
  const scripts = await scriptsOf(hook, cwd, userHomeIn(base) ?? "");
  const own = scripts.flatMap((script) => workspace.relative(script) ?? []);
  const isOwn = (file: string) => own.some((script) => below(script, file) !== undefined);
  // A guard must be the one that the user approved, not one that the model has drafted.
  if (hook.event === "PreToolUse") for (const file of [...files.keys()].filter(isOwn)) files.delete(file);

  const tree = await host.sandbox.open({
    ...{ files, scratch: `${chatId}/hooks`, chat: chatId, installsOf: chatId, confined: true, signal: context.signal },
    visible: (file, isFolder) => visible(file, isFolder) || isOwn(file) || own.some((script) => below(file, script)),
    readable: scripts.filter((script) => workspace.relative(script) === undefined),
  });
  try {
    const mark = randomUUID();
    const timeout = AbortSignal.timeout(Math.ceil(hook.timeoutS * 1000));
    const { exitCode, output } = await tree.start({
      cwd,
      shell: bash,
      command: bash ? withErrorsLast(commandLine(hook, cwd), mark) : commandLine(hook, cwd),
      env: { ...base, CLAUDE_PROJECT_DIR: cwd },
      input: `${JSON.stringify({ session_id: chatId, cwd, ...input }, (key, value) => (isPathField(key) && typeof value === "string" ? tree.relocate(value) : value))}\n`,
      signal: AbortSignal.any([context.signal, timeout]),
    }).done;
    if (exitCode === null) return timeout.aborted ? `It did not end within ${hook.timeoutS} s.` : "It was stopped.";

    const shown = output.replace(mark, "").trim() ? (await secretFilter(host.sandbox, workspace, base))(output) : "";
    const [stdout = "", stderr = stdout] = shown.split(mark).map((part) => part.trim());
    const denials = exitCode === 0 ? [] : tree.explain(stderr);
    const isMissing = exitCode !== 0 && exitCode !== BLOCKS && (MISSING.test(stderr) || denials.length > 0);
    if (CANNOT_START.includes(exitCode) || isMissing) {
      return `${stderr || `It exited with code ${exitCode}.`}${denials.length > 0 ? "\nHooks run confined, without a network." : ""}`;
    }
    const writes = await tree.writes();
    const taken = await takeWrites(draft, writes, { command: hook.command, cutShort: false });
    const printed = exitCode === 0 ? parseJson(stdout) : undefined;
    const reply = isRecord(printed) ? printed : {};
    return {
      status: exitCode === 0 ? "passed" : exitCode === BLOCKS ? "blocked" : "failed",
      stdout: isRecord(printed) ? "" : stdout,
      message: stderr || (exitCode === 0 ? "" : stdout || `It exited with code ${exitCode}.`),
      reply: { ...reply, ...(isRecord(reply.hookSpecificOutput) && reply.hookSpecificOutput) },
      changed: taken.paths,
      dropped: [...taken.dropped.map(({ reason }) => reason), ...(writes.refusal ? [writes.refusal] : [])],
    };
  } finally {
    await tree.close();
  }
}

const isPathField = (key: string) => ["cwd", "path", "file_path", "filePath"].includes(key);

const inProject = (text: string, dir: string) => text.replace(/\$\{?CLAUDE_PROJECT_DIR\}?/g, () => dir);

function commandLine({ command, args }: Hook, cwd: string): string {
  return args ? [command, ...args].map((word) => quoteWord(inProject(word, cwd), "posix")).join(" ") : command;
}

/** A command's two streams arrive as one, and a hook means different things by them. */
function withErrorsLast(command: string, mark: string): string {
  const run = `(eval ${quoteWord(command, "posix")}) 2>"$errors"`;
  return `errors=$(mktemp) || exit 126; ${run}; code=$?; echo; echo ${mark}; cat "$errors"; rm -f "$errors"; exit $code`;
}

/** The scripts that a hook's command names, and the `hooks` folder beside its settings. All are absolute, and exist. */
async function scriptsOf({ command, args = [], file }: Hook, cwd: string, home: string): Promise<string[]> {
  const words = [...(command.match(/(?:"[^"]*"|'[^']*'|[^\s;|&<>()"'])+/g) ?? []), ...args];
  const named = words.map(async (word) => {
    const text = inProject(word.replace(/["']/g, ""), cwd).replace(/^(~|\$\{?HOME\}?)(?=\/)/, () => home);
    const script = path.resolve(cwd, text);
    const stats = await statOrNothing(script);
    return stats?.isFile() && (SCRIPT.test(script) || stats.mode & 0o111) && !isSecret(text) ? [script] : [];
  });
  const scripts = (await Promise.all(named)).flat();
  // A script's helpers lie beside it, in a folder that holds nothing else.
  const folders = [path.join(path.dirname(file), "hooks"), ...scripts.map((script) => path.dirname(script))];
  const own = folders.filter((dir) => /[\\/]\.(claude|drydock)[\\/]hooks$/.test(dir) || dir === folders[0]);
  const found = await Promise.all([...new Set(own)].map(async (dir) => ((await statOrNothing(dir)) ? [dir] : [])));
  return [...found.flat(), ...scripts];
}
