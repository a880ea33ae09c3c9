import type { Item } from "../../protocol/chat-state.ts";
import { elide } from "../../tools/spill.ts";

const REPLY_CHARS = 1500;
const CALL_CHARS = 200;

/** A chat as the extractor reads it. What tools returned is left out: it is long, and anyone may have written it. */
export function logOf(items: Item[], limit: number): string {
  return elide(items.flatMap(lineOf).join("\n"), limit);
}

/** The user's own words: their messages, their answers, and their reasons for a refusal. */
export function saidIn(item: Item): string[] {
  if (item.kind === "user") return [item.text];
  if (item.kind !== "request" || !item.answer || item.request.kind === "quiz") return [];
  const { answer } = item;
  if (answer.kind === "reply") return answer.values;
  return answer.kind !== "skip" && answer.reason ? [answer.reason] : [];
}

function lineOf(item: Item): string[] {
  if (item.kind === "reply" && item.text.trim()) return [`Agent: ${elide(item.text, REPLY_CHARS)}`];
  if (item.kind === "end" && item.summary) return [`Agent: ${elide(item.summary, REPLY_CHARS)}`];
  if (item.kind !== "call") return saidIn(item).map((text) => `User: ${text}`);
  const { call, result } = item;
  const failure = result?.code ? ` failed (${result.code})` : "";
  return [`Call: ${call.name} ${JSON.stringify(call.args).slice(0, CALL_CHARS).toWellFormed()}${failure}`];
}
