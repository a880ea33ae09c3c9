import type { ChatUpdate, ReplyPart } from "./events.ts";

/** Among a reply's sealed ids, it says that the text ends in the JSON of a call that was never made. */
export const SEALED_TEXT = "(text)";
const JSON_ON = /(```\w*\s*)?(\[\s*)?\{\s*["'][\s\S]*/;
/** In chats stored by 0.1.0, a reply's text may hold its thinking, perhaps without the opening tag. */
const THOUGHTS = /^[\s\S]*<\/think>\s*|^\s*<think>[\s\S]*/;

/** An update as front ends get it: without what only the model and the host may know, such as a quiz's answer. */
export function withoutSealed<T extends ChatUpdate>(update: T): T;
export function withoutSealed(update: ChatUpdate): ChatUpdate {
  if (!("sealed" in update) || !update.sealed) return update;
  switch (update.type) {
    case "reply":
      return { ...update, parts: update.parts.flatMap((part) => openPart(part, update.sealed ?? [])) };
    case "call.ended":
      return { ...update, result: { code: update.result.code, text: "This call went back to the model." } };
    case "chat.compacted":
      return { ...update, summary: "" };
  }
}

function openPart(part: ReplyPart, sealed: string[]): ReplyPart[] {
  if (part.type === "thinking") return [];
  if (part.type === "text") {
    const text = part.text.replace(THOUGHTS, "");
    return [{ type: "text", text: sealed.includes(SEALED_TEXT) ? text.replace(JSON_ON, "") : text }];
  }
  const { type, id, name } = part;
  return [sealed.includes(id) ? { type, id, name, args: {} } : { ...part, signature: undefined }];
}
