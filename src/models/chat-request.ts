import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Api, AssistantMessage, ImageContent, Message, Model, TextContent } from "@earendil-works/pi-ai";
import { decodeThinkingSignature } from "@earendil-works/pi-ai/api/openai-completions-reasoning";
import { getCurrentSystemPrompt, getCurrentTools } from "@earendil-works/pi-ai/utils/transcript";
import { parseJson } from "../protocol/schema.ts";
import { IMAGE_TOKENS } from "./model-client.ts";
import { estimateTokens } from "./tokens.ts";

/** OpenAI's limit. Its own Responses API gives longer ones. */
const MAX_CALL_ID = 40;

interface WireMessage {
  role: string;
  content: string | object[];
}

interface Converted {
  /** What it was made from: a result's content is replaced when its call ends. */
  content: unknown;
  vision: boolean;
  wire: WireMessage;
  tokens: number;
  images: number;
}

export interface ChatRequest {
  messages: WireMessage[];
  tools?: object[];
  /** An estimate. */
  tokens: number;
  hasImages: boolean;
}

/**
 * Writes one model's history as Chat Completions messages. The history must be `alternating`. Each request repeats the
 * whole chat, so a message is converted once, and that is kept for as long as the message lives.
 */
export class ChatRequests {
  private readonly converted = new WeakMap<Message, Converted>();

  constructor(private readonly model: Model<Api>) {}

  of(history: Message[]): ChatRequest {
    const prompts = history.filter(({ role }) => role === "system");
    const system = getCurrentSystemPrompt(prompts).toWellFormed();
    const tools = getCurrentTools(prompts).map(({ name, description, parameters }) => ({
      type: "function",
      function: { name, description: description.toWellFormed(), parameters },
    }));
    const turns = history.filter((message) => message.role !== "system").map((message) => this.convert(message));
    return {
      messages: [...(system ? [{ role: "system", content: system }] : []), ...turns.map(({ wire }) => wire)],
      tools: tools.length > 0 ? tools : undefined,
      tokens: turns.reduce((sum, { tokens }) => sum + tokens, estimateTokens(system + JSON.stringify(tools))),
      hasImages: turns.some(({ images }) => images > 0),
    };
  }

  private convert(message: Exclude<Message, { role: "system" }>): Converted {
    const { content } = message;
    const vision = this.model.input.includes("image");
    const known = this.converted.get(message);
    if (known?.content === content && known.vision === vision) return known;

    const given = typeof content === "string" ? [] : content.filter((part) => part.type === "image");
    const images = vision ? given : [];
    const texts = typeof content === "string" ? [content] : content.filter(isText).map(({ text }) => text);
    if (given.length > images.length) texts.push("(An image, which you cannot see.)");
    // Servers refuse half of a surrogate pair, which cutting a text short can leave.
    const text = texts.join({ assistant: "", toolResult: "\n", user: "\n\n" }[message.role]).toWellFormed();
    const wire: WireMessage & { tool_call_id?: string } =
      message.role === "assistant"
        ? this.assistant(message, text)
        : message.role === "toolResult"
          ? { role: "tool", tool_call_id: callId(message.toolCallId), content: text || "(no output)" }
          : { role: "user", content: text };
    const tokens = estimateTokens(JSON.stringify(wire)) + images.length * IMAGE_TOKENS;
    if (images.length > 0) wire.content = [...(text ? [{ type: "text", text }] : []), ...images.map(partOf)];
    const converted = { content, vision, wire, tokens, images: images.length };
    this.converted.set(message, converted);
    return converted;
  }

  /** Thinking and signatures go back only to the model that wrote them, in the fields or tags that it used. */
  private assistant({ content, provider, model }: AssistantMessage, text: string): WireMessage {
    const own = provider === this.model.provider && model === this.model.id;
    const thought = own ? content.find((block) => block.type === "thinking") : undefined;
    const signature = decodeThinkingSignature(thought?.thinkingSignature);
    const thinking = thought?.thinking.toWellFormed();
    const calls = content
      .filter((block) => block.type === "toolCall")
      .map(({ id, name, arguments: args, thoughtSignature }) => ({
        id: callId(id),
        type: "function",
        function: { name, arguments: JSON.stringify(args) },
        extra_content: own && thoughtSignature ? parseJson(thoughtSignature) : undefined,
      }));
    return {
      role: "assistant",
      content: thought && !signature ? `<think>\n${thinking}\n</think>\n\n${text}` : text,
      ...(signature?.kind === "field" && { [signature.field]: thinking }),
      ...(signature?.kind === "details" && { reasoning_details: signature.details }),
      ...(calls.length > 0 && { tool_calls: calls }),
    };
  }
}

/**
 * Turns requests into JSON. Each begins with the messages of the one before, so their bytes are kept and added to:
 * copying a long chat for every request would take most of a round, and most of the memory.
 */
export class RequestEncoder {
  private kept: WireMessage[] = [];
  private bytes = Buffer.alloc(0);
  private length = 0;

  /** The pieces of the body, which later calls leave as they are. */
  encode({ messages, ...fields }: { messages: WireMessage[]; model: string }): Buffer[] {
    // The last message may have a cache mark, which it will not have in the next request.
    const earlier = messages.slice(0, -1);
    if (!this.kept.every((message, index) => isDeepStrictEqual(message, earlier[index]))) {
      [this.kept, this.bytes, this.length] = [[], Buffer.alloc(0), 0];
    }
    for (const message of earlier.slice(this.kept.length)) this.append(`${JSON.stringify(message)},`);
    this.kept = earlier;
    const end = `${JSON.stringify(messages.at(-1)) ?? ""}],${JSON.stringify(fields).slice(1)}`;
    return [Buffer.from('{"messages":['), this.bytes.subarray(0, this.length), Buffer.from(end)];
  }

  private append(json: string): void {
    const needed = this.length + Buffer.byteLength(json);
    if (needed > this.bytes.length) {
      const larger = Buffer.alloc(needed * 2);
      this.bytes.copy(larger);
      this.bytes = larger;
    }
    this.length += this.bytes.write(json, this.length);
  }
}

const isText = (part: { type: string }): part is TextContent => part.type === "text";

const partOf = ({ mimeType, data }: ImageContent) => ({
  type: "image_url",
  image_url: { url: `data:${mimeType};base64,${data}` },
});

/** Claude behind a gateway caches only what is marked: here the prompt, and all up to the last message. */
export function withCacheMarks(messages: WireMessage[]): WireMessage[] {
  return messages.map((message, index) => {
    if (message.role !== "system" && index < messages.length - 1) return message;
    const parts = typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
    return { ...message, content: parts.with(-1, { ...parts.at(-1), cache_control: { type: "ephemeral" } }) };
  });
}

function callId(id: string): string {
  return id.length > MAX_CALL_ID || id.includes("|") ? createHash("sha256").update(id).digest("hex").slice(0, 9) : id;
}
