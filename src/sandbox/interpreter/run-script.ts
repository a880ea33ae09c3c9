import type { FileChange } from "../../protocol/changes.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { named } from "../../publish/publish.ts";
import type { ToolContext, ToolOutput } from "../../tools/tool.ts";
import { DraftFiles } from "./draft-files.ts";
import { MAX_HEAP_MB } from "./limits.ts";
import type { ShellFiles } from "./messages.ts";
import { Places } from "./places.ts";
import type { Job, Outcome, ShellWorkers } from "./shell-workers.ts";
import { type Scratch, Stage } from "./stage.ts";

const REFUSALS_SHOWN = 5;
const WRITES = new Set<keyof ShellFiles>(["write", "makeFolder", "setMode", "remove", "copy", "move"]);
/** rg tries these in every folder up to the top, which the model did not ask for. */
const IGNORE_FILE = /\/\.(git|rg)?ignore$/;
/** A program could not be run or found, or the interpreter reached one of its limits. */
const CUT_SHORT_CODES = [126, 127];

/** Runs a script over the draft, applies what it wrote, and words the result. */
export async function runScript(
  command: string,
  context: ToolContext,
  { workers, scratch, timeLimitS }: { workers: ShellWorkers; scratch: Scratch; timeLimitS: number },
): Promise<ToolOutput> {
  if (!command.trim()) throw new DrydockError("shell.invalid", "The command is empty. Give a bash command line.");
  const { draft, signal } = context;
  const stage = new Stage(draft, scratch);
  const places = new Places(draft, stage);
  const files = new DraftFiles(draft, stage, places);
  const server = new FileServer(files);
  const outcome = await workers
    .run({ command, root: places.root, serve: server.serve, signal, timeoutMs: timeLimitS * 1000 })
    .finally(() => server.close());
  if (outcome.kind !== "done" || CUT_SHORT_CODES.includes(outcome.exitCode)) stage.closeUnwritten();
  const paths = [...(await stage.apply()), ...files.removedLinks];

  const { code, lines } = describe(outcome, timeLimitS, context.nameOf("run_command"));
  // Most programs report any failed open as a missing file, so the real reasons are added.
  const refusals = [...server.refusals]
    .flatMap(([message, method]) => (code || method !== "stat" ? [message] : []))
    .filter((message) => !lines.some((line) => line.includes(message)));
  const touched = new Set(paths);
  const changes = draft.changes.filter(({ path }) => touched.has(path)).map(describeChange);
  lines.push(...refusals.slice(0, REFUSALS_SHOWN), changes.length > 0 ? `In the draft: ${named(changes)}.` : "");
  return { code: server.refusedWrite ?? code, text: lines.filter(Boolean).join("\n") || "(no output)", paths };
}

/** Answers a worker's file calls one at a time, and notes those that the path rules or the limits refused. */
class FileServer {
  readonly refusals = new Map<string, keyof ShellFiles>();
  /** The code of the first refused write. It fails the call even if the script carried on. */
  refusedWrite?: string;
  private queue: Promise<unknown> = Promise.resolve();
  private closed = false;

  constructor(private readonly files: ShellFiles) {}

  readonly serve: Job["serve"] = ({ method, args }) => {
    const reply = this.queue.then(() =>
      this.closed ? undefined : Reflect.apply(this.files[method], this.files, args),
    );
    this.queue = reply.catch((error: unknown) => {
      if (!(error instanceof DrydockError) || (method === "read" && IGNORE_FILE.test(String(args[0])))) return;
      if (WRITES.has(method)) this.refusedWrite ??= error.code;
      if (method !== "stat" || !this.refusals.has(error.message)) this.refusals.set(error.message, method);
    });
    return reply;
  };

  /** Lets the call under way finish, and drops the rest. */
  async close(): Promise<void> {
    this.closed = true;
    await this.queue;
  }
}

function describe(outcome: Outcome, timeLimitS: number, runCommand: string): { code?: string; lines: string[] } {
  const advice = `Look for an endless loop, do less at a time, or use ${runCommand}.`;
  switch (outcome.kind) {
    case "stopped":
      return { code: "shell.stopped", lines: ["Stopped before it ended."] };
    case "timeout":
      return { code: "shell.timeout", lines: [`Stopped at the time limit of ${timeLimitS} s. ${advice}`] };
    case "memory":
      return { code: "shell.memory", lines: [`Stopped at the memory limit of ${MAX_HEAP_MB} MB. ${advice}`] };
    case "done": {
      const { exitCode, output, missing, usedNode } = outcome;
      const lines = [output.trimEnd(), exitCode === 0 ? "" : `Exit code ${exitCode}.`];
      if (missing.length > 0) lines.push(`This sandbox has no ${named(missing)}. Use ${runCommand} for host programs.`);
      if (usedNode) lines.push(`(node here is QuickJS, without packages. ${runCommand} has the real one.)`);
      return { code: exitCode === 0 ? undefined : "shell.failed", lines };
    }
  }
}

function describeChange({ path, kind, added, removed, binary }: FileChange): string {
  return `${kind} ${path}${kind === "modified" && !binary ? ` (+${added} -${removed})` : ""}`;
}
