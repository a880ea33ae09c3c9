import type { CommitSummary, FileChange } from "../protocol/changes.ts";
import type { CheckResult } from "../protocol/checks.ts";
import type {
  CallResult,
  ChatEvent,
  EventOf,
  ImageRef,
  PlanStep,
  QueuedMessage,
  RunStatus,
  ToolCall,
} from "../protocol/events.ts";
import { hasEnded, JOB_TOPIC, type Job, needsTelling } from "../protocol/jobs.ts";
import { queueAfter, titleOf } from "../protocol/reducer.ts";
import type { Answer } from "../protocol/requests.ts";
import type { Settings, Thinking } from "../protocol/settings.ts";
import { addUsage, type Usage } from "../protocol/usage.ts";
import { GateState } from "../publish/gate-state.ts";

/** A note with this topic, followed by a rule's name, has given the model that rule. */
export const RULE_TOPIC = "rule:";
/** The topic of a note that answers a plain reply where a call was needed. */
export const REMINDER_TOPIC = "drift";
/** The topic of a note that sends a result back for repair. */
export const REPAIR_TOPIC = "acceptance";

/** A reply, and what has come of its calls so far. */
export interface Round {
  reply: EventOf<"reply">;
  calls: ToolCall[];
  started: Set<string>;
  results: Map<string, CallResult>;
}

/** The work that one message started, with its resumes and handoffs. */
export interface Run {
  /** The event that began it. */
  seq: number;
  /** How it was last started: its model and profile. */
  setup: EventOf<"run.started">;
  status: RunStatus | "running";
  rounds: Round[];
  /** The ids of its commits. */
  commits: string[];
  /** The files that it has put in the draft. */
  written: Set<string>;
  /** The rules and skills that it has drawn on, as `kind:name`. */
  used: Set<string>;
  usage?: Usage;
  /** The `escalate` role has taken it over. */
  escalated?: boolean;
  /** What counts towards being stuck. It lasts through approvals and handoffs, and starts again at a Retry. */
  attempt: { firstRound: number; reminders: { round?: Round; text: string }[]; repairs: number; handoffs: number };
}

/** What a rewind takes back: a projection of the events that are still part of the conversation. */
export class Conversation {
  readonly events: ChatEvent[] = [];
  run?: Run;
  /** The latest round, until something other than its own calls moves the chat on. */
  round?: Round;
  /** The latest message's event. The host's own requests are filed under it, so that an answer never serves twice. */
  epoch = 0;
  readonly requests = new Map<string, EventOf<"request.opened">>();
  readonly answers = new Map<string, Answer>();
  /** The latest review: its commit message, and the epoch at which the user opened it, if they did. */
  review?: { message: string; openedAt?: number };
  /** By call, or by `hostScope`. */
  readonly reviewRemarks = new Map<string, string[]>();
  /** Stop or a failure was the last thing to happen, so waiting messages do not run by themselves. */
  paused = false;
  plan: PlanStep[] = [];
  readonly loadedTools = new Set<string>();
  /** The rules that the model has been given since the last compaction. */
  readonly rules = new Set<string>();
  /** The files that the model has read, as it named them. */
  readonly readPaths = new Set<string>();
  /** Images that no request has carried yet. */
  newImages: ImageRef[] = [];
  /** The subtasks whose end the model has yet to hear of. */
  readonly unreportedJobs = new Map<string, Job>();
  /** Running calls, and whether each is read-only. */
  private readonly running = new Map<string, boolean>();

  /** Where the requests that belong to no call are filed. */
  get hostScope(): string {
    return `host@${this.epoch}`;
  }

