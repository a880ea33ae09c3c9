import { DrydockError } from "../protocol/errors.ts";

const MAX_REMINDERS = 20;
const MAX_IDENTICAL_REPLIES = 3;

const INTENT = /\b(?:I(?:'ll| will| need to| am going to|'m going to)|let me)\b(?! know| explain| show)/i;
const LOOKING = new RegExp(`${INTENT.source} (?:first |now )?(?:look|check|read|search|inspect|open)\\b`, "i");

/** Whether a plain reply says that it is about to use a tool, as small models do instead of using it. */
export function announcesCall(reply: string, tools: readonly string[], hasCalled: boolean): boolean {
  // A name such as "check" is also an ordinary word.
  const namesTool = tools.some((name) => name.includes("_") && reply.includes(name));
  // Repair has passed over it, so the JSON is broken.
  const brokenCall = tools.includes(
    /^\s*(?:```\w*\s*)?\[?\s*\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters)"/.exec(reply)?.[1] ?? "",
  );
  return brokenCall || (namesTool && INTENT.test(reply)) || (!hasCalled && LOOKING.test(reply));
}

/** Counts the plain replies that came where a call was needed. A new one starts at each resume. */
export class DriftWatch {
  private reminders = 0;
  private identical = 0;
  private last?: string;

  /** Allows one more reminder, or throws `model.tool_call_required`. */
  see(reply: string, needed: string): void {
    const text = reply.trim();
    this.identical = text === this.last ? this.identical + 1 : 1;
    this.last = text;
    if (this.identical < MAX_IDENTICAL_REPLIES && ++this.reminders <= MAX_REMINDERS) return;
    throw new DrydockError(
      "model.tool_call_required",
      `The model was reminded to ${needed}, and did not. The draft and earlier commits are kept. Retry, perhaps with another model, or review the draft yourself.`,
    );
  }
}
