import { randomBytes } from "node:crypto";
import type { ChatStore } from "../../chat/chat-store.ts";
import type { ChatUpdate, ToolCall } from "../../protocol/events.ts";
import { hasEnded, type Job } from "../../protocol/jobs.ts";
import type { Answer } from "../../protocol/requests.ts";
import type { Role } from "../../protocol/settings.ts";
import { addUsage, contextTokens, type Usage } from "../../protocol/usage.ts";
import type { Requests } from "../../tools/context.ts";
import { elide } from "../../tools/spill.ts";
import type { SubtaskSpec } from "./contract.ts";
import { asksNothing } from "./contract.ts";

// Every change of a job is journaled whole, so its card keeps only a glance. The job's folder has the rest.
const TASK_CHARS = 600;
const TRAIL_LENGTH = 12;
const STEP_CHARS = 80;

/** A subtask's presence in its chat: its card, its spending and its requests to the user. */
export class JobCard {
  job: Job;
  private startedAt?: number;
  private requestCount = 0;

  constructor(
    private readonly chat: ChatStore,
    { task, profile, model, contract, background, call, race }: SubtaskSpec,
    private readonly signal: AbortSignal,
  ) {
    this.job = {
      id: `j${randomBytes(3).toString("hex")}`,
      call,
      race,
      task: elide(task, TASK_CHARS),
      profile: profile.name,
      model: model.client.ref,
      background,
      phase: "queued",
      ...(asksNothing(contract) && { unverified: true }),
      problems: [],
      checks: [],
      repairs: 0,
      turns: 0,
      trail: [],
      files: [],
      artifacts: [],
      records: [],
      context: { tokens: null, window: model.client.model.contextWindow },
      durationMs: 0,
    };
    chat.emit({ type: "job.changed", job: this.job });
  }

  /** Does nothing once the job has ended, so the first ending stands. */
  update(change: Partial<Job>): void {
    if (hasEnded(this.job)) return;
    if (change.phase === "working") this.startedAt ??= Date.now();
    const durationMs = this.startedAt && this.job.phase !== "ready" ? Date.now() - this.startedAt : this.job.durationMs;
    this.job = { ...this.job, ...(change.phase && { step: undefined }), ...change, durationMs };
    this.chat.emit({ type: "job.changed", job: this.job });
  }

  /** Shows on the card what one of the job's agents has done. */
  follow(update: ChatUpdate, role: "subagent" | "reviewer", window: number): void {
    const { job } = this;
    if (update.type === "live.activity" && update.text !== job.step) this.update({ step: update.text });
    if (update.type === "run.retrying") this.update({ step: `Retrying: ${update.failure.message}` });
    if (update.type === "usage") this.update(this.spend(update.role === "main" ? role : update.role, update.usage));
    if (update.type !== "reply" || (update.stopped && update.usage.input === null)) return;
    const calls = update.parts.flatMap((part) => (part.type === "call" ? describeCall(part, role) : []));
    this.update({
      ...this.spend(role, update.usage),
      step: undefined,
      trail: [...job.trail, ...calls].slice(-TRAIL_LENGTH),
      context: { tokens: contextTokens(update.usage), window },
    });
  }

  /** Requests that wait in memory, since another process cannot resume the job. A key is asked once. */
  requests(signal = this.signal, answers = new Map<string, Answer>()): Requests {
    const { transcript } = this.chat;
    const { autoAnswer } = this.chat.services.options;
    return {
      recall: (key) => answers.get(key),
      ask: async (key, request) => {
        signal.throwIfAborted();
        const known = answers.get(key) ?? autoAnswer?.(request);
        if (known) return known;
        const id = `${this.job.id}/${++this.requestCount}`;
        const answer = await new Promise<Answer>((resolve) => {
          const skip = () => transcript.emit({ type: "request.answered", id, answer: { kind: "skip" } });
          const unsubscribe = transcript.subscribe((updates) => {
            const event = updates.find((update) => update.type === "request.answered" && update.id === id);
            if (event?.type !== "request.answered") return;
            unsubscribe();
            signal.removeEventListener("abort", skip);
            resolve(event.answer);
          });
          signal.addEventListener("abort", skip);
          this.update({ step: "Waiting for you" });
          transcript.emit({ type: "request.opened", id, job: this.job.id, request });
        });
        signal.throwIfAborted();
        this.update({ step: undefined });
        answers.set(key, answer);
        return answer;
      },
    };
  }

  /** The chat pays even for a request that ends after its job. */
  private spend(role: Role, usage: Usage): Partial<Job> {
    this.chat.emit({ type: "usage", role, usage });
    return { usage: addUsage(this.job.usage, usage) };
  }
}

function describeCall({ name, args }: ToolCall, role: string): string {
  const subject = Object.values(args).find((value) => typeof value === "string") ?? "";
  const line = `${role === "reviewer" ? "reviewer: " : ""}${name} ${subject.slice(0, STEP_CHARS)}`;
  return line.replace(/\s+/g, " ").trim().toWellFormed();
}