  apply(event: ChatEvent): void {
    this.events.push(event);
    switch (event.type) {
      case "user.message":
        this.round = undefined;
        this.epoch = event.seq;
        this.paused = false;
        this.newImages.push(...(event.attachments ?? []).flatMap(({ image }) => image ?? []));
        break;
      case "note":
        this.applyNote(event);
        break;
      case "run.started":
        this.applyStart(event);
        break;
      case "run.ended":
        this.running.clear();
        if (this.run) this.run.status = event.status;
        if (event.status !== "waiting") this.round = undefined;
        this.paused = event.status === "failed" || event.status === "cancelled";
        break;
      case "run.escalated":
        if (!this.run) break;
        this.run.escalated = true;
        this.run.attempt = { ...this.run.attempt, firstRound: this.run.rounds.length, reminders: [] };
        break;
      case "reply":
        this.applyReply(event);
        break;
      case "usage":
        if (this.run) this.run.usage = addUsage(this.run.usage, event.usage);
        break;
      case "call.started":
        this.round?.started.add(event.id);
        this.running.set(event.id, event.readOnly);
        break;
      case "call.ended":
        this.applyResult(event);
        break;
      case "request.opened":
        this.requests.set(event.id, event);
        if (event.request.kind === "review") {
          const byUser = !event.job && this.run?.status !== "running";
          this.review = { message: event.request.message, openedAt: byUser ? this.epoch : undefined };
        }
        break;
      case "request.answered":
        this.requests.delete(event.id);
        this.answers.set(event.id, event.answer);
        break;
      case "review.requested":
        this.epoch = event.seq;
        this.review = { message: event.message, openedAt: event.seq };
        break;
      case "review.applied":
        this.reviewRemarks.set(event.call ?? this.hostScope, event.remarks);
        break;
      case "draft.changed":
        // During a read-only call the draft changes only by following the user, which is not the run's work.
        if (this.running.size > 0 && [...this.running.values()].every(Boolean)) break;
        for (const { change } of event.patch.set ?? []) this.run?.written.add(change.path);
        break;
      case "commit.changed":
        if (!event.checks) break;
        this.run?.commits.push(event.commit.id);
        if (this.review) this.review = { ...this.review, message: "" };
        break;
      case "job.changed":
        if (needsTelling(event.job)) this.unreportedJobs.set(event.job.id, event.job);
        break;
      case "tools.loaded":
        for (const name of event.names) this.loadedTools.add(name);
        break;
      case "library.used":
        this.run?.used.add(`${event.kind}:${event.name}`);
        break;
      case "plan.changed":
        this.plan = event.steps;
        break;
      case "chat.compacted":
        this.rules.clear();
        break;
    }
  }

  private applyNote({ seq, topic, text }: EventOf<"note">): void {
    this.epoch = seq;
    if (topic.startsWith(RULE_TOPIC)) this.rules.add(topic.slice(RULE_TOPIC.length));
    if (topic.startsWith(JOB_TOPIC)) this.unreportedJobs.delete(topic.slice(JOB_TOPIC.length));
    if (topic === "vision") this.newImages = [];
    if (topic === REMINDER_TOPIC) this.run?.attempt.reminders.push({ round: this.round, text });
    if (topic === REPAIR_TOPIC && this.run) this.run.attempt.repairs++;
  }

  private applyStart(event: EventOf<"run.started">): void {
    const earlier = event.resumed ? this.run : undefined;
    const attempt = { firstRound: earlier?.rounds.length ?? 0, reminders: [], repairs: 0, handoffs: 0 };
    this.paused = false;
    if (!earlier) {
      const empty = { rounds: [], commits: [], written: new Set<string>(), used: new Set<string>() };
      this.run = { seq: event.seq, setup: event, status: "running", attempt, ...empty };
      return;
    }
    // Only a handoff starts a run that is already running.
    if (earlier.status === "running") earlier.attempt.handoffs++;
    else if (earlier.status !== "waiting") earlier.attempt = attempt;
    earlier.setup = event;
    earlier.status = "running";
  }

  private applyReply(event: EventOf<"reply">): void {
    if (this.run) this.run.usage = addUsage(this.run.usage, event.usage);
    if (event.stopped) return;
    const calls = event.parts.filter((part) => part.type === "call");
    this.round = { reply: event, calls, started: new Set(), results: new Map() };
    this.run?.rounds.push(this.round);
    this.epoch = event.seq;
    this.newImages = [];
  }

  private applyResult({ id, result }: EventOf<"call.ended">): void {
    this.round?.results.set(id, result);
    const path = this.round?.calls.find((call) => call.id === id)?.args.path;
    if (this.running.get(id) && !result.code && typeof path === "string") this.readPaths.add(path);
    this.running.delete(id);
    this.newImages.push(...(result.images ?? []));
    if (result.code !== "subtask.interrupted") return;
    for (const job of this.unreportedJobs.values()) if (job.call === id) this.unreportedJobs.delete(job.id);
  }
}

