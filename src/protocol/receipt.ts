import { type Static, Type } from "@sinclair/typebox";
import { CheckResult } from "./checks.ts";
import { counted, describeFinding, Finding } from "./evidence.ts";

const FILES_NAMED = 5;

/** The host's own account of a run, from the journal. Nothing in it comes from what the model said. */
export const Receipt = Type.Object({
  /** The files that its commits changed. */
  changed: Type.Array(Type.String()),
  /** The files that are still only in the draft. */
  drafted: Type.Array(Type.String()),
  /** It used a tool or started a command whose changes Drydock cannot see. */
  untracked: Type.Optional(Type.Boolean()),
  /** The checks that ran on the tree with which it ended. */
  checks: Type.Array(CheckResult),
  /** The evidence for its commits. */
  findings: Type.Array(Finding),
  /** The gates that have not passed since the chat changed the workspace. */
  owedGates: Type.Optional(Type.Array(Type.String())),
  overridden: Type.Optional(Type.Boolean()),
});
export type Receipt = Static<typeof Receipt>;

const STATUS = { passed: "passed", failed: "failed", unverified: "could not be verified", error: "could not run" };

export function describeChanges({ changed, drafted, untracked }: Receipt): string {
  const list = (paths: string[]) =>
    paths.slice(0, FILES_NAMED).join(", ") +
    (paths.length > FILES_NAMED ? ` and ${paths.length - FILES_NAMED} more` : "");
  return [
    changed.length > 0 && `Changed ${counted(changed.length, "file")}: ${list(changed)}.`,
    changed.length === 0 && (untracked ? "No files changed through Drydock." : "No files changed."),
    untracked && "A background command or an outside tool ran, and may have changed others.",
    drafted.length > 0 && `Still in the draft: ${list(drafted)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** Undefined if there was nothing to check. */
export function describeChecked({ changed, checks }: Receipt): string | undefined {
  const results = checks.map(({ name, status, args, failedBefore }) => {
    const verdict = failedBefore ? "failed only as it did before" : STATUS[status];
    return `${name} ${verdict}${args?.length ? ` for ${args.join(" ")} only` : ""}`;
  });
  if (results.length > 0) return `On the final files, ${results.join(", ")}.`;
  return changed.length > 0 ? "No check ran on the final files." : undefined;
}

export function describeGates({ owedGates, overridden }: Receipt): string | undefined {
  if (overridden) return "Failing gates were overridden.";
  return owedGates && `These gates have not passed since this chat changed your files: ${owedGates.join(", ")}.`;
}

export function receiptLines(receipt: Receipt): string[] {
  const lines = [describeChanges(receipt), describeChecked(receipt), describeGates(receipt)];
  return [...lines.filter((line) => line !== undefined), ...receipt.findings.map(describeFinding)];
}
