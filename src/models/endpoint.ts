import { text } from "node:stream/consumers";
import type { Model, TranscriptContext } from "@earendil-works/pi-ai";
import { codeOf, messageOf } from "../protocol/errors.ts";
import type { Endpoint } from "../protocol/settings.ts";
import { ChatRequests } from "./chat-request.ts";
import { readResponse } from "./chat-response.ts";
import type { Connection } from "./complete-client.ts";
import { request } from "./http.ts";
import { type ModelStreamOptions, NO_PRICE } from "./model-client.ts";
import { ReplyBuilder } from "./reply-builder.ts";
import { addressAdvice, type ServedModel, type Server, urlOf } from "./server-models.ts";

/** What most hosted models have, for servers that do not say. */
const DEFAULT_WINDOW = 128_000;
/** Room for a large file in one call, and an end to a small model that repeats itself. */
const MAX_REPLY_TOKENS = 16_384;
/** Below this no call fits. It is better that the server reports an overflow, which leads to compaction. */
const MIN_REPLY_TOKENS = 512;
/** The three efforts that every server knows. */
const EFFORTS = { minimal: "low", low: "low", medium: "medium", high: "high", xhigh: "high", max: "high" } as const;

/** The parts of a request that it can do without. One that a server names in a rejection is left out from then on. */
const OPTIONAL = Object.entries({
  max_tokens: /max_(completion_)?tokens/,
  stream_options: /stream_options|include_usage/,
  reasoning_effort: /reasoning[_. ]effort|not support thinking/,
  images: /\bimage|multimodal|\bvision\b/i,
});

/**
 * A model on an OpenAI-compatible server. Requests hold only what llama.cpp, Ollama, LM Studio and vLLM all accept.
 *
 * pi's adapter is not used here: it loads OpenAI's SDK and encodes the whole chat again for every request, which
 * together were a large part of start-up and of each round.
 */
export function connectEndpoint(endpoint: Endpoint, server: Server, served: ServedModel): Connection {
  const contextWindow = endpoint.contextWindow ?? served.contextWindow ?? DEFAULT_WINDOW;
  const model: Model<"openai-completions"> = {
    id: served.id,
    name: served.id,
    api: "openai-completions",
    provider: endpoint.id,
    baseUrl: server.baseUrl,
    input: served.vision === false ? ["text"] : ["text", "image"],
    reasoning: true,
    cost: NO_PRICE,
    contextWindow,
    maxTokens: Math.min(MAX_REPLY_TOKENS, Math.floor(contextWindow / 2)),
  };
  const requests = new ChatRequests(model);
  const leftOut = new Set<string>();

  async function send(context: TranscriptContext, options: ModelStreamOptions, reply: ReplyBuilder): Promise<void> {
    const { signal, temperature, reasoning, maxTokens = model.maxTokens } = options;
    const body = requests.body(context.messages, (promptTokens) => {
      const fields = Object.entries({
        temperature,
        max_tokens: Math.min(maxTokens, Math.max(MIN_REPLY_TOKENS, contextWindow - promptTokens)),
        stream_options: { include_usage: true },
        reasoning_effort: reasoning && EFFORTS[reasoning],
      });
      return Object.fromEntries(fields.filter(([name]) => !leftOut.has(name)));
    });
    const incoming = await request(urlOf(server.baseUrl, "/chat/completions"), { key: server.key, body, signal });
    const status = incoming.statusCode ?? 500;
    const headers = Object.fromEntries(Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]));
    void options.onResponse?.({ status, headers }, model);
    if (status >= 300) throw new Error(`${status} ${await text(incoming)}`);
    // completeClient mends each chunk in this callback, so that calls arrive with distinct numbers.
    const { cutOff } = await readResponse(incoming, reply, (chunk) => options.onProviderStreamEvent?.(chunk, model));
    signal?.throwIfAborted();
    reply.finish(cutOff);
  }

  return {
    model,
    target: {
      name: server.baseUrl,
      keyAdvice: `Set the key for "${endpoint.id}" with Drydock: Set API Key, or in DRYDOCK_API_KEY.`,
      addressAdvice: addressAdvice(server.baseUrl),
    },
    stream(context, options) {
      const reply = new ReplyBuilder(model);
      send(context, options, reply).catch((error) =>
        options.signal?.aborted ? reply.abort() : reply.fail(messageOf(error) || (codeOf(error) ?? "")),
      );
      return reply.events;
    },
    adapt(errorText) {
      const named = OPTIONAL.filter(([part, pattern]) => !leftOut.has(part) && pattern.test(errorText));
      for (const [part] of named) leftOut.add(part);
      if (leftOut.has("images")) model.input = ["text"];
      return named.length > 0;
    },
  };
}
