import { problemLines, submissionOf, workUntilAccepted } from "../../agent/acceptance.ts";
import { refuseOverspending } from "../../agent/stuck.ts";
import type { ChatStore } from "../../chat/chat-store.ts";
import type { Mutex, Semaphore } from "../../platform/concurrency.ts";
import { logged } from "../../platform/log.ts";
import type { Problem } from "../../protocol/checks.ts";
import { codeOf, DrydockError } from "../../protocol/errors.ts";
import { hasEnded, type Job } from "../../protocol/jobs.ts";
import type { Submission } from "../../publish/checks/check.ts";
import { resultLimit, spill } from "../../tools/spill.ts";
import { AcceptanceMemory } from "./acceptance-memory.ts";
import type { SubtaskSpec } from "./contract.ts";
import { checkResult, normalise } from "./contract.ts";
import { JobCard } from "./job-card.ts";
import type { JobScope, Subagent } from "./subagent.ts";
import { judgeEntrant, overlaps, problemOf, Rejection, runChecks, runReview, TURN_LIMIT } from "./validation.ts";
import { artifactsOf, briefOf, picturesOf, workerFor } from "./worker.ts";

/** The card and the parent get this much of the problems. The subagent, which must repair them, gets more. */
const CARD_PROBLEM_CHARS = 3000;

/** What the subtasks of one chat take turns at. */
export interface SubtaskLimits {
  chat: ChatStore;
  /** Subtasks get their approvals one at a time, so that an approval given for one serves the next. */
  admissions: Mutex;
  merges: Mutex;
  workers: Semaphore;
}

/** One subtask from the queue to its end: work, acceptance, repair and merge. */
export class Subtask {
  /** The job as it ended. After an abort this comes at once, while what was running still winds down. */
  readonly outcome: Promise<Job>;
  /** The latest result that was submitted, whole. */
  result: unknown;
  private resolveOutcome: (job: Job) => void = () => {};
  private readonly stop = new AbortController();
  private readonly chat: ChatStore;
  private readonly card: JobCard;
  private readonly scope: JobScope;
  private readonly worker: Subagent;
  /** Past this point an abort is too late: a merge is whole or absent, and its card must say which. */
  private merging = false;
  private lateAbort?: "aborted" | "interrupted";
  private admit?: () => Promise<void>;
  private readonly watchers: (() => void)[] = [];

  constructor(
    private readonly spec: SubtaskSpec,
    private readonly scheduler: SubtaskLimits,
  ) {
    const { signal } = this.stop;
    this.chat = scheduler.chat;
    this.outcome = new Promise((resolve) => {
      this.resolveOutcome = resolve;
    });
    this.card = new JobCard(this.chat, spec, signal);
    this.scope = { chat: this.chat, spec, card: this.card, signal, takeTurn: () => this.takeTurn() };
    this.worker = workerFor(this.scope);
  }

  get job(): Job {
    return this.card.job;
  }

  get id(): string {
    return this.job.id;
  }

  /** Never throws: whatever goes wrong is how the job ends. */
  async run(): Promise<void> {
    const { chat, spec, card } = this;
    const remembers = chat.services.options.settings().acceptanceMemory !== false && !this.job.unverified;
    const memory = remembers ? new AcceptanceMemory(chat.draft.workspace.storageDir) : undefined;
    try {
      const history = await memory?.tally(spec);
      if (history) card.update({ history });
      await this.approveChecks();
      await this.runToEnd();
    } catch (error) {
      if (!this.stop.signal.aborted) this.reject(error);
    }
    await this.worker.close();
    await memory?.add(`${chat.id}/${this.id}`, spec, this.job);
    this.resolveOutcome(this.job);
  }

  /** A job that has passed outlives an interruption: its draft is on disk, and the next process merges it. */
  abort(phase: "aborted" | "interrupted"): void {
    if (this.merging) this.lateAbort = phase;
    if (this.merging || hasEnded(this.job)) return;
    if (phase === "aborted" || this.job.phase !== "ready") this.end({ phase });
    this.stop.abort();
    this.resolveOutcome(this.job);
  }

  whenReady(): Promise<void> {
    return new Promise((resolve) => this.watchers.push(resolve));
  }

  /** Merges a background job that has passed. Undefined if it is not ready. */
  mergeNow(): Promise<void> | undefined {
    return this.stop.signal.aborted ? undefined : this.admit?.();
  }

  /** Race entrants are not started by a tool call, so their checks are approved here. */
  private async approveChecks(): Promise<void> {
    const { checks, contract, race } = this.spec;
    if (!race) return;
    const options = { draft: this.worker.draft, ask: this.card.requests().ask };
    await this.scheduler.admissions.run(async () => {
      for (const name of contract.checks) await checks.approve(name, options);
    }, this.stop.signal);
  }

  private async runToEnd(): Promise<void> {
    const { spec, scheduler } = this;
    await workUntilAccepted({
      maxRepairs: spec.contract.maxRepairs,
      repairs: () => this.job.repairs,
      attempt: async (message = briefOf(spec)) => {
        const { submission, problems } = await scheduler.workers.run(
          () => this.workAndCheck(message),
          this.stop.signal,
        );
        return problems.length > 0 ? problems : this.merge(submission);
      },
      sendBack: (problems, repair) => this.askForRepair(problems, repair),
      giveUp: (problems) => new Rejection("repair_limit", problems),
    });
  }

