import path from "node:path";
import type { ChatStore } from "../../chat/chat-store.ts";
import type { Jobs } from "../../chat/feature.ts";
import type { ChatTask } from "../../chat/scheduler.ts";
import { resumeReviewTask, reviewTask } from "../../chat/tasks/review.ts";
import type { Hunk } from "../../protocol/changes.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { canAdopt, JOB_TOPIC, type Job, jobName } from "../../protocol/jobs.ts";
import { titleOf } from "../../protocol/reducer.ts";
import { named } from "../../publish/publish.ts";
import { diffHunks } from "../../workspace/text-work.ts";
import { keptVersions, mergeKeptDraft } from "./kept-draft.ts";
import { jobFolder } from "./places.ts";
import { outcomeOf } from "./reports.ts";
import type { SubtaskScheduler } from "./subtask-scheduler.ts";

const controls = new WeakMap<ChatStore, JobControls>();

export function jobsOf(chat: ChatStore): JobControls {
  const jobs = controls.get(chat) ?? new JobControls(chat);
  controls.set(chat, jobs);
  return jobs;
}

/** A chat's subtasks. The code that runs them is loaded when the first one starts. */
class JobControls implements Jobs {
  private loading?: Promise<SubtaskScheduler>;
  private loaded?: SubtaskScheduler;

  constructor(private readonly chat: ChatStore) {}

  scheduler(): Promise<SubtaskScheduler> {
    this.loading ??= import("./subtask-scheduler.ts").then(({ SubtaskScheduler }) => {
      this.loaded = new SubtaskScheduler(this.chat);
      return this.loaded;
    });
    return this.loading;
  }

  get(id: string): Job {
    const { jobs, allJobs } = this.chat.state;
    const job = jobs.get(id)?.job;
    if (job) return job;
    const kept = allJobs.filter(canAdopt).map((other) => other.id);
    const choices = kept.length > 0 ? ` Those with a draft to adopt: ${kept.join(", ")}.` : "";
    throw new DrydockError("job.unknown", `This chat has no subtask "${id}".${choices}`);
  }

  async abort(id: string): Promise<void> {
    this.get(id);
    await this.loaded?.abort("aborted", (job) => job.id === id);
    await this.chat.hold(() => this.abortReady((job) => job.id === id));
  }

  async stop(phase: "aborted" | "interrupted"): Promise<void> {
    await this.loaded?.abort(phase);
    if (phase === "interrupted" || this.chat.state.activeJobs.length === 0) return;
    await this.chat.ifFree(() => this.abortReady(() => true));
  }

  progress(): Promise<unknown> | undefined {
    return this.loaded?.progress();
  }

  async versions(id: string, file: string): ReturnType<Jobs["versions"]> {
    return keptVersions(this.chat, this.get(id), file);
  }

  async hunks(id: string, file: string): Promise<Hunk[]> {
    const { before, after } = await this.versions(id, file);
    return diffHunks(before, after, this.chat.draft.workspace.files.hint(file));
  }

  recordFile(id: string, name: string): string {
    if (this.get(id).records.includes(name)) return path.join(jobFolder(this.chat, id), name);
    throw new DrydockError("job.unknown", `That subtask has no record "${name}".`);
  }

  adoptTask(id: string): ChatTask {
    const { chat } = this;
    return {
      ...resumeReviewTask(chat),
      begin: async () => {
        const { task } = await this.adopt(id);
        await reviewTask(chat, titleOf(task.trim().split("\n")[0] ?? "")).begin?.();
      },
    };
  }

  /** Merges the jobs that have passed, and returns whether there is a result worth resuming the main agent for. */
  async collect(): Promise<boolean> {
    const { state } = this.chat;
    if (state.activeJobs.some(({ phase }) => phase === "ready")) await (await this.scheduler()).mergeReady();
    const unreported = [...state.conversation.unreportedJobs.values()];
    return unreported.some(({ phase }) => phase === "accepted" || phase === "rejected");
  }

  /** Tells the main agent, once, of each job that has ended. */
  async report(): Promise<void> {
    const { chat } = this;
    await this.collect();
    for (const job of [...chat.state.conversation.unreportedJobs.values()]) {
      chat.emit({ type: "note", topic: JOB_TOPIC + job.id, text: outcomeOf(job, jobName(job)) });
    }
  }

  /** A job whose adopted files have been rejected or discarded can be adopted again, and so can its rivals. */
  releaseDiscarded(): void {
    const { chat } = this;
    const { discarded, allJobs, draft, commits, conversation } = chat.state;
    for (const job of discarded ? allJobs.filter(({ adopted }) => adopted) : []) {
      const adoption = conversation.events.findLast((event) => event.type === "job.changed" && event.job.id === job.id);
      const since = adoption?.seq ?? 0;
      const isGone = (discarded?.seq ?? 0) > since && !job.files.some(({ path }) => draft.has(path));
      const committed = [...commits.values()].some(({ seq }) => seq > since);
      if (isGone && !committed) chat.emit({ type: "job.changed", job: { ...job, adopted: false } });
    }
  }

  /** Takes a draft that was kept aside into the chat's, whole or not at all. Keeping one entrant ends its race. */
  async adopt(id: string): Promise<Job> {
    const { chat } = this;
    const job = this.get(id);
    const isRival = (other: Job) => job.race !== undefined && other.race === job.race;
    if (!canAdopt(job) || chat.state.allJobs.some((other) => isRival(other) && other.adopted)) {
      throw new DrydockError(
        "job.nothing_kept",
        "That subtask has no draft to adopt: it is still working, changed nothing, or it or a rival has been merged.",
      );
    }
    const overlaps = await mergeKeptDraft(chat, job);
    if (overlaps.length > 0) {
      throw new DrydockError(
        "job.conflict",
        `Nothing was adopted, because these files have changed in the same places since: ${named(overlaps.map(({ path }) => path))}. Open the subtask's diff to copy what you need.`,
      );
    }
    chat.emit({ type: "job.changed", job: { ...job, adopted: true } });
    const files = named(job.files.map(({ path }) => path));
    chat.emit({
      type: "note",
      topic: "adopted",
      text: `The user put the work of ${jobName(job)} in the draft: ${files}`,
    });
    // The review shows how the job's checks went. A pass on this very tree also counts for a gate.
    const tree = job.checks.length > 0 ? await chat.services.checks.treeOf(chat.draft) : "";
    for (const result of job.checks)
      chat.emit({ type: "check.changed", result: { ...result, stale: result.tree !== tree } });
    await this.loaded?.abort("aborted", isRival);
    return job;
  }

  /** Aborts jobs that passed in an earlier process, of which nothing is running. */
  private abortReady(chosen: (job: Job) => boolean): void {
    for (const job of this.chat.state.activeJobs.filter(chosen)) {
      if (job.phase === "ready") this.chat.emit({ type: "job.changed", job: { ...job, phase: "aborted" } });
    }
  }
}
