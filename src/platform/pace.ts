import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE_MS = 8;

/** Above this, a file is read or copied off the main thread. */
export const SMALL_FILE_BYTES = 256 * 1024;

/**
 * Synchronous file calls are several times cheaper than asynchronous ones, which decides the time for a large tree.
 * Loops use them, and give the event loop a turn whenever a slice is used up: `if (pace.due) await pace.rest()`.
 */
export class Pace {
  private until = performance.now() + SLICE_MS;

  constructor(private readonly signal?: AbortSignal) {
    signal?.throwIfAborted();
  }

  get due(): boolean {
    return performance.now() > this.until;
  }

  async rest(): Promise<void> {
    await nextTurn();
    this.signal?.throwIfAborted();
    this.until = performance.now() + SLICE_MS;
  }
}

const shared = new Pace();
let resting: Promise<void> | undefined;

/** For a function that makes synchronous file calls, and that callers may await in a long loop. */
export async function breathe(): Promise<void> {
  if (!shared.due) return;
  // Callers that rested side by side would each wake to a slice of their own, all within one turn.
  resting ??= shared.rest().finally(() => {
    resting = undefined;
  });
  await resting;
}
