import { type Static, Type } from "@sinclair/typebox";
import { FileChange } from "./changes.ts";
import { Problem } from "./checks.ts";
import { nullable, oneOf } from "./schema.ts";
import { Usage } from "./usage.ts";

/** A subtask, as its card and the dock show it. */
export const Job = Type.Object({
  id: Type.String(),
  /** The call that started it. */
  call: Type.Optional(Type.String()),
  task: Type.String(),
  profile: Type.String(),
  model: Type.String(),
  background: Type.Boolean(),
  phase: oneOf(
    "queued",
    "working",
    "validating",
    "reviewing",
    "repairing",
    "accepted",
    "rejected",
    "aborted",
    "interrupted",
  ),
  stopReason: Type.Optional(oneOf("accepted", "repair_limit", "turn_limit", "validator_error", "reviewer_error")),
  /** Accepted as submitted, because nothing was asked of it. */
  unverified: Type.Optional(Type.Boolean()),
  summary: Type.Optional(Type.String()),
  problems: Type.Array(Problem),
  repairs: Type.Integer(),
  /** The latest tool calls, oldest first. */
  trail: Type.Array(Type.String()),
  files: Type.Array(FileChange),
  usage: Type.Optional(Usage),
  context: Type.Object({ tokens: nullable(Type.Number()), window: Type.Integer() }),
});
export type Job = Static<typeof Job>;

export function hasEnded({ phase }: Job): boolean {
  return phase === "accepted" || phase === "rejected" || phase === "aborted" || phase === "interrupted";
}
