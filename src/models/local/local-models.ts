import fs from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import type { Api, Model, TranscriptContext } from "@earendil-works/pi-ai";
import { DrydockError, type Failure, messageOf } from "../../protocol/errors.ts";
import { type ModelListing, type ModelStreamOptions, NO_PRICE, type OpenedModel } from "../model-client.ts";
import { ReplyBuilder } from "../reply-builder.ts";
import { formatBytes } from "./download.ts";
import { trainedContext } from "./gguf.ts";
import { Installer, type InstallOptions } from "./installer.ts";
import type { Report } from "./messages.ts";
import { type ModelName, parseModelName } from "./model-name.ts";
import { ModelProcess } from "./model-process.ts";
import { ModelStore } from "./model-store.ts";
import { describe, type Facts, follower } from "./progress.ts";
import { historyOf } from "./turn.ts";

/** Room for a sizeable file in one call, and an end to a model that repeats itself at a few tokens a second. */
const MAX_REPLY_TOKENS = 4096;
/** At the usual 4-bit quantisations. */
const PARAMETERS_PER_BYTE = 1.6;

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
    const file = name.kind === "file" ? name.file : (await this.store.find(name))?.file;
    const maxContext = Math.min(this.maxContext(), (file && (await trainedContext(file))) || Number.POSITIVE_INFINITY);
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
      // Loading, within the first request, may find memory for less.
      get contextWindow() {
        return facts.contextSize ?? maxContext;
      },
      get maxTokens() {
        return Math.min(MAX_REPLY_TOKENS, Math.floor(this.contextWindow / 2));
      },
    };
    return {
      model,
      stream: (context, options) => this.stream({ name, model, facts, maxContext }, context, options),
      // Only for a name that does not say: the file's size depends on its quantisation too.
      parameters:
        file && !/\d[bm](?![a-z])/i.test(model.name) ? (await fs.stat(file)).size * PARAMETERS_PER_BYTE : undefined,
    };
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
    const reply = new ReplyBuilder(model);
    // Free, which is not the same as having no known price.
    reply.count({ cost: { ...NO_PRICE, total: 0, totalFromProvider: true } });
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
        thinking: options.reasoning !== undefined && !options.replySchema,
        replySchema: options.replySchema,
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
      .catch((error) => {
        const failure = failureOf(error);
        reply.fail(failure.message, failure);
      })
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

const titleOf = (id: string) => path.basename(id).replace(/-GGUF(?=:|$)|\.gguf$/i, "");

/** A dialog that stays open after Stop must not hold up the next request. */
function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

function failureOf(error: unknown): Failure {
  const known = error instanceof DrydockError;
  const code = known ? error.code : "model.unavailable";
  const message = known ? error.message : `The built-in model failed (${messageOf(error)}). Fix that, then retry.`;
  return { code, message, retryable: code === "model.crashed" || code === "model.unreachable", userRetryable: true };
}
