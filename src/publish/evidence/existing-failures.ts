import type { CheckResult } from "../../protocol/checks.ts";
import { describeTest } from "../../protocol/evidence.ts";
import { hashOf } from "../../storage/blobs.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { CheckOutcome, CheckSet } from "../checks/checks.ts";

/** Timings, clock times and positions in a file move about without the failure being another. */
const VOLATILE =
  /\b\d+(?:\.\d+)? ?(?:ms|s|secs?|seconds)\b|\d+\.\d+|\b\d\d:\d\d:\d\d|:\d+(?::\d+)?\b|\(\d+,\d+\)|\bline \d+/g;
/** These are journaled, so a flood of errors is not allowed for. */
const MAX_MARKS = 2000;
const TESTS_NAMED = 5;

/**
 * One mark for each thing that a run reports as wrong: its failing tests or, without those, its lines of output.
 * Undefined if that cannot be known, because it broke or stopped early.
 */
function failureMarks({ result: { status, tests }, text }: CheckOutcome): string[] | undefined {
  if (status === "passed") return [];
  if (status !== "failed" || tests?.partial || /^It was stopped after/m.test(text)) return undefined;
  const failures = tests?.failed.length
    ? tests.failed.map(({ path, name }) => `${path}\n${name}`)
    : text.split("\n").map((line) => line.replace(VOLATILE, "").trim());
  return failures.length > MAX_MARKS ? undefined : failures.map((failure) => hashOf(failure).slice(0, 8));
}

/** What fails in the workspace without the draft. */
export async function existingFailures(
  checks: CheckSet,
  name: string,
  draft: Draft,
  signal: AbortSignal,
): Promise<string[]> {
  const old = await checks.runOn(name, { draft, without: draft.changes.map(({ path }) => path), signal });
  return (old && failureMarks(old)) ?? [];
}

/** Whether a failed run reports nothing but what `existing` holds. */
export function failsOnlyAsBefore(outcome: CheckOutcome, existing: string[]): boolean {
  const left = [...existing];
  const take = (mark: string) => left.includes(mark) && left.splice(left.indexOf(mark), 1);
  return outcome.result.status === "failed" && (failureMarks(outcome)?.every(take) ?? false);
}

/** Why a failed run is more than the existing failures that its gate allows. */
export function whyNotAllowed(outcome: CheckOutcome): string {
  if (failureMarks(outcome)) return "It allows existing failures, but it fails in a way that it did not before.";
  return "It allows existing failures, but this run did not report all of its own. Have the runner go on after a failure, as with cargo's --no-fail-fast.";
}

/** For the model: how a gate that failed does without the draft. */
export function compareFailures(now: CheckResult, old: CheckResult | undefined): string {
  if (old?.status === "passed") return "It passes without your draft.";
  if (old?.status !== "failed") return "";
  const known = old.tests?.partial ? [] : (old.tests?.failed ?? []);
  const fresh = (now.tests?.failed ?? []).filter(
    ({ name, path }) => !known.some((test) => test.name === name && test.path === path),
  );
  if (known.length === 0 || fresh.length === 0) return "It also fails without your draft.";
  const names = fresh.slice(0, TESTS_NAMED).map(describeTest).join(", ") + (fresh.length > TESTS_NAMED ? ", …" : "");
  return `It also fails without your draft, but these failures are new: ${names}.`;
}
