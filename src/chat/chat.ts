import { compact } from "../agent/compaction.ts";
import { noteUse } from "../agent/library-use.ts";
import { readPrompt } from "../agent/prompts.ts";
import { callsOf } from "../agent/submission.ts";
import type { Expansion } from "../library/commands.ts";
import type { ChatState } from "../protocol/chat-state.ts";
import { codeOf, DrydockError, messageOf } from "../protocol/errors.ts";
import type { ChatEvent, ChatUpdate } from "../protocol/events.ts";
import { type Answer, takesWords } from "../protocol/requests.ts";
import { withoutSealed } from "../protocol/sealed.ts";
import { JOURNAL_FORMAT } from "../storage/journal.ts";
import type { Draft } from "../workspace/draft.ts";
import { Activity } from "./activity.ts";
import { ChatJobs } from "./chat-jobs.ts";
import type { ChatRecord } from "./chat-record.ts";
import { parseCommand } from "./commands.ts";
import { reviewDraft } from "./draft-review.ts";
import { toMarkdown } from "./export.ts";
import { MainRun } from "./main-run.ts";
import { offerInDraft, withdrawOffer } from "./memory-offer.ts";
import { MessageQueue } from "./message-queue.ts";
import { joinRun, messageEvent, profileFor, refuseEmpty, type UserMessage } from "./messages.ts";
import { closeWaitingRun, copyChat, type RestoreResult, restore } from "./rewind.ts";
import { planRun, type RunOptions, type RunPlan } from "./run-plan.ts";
import type { Services } from "./services.ts";

export type { RunOptions, UserMessage };

/** One conversation, as both front ends drive it. What happens in it comes back through `subscribe`. */
export class Chat {
  readonly id: string;
  readonly dir: string;
  readonly jobs: ChatJobs;
  private readonly activity: Activity;
  private readonly queue: MessageQueue;
  private readonly main: MainRun;

  constructor(
    private readonly services: Services,
    readonly record: ChatRecord,
    private readonly newChat: () => Chat,
  ) {
    ({ id: this.id, dir: this.dir } = record.folder);
    this.activity = new Activity(record, () => this.proceed());
    this.queue = new MessageQueue((messages) => record.transcript.live({ type: "live.queue", messages }));
    this.jobs = new ChatJobs(services, record, this.activity, () => void this.activity.inTurn(() => this.wake()));
    this.main = new MainRun(services, record, this.jobs, (plan) => this.steer(plan));
  }

  get state(): ChatState {
    return this.record.transcript.state;
  }

  get draft(): Draft {
    return this.record.draft;
  }

  get events(): readonly ChatEvent[] {
    return this.record.transcript.events;
  }

  subscribe(listener: (updates: ChatUpdate[]) => void): () => void {
    return this.record.transcript.subscribe(listener);
  }

  /**
   * Resolves once the message is taken, and rejects with nothing journaled if it cannot be. While a run is going it is
   * queued. While a question is open it is the answer.
   */
  send(message: UserMessage): Promise<void> {
    return this.activity.inTurn(async () => {
      refuseEmpty(message);
      await this.activity.endUpkeep();
      return this.activity.isBusy ? this.queue.add(message) : this.deliver(message);
    });
  }

  withdraw(queuedId: string): void {
    this.queue.withdraw(queuedId);
  }

  editQueued(queuedId: string, text: string): void {
    this.queue.edit(queuedId, text);
  }

  /** Goes on with the latest run: after a failure, Stop or a crash. */
  resume(options: RunOptions = {}): Promise<void> {
    return this.activity.inTurn(async () => {
      if (!this.activity.isBusy) await this.takeUp(options);
    });
  }

  /** The run goes on by itself once nothing else is open. */
  answer(id: string, answer: Answer, options: RunOptions = {}): Promise<void> {
    return this.activity.inTurn(() => this.answerNow(id, answer, options));
  }

  /** Stops the run and all subtasks. `interrupted` is for when Drydock closes, and the user has not given them up. */
  async stop(jobs: "aborted" | "interrupted" = "aborted"): Promise<void> {
    await Promise.all([this.jobs.stop(jobs), this.activity.stop()]);
  }

  idle(): Promise<void> {
    return this.activity.idle();
  }

  /** Opens a review of the draft, without the model. */
  reviewDraft(): Promise<void> {
    return this.atRest(async () => {
      if (this.draft.changes.length === 0 || this.state.requests.some(({ request }) => request.kind === "review"))
        return;
      await this.launchReview(() => closeWaitingRun(this.record));
    });
  }

  /** Takes a rejected subtask's draft, or a race entrant's, into the chat's, and opens its review. */
  adopt(job: string): Promise<void> {
    return this.atRest(() => this.adoptNow(job));
  }

  discardDraft(): Promise<void> {
    return this.record.hold(() => {
      const paths = this.draft.changes.map(({ path }) => path).join(", ");
      if (!paths) return;
      const review = this.state.requests.find(({ request }) => request.kind === "review");
      if (review) return this.answer(review.id, { kind: "reject" });
      this.draft.discard();
      const text = `The user discarded your uncommitted changes to ${paths}.`;
      this.record.transcript.emit({ type: "note", topic: "draft", text, label: "The draft was discarded." });
    });
  }

