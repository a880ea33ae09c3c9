import type { Api, AssistantMessage, Message, Model, ProviderResponse, TranscriptContext } from "@earendil-works/pi-ai";
import { AssistantMessageEventStream } from "@earendil-works/pi-ai/utils/event-stream";
import { type Failure, messageOf } from "../protocol/errors.ts";
import type { Usage } from "../protocol/usage.ts";
import { classify } from "./failures.ts";
import {
  type Connection,
  ENDLESS,
  emptyReply,
  type ModelClient,
  type ModelMessage,
  type ModelStreamOptions,
  type ModelToolCall,
  newCallId,
} from "./model-client.ts";
import { RequestShaper } from "./request-shaper.ts";
import { separateThinking, ThinkTagStream } from "./think-tags.ts";

type Reply = AssistantMessage & { failure?: Failure };

/** No tokeniser averages this many, so a longer reply comes from a server that does not keep to its limit. */
const MAX_CHARS_PER_TOKEN = 8;
/** What a call counts for besides its arguments. */
const CALL_CHARS = 100;
/** The APIs behind which open models run. The others send thinking apart, and bind it to the reply as it was written. */
const TAGGING_APIS = ["openai-completions", "mistral-conversations", "vscode-lm"];
const TRAINED_ON_PATCHES = /\bgpt-|\bcodex\b/i;

/** A "4B" model has up to about this many. */
const SMALL_MODEL_PARAMETERS = 5e9;
/** A reply that ends in the same words this many times over, and for this long, will not stop by itself. */
const REPETITION = { times: 6, chars: 600 };

/** Gives any model's stream the guarantees of a ModelClient. */
export function completeClient(ref: string, connection: Connection, redact: (text: string) => string): ModelClient {
  const { model, target } = connection;
  const shaper = new RequestShaper(connection);
  const isSmall = (connection.parameters ?? parametersInName(model.id)) < SMALL_MODEL_PARAMETERS;

  async function attempt(context: TranscriptContext, options: ModelStreamOptions, out: AssistantMessageEventStream) {
    const messages = () => shaper.shape(withSchemaRequest(context.messages, options.replySchema));
    const { reply, response } = await relay(connection, messages, options, out, isSmall);
    const message: ModelMessage = Object.assign(reply, { reported: reportedUsage(reply, model) });
    const reason = message.stopReason;
    if (reason !== "error" && reason !== "aborted" && reason !== "pending") {
      return out.push({ type: "done", reason, message });
    }
    // Before the text is shortened, which could leave half a key that no longer matches.
    const errorText = redact(message.errorMessage ?? "");
    message.errorMessage = errorText;
    if (reason === "error") {
      const failure = message.failure ?? classify(message, response, target);
      const notify = (text: string) => options.onNotice?.(text);
      // Only a lasting refusal says what a model can do. A 503 may name anything.
      const adapted =
        !failure.retryable &&
        ((failure.code === "model.rejected" && shaper.learn(errorText, messages(), notify)) ||
          connection.adapt?.(failure, errorText, notify));
      message.failure = {
        ...failure,
        ...(adapted && { code: "model.rejected", retryable: true, retryAfterMs: 0 }),
        message: redact(failure.message),
      };
      message.errorMessage = message.failure.message;
    }
    out.push({ type: "error", reason: reason === "aborted" ? reason : "error", error: message });
  }

  return {
    ref,
    model,
    defaultThinking: connection.defaultThinking ?? "off",
    editTool: TRAINED_ON_PATCHES.test(model.id) ? "apply_patch" : "edit_file",
    isSmall,
    lacksTools: connection.lacksTools === true,
    stream(context, options) {
      const out = new AssistantMessageEventStream();
      void attempt(context, options, out);
      return out;
    },
  };
}

