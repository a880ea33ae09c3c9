import fs from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import type { Api, Model, TranscriptContext } from "@earendil-works/pi-ai";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { type ModelListing, type ModelStreamOptions, NO_PRICE, type OpenedModel } from "../model-client.ts";
import { formatBytes } from "./download.ts";
import { Installer, type InstallOptions } from "./installer.ts";
import { LocalReply } from "./local-reply.ts";
import type { Report } from "./messages.ts";
import { type ModelName, parseModelName } from "./model-name.ts";
import { ModelProcess } from "./model-process.ts";
import { ModelStore } from "./model-store.ts";
import { historyOf } from "./turn.ts";

/** Room for a sizeable file in one call, and an end to a model that repeats itself at a few tokens a second. */
const MAX_REPLY_TOKENS = 4096;
const STATUS_MS = 500;

/** What was measured of a model in this session. */
interface Facts {
  contextSize?: number;
  device?: string;
  firstTokenS?: number;
  tokensPerS?: number;
}

/** The built-in models. Requests take turns, since one model already uses the whole machine. */
export class LocalModels {
  private readonly store: ModelStore;
  private readonly installer: Installer;
  private readonly process: ModelProcess;
  private readonly facts = new Map<string, Facts>();
  private readonly disposed = new AbortController();
  private queue = Promise.resolve();

  constructor(private readonly options: InstallOptions) {
    this.store = new ModelStore(path.join(options.home, "models"));
    this.installer = new Installer(options, this.store);
    this.process = new ModelProcess(path.join(options.installDir, "dist", "llama.worker.js"), options.env);
  }

  /** The suggested model, those downloaded, and the files that have been used in this session. */
  async list(suggested: { id: string; bytes: number }): Promise<ModelListing[]> {
    const stored = new Map((await this.store.list()).map(({ id, bytes }) => [id, bytes]));
    return [...new Set([suggested.id, ...stored.keys(), ...this.facts.keys()])].map((id) => {
      const bytes = stored.get(id);
      const size = bytes ? formatBytes(bytes) : id === suggested.id && `${formatBytes(suggested.bytes)} download`;
      const facts = this.facts.get(id) ?? {};
      const detail = ["Runs on this machine", size, describe(facts)].filter(Boolean).join(" · ");
      return { ref: `local/${id}`, name: titleOf(id), provider: "local", contextWindow: facts.contextSize, detail };
    });
  }

  async open(id: string): Promise<OpenedModel> {
    const name = parseModelName(id);
    if (name.kind === "file") await checkGguf(name.file);
    const maxContext = this.maxContext();
    const facts = this.facts.get(id) ?? {};
    this.facts.set(id, facts);
    const model: Model<Api> = {
      id,
      name: titleOf(id),
      api: "llama.cpp",
      provider: "local",
      baseUrl: "",
      input: ["text"],
      reasoning: true,
      cost: NO_PRICE,
      // The real size is known only once the model has loaded, within the first request.
      get contextWindow() {
        return facts.contextSize ?? maxContext;
      },
      get maxTokens() {
        return Math.min(MAX_REPLY_TOKENS, Math.floor(this.contextWindow / 2));
      },
    };
    return { model, stream: (context, options) => this.stream({ name, model, facts, maxContext }, context, options) };
  }

  dispose(): void {
    this.disposed.abort();
    this.process.end();
  }