/** All that the engine decides by: one pure projection of a journal. Its own fields are what a rewind leaves as it is. */
export class RunState {
  conversation = new Conversation();
  readonly gates = new GateState();
  title = "";
  queue: QueuedMessage[] = [];
  /** Each in its latest state, with the event that made it. */
  readonly commits = new Map<string, { seq: number; commit: CommitSummary }>();
  /** Each in its latest state, with the event that started it. */
  readonly jobs = new Map<string, { seq: number; job: Job }>();
  /** The latest result of each check since the last commit. */
  readonly checks = new Map<string, CheckResult>();
  readonly draft = new Map<string, FileChange>();
  /** The latest evidence, unless the draft has changed since. */
  evidence?: EventOf<"evidence">;
  /** The last draft, or part of one, that was rejected or discarded and has not been brought back. */
  discarded?: EventOf<"draft.discarded">;
  /** Rewound calls count too, since a request's id is made from its call's. */
  readonly callIds = new Set<string>();

  get run(): Run | undefined {
    return this.conversation.run;
  }

  /** The open requests that the chat itself waits on. A subtask waits on its own. */
  get requests(): EventOf<"request.opened">[] {
    return [...this.conversation.requests.values()].filter(({ job }) => !job);
  }

  /** The user opened a review outside any run, and it has not come to an end. */
  get isUserReviewing(): boolean {
    const { review, epoch } = this.conversation;
    return review?.openedAt === epoch;
  }

  /** The role that would take the run over if its model gave up on the gates. */
  escalation({ roles }: Settings): { model: string; thinking?: Thinking } | undefined {
    const { model, thinking } = roles?.escalate ?? {};
    const { run } = this;
    return model && run && !run.escalated && run.setup.model !== model ? { model, thinking } : undefined;
  }

  get allJobs(): Job[] {
    return [...this.jobs.values()].map(({ job }) => job);
  }

  get activeJobs(): Job[] {
    return this.allJobs.filter((job) => !hasEnded(job));
  }

  apply(event: ChatEvent): void {
    this.gates.apply(event);
    if (event.type === "chat.rewound") this.rewind(event);
    else this.conversation.apply(event);
    switch (event.type) {
      case "chat.renamed":
        this.title = event.title;
        break;
      case "user.message":
        this.title ||= titleOf(event.typed ?? event.text);
        this.queue = queueAfter(this.queue, event);
        break;
      case "message.queued":
      case "message.unqueued": {
        const before = this.queue.length;
        this.queue = queueAfter(this.queue, event);
        // A newer message shows that the user wants to go on.
        if (this.queue.length > before) this.conversation.paused = false;
        break;
      }
      case "reply":
        for (const part of event.parts) if (part.type === "call") this.callIds.add(part.id);
        break;
      case "commit.changed":
        this.commits.set(event.commit.id, {
          seq: this.commits.get(event.commit.id)?.seq ?? event.seq,
          commit: event.commit,
        });
        if (event.checks) this.checks.clear();
        break;
      case "job.changed":
        this.jobs.set(event.job.id, { seq: this.jobs.get(event.job.id)?.seq ?? event.seq, job: event.job });
        break;
      case "check.changed":
        this.checks.delete(event.result.name);
        this.checks.set(event.result.name, event.result);
        break;
      case "draft.changed":
        this.applyPatch(event);
        break;
      case "evidence":
        this.evidence = event;
        break;
      case "draft.discarded":
        this.discarded = event.paths.length > 0 ? event : undefined;
        break;
    }
  }

  private applyPatch({ patch: { set = [], drop = [] } }: EventOf<"draft.changed">): void {
    if (set.length + drop.length === 0) return;
    this.evidence = undefined;
    for (const path of drop) this.draft.delete(path);
    for (const { change } of set) this.draft.set(change.path, change);
    for (const [name, result] of this.checks) this.checks.set(name, { ...result, stale: true });
  }

  private rewind({ seq, to }: EventOf<"chat.rewound">): void {
    const kept = new Conversation();
    for (const event of this.conversation.events) if (event.seq < to) kept.apply(event);
    // The rewind may cut through a run, whose round and requests are then over.
    if (kept.run?.status === "running" || kept.run?.status === "waiting") kept.run.status = "cancelled";
    kept.round = undefined;
    kept.requests.clear();
    kept.epoch = seq;
    this.conversation = kept;
    for (const [id, job] of this.jobs) if (job.seq >= to) this.jobs.delete(id);
  }
}
