import type { ChatState, Item, ItemBody, ItemOf, Run } from "./chat-state.ts";
import type { ChatEvent, ChatUpdate, EventOf, LiveUpdate, QueuedMessage } from "./events.ts";
import { hasEnded } from "./jobs.ts";
import { addUsage, contextTokens, type Usage } from "./usage.ts";

const TITLE_CHARS = 60;
/** A card shows the end of a running command's output; the whole of it is in the call's result. */
const OUTPUT_TAIL_CHARS = 20_000;

/**
 * Returns the state after the updates. Nothing passed in is changed, and whatever the updates did not touch keeps its
 * identity. `items` may be just the tail of a chat: updates to rows that it lacks are skipped.
 */
export function reduce(state: ChatState, updates: readonly ChatUpdate[]): ChatState {
  const next = new NextState(state);
  for (const update of updates) {
    if ("seq" in update) applyEvent(next, update);
    else applyLive(next, update);
  }
  return next.state;
}

/** What a chat or a commit is called after a message: its start, cut between words. */
export function titleOf(message: string, maxChars = TITLE_CHARS): string {
  const line = message.trim().replace(/\s+/g, " ");
  if (line.length <= maxChars) return line;
  const space = line.lastIndexOf(" ", maxChars);
  return `${line.slice(0, space > maxChars / 2 ? space : maxChars).toWellFormed()}…`;
}

/** The waiting messages after an event. An edited message keeps its place. */
export function queueAfter(
  queue: QueuedMessage[],
  event: EventOf<"message.queued" | "message.unqueued" | "user.message">,
): QueuedMessage[] {
  if (event.type === "message.queued") {
    const index = queue.findIndex(({ id }) => id === event.message.id);
    return index < 0 ? [...queue, event.message] : queue.with(index, event.message);
  }
  const gone = event.type === "user.message" ? event.queued : event.id;
  return gone ? queue.filter(({ id }) => id !== gone) : queue;
}

/** A shallow copy of a state, whose items are copied once, when the first of them changes. */
class NextState {
  readonly state: ChatState;

  constructor(private readonly before: ChatState) {
    this.state = { ...before };
  }

  private get items(): Item[] {
    if (this.state.items === this.before.items) this.state.items = [...this.before.items];
    return this.state.items;
  }

  add(seq: number, body: ItemBody, key = String(seq)): void {
    this.items.push({ ...body, seq, key });
  }

  /** Returns whether the row was there. */
  change<K extends Item["kind"]>(kind: K, id: string, patch: (item: ItemOf<K>) => Partial<ItemOf<K>>): boolean {
    const key = `${kind}:${id}`;
    const index = this.state.items.findLastIndex((item) => item.key === key);
    const item = this.state.items[index] as ItemOf<K> | undefined;
    if (item) this.items[index] = { ...item, ...patch(item) };
    return item !== undefined;
  }

  changeRun(patch: (run: Run) => Partial<Run>): void {
    if (this.state.run) this.state.run = { ...this.state.run, ...patch(this.state.run) };
  }

  spend(usage: Usage): void {
    this.state.usage = addUsage(this.state.usage, usage);
    this.changeRun((run) => ({ usage: addUsage(run.usage, usage) }));
  }
}

function applyLive(next: NextState, update: LiveUpdate): void {
  const { state } = next;
  switch (update.type) {
    case "live.delta": {
      const earlier = state.streaming[update.index];
      const length = Math.max(state.streaming.length, update.index + 1);
      state.streaming = Array.from({ length }, (_, i) => state.streaming[i] ?? { part: "text", text: "" });
      const text = (earlier?.text ?? "") + update.text;
      state.streaming[update.index] = { part: update.part, text, name: update.name ?? earlier?.name };
      if (state.run?.retry) next.changeRun(() => ({ retry: undefined }));
      break;
    }
    case "live.output":
      next.change("call", update.call, ({ output = "" }) => ({
        output: (output + update.text).slice(-OUTPUT_TAIL_CHARS),
      }));
      break;
    case "live.activity":
      state.activity = update.text;
      break;
    case "live.task":
      state.task = update.kind;
      break;
    case "live.background":
      state.background = update.commands;
      break;
    case "live.storage":
      state.storageProblem = update.problem;
      break;
  }
}

