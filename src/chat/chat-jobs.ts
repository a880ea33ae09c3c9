import path from "node:path";
import type { Board } from "../agent/subtasks/board.ts";
import type { JobHost, Parent } from "../agent/subtasks/job-host.ts";
import { jobName, outcomeOf } from "../agent/subtasks/reports.ts";
import { subtaskTools } from "../agent/subtasks/subtask-tools.ts";
import type { Hunk } from "../protocol/changes.ts";
import { DrydockError } from "../protocol/errors.ts";
import { canAdopt, JOB_TOPIC, type Job } from "../protocol/jobs.ts";
import { named } from "../publish/publish.ts";
import type { Tool } from "../tools/tool.ts";
import { diffHunks } from "../workspace/text-work.ts";
import type { Activity } from "./activity.ts";
import type { ChatRecord } from "./chat-record.ts";
import type { Services } from "./services.ts";

/** A chat's subtasks. What runs them is loaded when the first one starts. */
export class ChatJobs {
  private readonly host: JobHost;
  private loading?: Promise<Board>;
  private loaded?: Board;

  /** `wake` is called when a background job has something for the main agent. */
  constructor(
    { options, models, checks, tools }: Services,
    private readonly record: ChatRecord,
    private readonly activity: Activity,
    wake: () => void,
  ) {
    const { folder, transcript, outputDir } = record;
    const { installDir, editor, autoAnswer, repair = true } = options;
    this.host = {
      chatId: folder.id,
      dir: path.join(folder.dir, "jobs"),
      blobs: folder.blobs,
      ...{ outputDir, installDir, transcript, tools, repair, editor, autoAnswer },
      draft: () => record.draft,
      hold: (work) => record.hold(work),
      settings: () => options.settings(),
      redact: (text) => models.redact(text),
      openModel: (ref) => models.open(ref),
      treeOf: (draft) => checks.treeOf(draft),
      onNews: wake,
    };
  }

  /** Throws `job.unknown`. */
  get(id: string): Job {
    const job = this.all().find((other) => other.id === id);
    if (job) return job;
    const kept = this.all()
      .filter(canAdopt)
      .map((other) => other.id);
    const choices = kept.length > 0 ? ` Those with a draft to adopt: ${kept.join(", ")}.` : "";
    throw new DrydockError("job.unknown", `This chat has no subtask "${id}".${choices}`);
  }

  /** Resolves once nothing of the job is running. One that has ended meanwhile stays as it ended. */
  async abort(id: string): Promise<void> {
    this.get(id);
    await this.loaded?.abort("aborted", (job) => job.id === id);
    await this.record.hold(() => this.dropReady((job) => job.id === id));
  }

  /** A file as the job left it, and what that was based on. */
  async versions(id: string, file: string): Promise<{ before: Uint8Array | null; after: Uint8Array | null }> {
    const { keptVersions } = await import("../agent/subtasks/kept-draft.ts");
    return keptVersions(this.host, this.get(id), file);
  }

  async hunks(id: string, file: string): Promise<Hunk[]> {
    const { before, after } = await this.versions(id, file);
    return diffHunks(before, after, this.record.draft.workspace.files.hint(file));
  }

  /** Where one of a job's `records` is. */
  recordFile(id: string, name: string): string {
    if (this.get(id).records.includes(name)) return path.join(this.host.dir, id, name);
    throw new DrydockError("job.unknown", `That subtask has no record "${name}".`);
  }

  /** Resolves when neither the main agent nor a subtask has anything to do. A subtask's open request keeps it busy. */
  async idle(): Promise<void> {
    for (;;) {
      await this.activity.idle();
      const progress = this.loaded?.progress();
      if (progress) await progress;
      else if (this.activity.isIdle) return;
    }
  }

  // What follows is for the chat itself, not for front ends.

  board(): Promise<Board> {
    this.loading ??= import("../agent/subtasks/board.ts").then(({ Board }) => {
      this.loaded = new Board(this.host);
      return this.loaded;
    });
    return this.loading;
  }

  tools(parent: Parent): Tool[] {
    return subtaskTools(parent, () => this.board());
  }

  async stop(phase: "aborted" | "interrupted"): Promise<void> {
    await this.loaded?.abort(phase);
    if (phase === "interrupted" || this.record.transcript.state.jobs.length === 0) return;
    await this.record.ifFree(() => this.dropReady(() => true));
  }

  /** Merges the jobs that have passed, and returns whether there is a result worth waking the main agent for. */
  async collect(): Promise<boolean> {
    const { transcript } = this.record;
    if (transcript.state.jobs.some(({ phase }) => phase === "ready")) await (await this.board()).mergeReady();
    return [...transcript.ledger.untold.values()].some(({ phase }) => phase === "accepted" || phase === "rejected");
  }

  /** At a round boundary: tells the main agent, once, of each job that has ended. */
  async deliver(): Promise<void> {
    const { transcript } = this.record;
    await this.collect();
    for (const job of [...transcript.ledger.untold.values()]) {
      transcript.emit({ type: "note", topic: JOB_TOPIC + job.id, text: outcomeOf(job, jobName(job)) });
    }
  }

  /** Takes a draft that was kept aside into the chat's, whole or not at all. Keeping one entrant ends its race. */
  async adopt(id: string): Promise<void> {
    const { transcript } = this.record;
    const job = this.get(id);
    const rival = (other: Job) => job.race !== undefined && other.race === job.race;
    if (!canAdopt(job) || this.all().some((other) => rival(other) && other.adopted)) {
      throw new DrydockError(
        "job.nothing_kept",
        "That subtask has no draft to adopt: it is still working, changed nothing, or it or a rival has been merged.",
      );
    }
    const { mergeKeptDraft } = await import("../agent/subtasks/kept-draft.ts");
    const overlaps = await mergeKeptDraft(this.host, job);
    if (overlaps.length > 0) {
      throw new DrydockError(
        "job.conflict",
        `Nothing was adopted, because these files have changed in the same places since: ${named(overlaps.map(({ path }) => path))}. Open the subtask's diff to copy what you need.`,
      );
    }
    transcript.emit({ type: "job.changed", job: { ...job, adopted: true } });
    const files = named(job.files.map(({ path }) => path));
    transcript.emit({
      type: "note",
      topic: "adopted",
      text: `The user put the work of ${jobName(job)} in the draft: ${files}`,
    });
    await this.loaded?.abort("aborted", rival);
  }

  /** Aborts jobs that passed in an earlier process, of which nothing is running. */
  private dropReady(chosen: (job: Job) => boolean): void {
    const { transcript } = this.record;
    for (const job of transcript.state.jobs.filter(chosen)) {
      if (job.phase === "ready") transcript.emit({ type: "job.changed", job: { ...job, phase: "aborted" } });
    }
  }

  private all(): Job[] {
    return this.record.transcript.state.items.flatMap((item) => (item.kind === "job" ? item.job : []));
  }
}
