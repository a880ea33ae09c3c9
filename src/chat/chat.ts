import { logged } from "../platform/log.ts";
import { DrydockError, messageOf } from "../protocol/errors.ts";
import type { ChatEvent, ChatUpdate } from "../protocol/events.ts";
import { type Answer, takesWords, type UserRequest } from "../protocol/requests.ts";
import { withoutSealed } from "../protocol/sealed.ts";
import { discardDraft, named } from "../publish/publish.ts";
import { JOURNAL_FORMAT } from "../storage/journal.ts";
import type { Draft } from "../workspace/draft.ts";
import type { ChatStore } from "./chat-store.ts";
import { chatCommands } from "./commands.ts";
import type { Feature, Jobs } from "./feature.ts";
import { holdUnsent, MainAgent } from "./main-agent.ts";
import { parseSlash, refuseEmpty, type UserMessage } from "./messages.ts";
import { changeQueued, enqueue, sendable, unqueue } from "./queue.ts";
import { ReviewEvidence } from "./review-evidence.ts";
import { copyChat, type RestoreResult, restore, restoreDraft } from "./rewind.ts";
import type { RunOptions } from "./run-plan.ts";
import { andThen, type ChatTask, Scheduler } from "./scheduler.ts";
import { resumeReviewTask, reviewTask } from "./tasks/review.ts";
import { resumeTask, runTask } from "./tasks/run.ts";
import { ChatView, toMarkdown } from "./view.ts";

export type { RunOptions, UserMessage };

/** One conversation, as both front ends drive it. What happens in it comes back through `subscribe`. */
export class Chat {
  readonly id: string;
  readonly dir: string;
  readonly evidence: ReviewEvidence;
  private readonly view: ChatView;
  private readonly scheduler: Scheduler;
  private readonly main: MainAgent;
  private readonly background?: Jobs;

  constructor(
    readonly store: ChatStore,
    private readonly features: Feature[],
    private readonly newChat: () => Chat,
  ) {
    ({ id: this.id, dir: this.dir } = store.folder);
    this.view = new ChatView(this.id, store.transcript);
    this.evidence = new ReviewEvidence(store);
    this.scheduler = new Scheduler(store, () => this.afterTask());
    this.main = new MainAgent(store, features, (text) => this.commandFor({ text }) !== undefined);
    this.background = features.find(({ jobs }) => jobs)?.jobs?.(store);
    store.wake = () => void this.whenFree().catch(logged("Going on with a chat"));
  }

  /** For display. `chatStatus` sums it up. */
  get state(): ChatView["state"] {
    return this.view.state;
  }

  get draft(): Draft {
    return this.store.draft;
  }

  get events(): readonly ChatEvent[] {
    return this.store.transcript.events;
  }

  get jobs(): Jobs {
    if (this.background) return this.background;
    throw new DrydockError("job.unknown", "This build of Drydock has no subtasks.");
  }

  subscribe(listener: (updates: ChatUpdate[]) => void): () => void {
    return this.view.subscribe(listener);
  }

  /**
   * Resolves once the message is taken, and rejects with nothing journaled if it cannot be. While the chat is working
   * the message is queued. While a question is open it is the answer.
   */
  async send(message: UserMessage): Promise<void> {
    refuseEmpty(message);
    await this.scheduler.handle("message", {
      enqueue: () => enqueue(this.store, message),
      deliver: () => this.deliver(message),
    });
  }

  /** The run goes on by itself once nothing else is open. */
  answer(id: string, answer: Answer, options: RunOptions = {}): Promise<void> {
    return this.scheduler.handle("answer", {
      record: () => this.store.hold(() => this.recordAnswer(id, answer)),
      resume: () => this.answerAndResume(id, answer, options),
    });
  }

  /** Goes on after a failure, Stop or a crash: with the run or review that was cut short, or else a waiting message. */
  resume(options: RunOptions = {}): Promise<void> {
    return this.scheduler.handle("resume", {
      resume: async () => {
        if (this.scheduler.status === "idle" && (await this.sendNext())) return;
        await this.scheduler.start(await this.continuation(options));
      },
    });
  }

  /**
   * The one call for a front end that cannot show the chat first, such as `drydock --continue`. Open requests that
   * `autoAnswer` can settle are settled, and then the message, if it has any text, joins the run or starts one.
   */
  async goOn(message: UserMessage): Promise<void> {
    const { state, services } = this.store;
    const hasText = message.text.trim() !== "";
    const settles =
      state.requests.length > 0 && state.requests.every(({ request }) => services.options.autoAnswer?.(request));
    await Promise.all([(settles || !hasText) && this.resume(message), hasText && this.send(message)]);
  }

  /** Stops the task and all subtasks. `interrupted` is for when Drydock closes, and the user has not given them up. */
  async stop(jobs: "aborted" | "interrupted" = "aborted"): Promise<void> {
    await Promise.all([this.background?.stop(jobs), this.scheduler.stop(), this.evidence.stop()]);
  }

  /** Resolves when the chat has no task, and none is about to start. Subtasks may still be at work. */
  idle(): Promise<void> {
    return this.scheduler.idle();
  }

