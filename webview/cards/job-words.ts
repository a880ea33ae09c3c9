import type { Job, StopReason } from "../../src/protocol/jobs.ts";
import { plural } from "../format.ts";

const CAUSES: Record<Exclude<StopReason, "accepted">, string> = {
  repair_limit: "It still failed, and no repair was left.",
  turn_limit: "It ran out of turns.",
  validator_error: "A check gave no verdict.",
  reviewer_error: "The reviewer gave no usable verdict.",
};

export function phaseOf({ phase, adopted, unverified, race }: Job): string {
  if (adopted) return race ? "kept" : "adopted";
  if (phase !== "accepted") return phase;
  return unverified ? "unverified" : race ? "passed" : phase;
}

/** What a job that has not ended is doing. */
export function stepOf({ phase, step, trail, repairs }: Job): string {
  if (phase === "queued") return step ?? "Waiting for a free slot";
  if (phase === "ready") return "Passed; joins the draft at the agent's next turn";
  const doing = step ?? trail.at(-1) ?? "Starting";
  return repairs > 0 ? `Repair ${repairs} · ${doing}` : doing;
}

/** Why a job ended as it did. */
export function verdictOf({ phase, stopReason, repairs, unverified, reviewed }: Job): string {
  const after = repairs > 0 ? `after ${plural(repairs, "repair")}` : "first time";
  if (phase === "aborted") return "";
  if (phase === "interrupted") return "Drydock closed while it was working.";
  if (stopReason === "accepted") {
    return unverified
      ? "Taken as submitted: nothing checked it."
      : `Passed ${after}${reviewed ? ", and a reviewer agreed" : ""}.`;
  }
  return `${stopReason ? CAUSES[stopReason] : "Its agent failed."}${repairs > 0 ? ` Rejected ${after}.` : ""}`;
}
