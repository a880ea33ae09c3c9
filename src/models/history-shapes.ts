// What some models demand of a history. Each function keeps a growing history growing, so that caches still hit.

import type { Api, AssistantMessage, ImageContent, Message, Model, UserMessage } from "@earendil-works/pi-ai";
import { emptyReply } from "./model-client.ts";

/** Worded so that a model does not take it for the way to answer a tool's result. */
const HAND_OVER = "(A new message has arrived.)";

const blocksOf = ({ content }: UserMessage) =>
  typeof content === "string" ? [{ type: "text" as const, text: content }] : content;

const wroteIt = (model: Model<Api>, reply: AssistantMessage) =>
  reply.provider === model.provider && reply.model === model.id;

/**
 * Makes user and assistant take turns, as Mistral's and Gemma's chat templates demand: neighbouring user messages
 * become one, and the assistant speaks between a tool's result and the user. A tool message of Chat Completions holds
 * only text, so the images of a round follow it in a user message.
 */
export function alternating(messages: Message[], model: Model<Api>): Message[] {
  const system = messages.filter(({ role }) => role === "system");
  const turns: Message[] = [];
  const addUser = (message: UserMessage) => {
    const last = turns.at(-1);
    if (last?.role === "user") turns.splice(-1, 1, { ...last, content: [...blocksOf(last), ...blocksOf(message)] });
    else if (last?.role !== "toolResult") turns.push(message);
    else {
      const content = [{ type: "text" as const, text: HAND_OVER }];
      turns.push({ ...emptyReply(model), content, stopReason: "stop" }, message);
    }
  };

  const seesImages = model.input.includes("image");
  const images: ImageContent[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === "user") addUser(message);
    else if (message.role === "toolResult" && seesImages && message.content.some(({ type }) => type === "image")) {
      images.push(...message.content.filter((block) => block.type === "image"));
      turns.push({ ...message, content: message.content.filter((block) => block.type !== "image") });
    } else if (message.role !== "system") turns.push(message);
    if (images.length > 0 && messages[index + 1]?.role !== "toolResult") {
      const caption = { type: "text" as const, text: "The images from those results:" };
      addUser({ role: "user", content: [caption, ...images.splice(0)], timestamp: message.timestamp });
    }
  }
  return [...system, ...turns];
}

/**
 * Gemini 3 and later refuse a step of the current turn whose first call they did not sign: another model's, or one
 * that was repaired from text. A user message after such a step begins a new turn.
 * https://ai.google.dev/gemini-api/docs/thought-signatures
 */
export function withSignedTurn(messages: Message[], model: Model<Api>): Message[] {
  const shaped: Message[] = [];
  let unsigned = false;
  const beginTurn = () => shaped.push({ role: "user", content: "Continue.", timestamp: 0 });
  for (const message of messages) {
    if (message.role === "user") unsigned = false;
    else if (message.role === "assistant") {
      const own = wroteIt(model, message);
      if (unsigned && own) beginTurn();
      const call = message.content.find((block) => block.type === "toolCall");
      unsigned = call !== undefined && !(own && call.thoughtSignature);
    }
    shaped.push(message);
  }
  if (unsigned) beginTurn();
  return shaped;
}

export function thinkingSignatures(messages: Message[]): string[] {
  return messages
    .flatMap((message) => (message.role === "assistant" ? message.content : []))
    .flatMap((block) => (block.type === "thinking" && block.thinkingSignature) || []);
}

/** Leaves out the thinking that has one of these signatures. */
export function withoutThinking(messages: Message[], signatures: ReadonlySet<string>): Message[] {
  return messages.map((message) => {
    if (message.role !== "assistant") return message;
    const content = message.content.filter(
      (block) => block.type !== "thinking" || !signatures.has(block.thinkingSignature ?? ""),
    );
    if (content.length === message.content.length) return message;
    // OpenAI refuses an item whose id it paired with reasoning that is gone. pi leaves out the ids of another model.
    return { ...message, content, ...(message.api.endsWith("responses") && { model: "" }) };
  });
}

/**
 * Claude 5 and later bind their thinking to all that came before it, so it cannot outlive a compaction. Other models'
 * stays, since some refuse a call that comes back without it.
 * https://platform.claude.com/docs/en/build-with-claude/preserved-thinking
 */
export function withoutBoundThinking(message: Message): Message {
  if (message.role !== "assistant" || !/claude-(?!3|[a-z]+-[34])/i.test(message.model)) return message;
  return { ...message, content: message.content.filter(({ type }) => type !== "thinking") };
}

/** OpenAI refuses reasoning that comes back without the item that followed it, as when a call was repaired from text. */
export function orphanedReasoning(messages: Message[], model: Model<Api>): string[] {
  if (!model.api.endsWith("responses")) return [];
  const hasItemId = (block: AssistantMessage["content"][number]) =>
    block.type === "toolCall" ? block.id.includes("|") : block.type === "text" && block.textSignature;
  return thinkingSignatures(
    messages.filter((one) => one.role === "assistant" && wroteIt(model, one) && !one.content.some(hasItemId)),
  );
}
