import path from "node:path";
import type { CheckResult, Problem } from "../../protocol/checks.ts";
import { codeOf, DrydockError, messageOf } from "../../protocol/errors.ts";
import { Mirrors, type Overlay } from "../../sandbox/mirror/mirrors.ts";
import { commandEnv } from "../../sandbox/processes/command-env.ts";
import type { Draft } from "../../workspace/draft.ts";
import { ARGS_SLOT, type Check, definitionOf, type HostRule } from "./check.ts";
import { approveCommand } from "./check-approval.ts";
import type { CheckOutcome, ChecksOptions, RunOptions } from "./checks.ts";
import { runCommand, type Verdict } from "./command-check.ts";
import { DraftView } from "./draft-view.ts";
import { applyRule } from "./host-rules.ts";

const PROBLEMS_SHOWN = 30;
const WORDS = { passed: "passed", failed: "failed", unverified: "is unverified", error: "could not run" };

type Finding = Verdict & { problems?: Problem[] };

/** Runs checks of every kind, and ties each result to its tree. */
export class CheckRunner {
  readonly mirrors: Mirrors;
  private readonly closing = new AbortController();
  private readonly running = new Set<Promise<unknown>>();
  /** The latest result without a draft, by definition: a gate may fail many times over the same workspace. */
  private readonly baselines = new Map<string, Finding>();

  constructor(
    private readonly options: ChecksOptions,
    private readonly rules: ReadonlyMap<string, HostRule>,
  ) {
    this.mirrors = new Mirrors(options.workspace);
  }

  async approve(check: Check, { draft, ask }: Pick<RunOptions, "draft" | "ask">): Promise<DraftView> {
    const view = this.view(check, await draft.overlay());
    if (check.action.kind === "command") {
      await approveCommand(check.name, check.action.command, view, this.options.approvals, ask);
    }
    return view;
  }

  async run(check: Check, options: RunOptions): Promise<CheckOutcome> {
    const { name, action } = check;
    const given = options.args ?? [];
    if (given.some((arg) => arg.includes("\0"))) {
      throw new DrydockError("check.args", "An argument holds a NUL character. Leave it out.");
    }
    const args = action.kind === "command" && action.command.includes(ARGS_SLOT) ? given : [];
    const view = await this.approve(check, options);
    const started = performance.now();
    const { status, tree, text, problems } = await this.examine(check, view, { ...options, args });
    const durationMs = Math.round(performance.now() - started);
    const lines = [
      `Check "${name}" ${WORDS[status]}.`,
      args.length < given.length ? "It takes no arguments, so all of it ran." : "",
      text,
    ];
    const result = { name, status, tree, definition: definitionOf(check), durationMs };
    return {
      result: args.length > 0 ? { ...result, args } : result,
      text: lines.filter(Boolean).join("\n"),
      problems: problems ?? (status === "passed" ? [] : [{ path: "", code: `check.${status}`, message: text }]),
    };
  }

  async baseline(check: Check, signal: AbortSignal): Promise<CheckResult["status"] | undefined> {
    if (!["command", "exists", "json"].includes(check.action.kind)) return undefined;
    const overlay = await this.options.workspace.files.overlay();
    const known = this.baselines.get(definitionOf(check));
    if (known && known.tree === (await this.mirrors.treeOf(overlay, signal))) return known.status;
    const finding = await this.examine(check, this.view(check, overlay), { signal });
    this.baselines.set(definitionOf(check), finding);
    return finding.status;
  }

  async openTerminal(draft: Draft) {
    const base = await this.options.env();
    const mirror = await this.mirrors.open(await draft.overlay(), "terminal", this.closing.signal);
    const dir = mirror.paths.path(this.options.workspace.folders[0]?.path ?? path.sep);
    const env = mirror.env(base);
    // A person is at this terminal, so of a command's environment only the virtual environment applies.
    const activated = Object.entries(commandEnv(env, [dir])).filter(([name]) => /^(PATH|VIRTUAL_ENV)$/i.test(name));
    return { dir, env: { ...env, ...Object.fromEntries(activated) }, release: mirror.release };
  }

  async dispose(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled([...this.running, this.mirrors.dispose()]);
  }

  private view(check: Check, overlay: Overlay): DraftView {
    return new DraftView(this.options.workspace, check.root, overlay);
  }

  private async examine(check: Check, view: DraftView, options: Partial<RunOptions>): Promise<Finding> {
    const signal = AbortSignal.any([this.closing.signal, ...(options.signal ? [options.signal] : [])]);
    const work = this.dispatch(check, view, { ...options, signal });
    this.running.add(work);
    try {
      return await work;
    } catch (error) {
      signal.throwIfAborted();
      const status = codeOf(error) === "mirror.too_large" ? "unverified" : "error";
      return { status, tree: await this.mirrors.treeOf(view.overlay, signal).catch(() => ""), text: messageOf(error) };
    } finally {
      this.running.delete(work);
    }
  }

  private async dispatch(
    { action, timeoutS }: Check,
    view: DraftView,
    { draft, args = [], submission, output, signal }: Partial<RunOptions> & { signal: AbortSignal },
  ): Promise<Finding> {
    if (action.kind === "command") {
      const env = await this.options.env();
      const mirror = await this.mirrors.open(view.overlay, "check", signal);
      const job = { command: action.command, args, timeoutS, env, signal, output };
      return runCommand(job, view, mirror).finally(mirror.release);
    }
    // An answer that changes no file belongs to no tree, so the workspace need not be scanned for it.
    const isAnswer = action.kind === "registered" && submission && draft?.changes.length === 0;
    const tree = isAnswer ? "" : await this.mirrors.treeOf(view.overlay, signal);
    const problems = await applyRule(action, { view, draft, submission, rules: this.rules, timeoutS, signal });
    const lines = problems
      .slice(0, PROBLEMS_SHOWN)
      .map(({ path, message }) => (path ? `${path}: ${message}` : message));
    if (problems.length > PROBLEMS_SHOWN) lines.push(`and ${problems.length - PROBLEMS_SHOWN} more`);
    return { status: problems.length > 0 ? "failed" : "passed", tree, text: lines.join("\n"), problems };
  }
}
