import type { CheckResult, Problem } from "../../protocol/checks.ts";
import { codeOf, messageOf } from "../../protocol/errors.ts";
import type { Overlay } from "../../sandbox/tree.ts";
import { hashOf } from "../../storage/blobs.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { FileState } from "../../workspace/file-state.ts";
import {
  ARGS_SLOT,
  type Check,
  type CheckOutcome,
  type ChecksOptions,
  definitionOf,
  type HostRule,
  type RunOnOptions,
  type RunOptions,
} from "./check.ts";
import { type Access, accessFor } from "./check-approval.ts";
import { refuseBadArguments } from "./check-arguments.ts";
import { runCommandCheck, type Verdict } from "./command-check.ts";
import { DraftView } from "./draft-view.ts";
import { applyRule } from "./host-rules.ts";
import { runServerCheck } from "./server-check.ts";

const PROBLEMS_SHOWN = 30;
/** Enough for every check of a few drafts. Each holds its output. */
const OUTCOMES_KEPT = 32;
const WORDS = { passed: "passed", failed: "failed", unverified: "is unverified", error: "could not run" };

type Finding = Verdict & { problems?: Problem[] };

/** All that one run of a check needs besides its files. */
interface Job extends Partial<Omit<RunOptions, "ask">>, Pick<RunOnOptions, "env"> {
  chat: string | undefined;
  confined: boolean;
  /** Runs on the draft and runs on older trees keep their build output apart. */
  on: "draft" | "old";
}

/** Runs checks of every kind, and ties each result to its tree. */
export class CheckRunner {
  private readonly closing = new AbortController();
  private readonly running = new Set<Promise<unknown>>();
  /** Of runs on older trees, the latest last: a gate may fail many times over the same workspace. */
  private readonly outcomes = new Map<string, CheckOutcome>();

  constructor(
    private readonly options: ChecksOptions,
    private readonly rules: ReadonlyMap<string, HostRule>,
  ) {}

  async approve(check: Check, chat: string | undefined, { draft, ask }: Pick<RunOptions, "draft" | "ask">) {
    const view = this.view(check, await draft.overlay());
    const { confined, approve } = await this.access(check, chat, view, draft);
    await approve?.(ask);
    return { view, confined };
  }

  async run(check: Check, chat: string | undefined, options: RunOptions): Promise<CheckOutcome> {
    if (takesArguments(check)) await refuseBadArguments(options.args ?? [], options.draft, check.root);
    const { view, confined } = await this.approve(check, chat, options);
    return this.outcome(check, view, { ...options, chat, confined, on: "draft" });
  }

  /** Without `draft`, it runs on the workspace as it is. */
  async runOn(
    check: Check,
    chat: string | undefined,
    options: Partial<RunOnOptions>,
  ): Promise<CheckOutcome | undefined> {
    if (!["command", "exists", "json"].includes(check.action.kind)) return undefined;
    const { draft, without = [], args = [], env, signal } = options;
    const unsaved = await this.options.workspace.files.overlay();
    const dropped = new Set(without);
    const kept = [...((await draft?.overlay()) ?? [])].filter(([file]) => !dropped.has(file));
    const view = this.view(check, new Map<string, FileState | null>([...unsaved, ...kept]));
    const { confined, approve } = await this.access(check, chat, view, draft);
    if (approve) return undefined;

    const tree = await this.treeOf(view.overlay, signal).catch(() => undefined);
    const key = hashOf(JSON.stringify([tree, check.name, definitionOf(check), confined, args, env]));
    const outcome =
      this.outcomes.get(key) ?? (await this.outcome(check, view, { args, env, signal, chat, confined, on: "old" }));
    const { status } = outcome.result;
    this.outcomes.delete(key);
    if (outcome.result.tree === tree && (status === "passed" || status === "failed")) this.outcomes.set(key, outcome);
    for (const old of [...this.outcomes.keys()].slice(0, -OUTCOMES_KEPT)) this.outcomes.delete(old);
    return outcome;
  }

