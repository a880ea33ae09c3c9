import { createHash } from "node:crypto";
import type { Api, AssistantMessage, ImageContent, Message, Model, TextContent } from "@earendil-works/pi-ai";
import { decodeThinkingSignature } from "@earendil-works/pi-ai/api/openai-completions-reasoning";
import { getCurrentSystemPrompt, getCurrentTools } from "@earendil-works/pi-ai/utils/transcript";
import { parseJson } from "../protocol/schema.ts";
import { IMAGE_TOKENS } from "./model-client.ts";

/** Low for prose and about right for code, with JSON's escapes as a margin. */
const BYTES_PER_TOKEN = 3.5;
/** OpenAI's limit. Its own Responses API gives longer ones. */
const MAX_CALL_ID = 40;

interface Encoded {
  /** What it was made from: a result's content is replaced when its call ends. */
  content: unknown;
  vision: boolean;
  /** The message as JSON, after a comma. */
  bytes: Buffer;
  tokens: number;
  /** A tool message can hold only text, so these follow in a user message. */
  images: ImageContent[];
}

/**
 * Writes Chat Completions requests for one model. Each request repeats the whole chat, so a message is encoded once
 * and its bytes are kept for as long as the message lives.
 */
export class ChatRequests {
  private readonly encoded = new WeakMap<Message, Encoded>();

  constructor(private readonly model: Model<Api>) {}

  /** `settings` gives the other fields of the request, from an estimate of the prompt's tokens. */
  body(messages: Message[], settings: (promptTokens: number) => object): Buffer {
    const prompts = messages.filter(({ role }) => role === "system");
    const system = getCurrentSystemPrompt(prompts);
    const tools = getCurrentTools(prompts).map(({ name, description, parameters }) => ({
      type: "function",
      function: { name, description, parameters },
    }));
    const parts = system ? [item({ role: "system", content: system })] : [];
    const toolsField = tools.length > 0 ? `"tools":${JSON.stringify(tools)},` : "";
    let tokens = (system.length + toolsField.length) / BYTES_PER_TOKEN;

    const images: ImageContent[] = [];
    for (const [index, message] of messages.entries()) {
      if (message.role === "system") continue;
      const encoded = this.encode(message);
      parts.push(encoded.bytes);
      tokens += encoded.tokens;
      images.push(...encoded.images);
      if (images.length > 0 && messages[index + 1]?.role !== "toolResult") {
        const caption = { type: "text", text: "The images from those results:" };
        parts.push(item({ role: "user", content: [caption, ...images.splice(0).map(partOf)] }));
      }
    }
    const fields = JSON.stringify({ model: this.model.id, stream: true, ...settings(Math.ceil(tokens)) });
    const first = parts.shift()?.subarray(1) ?? Buffer.alloc(0);
    return Buffer.concat([
      Buffer.from('{"messages":['),
      first,
      ...parts,
      Buffer.from(`],${toolsField}${fields.slice(1)}`),
    ]);
  }

  private encode(message: Exclude<Message, { role: "system" }>): Encoded {
    const { content } = message;
    const vision = this.model.input.includes("image");
    const known = this.encoded.get(message);
    if (known?.content === content && known.vision === vision) return known;

    const given = typeof content === "string" ? [] : content.filter((part) => part.type === "image");
    const images = vision ? given : [];
    const texts = typeof content === "string" ? [content] : content.filter(isText).map(({ text }) => text);
    if (given.length > images.length) texts.push("(An image, which you cannot see.)");
    const text = texts.join(message.role === "assistant" ? "" : "\n");
    const plain =
      message.role === "assistant"
        ? this.assistant(message, text)
        : message.role === "toolResult"
          ? { role: "tool", tool_call_id: callId(message.toolCallId), content: text || "(no output)" }
          : { role: "user", content: text };
    let bytes = item(plain);
    const tokens = bytes.length / BYTES_PER_TOKEN + images.length * IMAGE_TOKENS;
    if (message.role === "user" && images.length > 0) {
      bytes = item({ ...plain, content: [...(text ? [{ type: "text", text }] : []), ...images.splice(0).map(partOf)] });
    }
    const encoded = { content, vision, bytes, tokens, images };
    this.encoded.set(message, encoded);
    return encoded;
  }

  /** Thinking and signatures go back only to the model that wrote them, in the fields that it used. */
  private assistant({ content, provider, model }: AssistantMessage, text: string): object {
    const own = provider === this.model.provider && model === this.model.id;
    const thought = own ? content.find((block) => block.type === "thinking") : undefined;
    const signature = decodeThinkingSignature(thought?.thinkingSignature);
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
      content: text,
      ...(signature?.kind === "field" && { [signature.field]: thought?.thinking }),
      ...(signature?.kind === "details" && { reasoning_details: signature.details }),
      ...(calls.length > 0 && { tool_calls: calls }),
    };
  }
}

const isText = (part: { type: string }): part is TextContent => part.type === "text";

const partOf = ({ mimeType, data }: ImageContent) => ({
  type: "image_url",
  image_url: { url: `data:${mimeType};base64,${data}` },
});

/** Servers refuse half of a surrogate pair, which cutting a text short can leave. */
function item(message: object): Buffer {
  return Buffer.from(
    `,${JSON.stringify(message, (_, value) => (typeof value === "string" ? value.toWellFormed() : value))}`,
  );
}

function callId(id: string): string {
  return id.length > MAX_CALL_ID || id.includes("|") ? createHash("sha256").update(id).digest("hex").slice(0, 9) : id;
}
