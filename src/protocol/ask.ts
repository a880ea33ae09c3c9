import { DrydockError } from "./errors.ts";
import type { Answer, Approval, UserRequest } from "./requests.ts";

/**
 * Puts a request to the user. Unless the answer is known, this suspends the run by throwing, so never swallow its
 * errors. Once the user has answered, perhaps in another process, the call runs again from the top and gets the answer
 * recorded under `key`. So ask before acting, and let the key name exactly what is being allowed.
 */
export type Ask = (key: string, request: UserRequest) => Promise<Answer>;

/** What `ask` throws to end the run as `waiting`. */
export class Suspended extends Error {
  constructor() {
    super("Waiting for the user.");
  }
}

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
