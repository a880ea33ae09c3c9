import { Suspended } from "../protocol/ask.ts";
import type { Answer, UserRequest } from "../protocol/requests.ts";
import type { Requests } from "../tools/context.ts";
import type { Transcript } from "./transcript.ts";

/** Answers in the user's place, as `--yes` does. Undefined leaves the request to the user. */
export type AutoAnswer = (request: UserRequest) => Answer | undefined;

/**
 * Requests that wait in the journal rather than in memory, so that any later process can take the answer.
 * An answer is found again by `scope()` and its key.
 */
export function journaledRequests(
  transcript: Transcript,
  { scope, call, autoAnswer }: { scope(): string; call?: string; autoAnswer?: AutoAnswer },
): Requests {
  const idOf = (key: string) => `${scope()}/${key}`;
  const recall = (key: string) => transcript.state.conversation.answers.get(idOf(key));
  return {
    recall,
    async ask(key, request) {
      const id = idOf(key);
      const answer = recall(key) ?? autoAnswer?.(request);
      if (!answer) {
        transcript.emit({ type: "request.opened", id, call, request });
        throw new Suspended();
      }
      if (transcript.state.conversation.requests.has(id)) {
        transcript.emit({ type: "request.answered", id, answer });
        // After a crash, a call whose request still looked open would be run a second time.
        await transcript.journal.flush();
      }
      return answer;
    },
  };
}

/** Closes the requests that nothing waits on any more. Subtasks close their own. */
export function skipRequests(transcript: Transcript): void {
  for (const { id } of transcript.state.requests)
    transcript.emit({ type: "request.answered", id, answer: { kind: "skip" } });
}

/** Gives the latest round's open calls a last result, so that none of them is ever run, or run again. */
export function abandonRound(transcript: Transcript, why: "interrupted" | "superseded"): void {
  skipRequests(transcript);
  const { round } = transcript.state.conversation;
  const result =
    why === "superseded"
      ? { code: "call.skipped", text: "Not run: the user sent a new message instead of answering." }
      : { code: "call.interrupted", text: "This call was interrupted, outcome unknown. Check before you repeat it." };
  for (const { id } of round?.calls ?? []) {
    if (!round?.results.has(id)) transcript.emit({ type: "call.ended", id, result });
  }
}
