import { type Static, Type } from "@sinclair/typebox";
import { TestReport } from "./evidence.ts";
import { oneOf } from "./schema.ts";

export const Problem = Type.Object({ path: Type.String(), code: Type.String(), message: Type.String() });
export type Problem = Static<typeof Problem>;

export const CheckResult = Type.Object({
  name: Type.String(),
  /** `unverified`: the sandbox could not be faithful. `error`: the check itself broke. Neither is a pass. */
  status: oneOf("passed", "failed", "unverified", "error"),
  /** Identifies the exact tree (workspace and draft) that the result belongs to. */
  tree: Type.String(),
  /** A result with arguments covers only part of the check, so it never stands for a gate. */
  args: Type.Optional(Type.Array(Type.String())),
  /** Identifies what the check was defined as, since a pass says nothing about a later definition. */
  definition: Type.Optional(Type.String()),
  /** It was run as a gate, so the model has been told that it stands in the way. */
  gate: Type.Optional(Type.Boolean()),
  /** Drydock found the check, and no checks.json defines it. */
  found: Type.Optional(Type.Boolean()),
  tests: Type.Optional(TestReport),
  /** It failed only as it does without the chat's changes, which its entry allows. */
  failedBefore: Type.Optional(Type.Boolean()),
  durationMs: Type.Number(),
  /** The draft or the workspace has changed since. */
  stale: Type.Optional(Type.Boolean()),
});
export type CheckResult = Static<typeof CheckResult>;
