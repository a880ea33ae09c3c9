import { type Static, Type } from "@sinclair/typebox";
import { FileChange } from "./changes.ts";
import { CheckResult, Problem } from "./checks.ts";
import { Finding } from "./evidence.ts";
import { nullable, oneOf } from "./schema.ts";
import { Usage } from "./usage.ts";

/** A note with this topic, followed by a job's id, has told the parent how the job ended. */
export const JOB_TOPIC = "job:";
const TITLE_CHARS = 60;

export const StopReason = oneOf("accepted", "repair_limit", "turn_limit", "validator_error", "reviewer_error");
export type StopReason = Static<typeof StopReason>;

/** A subtask, as its card and the dock show it. */
export const Job = Type.Object({
  id: Type.String(),
  /** The call that started it. */
  call: Type.Optional(Type.String()),
  /** Shared by the entrants of one race. Their drafts are merged only if the user keeps them. */
  race: Type.Optional(Type.String()),
  task: Type.String(),
  profile: Type.String(),
  model: Type.String(),
  background: Type.Boolean(),
  /** `ready`: a background job has passed, and is merged when its parent is next between rounds. */
  phase: oneOf(
    "queued",
    "working",
    "validating",
    "reviewing",
    "repairing",
    "ready",
    "accepted",
    "rejected",
    "aborted",
    "interrupted",
  ),
  /** Absent from a rejection if the subagent itself broke down. `problems` then has the cause. */
  stopReason: Type.Optional(StopReason),
  /** Nothing is asked of it, so it is accepted as submitted. */
  unverified: Type.Optional(Type.Boolean()),
  /** A reviewer accepted the latest submission. */
  reviewed: Type.Optional(Type.Boolean()),
  /** The user took its draft into the chat's. */
  adopted: Type.Optional(Type.Boolean()),
  summary: Type.Optional(Type.String()),
  /** The submitted value, as JSON. */
  result: Type.Optional(Type.String()),
  problems: Type.Array(Problem),
  checks: Type.Array(CheckResult),
  /** For an entrant of a race: what its tests show. */
  findings: Type.Optional(Type.Array(Finding)),
  repairs: Type.Integer(),
  /** Model requests, the reviewer's included. */
  turns: Type.Integer(),
  /** What it is busy with, where that is not its latest call. */
  step: Type.Optional(Type.String()),
  /** The latest tool calls, oldest first. */
  trail: Type.Array(Type.String()),
  files: Type.Array(FileChange),
  /** What it wrote under `@artifacts/`. */
  artifacts: Type.Array(Type.String()),
  /** The last render of each of its drawings. */
  pictures: Type.Optional(Type.Array(Type.Object({ path: Type.String(), mimeType: Type.String() }))),
  /** The prompts, transcripts and outcomes of its agents, relative to the job's folder. */
  records: Type.Array(Type.String()),
  /** How this model has done on this contract before. */
  history: Type.Optional(Type.Object({ firstTime: Type.Integer(), total: Type.Integer() })),
  usage: Type.Optional(Usage),
  context: Type.Object({ tokens: nullable(Type.Number()), window: Type.Integer() }),
  /** From the start of its work, so without its time in the queue. */
  durationMs: Type.Number(),
});
export type Job = Static<typeof Job>;

/** What tells it from the others in a list. The rest of a task is detail, or data for the subagent. */
export function nameOf({ race, model, task }: Job): string {
  return race ? model : task.trim().replace(/\s*\n.*/s, "");
}

export function hasEnded({ phase }: Job): boolean {
  return phase === "accepted" || phase === "rejected" || phase === "aborted" || phase === "interrupted";
}

/** Whether its files have gone into the chat's draft. */
export function isMerged(job: Job): boolean {
  return job.adopted || (job.phase === "accepted" && !job.race);
}

/** Whether it has left a draft aside that the user may take. */
export function canAdopt(job: Job): boolean {
  return hasEnded(job) && !isMerged(job) && job.files.length > 0;
}

/** Whether its result goes to the main agent. A race's entrants report to the user instead. */
export function reportsToAgent(job: Job): boolean {
  return !job.race;
}

/** A background job's id and the start of its task. */
export function jobName({ id, task }: Job): string {
  const line = task.replace(/\s+/g, " ").trim();
  return `Job ${id} (${line.length > TITLE_CHARS ? `${line.slice(0, TITLE_CHARS).toWellFormed()}…` : line})`;
}

/** Whether the parent has yet to hear of this ending, which no call's result reports. */
export function needsTelling(job: Job): boolean {
  return (
    hasEnded(job) && reportsToAgent(job) && job.adopted === undefined && (job.background || job.phase === "interrupted")
  );
}
