import type { IncomingMessage } from "node:http";
import {
  appendOpenAIReasoningDetail,
  encodeThinkingSignature,
  OPENAI_COMPLETIONS_REASONING_FIELDS,
  parseOpenAIReasoningDetail,
} from "@earendil-works/pi-ai/api/openai-completions-reasoning";
import { logged } from "../platform/log.ts";
import { isRecord, parseJson } from "../protocol/schema.ts";
import { ChunkRepair } from "./chunk-repair.ts";
import { sizeLimit } from "./http.ts";
import { countOf, field, records, textOf } from "./json.ts";
import { NO_PRICE } from "./model-client.ts";
import type { ReplyBuilder } from "./reply-builder.ts";

/** OpenRouter's signed form of thinking. */
type Details = Parameters<typeof appendOpenAIReasoningDetail>[0];

/** Enough of a body that is not a stream to hold a whole reply, or to tell what it is instead. */
const MAX_BODY_CHARS = 10_000_000;
/** An event may span lines, and is parsed again after each. */
const MAX_SPLIT_EVENT_CHARS = 100_000;
const FAILED_REASONS = /error|content_filter|abort/;

/**
 * Reads a successful Chat Completions response into a reply, and throws if it holds an error or is incomplete.
 * `onChunk` sees each chunk as the server sent it.
 */
export async function readResponse(
  incoming: IncomingMessage,
  reply: ReplyBuilder,
  onChunk: (chunk: unknown) => unknown,
) {
  const details: Details = [];
  const chunks = new ChunkRepair();
  let reason: string | undefined;
  try {
    for await (const chunk of chunksOf(incoming)) {
      if (chunk === "[DONE]") {
        if (!reply.isEmpty) reason ??= "stop";
        break;
      }
      await onChunk(chunk);
      chunks.repair(chunk);
      const [choice] = records(field(chunk, "choices"));
      readUsage(field(chunk, "usage") ?? choice?.usage, reply);
      if (field(chunk, "error")) throw new Error(JSON.stringify(chunk));
      if (isRecord(choice?.delta)) readDelta(choice.delta, reply, details);
      reason = textOf(choice?.finish_reason) ?? reason;
    }
  } catch (error) {
    incoming.destroy();
    // Only the usage can follow a finish reason.
    if (!reason) throw error;
  }
  // Draining the rest keeps the connection for the next round.
  incoming.on("error", logged("Reading the end of a reply")).resume();
  if (!incoming.complete) incoming.socket?.unref();
  if (!reason) throw new Error("The stream ended without a finish reason");
  if (FAILED_REASONS.test(reason)) throw new Error(`The reply ended with ${reason}`);
  if (details.length > 0) reply.thinking("", encodeThinkingSignature({ kind: "details", details }));
  return { cutOff: reason === "length" };
}

/** The server-sent events, parsed. A server that ignores `stream` gives its whole reply as one. */
async function* chunksOf(incoming: IncomingMessage): AsyncGenerator<unknown> {
  let streamed = false;
  let data = "";
  let body = "";
  for await (const line of linesOf(incoming)) {
    const [, name, value = ""] = /^\ufeff?(data|error): ?(.*)$/s.exec(line) ?? [];
    if (!name) {
      if (!line && data) throw malformed(data);
      if (!streamed && body.length < MAX_BODY_CHARS) body += `${line}\n`;
      continue;
    }
    streamed = true;
    data += value;
    const json = data.trim() === "[DONE]" ? "[DONE]" : parseJson(data);
    if (json === undefined && data.length > MAX_SPLIT_EVENT_CHARS) throw malformed(data);
    if (json === undefined) continue;
    data = "";
    yield name === "error" ? { error: json } : json;
  }
  if (streamed || /^\s*(:|$)/.test(body)) return;

  const json = parseJson(body);
  const [choice] = records(field(json, "choices"));
  if (isRecord(json) && choice) {
    yield { ...json, choices: [{ finish_reason: choice.finish_reason ?? "stop", delta: choice.message }] };
  } else if (field(json, "error") && !/unexpected endpoint/i.test(body)) yield json;
  // A web page, or LM Studio's answer to a path that it does not serve, means that the address is wrong.
  else throw new Error(`404 ${body}`);
}

const malformed = (data: string) => new Error(`Malformed server-sent event: ${data.slice(0, 200)}`);

async function* linesOf(incoming: IncomingMessage): AsyncGenerator<string> {
  const count = sizeLimit();
  let rest = "";
  for await (const text of incoming.setEncoding("utf8").iterator({ destroyOnReturn: false })) {
    const lines: string[] = count(text).split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) yield line.endsWith("\r") ? line.slice(0, -1) : line;
  }
  if (rest) yield rest;
}

function readDelta(delta: Record<string, unknown>, reply: ReplyBuilder, details: Details): void {
  const thinkingField = OPENAI_COMPLETIONS_REASONING_FIELDS.find((name) => textOf(delta[name]));
  if (thinkingField) reply.thinking(String(delta[thinkingField]), thinkingField);
  for (const raw of records(delta.reasoning_details)) {
    const detail = parseOpenAIReasoningDetail(raw);
    if (detail) appendOpenAIReasoningDetail(details, detail);
  }
  const text = textOf(delta.content) ?? textOf(delta.refusal);
  if (text) reply.text(text);
  for (const call of records(delta.tool_calls)) {
    const fields = {
      id: textOf(call.id),
      name: textOf(field(call, "function", "name")),
      // Gemini refuses a call in the history that lacks the signature it put here.
      thoughtSignature: isRecord(call.extra_content) ? JSON.stringify(call.extra_content) : undefined,
    };
    reply.call(Number(call.index), fields, textOf(field(call, "function", "arguments")) ?? "");
  }
}

function readUsage(usage: unknown, reply: ReplyBuilder): void {
  if (!isRecord(usage)) return;
  const count = (...path: string[]) => countOf(field(usage, ...path)) ?? 0;
  // OpenAI, DeepSeek and Kimi, in that order.
  const cacheRead =
    count("prompt_tokens_details", "cached_tokens") || count("prompt_cache_hit_tokens") || count("cached_tokens");
  const cacheWrite = count("prompt_tokens_details", "cache_write_tokens");
  const input = Math.max(0, count("prompt_tokens") - cacheRead - cacheWrite);
  reply.count({ input, output: count("completion_tokens"), cacheRead, cacheWrite });
  // OpenRouter says what it charged.
  if (typeof usage.cost === "number")
    reply.count({ cost: { ...NO_PRICE, total: usage.cost, totalFromProvider: true } });
}
