import type { OutputFilter } from "../../agent/agent.ts";
import type { Transcript } from "../../agent/transcript.ts";
import type { EventBody, LiveUpdate } from "../../protocol/events.ts";
import { SEALED_TEXT } from "../../protocol/sealed.ts";
import type { Toolbox } from "../../tools/toolbox.ts";

/**
 * For an agent with a sealed tool: marks whatever could give its arguments away, which the chat then keeps from
 * front ends. That is its calls and their failures, its arguments under another name or none, thinking and summaries.
 */
export function sealingFilter(toolbox: Toolbox, transcript: Transcript): OutputFilter | undefined {
  const tools = toolbox.entries.filter(({ tool }) => tool.sealed);
  if (tools.length === 0) return undefined;
  const secrets = tools.flatMap(({ tool }) => tool.sealed ?? []);
  const telltales = [...secrets, ...tools.map(({ name }) => name)];
  let streamed = "";

  const secretKeysIn = (json: string) =>
    secrets.filter((key) => new RegExp(`["']${key}\\\\?["']\\s*:`).test(json)).length;

  function seal(event: EventBody): EventBody {
    if (event.type === "reply" || event.type === "run.retrying") streamed = "";
    if (event.type === "chat.compacted") return { ...event, sealed: true };
    if (event.type === "call.ended") {
      const failed = event.result.code && transcript.state.conversation.round?.reply.sealed?.includes(event.id);
      return failed ? { ...event, sealed: true } : event;
    }
    if (event.type !== "reply") return event;
    const calls = event.parts.filter((part) => part.type === "call");
    const hidden = calls.filter((call) => {
      const entry = toolbox.get(call.name);
      return !entry || entry.tool.sealed || secretKeysIn(JSON.stringify(call)) >= 2;
    });
    // A lesson may well show JSON that has two such keys.
    const isInText = event.parts.some((part) => part.type === "text" && secretKeysIn(part.text) >= 3);
    return { ...event, sealed: [...hidden.map(({ id }) => id), ...(isInText ? [SEALED_TEXT] : [])] };
  }

  function live(update: LiveUpdate): LiveUpdate | undefined {
    if (update.type !== "live.delta") return update;
    if (update.part === "call") return { ...update, text: "" };
    if (update.part !== "text") return undefined;
    // A call may be written as text. From the first word that could belong to one, the rest waits for the whole reply.
    streamed += update.text.toLowerCase();
    return telltales.some((word) => streamed.includes(word)) ? undefined : update;
  }

  return { event: seal, live };
}
