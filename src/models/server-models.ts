import { logged } from "../platform/log.ts";
import { DrydockError, messageOf } from "../protocol/errors.ts";
import type { Endpoint } from "../protocol/settings.ts";
import { requestJson } from "./http.ts";
import { countOf, field, records, textOf } from "./json.ts";
import type { ModelListing } from "./model-client.ts";

/** What a server says of one of its models. */
export interface ServedModel {
  id: string;
  /** The window that the server gives the model, which may be far less than it was trained for. */
  contextWindow?: number;
  /** False for a model that only makes embeddings. */
  chats?: boolean;
  vision?: boolean;
  tools?: boolean;
  parameters?: number;
  /** Known only for Ollama, where such a model thinks unless it is told not to. */
  thinking?: boolean;
  /** The model's own values, where the server would otherwise override them. */
  sampling?: Record<string, number>;
}

export interface Server {
  /** Without a trailing slash. */
  baseUrl: string;
  key?: string;
  headers?: Record<string, string>;
}

/** Questions about a model hold up the start of a run, and a server that is slow to answer them can still chat. */
const PROBE_MS = 2000;
/** The user is waiting at the model picker. */
const LIST_MS = 5000;
/** Loading a model from a cold disk. The first request would have had to wait for that anyway. */
const LOAD_MS = 30_000;
/** The least that Ollama and LM Studio give a model on loading it. Ollama cuts a longer prompt without a word. */
const UNLOADED_WINDOW = 4096;
/** What Ollama uses where a Modelfile sets none. Its /v1 uses 1.0 for both, whatever the Modelfile says. */
const OLLAMA_SAMPLING = { temperature: 0.8, top_p: 0.9 };

/** `path` is appended to the base URL, whose query (Azure's api-version) stays at the end. */
export function urlOf(baseUrl: string, path: string): string {
  return baseUrl.replace(/(\?.*)?$/, (query) => path + query);
}

export function addressAdvice(baseUrl: string): string {
  return /\/v\d[^/]*(\/|\?|$)/.test(new URL(baseUrl).pathname)
    ? "Check that the server is running and that the base URL is right."
    : `Check that the server is running. Most base URLs end in /v1: try ${urlOf(baseUrl, "/v1")}.`;
}

export function listingOf(endpoint: Endpoint, model: ServedModel): ModelListing {
  const contextWindow = endpoint.contextWindow ?? model.contextWindow;
  return { ref: `${endpoint.id}/${model.id}`, name: model.id, provider: endpoint.id, contextWindow };
}

/** The chat models of a server. Throws if it does not list any. */
export async function listServedModels(server: Server): Promise<ServedModel[]> {
  const { baseUrl } = server;
  const signal = AbortSignal.timeout(LIST_MS);
  const { status, json } = await requestJson(urlOf(baseUrl, "/models"), { ...server, signal }).catch((error) => {
    const cause = signal.aborted ? "no answer" : messageOf(error) || "connection refused";
    throw new DrydockError("model.unreachable", `${baseUrl} cannot be reached (${cause}). ${addressAdvice(baseUrl)}`);
  });
  if (status === 401 || status === 403) {
    throw new DrydockError("model.auth", `${baseUrl} wants a valid API key (HTTP ${status}). Set one for it.`);
  }
  // Ollama with no models says `data: null`.
  if (status !== 200 || (!Array.isArray(json) && field(json, "data") === undefined)) {
    throw new DrydockError(
      "model.bad_endpoint",
      `${baseUrl} does not list its models (HTTP ${status}). ${addressAdvice(baseUrl)} Or name them in the endpoint's "models".`,
    );
  }
  const models = modelsIn(json).filter(({ id }) => !/embed/i.test(id));
  if (models.every((model) => model.contextWindow)) return models;
  const native = await askNativeApi(server, false);
  const described = await Promise.all(models.map(async (model) => ({ ...(await native(model.id)), ...model })));
  return described.filter(({ chats }) => chats !== false);
}

/** As much as the server will quickly say about a model that is about to be used. Never throws. */
export async function describeServedModel(server: Server, id: string): Promise<ServedModel> {
  const listed = modelsIn(await probe(urlOf(server.baseUrl, "/models"), server)).find((model) => model.id === id);
  if (listed?.contextWindow) return listed;
  const native = await askNativeApi(server, true);
  return { ...(await native(id)), ...listed, id };
}

