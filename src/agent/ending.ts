import { logError } from "../platform/log.ts";
import { Suspended } from "../protocol/ask.ts";
import { DrydockError, type Failure, messageOf } from "../protocol/errors.ts";

/** How a stretch of rounds came to an end. */
export type Ending =
  | { status: "completed"; summary?: string; value?: unknown; handoff?: string }
  | { status: "failed"; failure: Failure }
  | { status: "cancelled" }
  | { status: "waiting" };

/** A failed model request, or anything else that knows whether trying again makes sense. */
export class RunFailure extends DrydockError {
  constructor(readonly failure: Failure) {
    super(failure.code, failure.message);
  }
}

export function endingOf(error: unknown, signal: AbortSignal): Ending {
  if (signal.aborted) return { status: "cancelled" };
  if (error instanceof Suspended) return { status: "waiting" };
  if (error instanceof RunFailure) return { status: "failed", failure: error.failure };
  if (!(error instanceof DrydockError)) logError("Running an agent", error);
  const code = error instanceof DrydockError ? error.code : "run.internal";
  return { status: "failed", failure: { code, message: messageOf(error), retryable: false, userRetryable: true } };
}
