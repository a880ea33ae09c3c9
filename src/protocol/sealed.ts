import type { ChatUpdate, ReplyPart } from "./events.ts";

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
  if (part.type === "text") return [{ type: "text", text: part.text }];
  const { type, id, name } = part;
  return [sealed.includes(id) ? { type, id, name, args: {} } : { ...part, signature: undefined }];
}
