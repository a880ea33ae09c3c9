import type { AssistantMessage, JsonObject, Message, ToolResultMessage, UserMessage } from "@earendil-works/pi-ai";
import { IMAGE_TOKENS, NO_PRICE } from "../models/model-client.ts";
import type { ChatEvent, EventOf, ImageRef, ReplyPart } from "../protocol/events.ts";
import { contextTokens } from "../protocol/usage.ts";
import { CHARS_PER_TOKEN } from "../tools/spill.ts";

/** The markup around each message and call. */
const FRAME_CHARS = 30;
/** No tokeniser packs more than this into a token, so a server that reports fewer has cut the prompt short. */
const MAX_CHARS_PER_TOKEN = 6;
const NO_USAGE = { ...NO_PRICE, totalTokens: 0, cost: { ...NO_PRICE, total: 0 } };

/** Messages that stay or go together: one from the user or the host, or a reply with the results of its calls. */
export interface Turn {
  seq: number;
  messages: Message[];
  chars: number;
}

/** The conversation as the model gets it: a projection of the events. Every call always has exactly one result. */
export class History {
  turns: Turn[] = [];
  /** Stands for the turns that compaction removed. */
  summary?: string;
  /** The images that belong with a message. Their bytes join only a copy, in the outgoing request. */
  readonly images = new WeakMap<Message, ImageRef[]>();
  private chars = 0;
  /** The provider's latest count, and how long the history was then. */
  private measured?: { tokens: number; chars: number };
  private readonly awaited = new Map<string, { turn: Turn; result: ToolResultMessage }>();

  apply(event: ChatEvent): void {
    switch (event.type) {
      case "user.message": {
        const attachments = event.attachments ?? [];
        const attached = attachments.flatMap(({ label, text }) => (text === undefined ? [] : `[${label}]\n${text}`));
        const message = userMessage([event.text, ...attached].join("\n\n"), event.at);
        const images = attachments.flatMap(({ image }) => image ?? []);
        this.grow(this.add(event.seq, [message]), message, message.content.length, images);
        break;
      }
      case "note":
        this.add(event.seq, [userMessage(event.text, event.at)], event.text.length);
        break;
      case "reply":
        if (!event.stopped) this.addReply(event);
        break;
      case "call.ended": {
        const { turn, result } = this.awaited.get(event.id) ?? {};
        if (!turn || !result) break;
        const { text, code, images } = event.result;
        result.content = [{ type: "text", text: code ? `Error (${code}): ${text}` : text || "(no output)" }];
        result.isError = code !== undefined;
        this.grow(turn, result, text.length, images);
        this.awaited.delete(event.id);
        break;
      }
      case "chat.compacted":
        this.turns = this.turns.filter(({ seq }) => seq >= event.keepFrom);
        this.summary = event.summary;
        this.chars = this.turns.reduce((sum, { chars }) => sum + chars, event.summary.length);
        this.measured = undefined;
        break;
    }
  }

  messages(): Message[] {
    const lead = this.summary === undefined ? [] : [userMessage(this.summary, 0)];
    return [...lead, ...this.turns.flatMap(({ messages }) => messages)];
  }

  get endsWithReply(): boolean {
    return this.turns.at(-1)?.messages.at(-1)?.role === "assistant";
  }

  /** The messages of the user and the host that came after the latest reply and its results. */
  sinceLastReply(): Message[] {
    const reply = this.turns.findLastIndex(({ messages }) => messages[0]?.role === "assistant");
    return this.turns.slice(reply + 1).flatMap(({ messages }) => messages);
  }

  /** The size of the next request, whose system prompt and tools are `fixedChars` long. */
  tokens(fixedChars: number): number {
    const all = this.chars + fixedChars;
    if (!this.measured) return all / CHARS_PER_TOKEN;
    const counted = this.measured.tokens + (this.chars - this.measured.chars) / CHARS_PER_TOKEN;
    return Math.max(counted, all / MAX_CHARS_PER_TOKEN);
  }

  private addReply({ seq, at, parts, source, usage }: EventOf<"reply">): void {
    const calls = parts.filter((part) => part.type === "call");
    // Providers refuse an assistant message with nothing in it.
    if (calls.length === 0 && !parts.some((part) => part.type === "text" && part.text.trim())) return;
    const reply: AssistantMessage = {
      role: "assistant",
      content: contentOf(parts),
      ...source,
      usage: NO_USAGE,
      stopReason: calls.length > 0 ? "toolUse" : "stop",
      timestamp: at,
    };
    const size = (part: ReplyPart) =>
      part.type === "call" ? JSON.stringify(part.args).length + FRAME_CHARS : part.text.length;
    const turn = this.add(
      seq,
      [reply],
      parts.reduce((sum, part) => sum + size(part), 0),
    );
    for (const { id, name } of calls) {
      const result: ToolResultMessage = {
        role: "toolResult",
        toolCallId: id,
        toolName: name,
        content: [{ type: "text", text: "Interrupted, outcome unknown." }],
        isError: true,
        timestamp: at,
      };
      turn.messages.push(result);
      this.awaited.set(id, { turn, result });
    }
    const tokens = contextTokens(usage);
    if (tokens !== null) this.measured = { tokens, chars: this.chars };
  }

  private add(seq: number, messages: Message[], chars = 0): Turn {
    const turn = { seq, messages, chars: chars + FRAME_CHARS };
    this.turns.push(turn);
    this.chars += turn.chars;
    return turn;
  }

  private grow(turn: Turn, message: Message, chars: number, images: ImageRef[] = []): void {
    if (images.length > 0) this.images.set(message, images);
    const added = chars + FRAME_CHARS + images.length * IMAGE_TOKENS * CHARS_PER_TOKEN;
    turn.chars += added;
    this.chars += added;
  }
}

export function userMessage(content: string, timestamp: number): UserMessage & { content: string } {
  return { role: "user", content, timestamp };
}

/** A journaled reply as the content of a model's message. */
export function contentOf(parts: ReplyPart[]): AssistantMessage["content"] {
  return parts.map(blockOf);
}

function blockOf(part: ReplyPart): AssistantMessage["content"][number] {
  if (part.type === "call") {
    const { id, name, args, signature } = part;
    // An unknown tool's name may be anything, and providers check names in the history too.
    const safeName = name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
    return { type: "toolCall", id, name: safeName, arguments: args as JsonObject, thoughtSignature: signature };
  }
  if (part.type === "text") return { type: "text", text: part.text, textSignature: part.signature };
  return { type: "thinking", thinking: part.text, thinkingSignature: part.signature, redacted: part.redacted };
}
