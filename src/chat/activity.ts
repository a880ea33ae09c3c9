import type { ChatRecord } from "./chat-record.ts";

/** Keeps a chat to one piece of work at a time, and the user's commands in the order that they were given. */
export class Activity {
  private active?: { abort: AbortController; done: Promise<void>; upkeep: boolean };
  /** Commands are numbered as they are given. The one after the last `finished` has its turn. */
  private given = 0;
  private finished = 0;
  /** The last command that was given before a Stop. */
  private stoppedUpTo = 0;
  private turns: Promise<unknown> = Promise.resolve();

  /** `onRest` is called when a piece of work has ended without being stopped. */
  constructor(
    private readonly record: ChatRecord,
    private readonly onRest: () => void,
  ) {}

  get isBusy(): boolean {
    return this.active !== undefined;
  }

  /** Nothing is running and no command is waiting for its turn. */
  get isIdle(): boolean {
    return !this.active && this.finished === this.given;
  }

  /** Runs a command after those given before it, so that what it saw when it began still holds when it acts. */
  inTurn<T>(command: () => Promise<T>): Promise<T> {
    this.given++;
    const result = this.turns.then(command).finally(() => this.finished++);
    this.turns = result.catch(() => {});
    return result;
  }

  /**
   * Holds the chat for `begin` and then `work`, and resolves between the two. `work` reports its own failures.
   * `upkeep` is work that the user did not ask for, and that gives way to their next message.
   */
  launch(begin: () => unknown, work: (signal: AbortSignal) => Promise<void>, upkeep = false): Promise<void> {
    const abort = new AbortController();
    if (this.finished < this.stoppedUpTo) abort.abort();
    return new Promise((begun, refused) => {
      let started = false;
      const done = this.record
        .hold(async () => {
          await begin();
          started = true;
          begun();
          await work(abort.signal);
        })
        .catch((error: unknown) => {
          this.active = undefined;
          refused(error);
        })
        .then(() => {
          if (!started) return;
          this.active = undefined;
          if (!abort.signal.aborted) this.onRest();
        });
      this.active = { abort, done, upkeep };
    });
  }

  /** Also stops the work that earlier commands have yet to launch, as while a model is being opened. */
  async stop(): Promise<void> {
    this.stoppedUpTo = this.given;
    await this.endActive();
  }

  async endUpkeep(): Promise<void> {
    if (this.active?.upkeep) await this.endActive();
  }

  /** Resolves when the present piece of work has ended. */
  async rest(): Promise<void> {
    await this.active?.done;
  }

  /** Resolves when nothing is running and nothing is about to. */
  async idle(): Promise<void> {
    for (let seen: unknown; seen !== this.turns || this.active; await this.rest()) {
      seen = this.turns;
      await seen;
    }
  }

  private async endActive(): Promise<void> {
    this.active?.abort.abort();
    await this.rest();
  }
}
