import type { ChatRecord } from "./chat-record.ts";

export const MEMORY_TOPIC = "memory";

/**
 * Whose idea the facts in the draft were, if the draft holds nothing else. The host can propose those again, so it may
 * take them back, which it must not do to what an agent or the user wrote.
 */
export function offerInDraft({ transcript: { current }, draft }: ChatRecord): "asked" | "auto" | undefined {
  if (draft.changes.length !== 1) return undefined;
  const offered = current.findLastIndex((event) => event.type === "note" && event.topic === MEMORY_TOPIC);
  const isTouched = current.slice(offered).some(({ type }) => type === "draft.changed" || type === "user.message");
  if (offered < 0 || isTouched) return undefined;
  const cause = current.findLast(({ type }) => type === "user.message" || type === "run.ended");
  return cause?.type === "user.message" ? "asked" : "auto";
}

/** `code` makes it a failure. */
export function withdrawOffer({ transcript, draft }: ChatRecord, why: string, code?: string): void {
  draft.discard();
  transcript.emit({ type: "note", topic: "draft", text: "The host has taken those facts out of the draft again." });
  transcript.emit({ type: "notice", text: `Memory: nothing was changed. ${why}`, code });
}