function modelsIn(json: unknown): ServedModel[] {
  return records(Array.isArray(json) ? json : field(json, "data")).flatMap((entry) => {
    const id = textOf(entry.id);
    // vLLM, OpenRouter, Groq, LiteLLM and llama.cpp, in that order.
    const contextWindow = [
      entry.max_model_len,
      entry.context_length,
      entry.context_window,
      entry.max_input_tokens,
      field(entry, "meta", "n_ctx"),
    ]
      .map(countOf)
      .find(Boolean);
    const inputs = field(entry, "architecture", "input_modalities");
    const vision = Array.isArray(inputs) && { vision: inputs.includes("image") };
    const parameters = countOf(field(entry, "meta", "n_params"));
    return id ? [{ id, ...(contextWindow && { contextWindow }), ...(parameters && { parameters }), ...vision }] : [];
  });
}

type Facts = Omit<ServedModel, "id">;

/** llama.cpp, LM Studio and Ollama give a model's real window only through APIs of their own, beside /v1. */
async function askNativeApi(server: Server, load: boolean): Promise<(id: string) => Promise<Facts>> {
  const root = server.baseUrl.replace(/\/v1$/, "");
  const [llamaCpp, lmStudio, ollama] = await Promise.all(
    ["/props", "/api/v0/models", "/api/ps"].map((path) => probe(urlOf(root, path), server)),
  );
  return async (id) => {
    // In router mode llama.cpp says 0 unless a model is named, and naming one loads it.
    const routed = load && field(llamaCpp, "default_generation_settings", "n_ctx") === 0;
    const props = routed
      ? await probe(`${root}/props?model=${encodeURIComponent(id)}`, server, undefined, LOAD_MS)
      : llamaCpp;
    const slotWindow = countOf(field(props, "default_generation_settings", "n_ctx"));
    if (slotWindow) return { contextWindow: slotWindow, vision: field(props, "modalities", "vision") === true };

    const entry = records(field(lmStudio, "data")).find((model) => model.id === id);
    const most = countOf(entry?.max_context_length);
    if (entry && most) {
      const contextWindow = countOf(entry.loaded_context_length) ?? Math.min(most, UNLOADED_WINDOW);
      return { contextWindow, vision: entry.type === "vlm" };
    }
    return field(ollama, "models") === undefined ? {} : askOllama({ ...server, baseUrl: root }, id, ollama, load);
  };
}

async function askOllama(server: Server, id: string, running: unknown, load: boolean): Promise<Facts> {
  const ask = (path: string, body?: object, ms?: number) => probe(urlOf(server.baseUrl, path), server, body, ms);
  const windowIn = (list: unknown) =>
    countOf(records(field(list, "models")).find(({ name }) => name === id || name === `${id}:latest`)?.context_length);

  const shown = await ask("/api/show", { model: id });
  const parameters = textOf(field(shown, "parameters")) ?? "";
  const parameter = (name: string) => {
    const value = new RegExp(`^${name}\\s+([\\d.]+)`, "m").exec(parameters)?.[1];
    return value === undefined ? undefined : Number(value);
  };
  const info = Object.entries(field(shown, "model_info") ?? {});
  const trained = countOf(info.find(([name]) => /^[^.]+\.context_length$/.test(name))?.[1]);
  const configured = countOf(parameter("num_ctx"));
  // A cloud model is never loaded here, and has its whole window.
  const remote = textOf(field(shown, "remote_host")) !== undefined;
  let contextWindow = remote ? trained : configured ? Math.min(configured, trained ?? configured) : windowIn(running);
  if (!contextWindow && !remote && load && shown) {
    // The default depends on the server's settings and memory, and shows only once the model is loaded.
    await ask("/api/generate", { model: id, stream: false }, LOAD_MS);
    contextWindow = windowIn(await ask("/api/ps"));
  }
  const capabilities = field(shown, "capabilities");
  const sampling = Object.entries(OLLAMA_SAMPLING).map(([name, usual]) => [name, parameter(name) ?? usual]);
  return {
    contextWindow: contextWindow ?? (remote ? undefined : UNLOADED_WINDOW),
    parameters: countOf(field(shown, "model_info", "general.parameter_count")),
    ...(!remote && { sampling: Object.fromEntries(sampling) }),
    ...(Array.isArray(capabilities) && {
      chats: capabilities.includes("completion"),
      vision: capabilities.includes("vision"),
      tools: capabilities.includes("tools"),
      thinking: capabilities.includes("thinking"),
    }),
  };
}

async function probe(url: string, server: Server, body?: object, ms = PROBE_MS): Promise<unknown> {
  const options = { ...server, body: body && JSON.stringify(body), signal: AbortSignal.timeout(ms) };
  const answer = await requestJson(url, options).catch(logged("Asking a server about its models"));
  return answer?.status === 200 ? answer.json : undefined;
}