  /** Resolves when neither the chat nor a subtask has anything to do. A subtask's open request keeps it busy. */
  async allIdle(): Promise<void> {
    for (;;) {
      await this.idle();
      const progress = this.background?.progress();
      if (progress) await progress;
      else if (this.scheduler.isIdle) return;
    }
  }

  withdraw(queuedId: string): Promise<void> {
    return this.edit(() => unqueue(this.store, queuedId));
  }

  editQueued(queuedId: string, text: string): Promise<void> {
    return this.edit(() => changeQueued(this.store, queuedId, { text }));
  }

  /** Sends a message that was held, or that waits because the chat was stopped. Older waiting ones go first. */
  async sendQueued(queuedId: string): Promise<void> {
    await this.edit(() => changeQueued(this.store, queuedId, { delivery: "steer" }));
    await this.scheduler.handle("message", { enqueue: () => {}, deliver: () => this.sendNext() });
  }

  /** Opens a review of the draft, without the model. */
  reviewDraft(): Promise<void> {
    return this.startTask(() => {
      const isOpen = this.store.state.requests.some(({ request }) => request.kind === "review");
      return isOpen || this.draft.changes.length === 0 ? undefined : reviewTask(this.store);
    });
  }

  /** Takes a draft that a subtask left aside into the chat's, and opens its review. */
  adopt(job: string): Promise<void> {
    return this.startTask(() => this.jobs.adoptTask(job));
  }

  /** Brings back the draft that was last rejected or discarded. */
  restoreDraft(): Promise<void> {
    return this.startTask(() => ({ kind: "restore", begin: () => restoreDraft(this.store), run: async () => {} }));
  }

  async discardDraft(): Promise<void> {
    const { store } = this;
    const aboutDraft = await store.hold(() => {
      const paths = this.draft.changes.map(({ path }) => path);
      if (paths.length === 0) return undefined;
      const open = store.state.requests.find(({ request }) => request.kind === "review" || isGateRequest(request));
      // Rejecting a plain review discards the draft itself, and tells the model in the call's result.
      if (open && isPlainReview(open.request)) return open;
      discardDraft({ draft: this.draft, emit: (event) => store.emit(event) });
      const text = `The user discarded your uncommitted changes to ${named(paths)}.`;
      store.emit({ type: "note", topic: "draft", text, label: "The draft was discarded." });
      this.afterTask();
      return open;
    });
    if (aboutDraft) await this.answer(aboutDraft.id, { kind: isPlainReview(aboutDraft.request) ? "reject" : "skip" });
  }

  /** The user edited the proposed text of a drafted file. */
  amend(path: string, bytes: Uint8Array): Promise<void> {
    return this.store.hold(() => this.draft.amend(path, bytes));
  }

  async overrideGates(): Promise<void> {
    const { store } = this;
    const asked = store.state.requests.find(({ request }) => isGateRequest(request));
    if (asked) return this.answer(asked.id, { kind: "accept" });
    await store.hold(() => {
      store.emit({ type: "gates.overridden" });
      // A note would end the review or the request that is open, so the model hears of it only otherwise.
      if (store.state.requests.length > 0) return;
      store.emit({ type: "note", topic: "gates", text: "The user lets you commit and finish although gates fail." });
    });
  }

  /** Marks the check results that a change in the workspace has made stale, or fresh again. */
  async refreshChecks(): Promise<void> {
    const { store } = this;
    if (store.state.checks.size === 0) return;
    const tree = await store.services.checks.treeOf(this.draft);
    const wrong = () => [...store.state.checks.values()].filter((result) => (result.tree !== tree) !== !!result.stale);
    if (wrong().length === 0) return;
    await store.ifFree(() => {
      for (const result of wrong()) store.emit({ type: "check.changed", result: { ...result, stale: !result.stale } });
    });
  }

  /** Goes back to just before the user's message `seq`, stopping the run first. Waiting messages are held. */
  restore(seq: number, what: "chat" | "files" | "both"): Promise<RestoreResult> {
    // Stopping comes first, so that it spares a message that is sent after this.
    void this.scheduler.stop();
    return this.scheduler.inTurn(async () => {
      await Promise.all([this.background?.stop("aborted"), this.scheduler.taskEnded()]);
      return this.store.hold(() => restore(this.store, seq, what));
    });
  }

  /** A new chat with this one's conversation and draft, up to just before the user's message `seq`. */
  async fork(seq?: number): Promise<Chat> {
    const fork = this.newChat();
    await copyChat(this.store, fork.store, seq);
    return fork;
  }

  async rename(title: string): Promise<void> {
    if (!title.trim()) throw new DrydockError("chat.title", "A chat's title cannot be empty.");
    await this.store.hold(() => this.store.emit({ type: "chat.renamed", title: title.trim() }));
  }

  export(format: "markdown" | "json"): string {
    const { id, state } = this;
    const events = this.events.map(withoutSealed);
    const json = () => `${JSON.stringify({ format: JOURNAL_FORMAT, id, title: state.title, events }, null, 2)}\n`;
    return this.store.services.models.redact(format === "json" ? json() : toMarkdown(state));
  }

