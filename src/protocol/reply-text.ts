import type { ReplyPart } from "./events.ts";

/** What a reply says, without its thinking and its calls. */
export function replyTexts(parts: readonly ReplyPart[]): string[] {
  return parts.flatMap((part) => (part.type === "text" ? part.text : []));
}
