import { grammarSchema } from "./call-grammar.ts";
import type { ChatWrapper, Functions, Grammar, Llama, LlamaModel, LlamaModule, Sequence } from "./llama-api.ts";
import type { Piece, Turn } from "./messages.ts";
import { TaggedReader } from "./tagged-reader.ts";

export interface Loaded {
  module: LlamaModule;
  llama: Llama;
  model: LlamaModel;
  sequence: Sequence;
}

/** A reply to be written, with all of its prompt but `lastToken` in the KV cache. */
export interface Generation {
  turn: Turn;
  chatWrapper: ChatWrapper;
  lastToken: number;
  maxTokens: number;
  signal: AbortSignal;
  write(piece: Piece): void;
}

/** Cool, since most of a reply is a call or copied code. */
const sampling = ({ temperature = 0.3 }: Turn) => ({ temperature, topK: 20, topP: 0.8 });
/** A small model can repeat a sentence for ever. Calls and replies without tools are exempt, since they copy code. */
const REPEATS = { penalty: 1.1, maxPunishTokens: 64 };
/** The most tokens that one character can be split over. */
const CHARACTER_TOKENS = 4;

/**
 * Writes a reply in Qwen's format, with one grammar over each whole call. The library's own loop constrains only the
 * arguments, which forbids the token `"}}` that the model would end on, and so pushes it to invent further arguments.
 */
export async function generateTagged(loaded: Loaded, generation: Generation): Promise<{ cutOff: boolean }> {
  const { module, llama, model, sequence } = loaded;
  const { turn, lastToken, maxTokens, signal, write } = generation;
  const grammar = Object.keys(turn.tools).length > 0 ? await callGrammar(llama, turn.tools) : undefined;
  // Prose after a call is the model making up the call's result, so the reply ends there.
  let called = false;
  let over = false;
  const reader = new TaggedReader(grammar !== undefined, (piece) => {
    called ||= piece.type === "call";
    over ||= called && piece.type === "text" && piece.text.trim() !== "";
    if (!over) write(piece);
  });
  const constrain = () =>
    reader.inCall && grammar ? new module.LlamaGrammarEvaluationState({ model, grammar }) : undefined;
  let state = constrain();
  const written = [lastToken];
  let shown = written.length;
  let proseFrom = written.length;
  for await (const token of sequence.evaluate([...written], {
    ...sampling(turn),
    grammarEvaluationState: () => state,
    repeatPenalty: {
      ...REPEATS,
      punishTokens: () => (state || !grammar ? [] : written.slice(proseFrom).slice(-REPEATS.maxPunishTokens)),
    },
  })) {
    signal.throwIfAborted();
    written.push(token);
    const text = model.detokenize(written.slice(shown), true, written.slice(shown - 1, shown));
    if (!text.endsWith("\ufffd") || written.length - shown >= CHARACTER_TOKENS) {
      shown = written.length;
      reader.add(text);
    }
    state = reader.inCall ? (state ?? constrain()) : undefined;
    if (state) proseFrom = written.length;
    if (over || written.length > maxTokens) break;
  }
  reader.end();
  return { cutOff: !over && written.length > maxTokens };
}

/** Writes a reply under a schema, or in any other format that the library knows, or works out from the model's template. */
export async function generateOther(
  { module, llama, sequence }: Loaded,
  generation: Generation,
): Promise<{ cutOff: boolean }> {
  const { turn, chatWrapper, maxTokens, signal, write } = generation;
  const tools = Object.entries(turn.tools).map(([name, tool]) => [
    name,
    { ...tool, params: grammarSchema(tool.params) },
  ]);
  const chat = new module.LlamaChat({ contextSequence: sequence, chatWrapper });
  const { metadata } = await chat.generateResponse(turn.history, {
    ...sampling(turn),
    repeatPenalty: false,
    ...(turn.replySchema
      ? { grammar: await llama.createGrammarForJsonSchema(grammarSchema(turn.replySchema)) }
      : { functions: tools.length > 0 ? Object.fromEntries(tools) : undefined }),
    maxTokens,
    budgets: { thoughtTokens: turn.thinking ? Math.floor(maxTokens / 2) : 0 },
    signal,
    onResponseChunk: ({ segmentType, text }) => write({ type: segmentType === "thought" ? "thinking" : "text", text }),
    onFunctionCallParamsChunk: ({ callIndex, functionName, paramsChunk }) =>
      write({ type: "call", index: callIndex, name: functionName, text: paramsChunk }),
  });
  return { cutOff: metadata.stopReason === "maxTokens" };
}

async function callGrammar(llama: Llama, tools: Functions): Promise<Grammar> {
  const oneOf = Object.entries(tools).map(([name, { params }]) => ({
    type: "object",
    properties: { name: { const: name }, arguments: grammarSchema({ type: "object", ...params }) },
  }));
  const { grammar } = await llama.createGrammarForJsonSchema({ oneOf });
  return llama.createGrammar({ grammar: `${grammar.replace(/^root ::=/m, "call ::=")}\nroot ::= [ \\n]? call\n` });
}
