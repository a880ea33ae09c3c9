import type { Hunk } from "../../protocol/changes.ts";
import type { Item } from "../../protocol/chat-state.ts";
import type { Attachment, CallResult, ChatUpdate, ToolCall } from "../../protocol/events.ts";
import { PREVIEW_CHARS, PREVIEW_LINES } from "../../protocol/panel-limits.ts";
import { isRecord } from "../../protocol/schema.ts";

const MAX_LIST_ENTRIES = 50;

/** An item without the bulk that its card does not show. */
export function slimItem(item: Item): Item {
  if (item.kind === "user") return { ...item, attachments: item.attachments.map(slimAttachment) };
  if (item.kind !== "call") return item;
  return { ...item, call: slimCall(item.call), result: item.result && slimResult(item.result) };
}

/** An update that gives the webview the same items as `slimItem` would. */
export function slimUpdate(update: ChatUpdate): ChatUpdate {
  switch (update.type) {
    case "user.message":
      return { ...update, text: update.typed ?? update.text, attachments: update.attachments?.map(slimAttachment) };
    case "message.queued":
      return {
        ...update,
        message: { ...update.message, attachments: update.message.attachments?.map(slimAttachment) },
      };
    case "reply":
      return {
        ...update,
        parts: update.parts.map((part) => (part.type === "call" ? slimCall(part) : { ...part, signature: undefined })),
      };
    case "call.ended":
      return { ...update, result: slimResult(update.result) };
    case "note":
      return { ...update, text: "" };
    default:
      return update;
  }
}

function slimAttachment({ label, image }: Attachment): Attachment {
  return { label, image };
}

function slimCall({ type, id, name, args, repairs, fault }: ToolCall): ToolCall {
  return { type, id, name, args: slimRecord(args), repairs, fault };
}

function slimResult({ text, code, images, detail }: CallResult): CallResult {
  return {
    text: text.slice(0, PREVIEW_CHARS),
    code,
    images,
    detail: detail?.kind === "diff" ? { ...detail, hunks: firstLines(detail.hunks) } : detail,
  };
}

function firstLines(hunks: Hunk[]): Hunk[] {
  let room = PREVIEW_LINES;
  return hunks.flatMap((hunk) => {
    const lines = hunk.lines.slice(0, room).map(slimText);
    room -= lines.length;
    return lines.length > 0 ? [{ ...hunk, lines }] : [];
  });
}

function slimText(text: string): string {
  return text.length > PREVIEW_CHARS ? `${text.slice(0, PREVIEW_CHARS)}…` : text;
}

function slimRecord(record: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, slimValue(value)]));
}

function slimValue(value: unknown): unknown {
  if (typeof value === "string") return slimText(value);
  if (Array.isArray(value)) return value.slice(0, MAX_LIST_ENTRIES).map(slimValue);
  return isRecord(value) ? slimRecord(value) : value;
}
