import { DrydockError } from "../../protocol/errors.ts";
import { named } from "../../publish/publish.ts";
import { DraftFiles } from "../../sandbox/interpreter/draft-files.ts";
import { MAX_HEAP_MB, TIME_LIMIT_S } from "../../sandbox/interpreter/limits.ts";
import type { ShellFiles } from "../../sandbox/interpreter/messages.ts";
import { Places } from "../../sandbox/interpreter/places.ts";
import type { Job, Outcome, ShellWorkers } from "../../sandbox/interpreter/shell-workers.ts";
import { Stage } from "../../sandbox/interpreter/stage.ts";
import type { ToolOutput } from "../tool.ts";
import { CUT_SHORT_CODES, describeChanges, REFUSALS_SHOWN, type ShellCall } from "./call.ts";

const WRITES = new Set<keyof ShellFiles>(["write", "makeFolder", "setMode", "remove", "copy", "move"]);
/** rg tries these in every folder up to the top, which the model did not ask for. */
/** QuickJS also stops after a number of steps, which a fast machine reaches long before the time that this names. */
const OUT_OF_STEPS = /js-exec: Execution timeout: .*/;
const IGNORE_FILE = /\/\.(git|rg)?ignore$/;
/** How the interpreter says that it lacks something which the real program has. */
const UNSUPPORTED =
  /^[\w-]+: .*((invalid|unknown|unrecognized) (option|predicate)|not (supported|implemented)|Parse error)/im;

/**
 * Runs a script in the interpreter, applies what it wrote, and words the result. With `mayHandOver`, a script that turns
 * out to need the real programs changes nothing and gives undefined.
 */
export async function runScript(
  call: ShellCall,
  workers: ShellWorkers,
  mayHandOver: boolean,
): Promise<ToolOutput | undefined> {
  const { command, context, signal, session, timeoutS = TIME_LIMIT_S } = call;
  const { draft } = context;
  const stage = new Stage(draft, session.interpreted);
  const places = new Places(draft, stage);
  const files = new DraftFiles(draft, stage, places);
  const server = new FileServer(files);
  const outcome = await workers
    .run({ command, root: places.root, serve: server.serve, signal, timeoutMs: timeoutS * 1000 })
    .finally(() => server.close());
  if (mayHandOver && outcome.kind === "done") {
    const { missing, usedNode, exitCode, output } = outcome;
    if (missing.length > 0 || (usedNode && exitCode !== 0) || UNSUPPORTED.test(output)) return undefined;
  }
  if (outcome.kind !== "done" || CUT_SHORT_CODES.includes(outcome.exitCode)) stage.closeUnwritten();
  const paths = [...(await stage.apply()), ...files.removedLinks];

  const { code, lines } = describe(outcome, timeoutS);
  // Most programs report any failed open as a missing file, so the real reasons are added.
  const refusals = [...server.refusals]
    .flatMap(([message, method]) => (code || method !== "stat" ? [message] : []))
    .filter((message) => !lines.some((line) => line.includes(message)));
  lines.push(...refusals.slice(0, REFUSALS_SHOWN), describeChanges(draft, paths));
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

function describe(outcome: Outcome, timeLimitS: number): { code?: string; lines: string[] } {
  const advice = "Look for an endless loop, or do less at a time.";
  switch (outcome.kind) {
    case "stopped":
      return { code: "shell.stopped", lines: ["The user stopped it before it ended."] };
    case "timeout":
      return { code: "shell.timeout", lines: [`Stopped at the time limit of ${timeLimitS} s. ${advice}`] };
    case "memory":
      return { code: "shell.memory", lines: [`Stopped at the memory limit of ${MAX_HEAP_MB} MB. ${advice}`] };
    case "done": {
      const { exitCode, output, missing, usedNode } = outcome;
      if (usedNode && exitCode !== 0 && OUT_OF_STEPS.test(output)) {
        return { code: "shell.timeout", lines: [output.replace(OUT_OF_STEPS, "node ran too long.").trimEnd(), advice] };
      }
      const lines = [output.trimEnd(), exitCode === 0 ? "" : `Exit code ${exitCode}.`];
      if (missing.length > 0)
        lines.push(`There is no ${named(missing)} here: this profile may not run the machine's programs.`);
      if (usedNode) lines.push("(node here is QuickJS, without packages.)");
      return { code: exitCode === 0 ? undefined : "shell.failed", lines };
    }
  }
}
