import { replyTexts } from "../protocol/reply-text.ts";
import type { Submission } from "../publish/checks/check.ts";
import type { RoleModel } from "./model-access.ts";
import type { Transcript } from "./transcript.ts";

/** Every call of the agent's latest run, with what came of it. */
export function callsOf({ state, ledger, current }: Transcript): Submission["calls"] {
  const lastReply = current.findLast(({ type }) => type === "reply")?.seq ?? 0;
  return state.items.flatMap((item) =>
    item.kind === "call" && item.result && item.seq > (ledger.run?.seq ?? 0)
      ? { name: item.call.name, args: item.call.args, result: item.result, seen: item.seq < lastReply }
      : [],
  );
}

function answersOf({ ledger, current }: Transcript): string[] {
  return current.flatMap((event) => {
    if (event.type !== "reply" || event.seq < (ledger.run?.seq ?? 0)) return [];
    const calls = event.parts.filter((part) => part.type === "call");
    if (calls.length === 0) return replyTexts(event.parts);
    return calls.flatMap(({ args: { summary } }) => (typeof summary === "string" ? summary : []));
  });
}

/** What an agent hands in, with the host's own record of how it got there. */
export function submissionOf(
  transcript: Transcript,
  model: RoleModel,
  claim: Pick<Submission, "task" | "summary" | "result" | "delegated">,
): Submission {
  const described = transcript.current.some((event) => event.type === "note" && event.topic === "vision");
  const { state, ledger } = transcript;
  return {
    ...claim,
    answers: answersOf(transcript),
    calls: callsOf(transcript),
    followsUp: state.items.some(({ kind, seq }) => kind === "call" && seq < (ledger.run?.seq ?? 0)),
    seesImages: described || model.client.model.input.includes("image"),
  };
}
