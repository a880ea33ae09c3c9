import type { Message } from "@earendil-works/pi-ai";
import { BYTES_PER_TOKEN } from "../models/tokens.ts";
import { messageOf } from "../protocol/errors.ts";
import { elide } from "../tools/spill.ts";
import type { Agent } from "./agent.ts";
import { hostFacts } from "./compaction-facts.ts";
import { type Turn, userMessage } from "./history.ts";
import { completeText, systemMessage } from "./model-access.ts";
import { readPrompt } from "./prompts.ts";

/** What stays free for the next reply and its results. */
const RESERVE_SHARE = 0.3;
const MAX_RESERVE_TOKENS = 32_000;
// Shares of the window after a compaction. With the system prompt they leave room for many rounds before the next.
const TAIL_SHARE = 0.2;
const NOTES_SHARE = 0.1;
const FACTS_SHARE = 0.12;
const MAX_NOTES_TOKENS = 3000;
/** How much of the summarising model's window one piece of the log takes. */
const PIECE_SHARE = 0.6;
/** A long result is cut to this for the summary; the agent can read the file again. */
const MAX_ENTRY_BYTES = 3000;
const LEAD = "Earlier messages were removed to save space. These notes stand for them.\n\n";
const FACTS_HEADING = "\n\n# From the host's records\n";

export function isNearlyFull({ transcript, contextWindow: window }: Agent, fixedBytes: number): boolean {
  return transcript.history.tokens(fixedBytes) > window - Math.min(window * RESERVE_SHARE, MAX_RESERVE_TOKENS);
}

/**
 * Replaces the older turns with notes, and returns whether there was anything to replace.
 * `routine` keeps the latest turn, since the model has not seen those results yet, unless it alone is over the window:
 * some servers would cut the prompt without a word. Each `overflow` assumes a smaller window than the last, because
 * the provider has just shown the estimate to be wrong.
 */
export async function compact(
  agent: Agent,
  cause: { kind: "routine" } | { kind: "asked"; focus: string } | { kind: "overflow"; attempt: number },
): Promise<boolean> {
  const { transcript } = agent;
  const { turns } = transcript.history;
  const held = turns.reduce((sum, { bytes }) => sum + bytes, 0);
  const full = agent.contextWindow * BYTES_PER_TOKEN;
  const windowBytes = cause.kind === "overflow" ? Math.min(full, Math.max(held, full / 16)) / cause.attempt : full;

  const lastReply = turns.findLastIndex(({ messages }) => messages[0]?.role === "assistant");
  let from = cause.kind === "overflow" && cause.attempt > 1 ? turns.length : Math.max(0, lastReply);
  // After a plain reply, what the model has yet to see begins with the user's next message.
  const latest = lastReply >= 0 ? turns[from] : undefined;
  if (latest && (latest.messages.length === 1 || latest.bytes > full)) from++;
  if (cause.kind === "asked" || (cause.kind === "overflow" && from === 0)) from = turns.length;
  let room = cause.kind === "asked" ? 0 : windowBytes * TAIL_SHARE;
  room -= turns.slice(from).reduce((sum, { bytes }) => sum + bytes, 0);
  for (; from > 1 && (turns[from - 1]?.bytes ?? 0) <= room; from--) room -= turns[from - 1]?.bytes ?? 0;
  if (from === 0) return false;

  agent.live({ type: "live.activity", text: "Summarising earlier messages" });
  try {
    const focus = cause.kind === "asked" ? cause.focus : "";
    const notes = await summarise(agent, turns.slice(0, from), windowBytes, focus);
    const keepFrom = turns[from]?.seq ?? (transcript.events.at(-1)?.seq ?? 0) + 1;
    const facts = hostFacts(transcript, keepFrom, Math.floor(windowBytes * FACTS_SHARE));
    agent.emit({ type: "chat.compacted", summary: LEAD + notes + FACTS_HEADING + facts, keepFrom });
    return true;
  } finally {
    agent.live({ type: "live.activity", text: undefined });
  }
}

async function summarise(agent: Agent, turns: Turn[], windowBytes: number, focus: string): Promise<string> {
  const { access } = agent;
  const maxTokens = Math.ceil(Math.min(MAX_NOTES_TOKENS, (windowBytes * NOTES_SHARE) / BYTES_PER_TOKEN));
  const maxBytes = maxTokens * (BYTES_PER_TOKEN + 1);
  const entries = turns.flatMap(({ messages }) => messages.map(logEntry));
  let notes = agent.transcript.history.summary?.slice(LEAD.length).split(FACTS_HEADING)[0] ?? "";
  try {
    const model = await access.forRole("summary", { ...agent.model, thinking: "off" });
    const instructions = `${await readPrompt(agent.installDir, "summary")}\n${focus}`.trim();
    const pieceBytes = Math.min(windowBytes, model.client.model.contextWindow * BYTES_PER_TOKEN) * PIECE_SHARE;
    for (const piece of piecesOf(entries, pieceBytes)) {
      const request = `<notes>\n${notes}\n</notes>\n<log>\n${piece}\n</log>\nWrite the updated notes.`;
      const messages = [systemMessage(instructions), userMessage(request, 0)];
      const { signal, emit } = agent;
      const written = await completeText({ model, access, role: "summary", messages, maxTokens, signal, emit });
      if (!written) throw new Error("The model's reply was empty.");
      notes = elide(written, maxBytes);
    }
    return notes;
  } catch (error) {
    agent.signal.throwIfAborted();
    agent.emit({ type: "notice", text: `No summary could be written, so an excerpt is kept. ${messageOf(error)}` });
    return elide([notes, ...entries.map((entry) => elide(entry, 300))].join("\n"), maxBytes);
  }
}

function logEntry(message: Message): string {
  const blocks = typeof message.content === "string" ? [message.content] : message.content;
  const texts = blocks.map((block) => {
    if (typeof block === "string") return block;
    if (block.type === "toolCall") return `${block.name}(${JSON.stringify(block.arguments)})`;
    return block.type === "text" ? block.text : "";
  });
  return `${message.role}: ${texts
    .filter(Boolean)
    .map((text) => elide(text, MAX_ENTRY_BYTES))
    .join("\n")}`;
}

function piecesOf(entries: string[], limit: number): string[] {
  const pieces: string[] = [];
  for (const entry of entries.map((text) => elide(text, limit))) {
    const last = pieces.at(-1);
    if (last !== undefined && Buffer.byteLength(last) + Buffer.byteLength(entry) < limit)
      pieces[pieces.length - 1] = `${last}\n${entry}`;
    else pieces.push(entry);
  }
  return pieces;
}
