import { problemLines } from "../../agent/acceptance.ts";
import type { Job, StopReason } from "../../protocol/jobs.ts";
import { named } from "../../publish/publish.ts";

const CAUSES: Record<Exclude<StopReason, "accepted">, string> = {
  repair_limit: "it still failed after the last repair allowed",
  turn_limit: "it ran out of turns",
  validator_error: "a check could not give a verdict",
  reviewer_error: "the reviewer gave no usable verdict",
};

/** How a job ended, for its parent. `subject` names it. */
export function outcomeOf(job: Job, subject: string): string {
  if (job.phase === "aborted") return `${subject} was aborted by the user, and nothing of it was merged.`;
  if (job.phase === "interrupted") {
    return `${subject} was interrupted when Drydock closed, and nothing of it was merged. Delegate it again if it is still needed.`;
  }
  const lines = job.phase === "accepted" ? acceptance(job, subject) : rejection(job, subject);
  return lines.filter(Boolean).join("\n");
}

function acceptance(job: Job, subject: string): (string | false | undefined)[] {
  const { checks, files, artifacts } = job;
  const evidence = [
    ...checks.map(({ name, stale }) => `${name} passed${stale ? " before other changes to the draft" : ""}`),
    ...(job.reviewed ? ["a reviewer agreed"] : []),
  ];
  const basis = job.unverified
    ? "as submitted, unverified"
    : `(${evidence.join("; ") || "its result fits the schema"})`;
  return [
    `${subject} was accepted ${basis}.`,
    files.length > 0 && `Now in your draft, uncommitted: ${named(files.map(({ path }) => path))}`,
    artifacts.length > 0 && `It made: ${named(artifacts)}`,
    `Its summary: ${job.summary}`,
    job.result && `Its result: ${job.result}`,
  ];
}

function rejection({ stopReason, problems, files }: Job, subject: string): (string | false)[] {
  const cause = stopReason && stopReason !== "accepted" ? `${CAUSES[stopReason]} (${stopReason})` : "its agent failed";
  return [
    `${subject} was rejected: ${cause}.`,
    ...problemLines(problems),
    `Nothing of it is in your draft${files.length > 0 ? "; its files are kept aside for the user" : ""}. Other subtasks are unaffected. Do this part yourself, delegate it differently, or tell the user.`,
  ];
}
