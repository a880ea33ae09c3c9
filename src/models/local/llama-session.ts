import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { ChatFormat } from "./chat-format.ts";
import { generateOther, generateTagged, type Loaded } from "./generation.ts";
import type { LlamaModule } from "./llama-api.ts";
import type { Load, Piece, Report, Turn } from "./messages.ts";

/** The prompt and tools alone fill much of a smaller window. */
const MIN_CONTEXT = 4096;
/** With less room than this no call fits, and the chat should be compacted. */
const MIN_REPLY_TOKENS = 256;
/** Markup that the library adds around a reply. If the window filled, it would silently drop the oldest messages. */
const MARKUP_TOKENS = 64;
/** The prompt is read in steps, so that progress shows and Stop is heard. A GPU needs long ones to be efficient. */
const STEP_TOKENS = { cpu: 64, gpu: 512 };

/** A loaded model and its KV cache. */
export class LlamaSession {
  private readonly format: ChatFormat;

  private constructor(
    private readonly loaded: Loaded,
    private readonly report: (report: Report) => void,
  ) {
    this.format = new ChatFormat(loaded.module, loaded.model);
  }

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
    return new LlamaSession({ module, llama, model, sequence }, report);
  }

  async answer(turn: Turn, signal: AbortSignal): Promise<Report> {
    const { model, sequence } = this.loaded;
    const chatWrapper = this.format.wrapperFor(turn);
    const { contextText } = chatWrapper.generateContextState({ chatHistory: turn.history });
    const prompt = contextText.tokenize(model.tokenizer);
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
    const generate = this.format.tagged && !turn.replySchema ? generateTagged : generateOther;
    const lastToken = prompt.at(-1) ?? 0;
    const { cutOff } = await generate(this.loaded, { turn, chatWrapper, lastToken, maxTokens, signal, write });
    this.report({ type: "written", tokens: sequence.tokenMeter.usedOutputTokens - before });
    return { type: "done", cutOff };
  }

  /** Brings the cache up to the prompt, less the last token, from which the reply is sampled. */
  private async read(prompt: number[], signal: AbortSignal): Promise<void> {
    const { model, sequence } = this.loaded;
    const tokens = prompt.slice(0, -1);
    await sequence.adaptStateToTokens(tokens, false);
    const cached = sequence.nextTokenIndex;
    const step = model.gpuLayers > 0 ? STEP_TOKENS.gpu : STEP_TOKENS.cpu;
    for (let read = cached; ; read += step) {
      signal.throwIfAborted();
      this.report({ type: "reading", read: Math.min(read, tokens.length), cached, total: prompt.length });
      if (read >= tokens.length) return;
      await sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(read, read + step));
    }
  }
}