  private async workAndCheck(message: string): Promise<{ submission: Submission; problems: Problem[] }> {
    const { spec, card, worker, scope } = this;
    if (this.job.repairs === 0) card.update({ phase: "working" });
    const { text: summary, value: given } = await worker.run(message);
    const { value: result, problems: misfits } = checkResult(spec.contract, given);
    const submission = submissionOf(worker.transcript, spec.model, {
      task: spec.task,
      summary,
      result,
      delegated: true,
    });
    this.result = result;
    const limit = resultLimit(spec.parent.model.client.model.contextWindow) / 2;
    const stored = (text: string) => spill(this.chat.services.models.redact(text), limit, this.chat.outputDir);
    card.update({
      ...this.work(),
      phase: "validating",
      summary: await stored(summary),
      result: result === undefined ? result : await stored(JSON.stringify(result)),
      checks: [],
      findings: undefined,
      reviewed: undefined,
    });
    let problems = misfits.length > 0 ? misfits : await runChecks(scope, worker.draft, submission);
    if (problems.length === 0 && spec.race) problems = await judgeEntrant(scope, worker.draft);
    if (problems.length === 0 && spec.contract.review) problems = await runReview(scope, worker.draft);
    return { submission, problems };
  }

  /** Ends the job as accepted, or returns what stands in the way. */
  private async merge(submission: Submission): Promise<Problem[]> {
    const { spec, card, worker, scheduler } = this;
    const { signal } = this.stop;
    signal.throwIfAborted();
    if (spec.race) return this.accept(this.work());
    if (!spec.background) {
      // Work that passes alone may fail beside a sibling's, so it is checked again on the tree that it really joins.
      return scheduler.merges.run(async () => {
        const stale = (await this.currentChecks()).some((result) => result.stale);
        if (stale) card.update({ phase: "validating" });
        const problems = stale ? await runChecks(this.scope, worker.draft, submission) : [];
        return problems.length > 0 ? problems : this.absorb();
      }, signal);
    }
    await worker.transcript.journal.flush();
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      this.admit = () => {
        this.admit = undefined;
        card.update({ phase: "validating" });
        return this.absorb().then(resolve, reject);
      };
      card.update({ ...this.work(), phase: "ready", problems: [] });
      this.chat.wake();
      for (const watcher of this.watchers.splice(0)) watcher();
    });
  }

  private async absorb(): Promise<Problem[]> {
    const checks = this.spec.background ? await this.currentChecks() : this.job.checks;
    this.stop.signal.throwIfAborted();
    this.merging = true;
    try {
      const work = this.work();
      const merged = await this.chat.draft.absorb(this.worker.draft);
      return merged.kind === "conflict" ? overlaps(merged.files) : this.accept({ ...work, checks });
    } finally {
      this.merging = false;
      if (this.lateAbort) this.abort(this.lateAbort);
    }
  }

  private async currentChecks(): Promise<Job["checks"]> {
    const { checks } = this.job;
    const tree =
      checks.some((result) => result.tree) &&
      (await this.chat.services.checks.treeOf(this.worker.draft).catch(logged("Identifying a subtask's tree")));
    return checks.map((result) => (!result.tree || result.tree === tree ? result : { ...result, stale: true }));
  }

  /** The message that sends the work back. Throws if no turn is left for it. */
  private askForRepair(problems: Problem[], repairs: number): string {
    const { contract, model } = this.spec;
    if (this.job.turns >= contract.maxTurns) throw new Rejection("turn_limit", problems);
    this.card.update({
      phase: "repairing",
      step: "Working on the problems",
      repairs,
      problems: normalise(problems, CARD_PROBLEM_CHARS),
    });
    return [
      `Phase: repair ${repairs} of ${contract.maxRepairs}. Your work was not accepted:`,
      ...problemLines(normalise(problems, resultLimit(model.client.model.contextWindow))),
      this.job.files.length > 0 && !problems.every(({ code }) => code.startsWith("schema."))
        ? "Saying that it is fixed changes nothing. First change the files with your tools. Only then call submit again."
        : "Fix these problems, then call submit again.",
    ].join("\n");
  }

  private takeTurn(): void {
    const { chat, spec, job } = this;
    const spent = spec.race ? job.usage : chat.state.run?.usage;
    refuseOverspending(chat.services.options.settings(), spent);
    const { maxTurns } = spec.contract;
    if (job.turns >= maxTurns) throw new DrydockError(TURN_LIMIT, `All ${maxTurns} turns are used.`);
    this.card.update({ ...this.work(), turns: job.turns + 1 });
  }

  private accept(change: Partial<Job>): Problem[] {
    this.end({ ...change, phase: "accepted", stopReason: "accepted", problems: [] });
    return [];
  }

  private reject(error: unknown): void {
    const outOfTurns = codeOf(error) === TURN_LIMIT;
    const { stopReason, problems } =
      error instanceof Rejection
        ? error
        : {
            stopReason: outOfTurns ? ("turn_limit" as const) : undefined,
            problems: [problemOf(error), ...this.job.problems],
          };
    this.end({ phase: "rejected", stopReason, problems: normalise(problems, CARD_PROBLEM_CHARS) });
    if (this.spec.background && !this.spec.race) this.chat.wake();
  }

  private end(change: Partial<Job>): void {
    this.card.update({ ...this.work(), ...change, records: this.worker.finalRecords });
  }

  private work(): Pick<Job, "files" | "artifacts" | "pictures"> {
    return {
      files: this.worker.draft.changes,
      artifacts: artifactsOf(this.worker.transcript),
      pictures: picturesOf(this.worker.transcript),
    };
  }
}
