import type { CheckResult, Problem } from "../../protocol/checks.ts";
import { codeOf, messageOf } from "../../protocol/errors.ts";
import { describeFinding, isDoubt } from "../../protocol/evidence.ts";
import type { StopReason } from "../../protocol/jobs.ts";
import type { Submission } from "../../publish/checks/check.ts";
import { existingFailures, failsOnlyAsBefore } from "../../publish/evidence/existing-failures.ts";
import type { Conflict, Draft } from "../../workspace/draft.ts";
import { review } from "./reviewer.ts";
import type { JobScope } from "./subagent.ts";

export const TURN_LIMIT = "subtask.turn_limit";

/** Ends a subtask at once, because no repair could help. */
export class Rejection extends Error {
  constructor(
    readonly stopReason: StopReason,
    readonly problems: Problem[],
  ) {
    super(stopReason);
  }
}

export function problemOf(error: unknown): Problem {
  return { path: "", code: codeOf(error) ?? "subtask.internal", message: messageOf(error) };
}

export function overlaps(conflicts: Conflict[]): Problem[] {
  return conflicts.map(({ path, message }) => ({ path, code: "merge.conflict", message }));
}

/** Runs all of the contract's checks, so that one repair can deal with all that they find. */
export async function runChecks(job: JobScope, draft: Draft, submission: Submission): Promise<Problem[]> {
  const { spec, card, signal } = job;
  const results: CheckResult[] = [];
  const problems: Problem[] = [];
  for (const name of spec.contract.checks) {
    // An overlap takes hunks out of the draft, and what is left is not the submitted work.
    const conflicts = await draft.refresh();
    if (conflicts.length > 0) return overlaps(conflicts);
    card.update({ step: `Running ${name}` });
    const outcome = await spec.checks
      .run(name, { draft, submission, signal, ask: card.requests().ask })
      .catch((error: unknown) => Promise.reject(new Rejection("validator_error", [problemOf(error)])));
    const { status } = outcome.result;
    const allows = status === "failed" && spec.checks.optionsOf(name).allowExistingFailures;
    const failedBefore = allows && failsOnlyAsBefore(outcome, await existingFailures(spec.checks, name, draft, signal));
    results.push(failedBefore ? { ...outcome.result, failedBefore } : outcome.result);
    card.update({ checks: [...results], step: undefined });
    const found = outcome.problems.map((problem) =>
      problem.path ? problem : { ...problem, message: `${name}: ${problem.message}` },
    );
    if (status === "error" || status === "unverified") throw new Rejection("validator_error", found);
    if (!failedBefore) problems.push(...found);
  }
  const conflicts = await draft.refresh();
  return conflicts.length > 0 ? overlaps(conflicts) : problems;
}

/** What more is asked of a race's entrant once its checks pass: that it changed something, and what its tests show. */
export async function judgeEntrant({ chat, spec, card, signal }: JobScope, draft: Draft): Promise<Problem[]> {
  if (draft.changes.length === 0) {
    const problem = { path: "", code: "race.no_changes", message: "No files changed. Make the change, then submit." };
    return spec.profile.write?.length === 0 ? [] : [problem];
  }
  const isStrict = spec.contract.checks.some((name) => spec.checks.optionsOf(name).evidence);
  if (!isStrict && chat.services.options.settings().evidence === false) return [];
  card.update({ step: "Comparing the tests" });
  const { findEvidence } = await import("../../publish/evidence/evidence.ts");
  const { findings } = await findEvidence({ draft, signal, checks: spec.checks, results: card.job.checks });
  card.update({ findings, step: undefined });
  const doubts = isStrict ? findings.filter(isDoubt) : [];
  return doubts.map((doubt) => ({ path: "", code: doubt.code, message: describeFinding(doubt) }));
}

export async function runReview(job: JobScope, draft: Draft): Promise<Problem[]> {
  const { card } = job;
  card.update({ phase: "reviewing" });
  try {
    const problems = await review(job, draft, `review-${card.job.repairs + 1}`);
    card.update({ reviewed: problems.length === 0 });
    return problems;
  } catch (error) {
    throw new Rejection(codeOf(error) === TURN_LIMIT ? "turn_limit" : "reviewer_error", [problemOf(error)]);
  }
}
