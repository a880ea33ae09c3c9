import type { Model, TranscriptContext } from "@earendil-works/pi-ai";
import { codeOf, type Failure, messageOf } from "../protocol/errors.ts";
import type { Endpoint } from "../protocol/settings.ts";
import { type ChatRequest, ChatRequests, RequestEncoder, withCacheMarks } from "./chat-request.ts";
import { readResponse } from "./chat-response.ts";
import { bodyOf, request } from "./http.ts";
import { type Connection, type ModelStreamOptions, NO_PRICE } from "./model-client.ts";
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

/** The parts of a request that it can do without. One that a server names in a refusal is left out from then on. */
const OPTIONAL = {
  max_tokens: /max_(completion_)?tokens/,
  max_completion_tokens: /max_completion_tokens/,
  stream_options: /stream_options|include_usage/,
  reasoning_effort: /reasoning[_. ]effort|not support thinking|think value/,
  response_format: /response_format|json_schema|grammar/,
  stop: /\bstop\b/,
  cache_control: /cache_control/,
  images: /\bimage|multimodal|\bvision\b/i,
};
type Part = keyof typeof OPTIONAL;

/** How vLLM, OpenAI and llama.cpp give the real window in an overflow. */
const STATED_WINDOW = /(?:maximum context length is|max_model_len=|max_total_tokens=|context size \()\s*(\d+)/i;
/** vLLM refuses a request whose prompt fits, if the prompt and `max_tokens` together do not. */
const REPLY_OVERFLOWS = /max_(completion_)?tokens|in the completion|output tokens/;

/**
 * A model on an OpenAI-compatible server. Requests hold only what llama.cpp, Ollama, LM Studio and vLLM all accept.
 *
 * pi's adapter is not used here: it loads OpenAI's SDK and converts the whole chat again for every request, which
 * together were a large part of start-up and of each round.
 */
export class EndpointConnection implements Connection {
  readonly model: Model<"openai-completions">;
  readonly target: Connection["target"];
  readonly alternates = true;
  readonly parameters?: number;
  readonly lacksTools: boolean;
  private readonly requests: ChatRequests;
  private readonly encoder = new RequestEncoder();
  private readonly leftOut = new Set<Part>();
  /** The optional parts that any request has had. */
  private readonly sent = new Set<string>();
  private limitField: Part = "max_tokens";

  constructor(
    private readonly endpoint: Endpoint,
    private readonly server: Server,
    private readonly served: ServedModel,
  ) {
    this.model = {
      id: served.id,
      name: served.id,
      api: "openai-completions",
      provider: endpoint.id,
      baseUrl: server.baseUrl,
      input: served.vision === false ? ["text"] : ["text", "image"],
      reasoning: served.thinking !== false,
      cost: NO_PRICE,
      contextWindow: endpoint.contextWindow ?? served.contextWindow ?? DEFAULT_WINDOW,
      get maxTokens() {
        return Math.min(MAX_REPLY_TOKENS, Math.floor(this.contextWindow / 2));
      },
    };
    this.target = {
      name: server.baseUrl,
      keyAdvice: `Set the key for "${endpoint.id}" with Drydock: Set Up Models, or in DRYDOCK_API_KEY.`,
      addressAdvice: addressAdvice(server.baseUrl),
    };
    this.parameters = served.parameters;
    this.lacksTools = served.tools === false;
    this.requests = new ChatRequests(this.model);
  }

  readonly stream: Connection["stream"] = (context, options) => {
    const reply = new ReplyBuilder(this.model);
    this.send(context, options, reply).catch((error) =>
      options.signal?.aborted ? reply.abort() : reply.fail(messageOf(error) || (codeOf(error) ?? "")),
    );
    return reply.events;
  };

  adapt({ code }: Failure, errorText: string, notify: (text: string) => void): boolean {
    const { model } = this;
    if (code === "model.overflow") return this.adaptToOverflow(errorText);
    if (code !== "model.rejected") return false;
    // The model's own name may hold a word such as "vision".
    const said = errorText.split(/([^\w.:/-]+)/).filter((word) => word.replace(/[.:]$/, "") !== model.id);
    const named = (Object.keys(OPTIONAL) as Part[]).filter(
      (part) => this.sent.has(part) && !this.leftOut.has(part) && OPTIONAL[part].test(said.join("")),
    );
    for (const part of named) this.leftOut.add(part);
    if (named.includes("max_tokens") && /use\W+max_completion_tokens/i.test(errorText)) {
      this.limitField = "max_completion_tokens";
    }
    if (named.includes("images")) {
      model.input = ["text"];
      notify(`${this.target.name} refused an image, so ${model.id} gets none for the rest of this run.`);
    }
    return named.length > 0;
  }

  private adaptToOverflow(errorText: string): boolean {
    const stated = Number(STATED_WINDOW.exec(errorText)?.[1]);
    if (stated < this.model.contextWindow) this.model.contextWindow = stated;
    if (!REPLY_OVERFLOWS.test(errorText) || this.leftOut.has(this.limitField)) return false;
    // Without a limit, the server gives the reply whatever room is left.
    this.leftOut.add(this.limitField);
    return true;
  }

  private async send(context: TranscriptContext, options: ModelStreamOptions, reply: ReplyBuilder): Promise<void> {
    const { model, server } = this;
    const { signal } = options;
    const body = this.encoder.encode(this.fieldsOf(this.requests.of(context.messages), options));
    const incoming = await request(urlOf(server.baseUrl, "/chat/completions"), { ...server, body, signal });
    const status = incoming.statusCode ?? 500;
    const headers = Object.fromEntries(Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]));
    void options.onResponse?.({ status, headers }, model);
    if (status >= 300) throw new Error(`${status} ${await bodyOf(incoming)}`);
    const { cutOff } = await readResponse(incoming, reply, (chunk) => options.onProviderStreamEvent?.(chunk, model));
    signal?.throwIfAborted();
    reply.finish(cutOff);
  }

  private fieldsOf({ messages, tools, tokens, hasImages }: ChatRequest, options: ModelStreamOptions) {
    const { model, served } = this;
    const { temperature, reasoning, replySchema, maxTokens = model.maxTokens, promptTokens = tokens } = options;
    const room = Math.max(MIN_REPLY_TOKENS, Math.floor(model.contextWindow - promptTokens));
    const wanted = Object.entries({
      [this.limitField]: Math.min(maxTokens, room),
      stream_options: { include_usage: true },
      // Ollama thinks unless it is told not to. Other servers may not know "none".
      reasoning_effort: reasoning ? model.reasoning && EFFORTS[reasoning] : served.thinking && "none",
      response_format: replySchema && { type: "json_schema", json_schema: { name: "reply", schema: replySchema } },
      stop: options.stop,
      cache_control: /claude/i.test(model.id),
      images: hasImages,
    }).filter(([part, value]) => value && !this.leftOut.has(part as Part));
    for (const [part] of wanted) this.sent.add(part);
    const { cache_control: marksCache, images: _, ...fields } = Object.fromEntries(wanted);
    return {
      messages: marksCache ? withCacheMarks(messages) : messages,
      tools,
      model: model.id,
      stream: true,
      ...fields,
      ...served.sampling,
      ...this.endpoint.sampling,
      ...(temperature !== undefined && { temperature }),
    };
  }
}
