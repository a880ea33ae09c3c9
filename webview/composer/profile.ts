import type { ChatState } from "../../src/protocol/chat-state.ts";
import type { PanelState } from "../store.ts";

/** Without a choice the engine takes `code`, or `lean` for a model with a small window. */
export function shownProfile({ profile, chat }: PanelState): string {
  return profile ?? (chat.run?.profile.name === "lean" ? "lean" : "code");
}

/** The choice that keeps a chat in the profile of its latest run. */
export function profileOf({ run }: ChatState): string | undefined {
  const name = run?.profile.name;
  return name === "code" || name === "lean" ? undefined : name;
}