  /** The user edited the proposed text of a drafted file. */
  amend(path: string, bytes: Uint8Array): Promise<void> {
    return this.record.hold(() => this.draft.amend(path, bytes));
  }

  async overrideGates(): Promise<void> {
    await this.record.hold(() => {
      const { transcript } = this.record;
      transcript.emit({ type: "gates.overridden" });
      transcript.emit({
        type: "note",
        topic: "gates",
        text: "The user lets you commit and finish although gates fail.",
      });
    });
    const asked = this.state.requests.find(({ request }) => request.kind === "approval" && request.topic === "gate");
    if (asked) await this.answer(asked.id, { kind: "accept" });
  }

  /** Marks the check results that a change in the workspace has made stale, or fresh again. */
  async refreshChecks(): Promise<void> {
    if (this.state.checks.length === 0) return;
    const tree = await this.services.checks.treeOf(this.draft);
    const wrong = () => this.state.checks.filter((result) => (result.tree !== tree) !== (result.stale ?? false));
    if (wrong().length === 0) return;
    await this.record.ifFree(() => {
      for (const result of wrong()) {
        this.record.transcript.emit({ type: "check.changed", result: { ...result, stale: result.tree !== tree } });
      }
    });
  }

  /** Goes back to just before the user's message `seq`, stopping the run first. */
  restore(seq: number, what: "chat" | "files" | "both"): Promise<RestoreResult> {
    // Stopping comes first, so that it spares a message that is sent after this.
    void this.activity.stop();
    return this.activity.inTurn(async () => {
      await Promise.all([this.jobs.stop("aborted"), this.activity.rest()]);
      return this.record.hold(() => restore(this.record, seq, what));
    });
  }

  /** A new chat with this one's conversation and draft, up to just before the user's message `seq`. */
  async fork(seq?: number): Promise<Chat> {
    const fork = this.newChat();
    await copyChat(this.record, fork.record, seq);
    return fork;
  }

  async rename(title: string): Promise<void> {
    if (!title.trim()) throw new DrydockError("chat.title", "A chat's title cannot be empty.");
    await this.record.hold(() => this.record.transcript.emit({ type: "chat.renamed", title: title.trim() }));
  }

  export(format: "markdown" | "json"): string {
    const { id, state } = this;
    const events = this.events.map(withoutSealed);
    const json = () => `${JSON.stringify({ format: JOURNAL_FORMAT, id, title: state.title, events }, null, 2)}\n`;
    return this.services.models.redact(format === "json" ? json() : toMarkdown(state));
  }

  private atRest(command: () => Promise<void>): Promise<void> {
    return this.activity.inTurn(async () => {
      if (this.activity.isBusy)
        throw new DrydockError("chat.busy", "The agent is working. Wait for it, or stop it first.");
      await command();
    });
  }

  private async deliver(message: UserMessage): Promise<void> {
    await this.record.refresh();
    const command = parseCommand(message.text);
    if (command?.name === "compact") return this.compact(message, command.args);
    if (command?.name === "adopt") return this.adoptNow(command.args);
    if (command?.name === "remember") return this.remember(message);
    if (command?.name === "race") {
      const { startRace } = await import("./race.ts");
      return startRace(this.services, this.record, this.jobs, message, command.args);
    }
    const { transcript } = this.record;
    const library = await this.services.library();
    const expansion = command ? await this.revision(command.args) : await library.expand(message.text);
    const question = this.state.requests.find(({ request, job }) => takesWords(request) && !job);
    if (question && !expansion && !message.attachments?.length) {
      return this.answerNow(question.id, { kind: "reply", values: [message.text] }, { model: message.model });
    }
    const options = { ...message, profile: profileFor(library, message, expansion) };
    const plan = await planRun(this.services, library, options, { model: this.state.run?.model });
    const event = await messageEvent(this.record, plan, message, expansion);
    const begin = () => {
      closeWaitingRun(this.record);
      if (offerInDraft(this.record) === "auto") withdrawOffer(this.record, "You went on without the review.");
      transcript.emit(event);
      this.main.start(plan, false);
      if (expansion?.skill) noteUse(transcript, "skill", expansion.skill);
    };
    await this.activity.launch(begin, (signal) => this.main.drive(plan, signal, false));
  }

  private async revision(instruction: string): Promise<Expansion> {
    if (!this.state.run) throw new DrydockError("command.usage", "There is nothing to revise yet. Send a task first.");
    if (!instruction) throw new DrydockError("command.usage", "Say what to change: /revise <instruction>");
    return { text: `${await readPrompt(this.services.options.installDir, "revise")}\n\n${instruction}` };
  }