  async treeOf(files: Overlay, signal?: AbortSignal): Promise<string> {
    return this.options.sandbox.treeOf(files, signal);
  }

  async dispose(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled(this.running);
  }

  private view(check: Check, overlay: Overlay): DraftView {
    return new DraftView(this.options.workspace, check.root, overlay);
  }

  private async access(check: Check, chat: string | undefined, view: DraftView, draft?: Draft): Promise<Access> {
    if (check.action.kind !== "command") return { confined: false };
    const { approvals, sandbox } = this.options;
    const limitsReading = draft?.limitsReading ?? false;
    return accessFor(check, check.action.command, view, { approvals, sandbox, chat, limitsReading });
  }

  private async outcome(check: Check, view: DraftView, job: Job): Promise<CheckOutcome> {
    const { name } = check;
    const given = job.args ?? [];
    const args = takesArguments(check) ? given : [];
    const started = performance.now();
    const { status, tree, text, problems, tests } = await this.examine(check, view, { ...job, args });
    const durationMs = Math.round(performance.now() - started);
    const lines = [
      `Check "${name}" ${WORDS[status]}.`,
      args.length < given.length && "It takes no arguments, so all of it ran.",
      text,
    ];
    const result: CheckResult = {
      name,
      status,
      tree,
      definition: definitionOf(check),
      durationMs,
      ...(tests && { tests }),
      ...(check.confinement === "unless-approved" && { found: true }),
    };
    return {
      result: args.length > 0 ? { ...result, args } : result,
      text: lines.filter(Boolean).join("\n"),
      problems: problems ?? (status === "passed" ? [] : [{ path: "", code: `check.${status}`, message: text }]),
    };
  }

  private async examine(check: Check, view: DraftView, job: Job): Promise<Finding> {
    const signal = AbortSignal.any([this.closing.signal, ...(job.signal ? [job.signal] : [])]);
    const work = this.dispatch(check, view, { ...job, signal });
    this.running.add(work);
    try {
      return await work;
    } catch (error) {
      signal.throwIfAborted();
      const status = codeOf(error) === "mirror.too_large" ? "unverified" : "error";
      return { status, tree: await this.treeOf(view.overlay, signal).catch(() => ""), text: messageOf(error) };
    } finally {
      this.running.delete(work);
    }
  }

  private async dispatch(
    { action, timeoutS, junit }: Check,
    view: DraftView,
    job: Job & { signal: AbortSignal },
  ): Promise<Finding> {
    const { draft, args = [], submission, output, signal, chat, confined } = job;
    if (action.kind === "command") {
      const env = { ...(await this.options.env()), ...job.env };
      // What a confined check wrote, which nobody approved, never reaches one that has the user's access.
      const scratch = `${chat ?? "workspace"}/checks-${confined ? "confined" : "approved"}-${job.on}`;
      const command = { command: action.command, args, timeoutS, junit, confined, scratch, chat, env, signal, output };
      if (action.pages) return runServerCheck({ ...command, pages: action.pages }, view, this.options);
      return runCommandCheck(command, view, this.options.sandbox);
    }
    // An answer that changes no file belongs to no tree, so the workspace need not be scanned for it.
    const isAnswer = action.kind === "registered" && submission && draft?.changes.length === 0;
    const tree = isAnswer ? "" : await this.treeOf(view.overlay, signal);
    const problems = await applyRule(action, { view, draft, submission, rules: this.rules, timeoutS, signal });
    const lines = problems
      .slice(0, PROBLEMS_SHOWN)
      .map(({ path, message }) => (path ? `${path}: ${message}` : message));
    if (problems.length > PROBLEMS_SHOWN) lines.push(`and ${problems.length - PROBLEMS_SHOWN} more`);
    return { status: problems.length > 0 ? "failed" : "passed", tree, text: lines.join("\n"), problems };
  }
}

function takesArguments({ action }: Check): boolean {
  return action.kind === "command" && action.command.includes(ARGS_SLOT);
}
