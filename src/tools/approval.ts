import { DrydockError } from "../protocol/errors.ts";
import type { Answer, Approval } from "../protocol/requests.ts";
import type { Ask } from "./tool.ts";

/** Asks for an approval and returns the id of the choice made. Anything but a yes fails the call. */
export async function approve(ask: Ask, key: string, approval: Approval): Promise<string> {
  return choiceOf(await ask(key, approval), approval);
}

export function choiceOf(answer: Answer, { choices, subject }: Approval): string {
  if (answer.kind === "accept") return (choices.find(({ id }) => id === answer.choice) ?? choices[0])?.id ?? "once";
  throw new DrydockError(
    "approval.denied",
    `The user did not allow this: ${subject}${reasonOf(answer)}\nDo not try it again; find another way, or ask.`,
  );
}

export function reasonOf(answer: Answer): string {
  return "reason" in answer && answer.reason?.trim() ? `\nThe user's reason: ${answer.reason.trim()}` : "";
}
