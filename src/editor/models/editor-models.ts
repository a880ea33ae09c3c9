import type { Api, Model, TranscriptContext } from "@earendil-works/pi-ai";
import type * as vscode from "vscode";
import { type ModelListing, type ModelSource, type ModelStreamOptions, NO_PRICE } from "../../models/model-client.ts";
import { ReplyBuilder } from "../../models/reply-builder.ts";
import { DrydockError, type Failure, messageOf } from "../../protocol/errors.ts";
import { type LanguageModelApi, toRequest } from "./editor-request.ts";

export const EDITOR_MODELS = "vscode";
/** The API does not tell a model's limit. This only sizes the room that is kept free for a reply. */
const MAX_REPLY_TOKENS = 8192;
const QUOTA = /\bquota\b|\ballowance\b|premium requests|monthly\b.{0,40}\blimit/i;
const GARBLED = /contained no choices|invalid JSON for tool call/i;

/** What a model can do is not in the stable API's types, but the editor does say. */
type ChatModel = vscode.LanguageModelChat & {
  capabilities?: { supportsToolCalling?: boolean; supportsImageToText?: boolean };
};

const idOf = ({ vendor, id }: ChatModel) => `${vendor}/${id}`;

/** The models that other extensions, such as Copilot, offer through VS Code's Language Model API. */
export const editorModels = (api: LanguageModelApi): ModelSource => ({
  id: EDITOR_MODELS,
  name: "VS Code",

  async list(): Promise<ModelListing[]> {
    const models: ChatModel[] = await api.lm.selectChatModels();
    return models
      .filter((model) => model.capabilities?.supportsToolCalling !== false)
      .map((model) => ({
        ref: `${EDITOR_MODELS}/${idOf(model)}`,
        name: model.name,
        provider: EDITOR_MODELS,
        contextWindow: model.maxInputTokens,
        detail: model.vendor,
      }));
  },

  async open(id) {
    const models: ChatModel[] = await api.lm.selectChatModels({ vendor: id.split("/", 1)[0] });
    const chat = models.find((candidate) => idOf(candidate) === id);
    if (!chat) {
      throw new DrydockError(
        "model.unknown",
        `VS Code offers no model "${id}" now. Sign in to the extension that provides it, or choose another with Drydock: Select Model.`,
      );
    }
    const model: Model<Api> = {
      id,
      name: chat.name,
      api: "vscode-lm",
      provider: EDITOR_MODELS,
      baseUrl: "",
      input: chat.capabilities?.supportsImageToText ? ["text", "image"] : ["text"],
      reasoning: false,
      cost: NO_PRICE,
      contextWindow: chat.maxInputTokens,
      maxTokens: Math.min(MAX_REPLY_TOKENS, Math.floor(chat.maxInputTokens / 4)),
    };
    return {
      model,
      stream(context, options) {
        const reply = new ReplyBuilder(model);
        void relay(api, chat, model, context, options, reply);
        return reply.events;
      },
    };
  },
});

async function relay(
  api: LanguageModelApi,
  chat: ChatModel,
  model: Model<Api>,
  context: TranscriptContext,
  options: ModelStreamOptions,
  reply: ReplyBuilder,
): Promise<void> {
  if (options.signal?.aborted) return reply.abort();
  const cancellation = new api.CancellationTokenSource();
  // Ends the reply at once: VS Code does not pass a cancellation on to a provider that has begun to reply.
  const stop = () => {
    cancellation.cancel();
    reply.abort();
  };
  options.signal?.addEventListener("abort", stop);
  try {
    const { messages, tools } = toRequest(api, context, model.input.includes("image"));
    const justification = "Drydock uses the model that you chose to work on your requests.";
    const response = await chat.sendRequest(messages, { tools, justification }, cancellation.token);
    let calls = 0;
    for await (const part of response.stream) {
      if (reply.ended) return;
      await options.onProviderStreamEvent?.(part, model);
      if (part instanceof api.LanguageModelTextPart) reply.text(part.value);
      else if (part instanceof api.LanguageModelToolCallPart) {
        reply.call(calls++, { id: part.callId, name: part.name }, JSON.stringify(part.input ?? {}));
      }
    }
    reply.finish(false);
  } catch (error) {
    // Copilot's way to say that the reply reached its limit.
    if (/^Response too long/.test(messageOf(error))) reply.finish(true);
    else reply.fail(messageOf(error), failureOf(api, error, chat));
  } finally {
    options.signal?.removeEventListener("abort", stop);
    cancellation.dispose();
  }
}

/** The failures that the API names, and Copilot's own. Any other is classified by its text, like a provider's. */
function failureOf(api: LanguageModelApi, error: unknown, { name }: ChatModel): Failure | undefined {
  const text = messageOf(error);
  const said = `(${text.replace(/\.$/, "")})`;
  const code = error instanceof api.LanguageModelError ? error.code : undefined;
  const failure = (kind: string, message: string, retryable = false) => ({
    code: `model.${kind}`,
    message: `${message}, or choose another model.`,
    retryable,
    userRetryable: true,
  });
  if (code === "NoPermissions") {
    return failure("rejected", `Drydock may not use ${name}. Allow it under Accounts, Manage Language Model Access`);
  }
  if (code === "NotFound") return failure("unknown", `${name} is no longer offered. Sign in again`);
  if (QUOTA.test(text) || (error instanceof Error && error.name === "ChatQuotaExceeded")) {
    return failure("credit", `Your quota for ${name} is used up ${said}. Raise it`);
  }
  if (code === "Blocked" || (error instanceof Error && error.name === "ChatRateLimited")) {
    return failure("rate_limited", `${name} is limiting requests ${said}. Wait a little and retry`, true);
  }
  return GARBLED.test(text) ? failure("dropped", `${name} gave no usable reply ${said}. Retry`, true) : undefined;
}