/** Sends one request, passes on all events but the last, and returns the reply however it ended. */
async function relay(
  { model, stream }: Connection,
  messages: () => Message[],
  options: ModelStreamOptions,
  out: AssistantMessageEventStream,
  mayRamble: boolean,
): Promise<{ reply: Reply; response?: ProviderResponse }> {
  const tags = TAGGING_APIS.includes(model.api) ? new ThinkTagStream() : undefined;
  const tooLong = new AbortController();
  const written = { thinking: 0, answer: 0 };
  const rawArguments = new Map<number, string>();
  let response: ProviderResponse | undefined;
  let reply: Reply = emptyReply(model);
  try {
    const events = stream({ messages: messages() } as TranscriptContext, {
      ...options,
      maxRetries: 0,
      signal: AbortSignal.any([tooLong.signal, ...(options.signal ? [options.signal] : [])]),
      onResponse(received) {
        // Google's adapter reports a failed response a second time, without its headers.
        if (received.status !== response?.status || Object.keys(received.headers).length > 0) response = received;
        return options.onResponse?.(received, model);
      },
    });
    for await (const event of events) {
      if (event.type === "done") reply = event.message;
      else if (event.type === "error") reply = event.error;
      else {
        reply = event.partial;
        if (event.type === "toolcall_delta") {
          rawArguments.set(event.contentIndex, (rawArguments.get(event.contentIndex) ?? "") + event.delta);
        }
        for (const translated of tags?.translate(event) ?? [event]) out.push(translated);
        if ("delta" in event) written[event.type === "thinking_delta" ? "thinking" : "answer"] += event.delta.length;
        const block = mayRamble && event.type === "text_delta" ? reply.content[event.contentIndex] : undefined;
        if (block?.type === "text" && isRepeating(block.text)) tooLong.abort();
        if (event.type === "toolcall_start") written.answer += CALL_CHARS;
        if (written.thinking + written.answer > model.contextWindow * MAX_CHARS_PER_TOKEN) tooLong.abort(ENDLESS);
        else if (written.answer > (options.maxTokens ?? Infinity) * MAX_CHARS_PER_TOKEN) tooLong.abort();
      }
    }
    if (reply.stopReason === "pending") throw new Error("The stream ended without a finish reason");
  } catch (error) {
    reply = { ...reply, stopReason: options.signal?.aborted ? "aborted" : "error", errorMessage: messageOf(error) };
  }
  if (tooLong.signal.aborted && !options.signal?.aborted) {
    // Nothing is kept of a reply that outgrew the whole window, so that none of its calls runs.
    if (tooLong.signal.reason === ENDLESS) reply = { ...emptyReply(model), stopReason: "error", errorMessage: ENDLESS };
    else reply = { ...reply, stopReason: "length", errorMessage: undefined };
  }
  completeCalls(reply, rawArguments);
  if (tags) separateThinking(reply);
  return { reply, response };
}

/** A grammar only forbids tokens, so even a model that is held to a schema does better for having read it. */
function withSchemaRequest(messages: Message[], schema: object | undefined): Message[] {
  if (!schema) return messages;
  const content = `Reply with JSON only, in this schema: ${JSON.stringify(schema)}`;
  return [...messages, { role: "user", content, timestamp: 0 }];
}

/** From "qwen3:4b" or "SmolLM2-360M". A mixture of experts, such as "30b-a3b" or "8x3b", counts whole. */
function parametersInName(id: string): number {
  const name = id.split(/[\\/]/).at(-1) ?? "";
  const [, count, unit] = /(?:^|[-_: ]e?)(\d+(?:\.\d+)?(?=b)|\d{3}(?=m))([bm])(?![a-z\d])/i.exec(name) ?? [];
  return count ? Number(count) * (unit?.toLowerCase() === "b" ? 1e9 : 1e6) : Number.POSITIVE_INFINITY;
}

function isRepeating(text: string): boolean {
  const tail = text.slice(-REPETITION.chars / REPETITION.times);
  const period = text.length - tail.length - text.lastIndexOf(tail, text.length - tail.length - 1);
  const span = Math.max(REPETITION.chars, period * REPETITION.times);
  const repeats = span <= text.length && text.slice(-span, -period) === text.slice(period - span);
  return repeats && /\p{L} \p{L}/u.test(tail);
}

function completeCalls(reply: AssistantMessage, rawArguments: ReadonlyMap<number, string>): void {
  const ids = new Set<string>();
  for (const [index, block] of reply.content.entries()) {
    if (block.type !== "toolCall") continue;
    const call: ModelToolCall = block;
    const raw = rawArguments.get(index);
    if (raw) call.rawArguments ??= raw;
    if (!call.id || ids.has(call.id)) {
      call.id = newCallId();
      call.idRepaired = true;
    }
    ids.add(call.id);
  }
}

/** pi writes 0 for what was not reported. No real request has an empty prompt, and no real reply is free of tokens. */
function reportedUsage({ usage, stopReason }: AssistantMessage, model: Model<Api>): Usage {
  const hasInput = usage.input + usage.cacheRead + usage.cacheWrite > 0;
  const hasOutput = usage.output > 0 || (hasInput && stopReason !== "aborted" && stopReason !== "error");
  const priced = usage.cost.totalFromProvider || model.cost.input > 0 || model.cost.output > 0;
  return {
    input: hasInput ? usage.input : null,
    output: hasOutput ? usage.output : null,
    cacheRead: hasInput ? usage.cacheRead : null,
    cacheWrite: hasInput ? usage.cacheWrite : null,
    cost: priced && (hasInput || hasOutput) ? usage.cost.total : null,
  };
}
