import type { Model, TranscriptContext } from "@earendil-works/pi-ai";
import { stream } from "@earendil-works/pi-ai/api/openai-completions";
import { estimateContextTokens } from "@earendil-works/pi-ai/utils/estimate";
import type { Endpoint } from "../protocol/settings.ts";
import type { Connection } from "./complete-client.ts";
import { endpointFetch } from "./endpoint-fetch.ts";
import { SILENCE_LIMIT_MS } from "./http.ts";
import { NO_PRICE } from "./model-client.ts";
import { addressAdvice, type ServedModel, type Server } from "./server-models.ts";

/** What most hosted models have, for servers that do not say. */
const DEFAULT_WINDOW = 128_000;
/** Room for a large file in one call, and an end to a small model that repeats itself. */
const MAX_REPLY_TOKENS = 16_384;
/** Below this no call fits. It is better that the server reports an overflow, which leads to compaction. */
const MIN_REPLY_TOKENS = 512;
/** pi estimates 3.5 characters a token, and code can be denser. */
const ESTIMATE_MARGIN = 1.1;
/** The three efforts that every server knows. */
const EFFORTS = { minimal: "low", low: "low", medium: "medium", high: "high", xhigh: "high", max: "high" } as const;

/** A model on an OpenAI-compatible server. Requests hold only what llama.cpp, Ollama, LM Studio and vLLM all accept. */
export function connectEndpoint(endpoint: Endpoint, server: Server, served: ServedModel): Connection {
  const contextWindow = endpoint.contextWindow ?? served.contextWindow ?? DEFAULT_WINDOW;
  const compat = {
    supportsStore: false,
    supportsDeveloperRole: false,
    supportsStrictMode: false,
    supportsLongCacheRetention: false,
    supportsReasoningEffort: true,
    supportsUsageInStreaming: true,
    requiresNonNullAssistantContent: true,
    maxTokensField: "max_tokens" as const,
  };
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
    compat,
  };
  let limitsReply = true;

  // The parts of a request that it can do without. One that a server names in a rejection is left out from then on.
  const optional = new Map<RegExp, () => void>([
    [/max_(completion_)?tokens/, () => (limitsReply = false)],
    [/stream_options|include_usage/, () => (compat.supportsUsageInStreaming = false)],
    [/reasoning[_. ]effort|not support thinking/, () => (compat.supportsReasoningEffort = false)],
    [/\bimage|multimodal|\bvision\b/i, () => (model.input = ["text"])],
  ]);

  // pi's streamSimple keeps 4,096 tokens in reserve, which leaves a small window one token to reply with.
  function replyTokens(context: TranscriptContext, wanted = model.maxTokens): number {
    const room = contextWindow - Math.ceil(estimateContextTokens(context).tokens * ESTIMATE_MARGIN);
    return Math.min(wanted, Math.max(MIN_REPLY_TOKENS, room));
  }

  return {
    model,
    target: {
      name: server.baseUrl,
      keyAdvice: `Set the key for "${endpoint.id}" with Drydock: Set API Key, or in DRYDOCK_API_KEY.`,
      addressAdvice: addressAdvice(server.baseUrl),
    },
    stream: (context, { onResponse, ...options }) =>
      stream(model, context, {
        ...options,
        apiKey: "unused",
        fetch: endpointFetch(server, (response) => onResponse?.(response, model)),
        timeoutMs: SILENCE_LIMIT_MS,
        maxTokens: limitsReply ? replyTokens(context, options.maxTokens) : undefined,
        reasoningEffort: options.reasoning && EFFORTS[options.reasoning],
      }),
    adapt(errorText) {
      const named = [...optional].filter(([pattern]) => pattern.test(errorText));
      for (const [pattern, leaveOut] of named) {
        leaveOut();
        optional.delete(pattern);
      }
      return named.length > 0;
    },
  };
}
