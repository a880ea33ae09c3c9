import type { AssistantMessage, JsonObject, Message, ToolResultMessage, UserMessage } from "@earendil-works/pi-ai";
import { withoutBoundThinking } from "../models/history-shapes.ts";
import { IMAGE_TOKENS, NO_PRICE } from "../models/model-client.ts";
import { BYTES_PER_TOKEN } from "../models/tokens.ts";
import type { ChatEvent, EventOf, ImageRef, ReplyPart } from "../protocol/events.ts";
import { contextTokens } from "../protocol/usage.ts";
import type { Toolbox } from "../tools/toolbox.ts";
import { RULE_TOPIC } from "./run-state.ts";

/** The markup around each message and call. */
const FRAME_BYTES = 30;
/** Hardly any text packs more than this into a token, so a server that reports fewer has cut the prompt short. */
const MAX_BYTES_PER_TOKEN = 6;
const NO_USAGE = { ...NO_PRICE, totalTokens: 0, cost: { ...NO_PRICE, total: 0 } };

/** Messages that stay or go together: one from the user or the host, or a reply with the results of its calls. */
export interface Turn {
  seq: number;
  messages: Message[];
  bytes: number;
  /** The tools that were loaded during it. */
  loaded: string[];
}

/** The conversation as the model gets it: a projection of the events. Every call always has exactly one result. */
export class History {
  turns: Turn[] = [];
  /** Stands for the turns that compaction removed. */
  summary?: string;
  /** The images that belong with a message. Their bytes join only a copy, in the outgoing request. */
  readonly images = new WeakMap<Message, ImageRef[]>();
  private readonly loaded = new Set<string>();
  private bytes = 0;
  private rules?: ReturnType<typeof userMessage>;
  /** The provider's latest count, and how long the history was then. */
  private measured?: { tokens: number; bytes: number };
  private readonly awaited = new Map<string, { turn: Turn; result: ToolResultMessage }>();

  apply(event: ChatEvent): void {
    switch (event.type) {
      case "user.message": {
        const attachments = event.attachments ?? [];
        const attached = attachments.flatMap(({ label, text }) => (text === undefined ? [] : `[${label}]\n${text}`));
        const message = userMessage([event.text, ...attached].join("\n\n"), event.at);
        const images = attachments.flatMap(({ image }) => image ?? []);
        this.grow(this.add(event.seq, [message]), message, Buffer.byteLength(message.content), images);
        break;
      }
      case "note":
        this.addNote(event);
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
        this.grow(turn, result, Buffer.byteLength(text), images);
        this.awaited.delete(event.id);
        break;
      }
      case "tools.loaded":
        for (const name of event.names.filter((name) => !this.loaded.has(name))) {
          this.loaded.add(name);
          this.turns.at(-1)?.loaded.push(name);
        }
        break;
      case "chat.compacted":
        this.turns = this.turns.filter(({ seq }) => seq >= event.keepFrom);
        for (const turn of this.turns) turn.messages = turn.messages.map(withoutBoundThinking);
        this.summary = event.summary;
        this.bytes = this.turns.reduce((sum, { bytes }) => sum + bytes, Buffer.byteLength(event.summary));
        this.measured = undefined;
        break;
    }
  }

  /**
   * The next request. A loaded tool is declared after the turn that loaded it, so that what came before stays as it
   * was. Once that turn is compacted, the tool joins the others at the start.
   */
  messages(system: string, toolbox: Toolbox): Message[] {
    const inPlace = new Set(this.turns.flatMap(({ loaded }) => loaded));
    const atStart = toolbox.declared([...this.loaded].filter((name) => !inPlace.has(name)));
    const messages: Message[] = [{ role: "system", content: system, toolsAdded: atStart, timestamp: 0 }];
    if (this.summary !== undefined) messages.push(userMessage(this.summary, 0));
    for (const turn of this.turns) {
      messages.push(...turn.messages);
      const toolsAdded = toolbox.declaredLate(turn.loaded);
      if (toolsAdded.length > 0) messages.push({ role: "system", content: "", toolsAdded, timestamp: 0 });
    }
    return messages;
  }

  get endsWithReply(): boolean {
    return this.turns.at(-1)?.messages.at(-1)?.role === "assistant";
  }

  /** The messages of the user and the host that came after the latest reply and its results. */
  sinceLastReply(): Message[] {
    const reply = this.turns.findLastIndex(({ messages }) => messages[0]?.role === "assistant");
    return this.turns.slice(reply + 1).flatMap(({ messages }) => messages);
  }

  /** The size of the next request, whose system prompt and tools are `fixedBytes` long. */
  tokens(fixedBytes: number): number {
    const all = this.bytes + fixedBytes;
    if (!this.measured) return all / BYTES_PER_TOKEN;
    const counted = this.measured.tokens + (this.bytes - this.measured.bytes) / BYTES_PER_TOKEN;
    return Math.max(counted, all / MAX_BYTES_PER_TOKEN);
  }

  /** The rules that one round brings in come as one message. */
  private addNote({ seq, at, topic, text }: EventOf<"note">): void {
    const isRule = topic.startsWith(RULE_TOPIC);
    const last = this.turns.at(-1);
    const [message] = last?.messages ?? [];
    if (isRule && last && message && message === this.rules) {
      this.rules.content += `\n\n${text}`;
      this.grow(last, message, Buffer.byteLength(text) + 2);
      return;
    }
    const note = userMessage(text, at);
    this.rules = isRule ? note : undefined;
    this.add(seq, [note], Buffer.byteLength(text));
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
      part.type === "call" ? Buffer.byteLength(JSON.stringify(part.args)) + FRAME_BYTES : Buffer.byteLength(part.text);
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
    if (tokens !== null) this.measured = { tokens, bytes: this.bytes };
  }

  private add(seq: number, messages: Message[], bytes = 0): Turn {
    const turn = { seq, messages, bytes: bytes + FRAME_BYTES, loaded: [] };
    this.turns.push(turn);
    this.bytes += turn.bytes;
    return turn;
  }

  private grow(turn: Turn, message: Message, bytes: number, images: ImageRef[] = []): void {
    if (images.length > 0) this.images.set(message, images);
    const added = bytes + FRAME_BYTES + images.length * IMAGE_TOKENS * BYTES_PER_TOKEN;
    turn.bytes += added;
    this.bytes += added;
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
    const { id, name, args, signature, namespace } = part;
    // An unknown tool's name may be anything, and providers check names in the history too.
    const safeName = name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
    return {
      type: "toolCall",
      id,
      name: safeName,
      arguments: args as JsonObject,
      thoughtSignature: signature,
      namespace,
    };
  }
  if (part.type === "text") return { type: "text", text: part.text, textSignature: part.signature };
  return { type: "thinking", thinking: part.text, thinkingSignature: part.signature, redacted: part.redacted };
}
