import { setTimeout as sleep } from "node:timers/promises";
import type { Failure } from "../protocol/errors.ts";
import type { EventBody } from "../protocol/events.ts";
import { RunFailure } from "./ending.ts";

/** With doubling delays this rides out a restart of about 15 s, and a per-minute rate limit. */
const MAX_RETRIES = 5;
/** A server that refuses connections is usually not running, and the user should hear that soon. */
const MAX_UNREACHABLE_RETRIES = 3;
const FIRST_DELAY_MS = 500;
const FIRST_RATE_LIMIT_DELAY_MS = 2000;
/** A longer wait is the user's to choose. */
const MAX_DELAY_MS = 5 * 60_000;

/** Waits before retry number `attempt`, from 1. Throws the failure if there is to be none. */
export async function waitToRetry(
  failure: Failure,
  attempt: number,
  { signal, emit }: { signal: AbortSignal; emit(event: EventBody): void },
): Promise<void> {
  const first = failure.code === "model.rate_limited" ? FIRST_RATE_LIMIT_DELAY_MS : FIRST_DELAY_MS;
  // Jitter keeps parallel subtasks from all coming back at once.
  const delayMs = failure.retryAfterMs ?? Math.round(first * 2 ** (attempt - 1) * (1 + Math.random() / 10));
  const limit = failure.code === "model.unreachable" ? MAX_UNREACHABLE_RETRIES : MAX_RETRIES;
  if (!failure.retryable || attempt > limit) throw new RunFailure(failure);
  if (delayMs > MAX_DELAY_MS) {
    const message = `${failure.message} The provider asks for a wait of ${Math.ceil(delayMs / 60_000)} minutes.`;
    throw new RunFailure({ ...failure, message });
  }
  emit({ type: "run.retrying", attempt, delayMs, failure });
  await sleep(delayMs, undefined, { signal });
}