  private async compact(options: RunOptions, focus: string): Promise<void> {
    if (this.state.requests.length > 0)
      throw new DrydockError("chat.busy", "Answer the open request before you compact.");
    const plan = await this.planResume({ model: options.model });
    const notify = (text: string, code?: string) => this.record.transcript.emit({ type: "notice", text, code });
    await this.activity.launch(
      () => {},
      async (signal) => {
        try {
          const agent = await this.main.setUp(plan, signal);
          if (!(await compact(agent, { kind: "asked", focus }))) notify("There is nothing to compact.");
        } catch (error) {
          if (!signal.aborted) notify(messageOf(error), codeOf(error) ?? "run.internal");
        }
      },
    );
  }

  private async planResume(options: RunOptions): Promise<RunPlan> {
    const { ledger, current } = this.record.transcript;
    // A crash may have kept the first message and torn the start of its run.
    if (!ledger.run && !current.some(({ type }) => type === "user.message"))
      throw new DrydockError("chat.empty", "This chat has no run yet. Send a message first.");
    const setup = ledger.run?.setup;
    // An answer carries on what was going; a retry takes the model that is chosen now.
    const same = this.state.run?.status === "waiting" ? setup : undefined;
    const chosen = { ...options, model: options.model ?? same?.model, thinking: options.thinking ?? same?.thinking };
    return planRun(this.services, await this.services.library(), chosen, {
      model: setup?.model,
      stored: setup?.profile,
    });
  }

  private async takeUp(options: RunOptions, first = () => {}): Promise<void> {
    await this.record.refresh();
    const plan = await this.planResume(options);
    let waiting = false;
    const begin = () => {
      first();
      waiting = this.state.run?.status === "waiting";
      this.main.start(plan, true);
    };
    await this.activity.launch(begin, (signal) => this.main.drive(plan, signal, waiting));
  }

  private async answerNow(id: string, answer: Answer, options: RunOptions): Promise<void> {
    const record = () => {
      if (!this.state.requests.some((open) => open.id === id)) {
        throw new DrydockError("request.closed", "That request has been answered already, perhaps in another window.");
      }
      this.record.transcript.emit({ type: "request.answered", id, answer });
    };
    // A review that the user opened has no run for `proceed` to resume, so its opening must be over first.
    if (this.state.run?.status !== "running" && this.activity.isBusy) await this.activity.rest();
    const own = this.state.requests.filter(({ job }) => !job);
    if (this.activity.isBusy || own.length !== 1 || own[0]?.id !== id) return this.record.hold(record);
    return this.state.run?.status === "waiting" ? this.takeUp(options, record) : this.launchReview(record);
  }

  private adoptNow(job: string): Promise<void> {
    return this.launchReview(async () => {
      await this.jobs.adopt(job);
      closeWaitingRun(this.record);
    });
  }

  private launchReview(begin: () => unknown): Promise<void> {
    return this.activity.launch(begin, (signal) => reviewDraft(this.services, this.record, signal));
  }

  private async steer(plan: RunPlan): Promise<void> {
    for (let message = this.queue.take({ steering: true }); message; message = this.queue.take({ steering: true })) {
      const { text } = message;
      await joinRun(this.record, plan, message).catch((error) => this.reportUnsent(text, error));
    }
  }

  /** What follows a piece of work: the run again if its answers came in meanwhile, or else the next queued message. */
  private proceed(): void {
    void this.activity.inTurn(async () => {
      const { run, requests } = this.state;
      if (this.activity.isBusy || requests.some(({ job }) => !job)) return;
      if (run?.status === "waiting") return this.takeUp({}).catch((error) => this.reportUnsent("", error));
      const message = run?.status === "failed" ? undefined : this.queue.take();
      if (message) await this.deliver(message).catch((error) => this.reportUnsent(message.text, error));
      if (!this.activity.isBusy) await this.wake();
      // Nobody asked for this one, so nobody is told if it cannot start.
      if (!this.activity.isBusy && this.isWorthRemembering()) await this.remember().catch(() => {});
    });
  }

  private isWorthRemembering(): boolean {
    const last = this.events.at(-1);
    const isOn = this.services.options.settings().projectMemory === "auto";
    return (
      isOn && last?.type === "run.ended" && last.status === "completed" && callsOf(this.record.transcript).length > 0
    );
  }

  private async remember(message?: UserMessage): Promise<void> {
    const { services, record, jobs, activity } = this;
    await (await import("./remember.ts")).remember({ services, record, jobs, activity }, message);
  }

  /** Takes a completed run up again for a background job's result, but never past a request that is open. */
  private async wake(): Promise<void> {
    const { run, requests } = this.state;
    if (this.activity.isBusy || run?.status !== "completed" || requests.some(({ job }) => !job)) return;
    const { model, thinking } = this.record.transcript.ledger.run?.setup ?? {};
    try {
      if (await this.jobs.collect()) await this.takeUp({ model, thinking });
    } catch (error) {
      await this.reportUnsent("", error);
    }
  }

  private reportUnsent(text: string, error: unknown): Promise<void> {
    const notice = text ? `${messageOf(error)} This was not sent: ${text}` : messageOf(error);
    return this.record.ifFree(() => this.record.transcript.emit({ type: "notice", text: notice }));
  }
}
