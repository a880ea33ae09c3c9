import type { Agent } from "../../agent/agent.ts";
import { userMessage } from "../../agent/history.ts";
import { type Completion, complete, systemMessage } from "../../agent/model-access.ts";
import { isBlank, LINE_BREAK } from "../../workspace/text/lines.ts";

// The three kinds of request that guided mode makes. Each is one message without tools, after the same system prompt.

const CHOICE_TOKENS = 80;
const ANSWER_TOKENS = 400;
/** The first try is the model's best guess. Later ones must differ from it. */
const RETRY_TEMPERATURE = 0.7;
const OPENING_FENCE = /^[ \t]*(`{3,})[^`\n]*\n/m;

/** Undefined if the reply names none of the options, as it may where a server ignores the schema. */
export async function choose<T extends string>(agent: Agent, prompt: string, options: T[]): Promise<T | undefined> {
  const replySchema = { type: "object", properties: { answer: { enum: options } }, required: ["answer"] };
  const { text } = await request(agent, prompt, { maxTokens: CHOICE_TOKENS, replySchema });
  // A sentence begins with a capital, which the option may lack.
  const words = options.some((option) => text.includes(option)) ? text : text.toLowerCase();
  const places = options.map((option) => ({ option, at: words.indexOf(option) })).filter(({ at }) => at >= 0);
  return places.sort((a, b) => a.at - b.at || b.option.length - a.option.length)[0]?.option;
}

/** An answer for the user, who sees it as it is written. */
export async function answer(agent: Agent, prompt: string): Promise<string> {
  const { text, cutOff } = await request(agent, prompt, {
    maxTokens: ANSWER_TOKENS,
    onText: (delta) => {
      agent.live({ type: "live.delta", index: 0, part: "text", text: delta });
      return false;
    },
  });
  return cutOff ? `${text} …` : text;
}

/** The lines of the reply's code block, or undefined if that was cut off. Whatever follows the block is not waited for. */
export async function writeCode(
  agent: Agent,
  prompt: string,
  { maxTokens, isRetry, isProse }: { maxTokens: number; isRetry: boolean; isProse: boolean },
): Promise<{ lines: string[]; isFenced: boolean } | undefined> {
  const { text, cutOff } = await request(agent, prompt, {
    maxTokens,
    temperature: isRetry ? RETRY_TEMPERATURE : 0,
    // A server that ends the reply itself still reports its tokens. In Markdown, a fence may be part of the text.
    stop: isProse ? undefined : ["\n```\n\n"],
    onText: (_, written) => /\S/.test(codeBlockIn(written)?.rest ?? ""),
  });
  const block = codeBlockIn(text);
  if (cutOff && block?.rest === undefined) return undefined;
  const lines = (block?.code ?? text).split(LINE_BREAK);
  return { lines: lines.slice(0, lines.findLastIndex((line) => !isBlank(line)) + 1), isFenced: block !== undefined };
}

/** `rest` is what follows the closing fence, once there is one. */
function codeBlockIn(reply: string): { code: string; rest?: string } | undefined {
  const opening = OPENING_FENCE.exec(reply);
  if (!opening) return undefined;
  const lines = reply.slice(opening.index + opening[0].length).split("\n");
  const fence = opening[1] ?? "";
  // A model may put Markdown that has fences of its own in a fence of the same length.
  let depth = 1;
  const end = lines.findIndex((line) => {
    if (line.startsWith(fence)) depth += /^`+\s*$/.test(line) ? -1 : 1;
    return depth === 0;
  });
  return end < 0
    ? { code: lines.join("\n") }
    : { code: lines.slice(0, end).join("\n"), rest: lines.slice(end + 1).join("\n") };
}

/** A file's text under its name, fenced as the model should fence its reply. */
export function fenced(title: string, path: string, text: string): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${title}:\n${fence}${/\.(\w+)$/.exec(path)?.[1] ?? "text"}\n${text}\n${fence}`;
}

function request(
  agent: Agent,
  prompt: string,
  options: Pick<Completion, "maxTokens" | "temperature" | "stop" | "replySchema" | "onText">,
) {
  const { model, access, signal, emit, live } = agent;
  return complete({
    ...{ model, access, signal, emit, role: "main", temperature: 0, ...options },
    messages: [systemMessage(agent.system), userMessage(prompt, 0)],
    onActivity: (text) => live({ type: "live.activity", text }),
  });
}
