import type { CallResult, ChatEvent } from "../../protocol/events.ts";
import { replyTexts } from "../../protocol/reply-text.ts";
import { withoutSealed } from "../../protocol/sealed.ts";
import { elide } from "../../tools/spill.ts";

const REPLY_CHARS = 1500;
const CALL_CHARS = 200;

/**
 * A chat as the extractor reads it. What tools returned is left out: it is long, and anyone may have written it.
 * `said` has the user's own words: their messages, their answers, and their reasons for a refusal.
 */
export function chatLog(events: ChatEvent[], limit: number): { text: string; said: string[] } {
  const results = new Map<string, CallResult>();
  const quizzes = new Set<string>();
  for (const event of events) {
    if (event.type === "call.ended") results.set(event.id, event.result);
    if (event.type === "request.opened" && event.request.kind === "quiz") quizzes.add(event.id);
  }
  const saidIn = (event: ChatEvent): string[] => {
    if (event.type === "user.message") return [event.typed ?? event.text];
    if (event.type !== "request.answered" || quizzes.has(event.id)) return [];
    const { answer } = event;
    if (answer.kind === "reply") return answer.values;
    return answer.kind !== "skip" && answer.reason ? [answer.reason] : [];
  };
  const lines = events.map(withoutSealed).flatMap((event) => {
    if (event.type === "run.ended" && event.summary) return `Agent: ${elide(event.summary, REPLY_CHARS)}`;
    if (event.type !== "reply") return saidIn(event).map((text) => `User: ${text}`);
    const text = replyTexts(event.parts).join("");
    const calls = event.parts
      .filter((part) => part.type === "call")
      .map(({ id, name, args }) => {
        const code = results.get(id)?.code;
        return `Call: ${name} ${JSON.stringify(args).slice(0, CALL_CHARS).toWellFormed()}${code ? ` failed (${code})` : ""}`;
      });
    return text.trim() ? [`Agent: ${elide(text, REPLY_CHARS)}`, ...calls] : calls;
  });
  return { text: elide(lines.join("\n"), limit), said: events.flatMap(saidIn) };
}
