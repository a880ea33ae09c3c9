import { randomUUID } from "node:crypto";
import type {
  Api,
  AssistantMessage,
  AssistantMessageEventStream,
  Model,
  SimpleStreamOptions,
  ToolCall,
  TranscriptContext,
} from "@earendil-works/pi-ai";
import type { Failure } from "../protocol/errors.ts";
import type { Usage } from "../protocol/usage.ts";

/** `reported` is null wherever the provider gave no figure or the model has no price; pi's `usage` says 0 there. */
export type ModelMessage = AssistantMessage & { failure?: Failure; reported: Usage };

export type ModelToolCall = ToolCall & {
  /** The arguments exactly as streamed, which may not be JSON. Absent when the provider sent them parsed. */
  rawArguments?: string;
  /** The provider gave no id, or one that another call of the reply already had. */
  idRepaired?: boolean;
};

export type ModelStreamOptions = SimpleStreamOptions & {
  /** What the model is busy with (downloading, loading, its speed), for the status line. Undefined clears it. */
  onActivity?(text: string | undefined): void;
};

export interface ModelClient {
  ref: string;
  model: Model<Api>;
  /**
   * Makes one attempt and never throws. The final message is a ModelMessage, with `failure` when its stop reason is
   * "error". Within a reply, call ids are non-empty and distinct.
   */
  stream(context: TranscriptContext, options: ModelStreamOptions): AssistantMessageEventStream;
}

/** A model whose stream gives plain pi messages, `failure` optional. The catalogue makes a ModelClient of it. */
export interface OpenedModel {
  model: Model<Api>;
  stream: ModelClient["stream"];
}

/** Models that come from neither pi nor an endpoint, such as the editor's and the built-in runtime's. */
export interface ModelSource {
  id: string;
  name: string;
  list(): Promise<ModelListing[]>;
  open(modelId: string): Promise<OpenedModel>;
  dispose?(): void;
}

export interface ModelListing {
  /** "provider/id" */
  ref: string;
  name: string;
  provider: string;
  contextWindow?: number;
  detail?: string;
}

/** What an image of about 1,280 px costs with the common providers. */
export const IMAGE_TOKENS = 1600;

export const NO_PRICE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** A reply before anything has arrived. */
export function emptyReply(model: Model<Api>): AssistantMessage {
  return {
    role: "assistant",
    content: [],
    api: model.api,
    provider: model.provider,
    model: model.id,
    usage: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0, cost: { ...NO_PRICE, total: 0 } },
    stopReason: "pending",
    timestamp: Date.now(),
  };
}

/** Nine letters and digits is the one form that every chat template accepts; Mistral's insists on it. */
export function newCallId(): string {
  return randomUUID().replaceAll("-", "").slice(0, 9);
}
