import type { Problem } from "../../protocol/checks.ts";
import { codeOf, DrydockError } from "../../protocol/errors.ts";
import { hasEnded, type Job } from "../../protocol/jobs.ts";
import type { Submission } from "../../publish/checks/check.ts";
import { resultLimit, spill } from "../../tools/spill.ts";
import { refuseOverspending } from "../spending.ts";
import { submissionOf } from "../submission.ts";
import { overlaps, problemOf, Rejection, runChecks, runReview, TURN_LIMIT } from "./acceptance.ts";
import type { Board } from "./board.ts";
import { checkResult, normalise } from "./contract.ts";
import type { JobHost, Order } from "./job-host.ts";
import { JobRecord } from "./job-record.ts";
import { AcceptanceMemory } from "./memory.ts";
import { problemLines } from "./reports.ts";
import type { JobScope, Subagent } from "./subagent.ts";
import { artifactsOf, briefOf, picturesOf, workerFor } from "./worker.ts";

/** The child that must repair them gets more of its problems than the card and the parent do. */
const CARD_PROBLEM_CHARS = 3000;

/** One subtask from the queue to its end: work, acceptance, repair and merge. */
export class Subtask {
  /** The job as it ended. After an abort this comes at once, while what was running still winds down. */
  readonly outcome: Promise<Job>;
  /** The latest result that was submitted, whole. */
  result: unknown;
  private settle: (job: Job) => void = () => {};
  private readonly stop = new AbortController();
  private readonly host: JobHost;
  private readonly record: JobRecord;
  private readonly scope: JobScope;
  private readonly worker: Subagent;
  /** Past this point an abort is too late: a merge is whole or absent, and its card must say which. */
  private merging = false;
  private lateAbort?: "aborted" | "interrupted";
  private admit?: () => Promise<void>;
  private readonly watchers: (() => void)[] = [];

  constructor(
    private readonly order: Order,
    private readonly board: Board,
  ) {
    const { signal } = this.stop;
    this.host = board.host;
    this.outcome = new Promise((resolve) => {
      this.settle = resolve;
    });
    this.record = new JobRecord(this.host, order, signal);
    this.scope = { host: this.host, order, record: this.record, signal, takeTurn: () => this.takeTurn() };
    this.worker = workerFor(this.scope);
  }

  get job(): Job {
    return this.record.job;
  }

  get id(): string {
    return this.job.id;
  }

  /** Never throws: whatever goes wrong is how the job ends. */
  async run(): Promise<void> {
    const { host, order, record } = this;
    const remembers = host.settings().acceptanceMemory !== false && !this.job.unverified;
    const memory = remembers ? new AcceptanceMemory(host.draft().workspace.storageDir) : undefined;
    try {
      const history = await memory?.tally(order);
      if (history) record.update({ history });
      await this.approveChecks();
      await this.carryOut();
    } catch (error) {
      if (!this.stop.signal.aborted) this.reject(error);
    }
    await this.worker.close();
    await memory?.add(`${host.chatId}/${this.id}`, order, this.job);
    this.settle(this.job);
  }

  /** A job that has passed outlives an interruption: its draft is on disk, and the next process merges it. */
  abort(phase: "aborted" | "interrupted"): void {
    if (this.merging) this.lateAbort = phase;
    if (this.merging || hasEnded(this.job)) return;
    if (phase === "aborted" || this.job.phase !== "ready") this.end({ phase });
    this.stop.abort();
    this.settle(this.job);
  }

  whenReady(): Promise<void> {
    return new Promise((resolve) => this.watchers.push(resolve));
  }

  /** Undefined unless the job is waiting for just this. */
  mergeNow(): Promise<void> | undefined {
    return this.stop.signal.aborted ? undefined : this.admit?.();
  }

  /** `delegate` has asked already. A race has no call that could. */
  private async approveChecks(): Promise<void> {
    const { checks, contract, race } = this.order;
    if (!race) return;
    const options = { draft: this.worker.draft, ask: this.record.requests().ask };
    await this.board.admissions.run(async () => {
      for (const name of contract.checks) await checks.approve(name, options);
    }, this.stop.signal);
  }

