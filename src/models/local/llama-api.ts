/** The part of node-llama-cpp that Drydock uses. The package is not installed with the rest, so nor are its types. */

export interface LlamaModule {
  getLlama(options: object): Promise<Llama>;
  resolveChatWrapper(model: LlamaModel): ChatWrapper;
  QwenChatWrapper: new (options: object) => ChatWrapper;
  LlamaChat: new (options: { contextSequence: Sequence; chatWrapper: ChatWrapper }) => LlamaChat;
  LlamaGrammarEvaluationState: new (options: { model: LlamaModel; grammar: Grammar }) => object;
}

export interface Grammar {
  /** In GBNF. */
  grammar: string;
}

export interface Llama {
  gpu: "metal" | "vulkan" | false;
  cpuMathCores: number;
  maxThreads: number;
  createGrammar(options: Grammar): Promise<Grammar>;
  createGrammarForJsonSchema(schema: object): Promise<Grammar>;
  loadModel(options: { modelPath: string; onLoadProgress(fraction: number): void }): Promise<LlamaModel>;
}

export interface LlamaModel {
  /** In bytes. */
  size: number;
  tokenize(text: string, specialTokens: boolean): number[];
  gpuLayers: number;
  trainContextSize: number;
  tokenizer: unknown;
  detokenize(tokens: number[], specialTokens: boolean, tokensBefore: number[]): string;
  fileInfo: { metadata: { tokenizer?: { chat_template?: string } } };
  createContext(options: { contextSize: { min: number; max: number } }): Promise<{ getSequence(): Sequence }>;
}

/** The tokens in the KV cache. */
export interface Sequence {
  contextSize: number;
  nextTokenIndex: number;
  adaptStateToTokens(tokens: number[], allowShift: boolean): Promise<void>;
  evaluateWithoutGeneratingNewTokens(tokens: number[]): Promise<void>;
  /** Yields the tokens that follow, until the model ends its turn. */
  evaluate(
    tokens: number[],
    options: { grammarEvaluationState(): object | undefined; repeatPenalty: { punishTokens(): number[] } },
  ): AsyncIterable<number>;
  tokenMeter: { usedOutputTokens: number };
}

export type Functions = Record<string, { description: string; params: object }>;

export interface FunctionCall {
  type: "functionCall";
  name: string;
  params: unknown;
  result: string;
  /** The first call of a reply. */
  startsNewChunk: boolean;
}

export interface Thought {
  type: "segment";
  segmentType: "thought";
  text: string;
  ended: boolean;
  raw: { type: "specialTokensText"; value: string }[];
}

/** One model item holds everything between two user messages, tool results included. */
export type HistoryItem =
  { type: "system" | "user"; text: string } | { type: "model"; response: (string | FunctionCall | Thought)[] };

export interface ChatWrapper {
  generateContextState(options: { chatHistory: HistoryItem[]; availableFunctions?: Functions }): {
    contextText: { tokenize(tokenizer: unknown): number[] };
  };
}

interface LlamaChat {
  generateResponse(
    history: HistoryItem[],
    options: {
      functions?: Functions;
      grammar?: Grammar;
      maxTokens: number;
      temperature: number;
      topK: number;
      topP: number;
      repeatPenalty: false;
      budgets: { thoughtTokens: number };
      signal: AbortSignal;
      onResponseChunk(chunk: { type?: "segment"; segmentType?: string; text: string }): void;
      onFunctionCallParamsChunk(chunk: { callIndex: number; functionName: string; paramsChunk: string }): void;
    },
  ): Promise<{ metadata: { stopReason: string } }>;
}
