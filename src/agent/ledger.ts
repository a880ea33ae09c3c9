import type { CheckResult } from "../protocol/checks.ts";
import type { CallResult, ChatEvent, EventOf, ImageRef, ToolCall } from "../protocol/events.ts";
import { JOB_TOPIC, type Job, needsTelling } from "../protocol/jobs.ts";
import type { Answer } from "../protocol/requests.ts";

export const RULE_TOPIC = "rule:";

/** A reply, and what has come of its calls so far. */
export interface OpenRound {
  reply: EventOf<"reply">;
  calls: ToolCall[];
  started: Set<string>;
  results: Map<string, CallResult>;
}

/** A run, resumes included. */
export interface RunRecord {
  /** The event that began it. */
  seq: number;
  /** How it was last started: its model and profile. */
  setup: EventOf<"run.started">;
  commits: string[];
  lastCommitChecks?: CheckResult[];
  /** The files that it has put in the draft. */
  written: Set<string>;
}

/** What the runner must know to go on from any point: a projection of the events that have not been rewound. */
export class Ledger {
  /** The latest round, until something other than its own calls moves the chat on. */
  round?: OpenRound;
  run?: RunRecord;
  /** The latest message. The host's own requests are numbered by it, so an answer never serves twice. */
  epoch = 0;
  readonly answers = new Map<string, Answer>();
  readonly loadedTools = new Set<string>();
  /** The rules that the model has been given since the last compaction. */
  readonly rules = new Set<string>();
  /** Images that no request has carried yet. */
  newImages: ImageRef[] = [];
  /** The subtasks whose end the model has yet to hear of. */
  readonly untold = new Map<string, Job>();
  /** Running calls, and whether each is read-only. */
  private readonly running = new Map<string, boolean>();

  apply(event: ChatEvent): void {
    switch (event.type) {
      case "user.message":
        this.round = undefined;
        this.epoch = event.seq;
        this.newImages.push(...(event.attachments ?? []).flatMap(({ image }) => image ?? []));
        break;
      case "note":
        this.epoch = event.seq;
        if (event.topic.startsWith(RULE_TOPIC)) this.rules.add(event.topic.slice(RULE_TOPIC.length));
        if (event.topic.startsWith(JOB_TOPIC)) this.untold.delete(event.topic.slice(JOB_TOPIC.length));
        if (event.topic === "vision") this.newImages = [];
        break;
      case "run.started":
        if (event.resumed && this.run) this.run.setup = event;
        else this.run = { seq: event.seq, setup: event, commits: [], written: new Set() };
        break;
      case "run.ended":
        this.running.clear();
        if (event.status !== "waiting") this.round = undefined;
        break;
      case "reply": {
        if (event.stopped) break;
        const calls = event.parts.filter((part) => part.type === "call");
        this.round = { reply: event, calls, started: new Set(), results: new Map() };
        this.epoch = event.seq;
        this.newImages = [];
        break;
      }
      case "call.started":
        this.round?.started.add(event.id);
        this.running.set(event.id, event.readOnly);
        break;
      case "call.ended":
        this.round?.results.set(event.id, event.result);
        this.running.delete(event.id);
        if (event.result.code === "subtask.interrupted") {
          for (const { id, call } of this.untold.values()) if (call === event.id) this.untold.delete(id);
        }
        this.newImages.push(...(event.result.images ?? []));
        break;
      case "request.answered":
        this.answers.set(event.id, event.answer);
        break;
      case "draft.changed":
        if (this.running.size > 0 && [...this.running.values()].every(Boolean)) break;
        for (const { change } of event.patch.set ?? []) this.run?.written.add(change.path);
        break;
      case "commit.changed":
        if (!event.checks || !this.run) break;
        this.run.commits.push(event.commit.id);
        this.run.lastCommitChecks = event.checks;
        break;
      case "job.changed":
        if (needsTelling(event.job)) this.untold.set(event.job.id, event.job);
        break;
      case "tools.loaded":
        for (const name of event.names) this.loadedTools.add(name);
        break;
      case "chat.compacted":
        this.rules.clear();
        break;
    }
  }
}