  private async carryOut(): Promise<void> {
    const { order, board } = this;
    const { signal } = this.stop;
    let message = briefOf(order);
    for (;;) {
      const submission = await board.workers.run(() => this.workUntilPassing(message), signal);
      const problems = await this.merge(submission);
      if (problems.length === 0) return;
      message = this.askForRepair(problems);
    }
  }

  private async workUntilPassing(first: string): Promise<Submission> {
    const { order, record, worker, scope } = this;
    if (this.job.repairs === 0) record.update({ phase: "working" });
    for (let message = first; ; ) {
      const { text: summary, value: given } = await worker.run(message);
      const { value: result, problems: misfits } = checkResult(order.contract, given);
      const submission = submissionOf(worker.transcript, order.model, {
        task: order.task,
        summary,
        result,
        delegated: true,
      });
      this.result = result;
      const limit = resultLimit(order.parent.model.client.model.contextWindow) / 2;
      record.update({
        ...this.work(),
        phase: "validating",
        summary: await spill(summary, limit, this.host.outputDir),
        result: result === undefined ? result : await spill(JSON.stringify(result), limit, this.host.outputDir),
        checks: [],
        reviewed: undefined,
      });
      let problems = misfits.length > 0 ? misfits : await runChecks(scope, worker.draft, submission);
      if (problems.length === 0 && order.contract.review) problems = await runReview(scope, worker.draft);
      if (problems.length === 0) return submission;
      message = this.askForRepair(problems);
    }
  }

  /** Ends the job as accepted, or returns what stands in the way. */
  private async merge(submission: Submission): Promise<Problem[]> {
    const { order, record, worker, board } = this;
    const { signal } = this.stop;
    signal.throwIfAborted();
    if (order.race) return this.accept(this.work());
    if (!order.background) {
      // Work that passes alone may fail beside a sibling's, so it is checked again on the tree that it really joins.
      return board.merges.run(async () => {
        const stale = (await this.currentChecks()).some((result) => result.stale);
        if (stale) record.update({ phase: "validating" });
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
        record.update({ phase: "validating" });
        return this.absorb().then(resolve, reject);
      };
      record.update({ ...this.work(), phase: "ready", problems: [] });
      this.host.onNews();
      for (const watcher of this.watchers.splice(0)) watcher();
    });
  }

  private async absorb(): Promise<Problem[]> {
    const checks = this.order.background ? await this.currentChecks() : this.job.checks;
    this.stop.signal.throwIfAborted();
    this.merging = true;
    try {
      const work = this.work();
      const merged = await this.host.draft().absorb(this.worker.draft);
      return merged.kind === "conflict" ? overlaps(merged.files) : this.accept({ ...work, checks });
    } finally {
      this.merging = false;
      if (this.lateAbort) this.abort(this.lateAbort);
    }
  }

  private async currentChecks(): Promise<Job["checks"]> {
    const { checks } = this.job;
    const tree = checks.some((result) => result.tree) && (await this.host.treeOf(this.worker.draft).catch(() => false));
    return checks.map((result) => (!result.tree || result.tree === tree ? result : { ...result, stale: true }));
  }

  /** The message that sends the work back. Throws if no repair is left. */
  private askForRepair(problems: Problem[]): string {
    const { contract, model } = this.order;
    if (this.job.repairs >= contract.maxRepairs) throw new Rejection("repair_limit", problems);
    if (this.job.turns >= contract.maxTurns) throw new Rejection("turn_limit", problems);
    const repairs = this.job.repairs + 1;
    this.record.update({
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
    const { host, order, job } = this;
    const spent = order.race ? job.usage : host.transcript.state.run?.usage;
    refuseOverspending(host.settings(), spent);
    const { maxTurns } = order.contract;
    if (job.turns >= maxTurns) throw new DrydockError(TURN_LIMIT, `All ${maxTurns} turns are used.`);
    this.record.update({ ...this.work(), turns: job.turns + 1 });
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
    if (this.order.background && !this.order.race) this.host.onNews();
  }

  private end(change: Partial<Job>): void {
    this.record.update({ ...this.work(), ...change, records: this.worker.finalRecords });
  }

  private work(): Pick<Job, "files" | "artifacts" | "pictures"> {
    return {
      files: this.worker.draft.changes,
      artifacts: artifactsOf(this.worker.transcript),
      pictures: picturesOf(this.worker.transcript),
    };
  }
}
