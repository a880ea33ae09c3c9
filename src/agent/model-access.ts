import { setTimeout as sleep } from "node:timers/promises";
import type { Message, TranscriptContext } from "@earendil-works/pi-ai";
import type { ModelClient, ModelMessage, ModelStreamOptions } from "../models/model-client.ts";
import type { ProviderLog } from "../models/provider-log.ts";
import type { Failure } from "../protocol/errors.ts";
import type { EventBody } from "../protocol/events.ts";
import type { Role, Thinking } from "../protocol/settings.ts";
import { RunFailure } from "./ending.ts";

/** With doubling delays this rides out a restart of about 15 s, and a per-minute rate limit. */
const MAX_RETRIES = 5;
/** A server that refuses connections is usually not running, and the user should hear that soon. */
const MAX_UNREACHABLE_RETRIES = 3;
const FIRST_DELAY_MS = 500;
const FIRST_RATE_LIMIT_DELAY_MS = 2000;
/** A longer wait is the user's to choose. */
const MAX_DELAY_MS = 5 * 60_000;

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
    reasoning: thinking === "off" ? undefined : thinking,
    onProviderStreamEvent: log && ((data) => log.write(agent, data)),
  };
}

export interface Completion
  extends Pick<ModelStreamOptions, "maxTokens" | "replySchema" | "temperature" | "stop" | "onActivity"> {
  model: RoleModel;
  access: ModelAccess;
  role: Role;
  messages: Message[];
  signal: AbortSignal;
  emit(event: EventBody): void;
  /** Gets each new piece of the reply, and all of it so far. Returning true ends the reply there. */
  onText?(delta: string, text: string): boolean;
}

/** One request without tools, retried like any other. Its cost is journaled under `role`. */
export async function complete(options: Completion): Promise<{ text: string; cutOff: boolean }> {
  const { model, access, role, messages, signal, emit, onText, ...limits } = options;
  for (let attempt = 1; ; attempt++) {
    const enough = new AbortController();
    const stream = model.client.stream({ messages } as TranscriptContext, {
      ...streamOptions(model, access, role, AbortSignal.any([signal, enough.signal])),
      ...limits,
      onNotice: (text) => emit({ type: "notice", text }),
    });
    let streamed = "";
    for await (const event of stream) {
      if (event.type !== "text_delta" || enough.signal.aborted) continue;
      streamed += event.delta;
      if (onText?.(event.delta, streamed)) enough.abort();
    }
    const reply = (await stream.result()) as ModelMessage;
    if (!reply.failure || reply.reported.input !== null) emit({ type: "usage", role, usage: reply.reported });
    signal.throwIfAborted();
    if (enough.signal.aborted) return { text: streamed.trim(), cutOff: false };
    if (reply.failure) await waitToRetry(reply.failure, attempt, options);
    else {
      const text = reply.content.flatMap((block) => (block.type === "text" ? block.text : [])).join("");
      return { text: text.trim(), cutOff: reply.stopReason === "length" };
    }
  }
}

export async function completeText(options: Completion): Promise<string> {
  return (await complete(options)).text;
}

export function systemMessage(content: string): Message {
  return { role: "system", content, timestamp: 0 };
}

/** Waits before retry number `attempt`, from 1. Throws the failure if there is to be none. */
export async function waitToRetry(
  failure: Failure,
  attempt: number,
  { signal, emit }: { signal: AbortSignal; emit(event: EventBody): void },
): Promise<void> {
  const first = failure.code === "model.rate_limited" ? FIRST_RATE_LIMIT_DELAY_MS : FIRST_DELAY_MS;
  // Jitter keeps parallel subtasks from all coming back at once.
  const delayMs = failure.retryAfterMs ?? Math.round(first * 2 ** (attempt - 1) * (1 + Math.random() / 10));
  const limit = failure.code === "model.unreachable" ? MAX_UNREACHABLE_RETRIES : MAX_RETRIES;
  if (!failure.retryable || attempt > limit) throw new RunFailure(failure);
  if (delayMs > MAX_DELAY_MS) {
    const message = `${failure.message} The provider asks for a wait of ${Math.ceil(delayMs / 60_000)} minutes.`;
    throw new RunFailure({ ...failure, message });
  }
  emit({ type: "run.retrying", attempt, delayMs, failure });
  await sleep(delayMs, undefined, { signal });
}