  private async deliver(message: UserMessage): Promise<void> {
    const { store } = this;
    const question = store.state.requests.find(({ request }) => takesWords(request));
    if (question && (await this.isPlainText(message))) {
      return this.answerAndResume(question.id, { kind: "reply", values: [message.text] }, { model: message.model });
    }
    const older = sendable(store);
    if (older.length === 0) return this.scheduler.start(await this.taskFor(message));
    // It must not overtake the messages that were waiting when the chat stopped.
    const delivery = older.some((other) => other.delivery === "queue") ? "queue" : message.delivery;
    await enqueue(store, { ...message, delivery });
    await this.sendNext();
  }

  /** Starts the oldest waiting message that can be started. Returns whether there was one. */
  private async sendNext(): Promise<boolean> {
    const { store } = this;
    for (const message of sendable(store)) {
      try {
        const task = await this.taskFor(message);
        await this.scheduler.start(andThen(task, () => unqueue(store, message.id)));
        return true;
      } catch (error) {
        await store.hold(() => holdUnsent(store, message, error));
      }
    }
    return false;
  }

  private async taskFor(message: UserMessage): Promise<ChatTask> {
    const command = this.commandFor(message);
    if (command) return command();
    const library = await this.store.services.library();
    return runTask(this.main, library, message, await library.expand(message.text));
  }

  /** The chat's own slash command that a message names, or a feature's. */
  private commandFor(message: UserMessage): (() => Promise<ChatTask>) | undefined {
    const { name = "", args = "" } = parseSlash(message.text) ?? {};
    const own = Object.hasOwn(chatCommands, name) ? chatCommands[name] : undefined;
    if (own) return () => own.task(this.main, args, message);
    const command = this.features.find(({ commands = {} }) => Object.hasOwn(commands, name))?.commands?.[name];
    return command && (() => command.task(this.store, args, message));
  }

  private async isPlainText(message: UserMessage): Promise<boolean> {
    if (message.attachments?.length || this.commandFor(message)) return false;
    return !(await (await this.store.services.library()).expand(message.text));
  }

  /** The answer and the start of what follows it are journaled together, or not at all. */
  private async answerAndResume(id: string, answer: Answer, options: RunOptions): Promise<void> {
    const { state } = this.store;
    const record = () => this.recordAnswer(id, answer);
    const isLast = state.requests.length === 1 && state.requests[0]?.id === id;
    if (!isLast || (state.run?.status !== "waiting" && !state.isUserReviewing)) return this.store.hold(record);
    const task = await this.continuation(options);
    await this.scheduler.start(andThen({ ...task, begin: record }, () => task.begin?.()));
  }

  private recordAnswer(id: string, answer: Answer): void {
    if (!this.store.state.conversation.requests.has(id)) {
      throw new DrydockError("request.closed", "That request has been answered already, perhaps in another window.");
    }
    this.store.emit({ type: "request.answered", id, answer });
  }

  private async continuation({ model, profile, thinking }: RunOptions): Promise<ChatTask> {
    const { store, main } = this;
    return store.state.isUserReviewing ? resumeReviewTask(store) : resumeTask(main, { model, profile, thinking });
  }

  /** What follows a task: what was waiting for its answers, the next message, a feature's news, or a feature's task. */
  private async whenFree(): Promise<void> {
    const { store, scheduler, features } = this;
    const next = async () => {
      if (await this.sendNext()) return;
      const { status, setup } = store.state.run ?? {};
      if (status !== "completed") return;
      for (const feature of features) {
        if (!(await feature.hasNews?.(store))) continue;
        return scheduler.start(await resumeTask(this.main, { model: setup?.model, thinking: setup?.thinking }));
      }
      for (const feature of features) {
        const task = await feature.afterRun?.(store);
        if (task) return scheduler.start(task);
      }
    };
    const resume = async () => scheduler.start(await this.continuation({}));
    const reported = (action: () => Promise<void>) => () =>
      action().catch((error: unknown) => store.ifFree(() => store.emit({ type: "notice", text: messageOf(error) })));
    await scheduler.handle("free", { next: reported(next), resume: reported(resume) });
  }

  private startTask(make: () => ChatTask | undefined): Promise<void> {
    return this.scheduler.handle("task", {
      start: () => {
        const task = make();
        return task && this.scheduler.start(task);
      },
      refuse: () => {
        throw new DrydockError("chat.busy", "The agent is working. Wait for it, or stop it first.");
      },
    });
  }

  private edit(change: () => void): Promise<void> {
    return this.scheduler.inTurn(() => this.store.hold(change));
  }

  private afterTask(): void {
    for (const feature of this.features) feature.afterTask?.(this.store);
  }
}

function isGateRequest(request: UserRequest): boolean {
  return request.kind === "approval" && request.topic === "gate";
}

/** A review that no command waits on. */
function isPlainReview(request: UserRequest): boolean {
  return request.kind === "review" && !request.command;
}
