import type { Api, AssistantMessage, Model, ProviderResponse, TranscriptContext } from "@earendil-works/pi-ai";
import { AssistantMessageEventStream } from "@earendil-works/pi-ai/utils/event-stream";
import { type Failure, messageOf } from "../protocol/errors.ts";
import type { Usage } from "../protocol/usage.ts";
import { ChunkRepair } from "./chunk-repair.ts";
import { classify, type Target } from "./failures.ts";
import {
  emptyReply,
  type ModelClient,
  type ModelMessage,
  type ModelStreamOptions,
  type ModelToolCall,
  newCallId,
  type OpenedModel,
} from "./model-client.ts";

export interface Connection extends OpenedModel {
  target: Target;
  /** May adjust the next request to a rejection, and returns true if it did. */
  adapt?(errorText: string): boolean;
}

type Reply = AssistantMessage & { failure?: Failure };

/** Gives any model's stream the guarantees of a ModelClient. */
export function completeClient(ref: string, connection: Connection, redact: (text: string) => string): ModelClient {
  const { model, target } = connection;

  async function attempt(context: TranscriptContext, options: ModelStreamOptions, out: AssistantMessageEventStream) {
    const chunks = model.api === "openai-completions" ? new ChunkRepair() : undefined;
    const rawArguments = new Map<number, string>();
    let response: ProviderResponse | undefined;
    let reply: Reply = emptyReply(model);
    try {
      const events = connection.stream(context, {
        ...options,
        maxRetries: 0,
        onResponse(received) {
          // Google's adapter reports a failed response a second time, without its headers.
          if (received.status !== response?.status || Object.keys(received.headers).length > 0) response = received;
          return options.onResponse?.(received, model);
        },
        async onProviderStreamEvent(data) {
          await options.onProviderStreamEvent?.(data, model);
          chunks?.repair(data);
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
          out.push(event);
        }
      }
      if (reply.stopReason === "pending") throw new Error("The stream ended without a finish reason");
    } catch (error) {
      reply = { ...reply, stopReason: options.signal?.aborted ? "aborted" : "error", errorMessage: messageOf(error) };
    }

    completeCalls(reply, rawArguments);
    const message: ModelMessage = Object.assign(reply, { reported: reportedUsage(reply, model) });
    const reason = message.stopReason;
    if (reason !== "error" && reason !== "aborted" && reason !== "pending") {
      return out.push({ type: "done", reason, message });
    }
    // Before the text is shortened, which could leave half a key that no longer matches.
    message.errorMessage = redact(message.errorMessage ?? "");
    if (reason === "error") {
      const failure = message.failure ?? classify(message, response, target);
      const mendable = failure.code === "model.rejected" || failure.code === "model.unavailable";
      const adapted = mendable && connection.adapt?.(message.errorMessage) && { retryable: true, retryAfterMs: 0 };
      message.failure = { ...failure, ...adapted, message: redact(failure.message) };
      message.errorMessage = message.failure.message;
    }
    out.push({ type: "error", reason: reason === "aborted" ? reason : "error", error: message });
  }

  return {
    ref,
    model,
    stream(context, options) {
      const out = new AssistantMessageEventStream();
      void attempt(context, options, out);
      return out;
    },
  };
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
