import { type Static, Type } from "@sinclair/typebox";

/** An expected failure. The code is stable; the message names the cause and the next step. */
export class DrydockError extends Error {
  constructor(
    readonly code: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** Why a run or a model request failed. */
export const Failure = Type.Object({
  code: Type.String(),
  message: Type.String(),
  /** The same request may succeed a little later, so the host retries by itself. */
  retryable: Type.Boolean(),
  /** Resuming makes sense, perhaps after the user has fixed the cause. */
  userRetryable: Type.Boolean(),
  retryAfterMs: Type.Optional(Type.Number()),
});
export type Failure = Static<typeof Failure>;

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The code of a DrydockError or of a system error such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}
