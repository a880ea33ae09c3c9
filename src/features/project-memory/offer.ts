import type { ChatStore } from "../../chat/chat-store.ts";

export const MEMORY_TOPIC = "memory";
export const MEMORY_FILE = ".drydock/rules/memory.md";

/**
 * Whose idea the facts in the draft were, if the draft holds nothing else. The host can propose those again, so it may
 * take them back, which it must not do to what an agent or the user wrote.
 */
export function offerInDraft({ state, draft }: ChatStore): "asked" | "auto" | undefined {
  const { events: current } = state.conversation;
  if (draft.changes.length !== 1) return undefined;
  const offered = current.findLastIndex((event) => event.type === "note" && event.topic === MEMORY_TOPIC);
  const isTouched = current.slice(offered).some(({ type }) => type === "draft.changed" || type === "user.message");
  if (offered < 0 || isTouched) return undefined;
  const cause = current.findLast(({ type }) => type === "user.message" || type === "run.ended");
  return cause?.type === "user.message" ? "asked" : "auto";
}

/** `code` makes it a failure. */
export function withdrawOffer({ transcript, draft }: ChatStore, why: string, code?: string): void {
  draft.discard();
  transcript.emit({ type: "note", topic: "draft", text: "The host has taken those facts out of the draft again." });
  transcript.emit({ type: "notice", text: `Memory: nothing was changed. ${why}`, code });
}

/** An offer that conflicts with the user's own edit of the file would block every later commit. */
export function withdrawConflictingOffer(chat: ChatStore): void {
  const { events } = chat.state.conversation;
  const last = events.at(-1);
  const [file, other] = chat.draft.changes;
  if (last?.type !== "notice" || last.code !== "commit.conflict" || other || !file?.path.endsWith(MEMORY_FILE)) return;
  const cause = events.findLast(
    (event) => event.type === "user.message" || (event.type === "note" && event.topic === MEMORY_TOPIC),
  );
  if (cause?.type === "note") withdrawOffer(chat, "The file was edited meanwhile. Send /remember again.", last.code);
}
