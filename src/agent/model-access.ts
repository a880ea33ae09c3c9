import type { Message, TranscriptContext } from "@earendil-works/pi-ai";
import type { ModelClient, ModelMessage, ModelStreamOptions } from "../models/model-client.ts";
import type { ProviderLog } from "../models/provider-log.ts";
import type { EventBody } from "../protocol/events.ts";
import type { Role, Thinking } from "../protocol/settings.ts";
import { waitToRetry } from "./retry.ts";

/** Without this, providers are told that the requests come from pi. */
const IDENTITY = { attribution: null };

/** A model as one role uses it. */
export interface RoleModel {
  client: ModelClient;
  thinking: Thinking;
}

/** The models of one chat. */
export interface ModelAccess {
  /** Lets a provider keep its cache of this chat. */
  sessionId: string;
  log?: ProviderLog;
  /** The model that the user has set for a role, or `fallback`. */
  forRole(role: Role, fallback: RoleModel): Promise<RoleModel>;
}

/** What every request carries. `agent` names the sender in the provider log. */
export function streamOptions(
  { thinking }: RoleModel,
  { sessionId, log }: ModelAccess,
  agent: string,
  signal: AbortSignal,
): ModelStreamOptions {
  return {
    signal,
    sessionId,
    identity: IDENTITY,
    reasoning: thinking === "off" ? undefined : thinking,
    onProviderStreamEvent: log && ((data) => log.write(agent, data)),
  };
}

/** One request without tools, retried like any other. Its cost is journaled under `role`. */
export async function completeText(options: {
  model: RoleModel;
  access: ModelAccess;
  role: Role;
  messages: Message[];
  maxTokens?: number;
  signal: AbortSignal;
  emit(event: EventBody): void;
}): Promise<string> {
  const { model, access, role, messages, maxTokens, signal, emit } = options;
  for (let attempt = 1; ; attempt++) {
    const stream = model.client.stream({ messages } as TranscriptContext, {
      ...streamOptions(model, access, role, signal),
      maxTokens,
    });
    const reply = (await stream.result()) as ModelMessage;
    if (!reply.failure || reply.reported.input !== null) emit({ type: "usage", role, usage: reply.reported });
    signal.throwIfAborted();
    if (reply.failure) await waitToRetry(reply.failure, attempt, options);
    else {
      const text = reply.content.flatMap((block) => (block.type === "text" ? block.text : [])).join("");
      return text.replace(/^\s*<think>[\s\S]*?<\/think>/, "").trim();
    }
  }
}

export function systemMessage(content: string): Message {
  return { role: "system", content, timestamp: 0 };
}
