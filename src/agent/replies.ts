import type { AssistantMessageEvent } from "@earendil-works/pi-ai";
import { type ModelMessage, type ModelToolCall, newCallId } from "../models/model-client.ts";
import type { EventBody, LiveUpdate, ReplyPart } from "../protocol/events.ts";
import { NO_USAGE } from "../protocol/usage.ts";
import { type RawPart, repairReply } from "../tools/repair/repair-reply.ts";
import type { Agent, HostReply } from "./agent.ts";

/** What the panel shows of a reply while it streams. */
export function deltaOf(event: AssistantMessageEvent): LiveUpdate | undefined {
  if (event.type !== "text_delta" && event.type !== "thinking_delta" && event.type !== "toolcall_delta")
    return undefined;
  const block = event.partial.content[event.contentIndex];
  const delta = { type: "live.delta", index: event.contentIndex, text: event.delta } as const;
  if (event.type === "toolcall_delta")
    return { ...delta, part: "call", name: block?.type === "toolCall" ? block.name : "" };
  return { ...delta, part: event.type === "text_delta" ? "text" : "thinking" };
}

/** A provider's message as the journal keeps it, with its calls repaired. */
export function replyEvent(message: ModelMessage, { toolbox, transcript }: Agent): EventBody {
  const { provider, api, model, providerThinkingLevel, reported: usage, stopReason } = message;
  const raw = message.content.map(partOf);
  const event = { type: "reply", source: { provider, api, model, providerThinkingLevel }, usage } as const;
  if (stopReason === "aborted") return { ...event, parts: raw.filter((part) => part.type !== "call"), stopped: true };
  const cutOff = stopReason === "length";
  const parts = repairReply(raw, {
    tools: toolbox.entries,
    cutOff,
    isUsedId: (id) => transcript.state.callIds.has(id),
  });
  return { ...event, parts, ...(cutOff && { cutOff }) };
}

/** What the host wrote in the model's place. The requests behind it are journaled as `usage` events. */
export function hostReplyEvent({ text, calls = [] }: HostReply, { model }: Agent): EventBody {
  const parts: ReplyPart[] = calls.map((call) => ({ type: "call", id: newCallId(), ...call }));
  if (text) parts.unshift({ type: "text", text });
  const { provider, api, id } = model.client.model;
  return { type: "reply", parts, source: { provider, api, model: id }, usage: NO_USAGE, byHost: true };
}

function partOf(block: ModelMessage["content"][number]): RawPart {
  if (block.type === "text") return { type: "text", text: block.text, signature: block.textSignature };
  if (block.type === "thinking") {
    return { type: "thinking", text: block.thinking, signature: block.thinkingSignature, redacted: block.redacted };
  }
  const { id, name, rawArguments, idRepaired, thoughtSignature: signature, namespace }: ModelToolCall = block;
  return { type: "call", id, name, args: block.arguments, rawArguments, idRepaired, signature, namespace };
}