  private stream(
    { name, model, facts, maxContext }: { name: ModelName; model: Model<Api>; facts: Facts; maxContext: number },
    context: TranscriptContext,
    options: ModelStreamOptions,
  ) {
    const reply = new LocalReply(model);
    const signal = AbortSignal.any([this.disposed.signal, ...(options.signal ? [options.signal] : [])]);
    const onActivity = (text: string) => void (reply.ended || options.onActivity?.(text));
    // The user does not wait for the model to notice Stop; only the next request does.
    const abort = () => reply.abort();
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();

    const answer = async () => {
      signal.throwIfAborted();
      const installed = await untilAborted(this.installer.install(name, { signal, onActivity }), signal);
      const turn = {
        ...historyOf(context),
        thinking: options.reasoning !== undefined,
        maxTokens: options.maxTokens ?? model.maxTokens,
        temperature: options.temperature,
      };
      const follow = follower(model, facts, reply, onActivity);
      const onReport = (report: Report) => {
        void options.onProviderStreamEvent?.(report, model);
        follow(report);
      };
      await this.process.run({ ...installed, maxContext }, turn, onReport, signal);
    };
    this.queue = this.queue
      .then(answer)
      .catch((error) => reply.fail(error))
      .finally(() => signal.removeEventListener("abort", abort));
    return reply.events;
  }

  /** The default model's cache takes 2.4 GB for each 16k tokens. */
  private maxContext(): number {
    const given = this.options.env.DRYDOCK_LOCAL_CONTEXT?.trim();
    if (!given) return os.totalmem() > 20e9 ? 32_768 : 16_384;
    if (/^\d+$/.test(given) && Number(given) >= 1024) return Number(given);
    throw new DrydockError(
      "model.bad_setting",
      `DRYDOCK_LOCAL_CONTEXT is "${given}". Set it to a number of tokens, 1024 or more, or unset it.`,
    );
  }
}

/** Applies one turn's reports to the reply, the measurements and the status line. */
function follower(model: Model<Api>, facts: Facts, reply: LocalReply, show: (text: string) => void) {
  let readingAt: number | undefined;
  let first: { at: number; tokens: number } | undefined;
  let shownAt = Number.NEGATIVE_INFINITY;
  return (report: Report) => {
    const now = performance.now();
    switch (report.type) {
      case "loading":
        if (now - shownAt < STATUS_MS) return;
        shownAt = now;
        return show(`Loading ${model.name} (${Math.floor(report.fraction * 100)}%)`);
      case "loaded":
        return void Object.assign(facts, { contextSize: report.contextSize, device: report.device });
      case "reading":
        readingAt ??= now;
        reply.count({ input: report.total - report.cached, cacheRead: report.cached });
        return show(`Reading the prompt: ${count(report.read)} of ${count(report.total)} tokens`);
      case "written": {
        const isFirst = !first;
        first ??= { at: now, tokens: report.tokens };
        reply.count({ output: report.tokens });
        facts.firstTokenS = (first.at - (readingAt ?? first.at)) / 1000;
        if (report.tokens > first.tokens) facts.tokensPerS = (report.tokens - first.tokens) / ((now - first.at) / 1000);
        if (!isFirst && now - shownAt < STATUS_MS) return;
        shownAt = now;
        return show(describe(facts));
      }
      case "done":
        show(describe(facts));
        return reply.finish(report.cutOff);
      case "failed":
        return;
      default:
        return reply.add(report);
    }
  };
}

const count = (tokens: number) => tokens.toLocaleString("en-US");
const titleOf = (id: string) => path.basename(id).replace(/-GGUF(?=:|$)|\.gguf$/i, "");

function describe({ device, contextSize, firstTokenS, tokensPerS }: Facts): string {
  return [
    device,
    contextSize && `${count(contextSize)}-token context`,
    firstTokenS !== undefined && `first token in ${firstTokenS.toFixed(1)} s`,
    tokensPerS && `${tokensPerS.toFixed(1)} tokens/s`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** A dialog that stays open after Stop must not hold up the next request. */
function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

async function checkGguf(file: string): Promise<void> {
  const magic = Buffer.alloc(4);
  try {
    const handle = await fs.open(file);
    await handle.read(magic).finally(() => handle.close());
  } catch (error) {
    throw new DrydockError("model.unknown", `${file} cannot be read (${messageOf(error)}). Name a .gguf file.`);
  }
  if (magic.toString("latin1") !== "GGUF") {
    throw new DrydockError("model.unknown", `${file} is not a GGUF model. Name a .gguf file.`);
  }
}
