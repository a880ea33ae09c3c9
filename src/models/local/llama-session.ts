import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { grammarSchema } from "./call-grammar.ts";
import type { ChatWrapper, LlamaModel, LlamaModule, Sequence } from "./llama-api.ts";
import type { Load, Piece, Report, Turn } from "./messages.ts";

/** The prompt and tools alone fill much of a smaller window. */
const MIN_CONTEXT = 4096;
/** With less room than this no call fits, and the chat should be compacted. */
const MIN_REPLY_TOKENS = 256;
/** Markup that the library adds around a reply. If the window filled, it would silently drop the oldest messages. */
const MARKUP_TOKENS = 64;
/** The prompt is read in steps, so that progress shows and Stop is heard. A GPU needs long ones to be efficient. */
const STEP_TOKENS = { cpu: 64, gpu: 512 };
/** Low, since most of a reply is a call or copied code. A repeat penalty is off for the same reason. */
const SAMPLING = { temperature: 0.3, topK: 20, topP: 0.8, repeatPenalty: false } as const;

/** A loaded model and its KV cache. */
export class LlamaSession {
  private readonly wrappers = new Map<boolean, ChatWrapper>();

  private constructor(
    private readonly module: LlamaModule,
    private readonly model: LlamaModel,
    private readonly sequence: Sequence,
    private readonly report: (report: Report) => void,
  ) {}

  static async load(load: Load, report: (report: Report) => void): Promise<LlamaSession> {
    const entry = path.join(load.runtimeDir, "node_modules/node-llama-cpp/dist/index.js");
    const module: LlamaModule = await import(pathToFileURL(entry).href);
    const llama = await module.getLlama({
      gpu: load.gpu && { type: "auto", exclude: ["cuda"] },
      build: "never",
      skipDownload: true,
      progressLogs: false,
    });
    // The library uses at least four threads, and more threads than cores is many times slower.
    llama.maxThreads = Math.min(llama.cpuMathCores, os.availableParallelism());
    const model = await llama.loadModel({
      modelPath: load.modelFile,
      onLoadProgress: (fraction) => report({ type: "loading", fraction }),
    });
    const max = Math.min(load.maxContext, model.trainContextSize);
    const context = await model.createContext({ contextSize: { min: Math.min(MIN_CONTEXT, max), max } });
    const sequence = context.getSequence();
    const device = llama.gpu && model.gpuLayers > 0 ? { metal: "Metal", vulkan: "Vulkan" }[llama.gpu] : "CPU";
    report({ type: "loaded", contextSize: sequence.contextSize, device });
    return new LlamaSession(module, model, sequence, report);
  }

  async answer(turn: Turn, signal: AbortSignal): Promise<Report> {
    const { sequence } = this;
    const chatWrapper = this.wrapperFor(turn);
    const { contextText } = chatWrapper.generateContextState({ chatHistory: turn.history });
    const prompt = contextText.tokenize(this.model.tokenizer);
    const room = sequence.contextSize - prompt.length - MARKUP_TOKENS;
    if (room < MIN_REPLY_TOKENS) {
      const message = `The chat takes ${prompt.length} tokens, and the model's context window holds ${sequence.contextSize}. Use /compact, or choose a model with a larger window.`;
      return { type: "failed", code: "model.overflow", message };
    }
    await this.read(prompt, signal);

    const before = sequence.tokenMeter.usedOutputTokens;
    const write = (piece: Piece) => {
      if (!piece.text) return;
      this.report({ type: "written", tokens: sequence.tokenMeter.usedOutputTokens - before });
      this.report(piece);
    };
    const maxTokens = Math.min(turn.maxTokens, room);
    const constrained = Object.entries(turn.tools).map(([name, tool]) => [
      name,
      { ...tool, params: grammarSchema(tool.params) },
    ]);
    const chat = new this.module.LlamaChat({ contextSequence: sequence, chatWrapper });
    const { metadata } = await chat.generateResponse(turn.history, {
      ...SAMPLING,
      temperature: turn.temperature ?? SAMPLING.temperature,
      functions: constrained.length > 0 ? Object.fromEntries(constrained) : undefined,
      maxTokens,
      budgets: { thoughtTokens: turn.thinking ? Math.floor(maxTokens / 2) : 0 },
      signal,
      onResponseChunk: ({ segmentType, text }) =>
        write({ type: segmentType === "thought" ? "thinking" : "text", text }),
      onFunctionCallParamsChunk: ({ callIndex, functionName, paramsChunk }) =>
        write({ type: "call", index: callIndex, name: functionName, text: paramsChunk }),
    });
    this.report({ type: "written", tokens: sequence.tokenMeter.usedOutputTokens - before });
    return { type: "done", cutOff: metadata.stopReason === "maxTokens" };
  }

  /** Brings the cache up to the prompt, less the last token, from which the reply is sampled. */
  private async read(prompt: number[], signal: AbortSignal): Promise<void> {
    const { sequence } = this;
    const tokens = prompt.slice(0, -1);
    await sequence.adaptStateToTokens(tokens, false);
    const cached = sequence.nextTokenIndex;
    const step = this.model.gpuLayers > 0 ? STEP_TOKENS.gpu : STEP_TOKENS.cpu;
    for (let read = cached; ; read += step) {
      signal.throwIfAborted();
      this.report({ type: "reading", read: Math.min(read, tokens.length), cached, total: prompt.length });
      if (read >= tokens.length) return;
      await sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(read, read + step));
    }
  }

  /** The model's chat format, showing it the tools as declared and not as spelled out for the grammar. */
  private wrapperFor({ thinking, tools }: Turn): ChatWrapper {
    const wrapper = this.wrappers.get(thinking) ?? this.resolveWrapper(thinking);
    this.wrappers.set(thinking, wrapper);
    const generateContextState: ChatWrapper["generateContextState"] = (options) =>
      wrapper.generateContextState({ ...options, availableFunctions: tools });
    return Object.assign(Object.create(wrapper), { generateContextState });
  }

  private resolveWrapper(thinking: boolean): ChatWrapper {
    const template = this.model.fileInfo.metadata.tokenizer?.chat_template ?? "";
    // ChatML models are trained on JSON in <tool_call> tags, but where a template differs at all from Qwen's own, the
    // library falls back on a call syntax that none of them has seen.
    if (!template.includes("<|im_start|>") || /<function=|<\|tool_|<\|im_sep\|>/.test(template)) {
      return this.module.resolveChatWrapper(this.model);
    }
    const thoughts = !thinking && template.includes("enable_thinking") ? "discourage" : "auto";
    // Results as they are: quoted as JSON, every line break and quote in a file would be escaped.
    return new this.module.QwenChatWrapper({ thoughts, _flatFunctionResultString: true });
  }
}
