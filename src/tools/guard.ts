import { DrydockError } from "../protocol/errors.ts";

const DEFAULT_TIMEOUT_MS = 30_000;
/** Long enough to return what a process has printed, and too short for Stop to feel slow. */
const GRACE_MS = 250;

export interface Guard {
  signal: AbortSignal;
  shield<T>(work: Promise<T>): Promise<T>;
  /** Stops the clock for as long as the work takes. */
  untimed<T>(work: Promise<T>): Promise<T>;
}

/**
 * Runs a call under Stop and a timeout. After either, it gets its shielded work and a moment more to end.
 * Throws `tool.stopped` or `tool.timeout` if it does not. `late` is set on a value that came after the timeout.
 */
export async function guarded<T>(
  { stop, timeoutMs = DEFAULT_TIMEOUT_MS }: { stop: AbortSignal; timeoutMs?: number },
  call: (guard: Guard) => Promise<T>,
): Promise<{ value: T; late?: DrydockError }> {
  const abort = new AbortController();
  const shielded = new Set<Promise<unknown>>();
  const clock = new Clock(timeoutMs, () => abort.abort(timedOut(timeoutMs)));
  const onStop = () => abort.abort(stopped());
  stop.addEventListener("abort", onStop);
  let grace: NodeJS.Timeout | undefined;

  const abandoned = new Promise<never>((_, reject) => {
    const giveUp = () => {
      if (shielded.size > 0) void Promise.allSettled(shielded).then(wait);
      else reject(abort.signal.reason);
    };
    const wait = () => {
      grace = setTimeout(giveUp, GRACE_MS);
    };
    abort.signal.addEventListener("abort", wait);
  });
  try {
    if (stop.aborted) throw stopped();
    const work = call({
      signal: abort.signal,
      shield(work) {
        shielded.add(work);
        return work.finally(() => shielded.delete(work));
      },
      untimed(work) {
        clock.pause();
        return work.finally(() => clock.resume());
      },
    });
    const value = await Promise.race([work, abandoned]);
    return { value, late: abort.signal.aborted && !stop.aborted ? abort.signal.reason : undefined };
  } catch (error) {
    throw abort.signal.aborted && !(error instanceof DrydockError) ? abort.signal.reason : error;
  } finally {
    clock.pause();
    clearTimeout(grace);
    stop.removeEventListener("abort", onStop);
  }
}

class Clock {
  private pauses = 1;
  private since = 0;
  private timer?: NodeJS.Timeout;

  constructor(
    private leftMs: number,
    private readonly onEnd: () => void,
  ) {
    this.resume();
  }

  pause(): void {
    if (this.pauses++ > 0) return;
    clearTimeout(this.timer);
    this.leftMs -= Date.now() - this.since;
  }

  resume(): void {
    if (--this.pauses > 0) return;
    this.since = Date.now();
    if (Number.isFinite(this.leftMs)) this.timer = setTimeout(this.onEnd, this.leftMs);
  }
}

function stopped(): DrydockError {
  return new DrydockError("tool.stopped", "The user stopped this call: interrupted, outcome unknown.");
}

function timedOut(ms: number): DrydockError {
  return new DrydockError("tool.timeout", `This tool did not finish in ${ms / 1000} s. Give it less to do at once.`);
}
