import { Mutex } from "../platform/concurrency.ts";
import { logError, logged } from "../platform/log.ts";
import { codeOf, messageOf } from "../protocol/errors.ts";
import type { ChatStore } from "./chat-store.ts";

/** One piece of a chat's work. Whatever can refuse it is done when the task is made, before anything is journaled. */
export interface ChatTask {
  kind: string;
  /** Journals its start. If this throws, the task does not run and the user's command fails. */
  begin?(): void | Promise<void>;
  run(signal: AbortSignal): Promise<void>;
  /** The user did not ask for it, so their next message stops it. */
  isAutomatic?: boolean;
}

/** The same task, with one more step at the end of its `begin`. */
export function andThen(task: ChatTask, step: () => void | Promise<void>): ChatTask {
  return {
    ...task,
    async begin() {
      await task.begin?.();
      await step();
    },
  };
}

/**
 * What a chat does with each input, by its status. `task` is a task that the user starts by a button, and `free` comes
 * when a task has ended or a feature has news.
 */
const TRANSITIONS = {
  /** Nothing is going on. */
  idle: { message: "deliver", answer: "record", resume: "resume", task: "start", free: "next" },
  /** A task is running. */
  working: { message: "enqueue", answer: "record", resume: "ignore", task: "refuse", free: "ignore" },
  /** A run or a review has asked the user something. */
  waiting: { message: "deliver", answer: "resume", resume: "resume", task: "start", free: "ignore" },
  /** Its answers came in while it was still winding down, or it was cut short. */
  answered: { message: "deliver", answer: "record", resume: "resume", task: "start", free: "resume" },
  /** The last run was stopped or failed. Nothing starts until the user goes on. */
  stopped: { message: "deliver", answer: "record", resume: "resume", task: "start", free: "ignore" },
} as const;

type Status = keyof typeof TRANSITIONS;
type Input = keyof (typeof TRANSITIONS)[Status];
type Actions<I extends Input> = Record<Exclude<(typeof TRANSITIONS)[Status][I], "ignore">, () => unknown>;

/** Runs a chat's tasks one at a time, and takes the user's inputs in the order that they were given. */
export class Scheduler {
  private active?: { task: ChatTask; abort: AbortController; done: Promise<void> };
  private readonly inputs = new Mutex();
  /** How many inputs have been given, and how many of them handled. The present input's number is `handled + 1`. */
  private given = 0;
  private handled = 0;
  /** The number of the last input that was given before a Stop. */
  private stoppedUpTo = 0;

  constructor(
    private readonly chat: ChatStore,
    /** Called at the end of each task, while the chat is still held. */
    private readonly afterTask: () => void,
  ) {}

  get status(): Status {
    const { state } = this.chat;
    if (this.active) return "working";
    if (state.requests.length > 0) return "waiting";
    if (state.run?.status === "waiting" || state.isUserReviewing) return "answered";
    return state.conversation.paused ? "stopped" : "idle";
  }

  /** No task is running, and no input is waiting for its turn. */
  get isIdle(): boolean {
    return !this.active && this.handled === this.given;
  }

  /** Takes the action that the table gives for this input, once the inputs before it have been handled. */
  handle<I extends Input>(input: I, actions: Actions<I>): Promise<void> {
    return this.inTurn(async () => {
      if (input === "message" && this.yieldsToMessage) await this.stopActive();
      if (!this.active && input !== "free") await this.chat.refresh();
      const action = TRANSITIONS[this.status][input];
      if (action !== "ignore") await actions[action as keyof Actions<I>]();
    });
  }

  inTurn<T>(work: () => Promise<T>): Promise<T> {
    this.given++;
    return this.inputs.run(() => work().finally(() => this.handled++));
  }

  /** Resolves once the task has begun. The chat stays held until it ends. Call this only from an input's action. */
  start(task: ChatTask): Promise<void> {
    const { chat } = this;
    const abort = new AbortController();
    if (this.handled < this.stoppedUpTo) abort.abort();
    const begun = Promise.withResolvers<void>();
    let hasBegun = false;
    const work = async () => {
      await task.begin?.();
      hasBegun = true;
      chat.transcript.live({ type: "live.task", kind: task.kind });
      begun.resolve();
      await task.run(abort.signal).catch((error: unknown) => this.report(task, error, abort.signal));
      await chat.collectGarbage().catch(logged("Freeing the chat's unused blobs"));
      this.afterTask();
    };
    const done = chat
      .hold(work)
      .catch((error: unknown) => {
        if (hasBegun) return logError(`Ending a ${task.kind} task`, error);
        this.active = undefined;
        begun.reject(error);
      })
      .then(() => {
        if (!hasBegun) return;
        this.active = undefined;
        chat.transcript.live({ type: "live.task", kind: undefined });
        if (!abort.signal.aborted) chat.wake();
      });
    this.active = { task, abort, done };
    return begun.promise;
  }

  /** Also stops the tasks that earlier inputs have yet to start, as while a model is being opened. */
  stop(): Promise<void> {
    this.stoppedUpTo = this.given;
    return this.stopActive();
  }

  /** Resolves when the present task has ended. */
  async taskEnded(): Promise<void> {
    await this.active?.done;
  }

  /** Resolves when nothing is running and nothing is about to. */
  async idle(): Promise<void> {
    while (!this.isIdle) {
      await this.inputs.run(async () => {});
      await this.taskEnded();
    }
  }

  /** A message that is sent after Stop waits for the task to wind down. In the queue, nothing would start it. */
  private get yieldsToMessage(): boolean {
    const { task, abort } = this.active ?? {};
    return task?.isAutomatic === true || (abort?.signal.aborted === true && this.handled >= this.stoppedUpTo);
  }

  private stopActive(): Promise<void> {
    this.active?.abort.abort();
    return this.taskEnded();
  }

  private report(task: ChatTask, error: unknown, signal: AbortSignal): void {
    if (signal.aborted) return;
    logError(`Running a ${task.kind} task`, error);
    this.chat.emit({ type: "notice", text: messageOf(error), code: codeOf(error) ?? "run.internal" });
  }
}
