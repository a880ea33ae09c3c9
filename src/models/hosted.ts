import type { Api, Model, Models, ThinkingLevel } from "@earendil-works/pi-ai";
import { getSupportedThinkingLevels } from "@earendil-works/pi-ai/models";
import { AssistantMessageEventStream } from "@earendil-works/pi-ai/utils/event-stream";
import { DrydockError, messageOf } from "../protocol/errors.ts";
import { withRepairedChunks } from "./chunk-repair.ts";
import { sizeLimit } from "./http.ts";
import { type Connection, type ModelStreamOptions, NO_PRICE, type Target } from "./model-client.ts";

/** Given with each request, since pi's Agent would otherwise attribute it to pi. */
const IDENTITY = { userAgent: { custom: "Drydock" }, attribution: null };
/** Thinking counts against a reply's limit, so a model that cannot stop it needs this much on top. */
const UNWANTED_THINKING_TOKENS = 4096;
/** What nearly every hosted model has. */
const UNLISTED = { contextWindow: 128_000, maxTokens: 16_384 };

/** What the user's settings add to each request. */
interface RequestSettings {
  env: Record<string, string>;
  headers: Record<string, string>;
  sampling?: Record<string, number>;
}

/** A model behind one of pi's adapters. */
export function hostedConnection(models: Models, model: Model<Api>, target: Target, own: RequestSettings): Connection {
  const levels = getSupportedThinkingLevels(model);
  // Left without a level, such a model would think at the provider's default, which may be its highest.
  const lowest = levels.includes("off") ? undefined : (levels[0] as ThinkingLevel | undefined);
  const { temperature, ...samplingParams } = own.sampling ?? {};
  return {
    model,
    target,
    defaultThinking: model.reasoning ? "medium" : "off",
    alternates: model.api === "mistral-conversations",
    stream(context, options) {
      const { maxTokens, reasoning = lowest } = options;
      let networkError: string | undefined;
      const events = models.streamSimple(model, context, {
        temperature,
        samplingParams,
        ...options,
        reasoning,
        maxTokens: maxTokens && Math.min(model.maxTokens, maxTokens + (lowest ? UNWANTED_THINKING_TOKENS : 0)),
        apiKey: undefined,
        env: own.env,
        headers: own.headers,
        identity: IDENTITY,
        fetch: reportingFetch(model, options, (cause) => {
          networkError = cause;
        }),
      });
      const out = new AssistantMessageEventStream();
      void (async () => {
        for await (const event of events) {
          // The SDKs say only "Connection error", where the cause may be a certificate or a proxy.
          if (event.type === "error" && networkError) event.error.errorMessage = `Connection error: ${networkError}`;
          out.push(event);
        }
      })();
      return out;
    },
  };
}

/**
 * A model that the catalogue lacks, on the API of the listed one whose name is nearest. Its abilities are not taken
 * over, since they change from one version to the next, and it has no known price.
 */
export function unlistedModel(listed: readonly Model<Api>[], id: string, contextWindow?: number): Model<Api> {
  const sharedStart = (other: Model<Api>) => [...id, ""].findIndex((char, at) => char !== other.id[at]);
  const nearest = listed.toSorted((a, b) => sharedStart(a) - sharedStart(b)).at(-1);
  if (!nearest) throw new DrydockError("model.unknown", `The provider of "${id}" has no chat models.`);
  const { api, provider, baseUrl, headers, input, thinkingLevelMap } = nearest;
  return {
    id,
    name: id,
    api,
    provider,
    baseUrl,
    headers,
    input,
    cost: NO_PRICE,
    contextWindow: contextWindow ?? Math.min(nearest.contextWindow, UNLISTED.contextWindow),
    maxTokens: Math.min(nearest.maxTokens, UNLISTED.maxTokens),
    // Each generation of Claude is asked to think in another way, and refuses the others.
    reasoning: nearest.reasoning && !/claude/i.test(nearest.id),
    thinkingLevelMap,
    // Here it describes the provider's dialect, not the model.
    ...(api === "openai-completions" && { compat: nearest.compat }),
  };
}

/** Not every adapter reports a failed response, and Retry-After is in its headers. Bedrock's does not use fetch. */
function reportingFetch(
  model: Model<Api>,
  { onResponse }: ModelStreamOptions,
  onNetworkError: (cause: string) => void,
): typeof fetch | undefined {
  if (model.api === "bedrock-converse-stream") return undefined;
  return async (input, init) => {
    const response = await fetch(input, init).catch((error: unknown) => {
      let cause = error;
      while (cause instanceof Error && cause.cause instanceof Error) cause = cause.cause;
      onNetworkError(messageOf(cause));
      throw error;
    });
    await onResponse?.({ status: response.status, headers: Object.fromEntries(response.headers) }, model);
    const count = sizeLimit();
    const limit = new TransformStream<Uint8Array>({ transform: (piece, output) => output.enqueue(count(piece)) });
    const limited = new Response(response.body?.pipeThrough(limit), response);
    return model.api === "openai-completions" ? withRepairedChunks(limited) : limited;
  };
}