function applyEvent(next: NextState, event: ChatEvent): void {
  const { state } = next;
  switch (event.type) {
    case "chat.renamed":
      state.title = event.title;
      break;
    case "chat.rewound":
      state.items = state.items.filter((item) => item.seq < event.to);
      state.requests = [];
      state.plan = [];
      state.lastLook = undefined;
      state.context = { ...state.context, tokens: null };
      next.changeRun(() => ({ status: "completed", gatesOverridden: undefined }));
      break;
    case "chat.compacted":
      state.context = { ...state.context, tokens: null };
      next.add(event.seq, { kind: "notice", text: "Earlier messages were summarised to free up context." });
      break;
    case "message.queued":
    case "message.unqueued":
      state.queue = queueAfter(state.queue, event);
      break;
    case "user.message": {
      state.queue = queueAfter(state.queue, event);
      const text = event.typed ?? event.text;
      state.title ||= titleOf(text);
      next.add(event.seq, { kind: "user", text, attachments: event.attachments ?? [] });
      break;
    }
    case "note":
      if (event.label) next.add(event.seq, { kind: "notice", text: event.label });
      break;
    case "notice":
      next.add(event.seq, { kind: "notice", text: event.text });
      break;
    case "run.started": {
      const earlier = event.resumed ? state.run : undefined;
      // The model that took over does not become the chat's.
      const model = earlier?.escalated ? earlier.model : event.model;
      state.run = { used: [], ...earlier, status: "running", model, profile: event.profile };
      state.context = { ...state.context, window: event.contextWindow };
      break;
    }
    case "run.escalated":
      next.changeRun(() => ({ escalated: true }));
      break;
    case "run.retrying":
      state.streaming = [];
      next.changeRun(() => ({
        retry: { attempt: event.attempt, until: event.at + event.delayMs, failure: event.failure },
      }));
      break;
    case "run.ended":
      applyEnd(next, event);
      break;
    case "reply":
      applyReply(next, event);
      break;
    case "usage":
      next.spend(event.usage);
      break;
    case "call.started":
      next.change("call", event.id, () => ({ status: "running" }));
      break;
    case "call.ended":
      next.change("call", event.id, () => ({ status: "done", result: event.result, output: undefined }));
      if (event.result.detail?.kind === "screenshot") state.lastLook = event.result.detail;
      break;
    case "request.opened": {
      const open = { id: event.id, call: event.call, job: event.job, request: event.request };
      // A run that resumes without the answer asks again.
      if (state.requests.some(({ id }) => id === event.id)) next.change("request", event.id, () => open);
      else next.add(event.seq, { kind: "request", ...open }, `request:${event.id}`);
      state.requests = [...state.requests.filter(({ id }) => id !== event.id), open];
      if (event.call) next.change("call", event.call, () => ({ status: "waiting" }));
      break;
    }
    case "request.answered":
      state.requests = state.requests.filter(({ id }) => id !== event.id);
      next.change("request", event.id, () => ({ answer: event.answer }));
      break;
    case "draft.changed":
      applyDraft(state, event);
      break;
    case "draft.discarded":
      state.discarded = event.paths.length > 0 ? event.paths : undefined;
      break;
    case "commit.changed": {
      const { commit, checks, unsaved } = event;
      if (!checks) next.change("commit", commit.id, () => ({ commit }));
      else {
        next.add(event.seq, { kind: "commit", commit, checks, unsaved }, `commit:${commit.id}`);
        state.checks = [];
      }
      break;
    }
    case "check.changed":
      state.checks = [...state.checks.filter(({ name }) => name !== event.result.name), event.result];
      break;
    case "evidence":
      state.evidence = { findings: event.findings, pending: event.pending };
      break;
    case "gates.overridden":
      next.changeRun(() => ({ gatesOverridden: true }));
      next.add(event.seq, { kind: "notice", text: "Failing gates are overridden for this run." });
      break;
    case "library.used":
      next.changeRun(({ used }) => ({ used: [...used, { kind: event.kind, name: event.name }] }));
      break;
    case "plan.changed":
      state.plan = event.steps;
      break;
    case "job.changed": {
      const { job } = event;
      if (!next.change("job", job.id, () => ({ job })) && job.phase === "queued") {
        next.add(event.seq, { kind: "job", job }, `job:${job.id}`);
      }
      const known = state.jobs.some(({ id }) => id === job.id);
      const jobs = known ? state.jobs.map((other) => (other.id === job.id ? job : other)) : [...state.jobs, job];
      state.jobs = jobs.filter((other) => !hasEnded(other));
      break;
    }
  }
}

function applyReply(next: NextState, { seq, parts, usage, stopped = false }: EventOf<"reply">): void {
  const joined = (type: "text" | "thinking") => parts.flatMap((part) => (part.type === type ? part.text : [])).join("");
  next.state.streaming = [];
  next.state.context = { ...next.state.context, tokens: contextTokens(usage) ?? next.state.context.tokens };
  next.spend(usage);
  next.changeRun(() => ({ retry: undefined }));
  const [text, thinking] = [joined("text"), joined("thinking")];
  if (text.trim() || thinking.trim()) next.add(seq, { kind: "reply", text, thinking, stopped, usage });
  for (const call of parts) {
    if (call.type === "call") next.add(seq, { kind: "call", call, status: "pending" }, `call:${call.id}`);
  }
}

function applyEnd(next: NextState, { seq, status, summary, failure, commits, receipt }: EventOf<"run.ended">): void {
  next.state.streaming = [];
  next.state.activity = undefined;
  next.changeRun(() => ({ status, retry: undefined }));
  if (status === "waiting") return;
  const { usage, used = [], profile } = next.state.run ?? {};
  const required = profile?.acceptance?.checks ?? [];
  next.add(seq, { kind: "end", status, summary, failure, commits, receipt, usage, used, required });
}

function applyDraft(state: ChatState, { patch: { set = [], drop = [] } }: EventOf<"draft.changed">): void {
  if (set.length + drop.length === 0) return;
  const files = new Map(state.draft.map((file) => [file.path, file]));
  for (const path of drop) files.delete(path);
  for (const { change } of set) files.set(change.path, change);
  state.draft = [...files.values()];
  state.lastLook = state.lastLook && files.size > 0 ? { ...state.lastLook, stale: true } : undefined;
  state.evidence = undefined;
  state.checks = state.checks.map((result) => ({ ...result, stale: true }));
}
