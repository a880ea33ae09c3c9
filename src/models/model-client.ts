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
import type { Thinking } from "../protocol/settings.ts";
import type { Usage } from "../protocol/usage.ts";

/** `reported` is null wherever the provider gave no figure or the model has no price; pi's `usage` says 0 there. */
export type ModelMessage = AssistantMessage & { failure?: Failure; reported: Usage };

export type ModelToolCall = ToolCall & {
  /** The arguments exactly as streamed, which may not be JSON. Absent when the provider sent them parsed. */
  rawArguments?: string;
  /** The provider gave no id, or one that another call of the reply already had. */
  idRepaired?: boolean;
};

/** `maxTokens` bounds the reply on every source: where a provider has no such field, the stream is cut here. */
export type ModelStreamOptions = SimpleStreamOptions & {
  /** The caller's estimate of the request, from the provider's last count. Without it, the size is guessed. */
  promptTokens?: number;
  /**
   * A JSON Schema for the reply's text, in a request without tools. Endpoints and the built-in runtime hold the model
   * to it; other models are only told of it, and a server may ignore it, so the caller still validates.
   */
  replySchema?: object;
  /** Texts before which an endpoint ends the reply. Other models go on, so the caller must cope with both. */
  stop?: string[];
  /** Tells the user of something that the model no longer gets. */
  onNotice?(text: string): void;
  /** What the model is busy with (downloading, loading, its speed), for the status line. Undefined clears it. */
  onActivity?(text: string | undefined): void;
};

export interface ModelClient {
  ref: string;
  model: Model<Api>;
  /** The level to use when the user has set none. */
  defaultThinking: Thinking;
  /** The tool for edits that the model's family was trained on. */
  editTool: "edit_file" | "apply_patch";
  /** It is known to have at most about 4 billion parameters. */
  isSmall: boolean;
  /** Its server says that it cannot call tools. */
  lacksTools: boolean;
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
  /** The number of parameters, if the source knows it. Otherwise the model's name may say. */
  parameters?: number;
  lacksTools?: boolean;
}

/** Who was asked, in words for the user. */
export interface Target {
  name: string;
  /** The next step after a refused key. */
  keyAdvice: string;
  /** The next step when the address may be wrong. */
  addressAdvice?: string;
  /** The next step when the model's name may be wrong. */
  modelAdvice?: string;
}

/** An opened model, with what a ModelClient needs to know of its provider. */
export interface Connection extends OpenedModel {
  target: Target;
  defaultThinking?: Thinking;
  /** User and assistant must take turns. */
  alternates?: boolean;
  /** May adjust the next request to a refusal or an overflow, and returns true if it did. */
  adapt?(failure: Failure, errorText: string, notify: (text: string) => void): boolean;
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

/** The error of a response that was given up for its size. */
export const ENDLESS = "The response did not end";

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
