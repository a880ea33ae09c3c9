import type { Problem } from "../protocol/checks.ts";
import { replyTexts } from "../protocol/reply-text.ts";
import type { Submission } from "../publish/checks/check.ts";
import type { RoleModel } from "./model-access.ts";
import type { Transcript } from "./transcript.ts";

export const DEFAULT_REPAIRS = 2;

/** The steps of the acceptance loop that differ between the main agent and a subtask. */
export interface AcceptanceSteps {
  /** Has the agent work, on `feedback` if it is a repair, and returns the problems that the host finds in the result. */
  attempt(feedback?: string): Promise<Problem[]>;
  maxRepairs: number;
  /** How many repairs have been asked for so far. */
  repairs(): number;
  /** Records that the work goes back, and returns the message for the agent. */
  sendBack(problems: Problem[], repair: number): string;
  /** The error for problems that remain after the last repair. */
  giveUp(problems: Problem[]): Error;
}

/** The acceptance loop: work, check, and repair until no problem is left. */
export async function workUntilAccepted(steps: AcceptanceSteps): Promise<void> {
  let problems = await steps.attempt();
  while (problems.length > 0) {
    if (steps.repairs() >= steps.maxRepairs) throw steps.giveUp(problems);
    problems = await steps.attempt(steps.sendBack(problems, steps.repairs() + 1));
  }
}

export function problemLines(problems: Problem[]): string[] {
  return problems.map(({ path, code, message }) => `- [${code}] ${path ? `${path}: ` : ""}${message}`);
}

/** What an agent hands in, with the host's own record of how it got there. */
export function submissionOf(
  transcript: Transcript,
  model: RoleModel,
  claim: Pick<Submission, "task" | "summary" | "result" | "delegated">,
): Submission {
  const { events, run } = transcript.state.conversation;
  const described = events.some((event) => event.type === "note" && event.topic === "vision");
  const answers = (run?.rounds ?? []).flatMap(({ reply, calls }) =>
    calls.length === 0
      ? replyTexts(reply.parts)
      : calls.flatMap(({ args: { summary } }) => (typeof summary === "string" ? summary : [])),
  );
  return {
    ...claim,
    answers,
    calls: callsOf(transcript),
    followsUp: events.some(({ type, seq }) => type === "call.ended" && seq < (run?.seq ?? 0)),
    seesImages: described || model.client.model.input.includes("image"),
  };
}

/** Every call of the agent's latest run that has a result. */
export function callsOf({ state }: Transcript): Submission["calls"] {
  const rounds = state.run?.rounds ?? [];
  return rounds.flatMap((round) =>
    round.calls.flatMap(({ id, name, args }) => {
      const result = round.results.get(id);
      return result ? { name, args, result, seen: round !== rounds.at(-1) } : [];
    }),
  );
}
