import type { ChatStore } from "../../chat/chat-store.ts";
import { Mutex, Semaphore } from "../../platform/concurrency.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Job } from "../../protocol/jobs.ts";
import type { SubtaskSpec } from "./contract.ts";
import { mergeKeptDraft } from "./kept-draft.ts";
import { Subtask, type SubtaskLimits } from "./subtask.ts";

const DEFAULT_CONCURRENCY = 4;

/** The subtasks that this process is running for one chat. */
export class SubtaskScheduler implements SubtaskLimits {
  readonly admissions = new Mutex();
  readonly merges = new Mutex();
  readonly workers = new Semaphore(
    () => this.chat.services.options.settings().subtaskConcurrency ?? DEFAULT_CONCURRENCY,
  );
  /** Each with the promise of its end, after which nothing of it is running. */
  private readonly live = new Map<Subtask, Promise<void>>();

  constructor(readonly chat: ChatStore) {}

  /** The caller must be holding the chat. */
  start(spec: SubtaskSpec): Subtask {
    const subtask = new Subtask(spec, this);
    const done = this.chat.hold(() => subtask.run()).finally(() => this.live.delete(subtask));
    this.live.set(subtask, done);
    return subtask;
  }

  /** Resolves once the chosen subtasks have ended and nothing of them is running. */
  async abort(phase: "aborted" | "interrupted", chosen: (job: Job) => boolean = () => true): Promise<void> {
    const ending = [...this.live].filter(([subtask]) => chosen(subtask.job));
    for (const [subtask] of ending) subtask.abort(phase);
    await Promise.all(ending.map(([, done]) => done));
  }

  /** Undefined if no subtask is at work. Otherwise resolves when one has ended, or has become ready to merge. */
  progress(): Promise<unknown> | undefined {
    const working = [...this.live].filter(([subtask]) => subtask.job.phase !== "ready");
    return working.length > 0
      ? Promise.race(working.flatMap(([subtask, done]) => [done, subtask.whenReady()]))
      : undefined;
  }

  /**
   * Merges the background jobs that have passed. Call it only where the parent's draft may change: never between its
   * gates and its commit, or while the user is reviewing it.
   */
  mergeReady(): Promise<void> {
    const next = () => this.chat.state.activeJobs.find(({ phase }) => phase === "ready");
    return this.chat.hold(async () => {
      for (let job = next(); job; job = next()) {
        const { id } = job;
        const subtask = [...this.live.keys()].find((other) => other.id === id);
        await (subtask?.mergeNow() ?? this.mergeLeftOver(job));
      }
    });
  }

  /** A job that passed in an earlier process has no agent left to repair an overlap. */
  private async mergeLeftOver(job: Job): Promise<void> {
    const { transcript } = this.chat;
    transcript.emit({ type: "job.changed", job: { ...job, phase: "validating" } });
    const problems = await mergeKeptDraft(this.chat, job).catch((error: unknown) => [
      { path: "", code: "merge.failed", message: messageOf(error) },
    ]);
    const checks = job.checks.map((result) => ({ ...result, stale: true }));
    const end: Partial<Job> =
      problems.length > 0
        ? { phase: "rejected", stopReason: "repair_limit", problems }
        : { phase: "accepted", stopReason: "accepted", checks };
    transcript.emit({ type: "job.changed", job: { ...job, ...end } });
  }
}
