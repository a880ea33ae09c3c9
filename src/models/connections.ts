import type { TranscriptContext } from "@earendil-works/pi-ai";
import type { ConnectionEntry, ConnectionForm, TestOutcome } from "../protocol/connections.ts";
import { messageOf } from "../protocol/errors.ts";
import { isRecord } from "../protocol/schema.ts";
import type { Endpoint, ProviderSettings, Settings } from "../protocol/settings.ts";
import { type CatalogueOptions, ModelCatalogue } from "./catalogue.ts";
import { mistake, toForm, toSettings } from "./connection-form.ts";
import { field } from "./json.ts";
import { PROVIDER_KEYS, type Secrets } from "./keys.ts";
import type { ModelClient, ModelMessage } from "./model-client.ts";
import type { SignInDialog } from "./sign-in.ts";

/** The providers that the page lists first, each with the model that it offers at the start. */
export const SUGGESTED_MODELS: Record<string, string> = {
  anthropic: "claude-sonnet-5-5",
  openai: "gpt-6.2-sol",
  google: "gemini-3.8-flash",
  openrouter: "anthropic/claude-sonnet-5.5",
  "amazon-bedrock": "global.anthropic.claude-sonnet-5-5",
  azure: "gpt-5.5",
  "google-vertex": "gemini-3.8-flash",
};
/** A local server may have to load the model first. */
const TEST_MS = 90_000;
/** Each refusal that a client learns from costs one request. */
const TEST_ATTEMPTS = 4;

export interface ConnectionStore extends CatalogueOptions {
  secrets: Required<Secrets>;
  /** A setting as it is written, so that an entry which is not valid is kept for the user to correct. */
  written(name: "endpoints" | "providers"): unknown;
  write(name: "endpoints" | "providers", value: unknown): Promise<void>;
}

/** A form, understood. `secret` is what would be stored for it. */
interface Candidate {
  id: string;
  settings: ProviderSettings;
  endpoint?: Endpoint;
  secret: string | undefined;
}

/** Adds, tests, corrects and removes the user's providers and servers. */
export class Connections {
  /** Sign-ins that wait for their test. */
  private readonly unsaved = new Map<string, string>();

  constructor(private readonly store: ConnectionStore) {}

  async list(): Promise<ConnectionEntry[]> {
    const { endpoints = [], providers = {}, model: current = "" } = this.store.settings();
    const catalogue = new ModelCatalogue(this.store);
    const formOf = (id: string, settings: ProviderSettings = {}) => ({
      ...toForm(id, settings),
      model: current.startsWith(`${id}/`) ? current.slice(id.length + 1) : (SUGGESTED_MODELS[id] ?? ""),
    });
    const servers = endpoints.map(async (endpoint): Promise<ConnectionEntry> => {
      const access = (await this.store.secrets.get(endpoint.id)) ? "key" : undefined;
      return {
        name: endpoint.id,
        kind: "server",
        access,
        saved: true,
        form: formOf(endpoint.id, endpoint),
        models: [],
      };
    });
    const rank = (id: string) => Object.keys(SUGGESTED_MODELS).indexOf(id) + 1 || Number.MAX_SAFE_INTEGER;
    const hosted = (await catalogue.providers())
      .filter(({ id }) => !endpoints.some((endpoint) => endpoint.id === id))
      .sort((a, b) => rank(a.id) - rank(b.id))
      .map(async ({ id, name, access }): Promise<ConnectionEntry> => {
        const saved = id in providers || (await this.store.secrets.get(id)) !== undefined;
        return {
          name,
          kind: "provider",
          access,
          saved,
          form: formOf(id, providers[id]),
          models: await idsOf(catalogue, id),
        };
      });
    return Promise.all([...servers, ...hosted]);
  }

  /** Sends one short request with what the form holds, and stores nothing. */
  async test(form: ConnectionForm): Promise<TestOutcome> {
    return this.tryOut(await this.understand(form), form.model.trim());
  }

  /** Stores the form if its test passes, or untested if the user insists. `id` is then what it is stored under. */
  async save(form: ConnectionForm, { insist = false } = {}): Promise<TestOutcome & { id?: string }> {
    const candidate = await this.understand(form);
    const model = form.model.trim();
    const outcome = insist ? { model: model || undefined, models: [] } : await this.tryOut(candidate, model);
    if ("problem" in outcome) return outcome;
    const { id, endpoint, settings } = candidate;
    // A model that the catalogue lacks is listed from now on.
    if (!endpoint && model && !(await idsOf(new ModelCatalogue(this.store), id)).includes(model)) {
      settings.models = [...new Set([...(settings.models ?? []), model])];
    }
    // The key goes first, so that at no moment does the old one belong to a new address.
    await this.store.secrets.set(id, candidate.secret);
    this.unsaved.delete(id);
    // Bedrock is listed only once it has an entry, even an empty one.
    const hasEntry = id === "amazon-bedrock" || Object.keys(settings).length > 0;
    await (endpoint ? this.writeEndpoint(id, endpoint) : this.writeProvider(id, hasEntry ? settings : undefined));
    return { ...outcome, id };
  }

  async remove(id: string): Promise<void> {
    await (this.savedEndpoint(id) ? this.writeEndpoint(id, undefined) : this.writeProvider(id, undefined));
    await this.store.secrets.set(id, undefined);
    this.unsaved.delete(id);
  }

  /** Its credential is used by the next test, and stored by the next save. */
  async signIn(id: string, dialog: SignInDialog): Promise<void> {
    const secrets: Secrets = {
      get: async () => undefined,
      set: async (_, value = "") => void this.unsaved.set(id, value),
    };
    await new ModelCatalogue({ ...this.store, secrets }).signIn(id, dialog);
  }

  /** An id for a new server: the wanted one, or that with a number. */
  freeId(wanted: string): string {
    const { endpoints = [] } = this.store.settings();
    const taken = [...endpoints, ...(this.store.sources ?? [])].map(({ id }) => id);
    let id = wanted;
    for (let n = 2; taken.includes(id) || PROVIDER_KEYS.has(id); n++) id = `${wanted}-${n}`;
    return id;
  }

  private savedEndpoint(id: string): Endpoint | undefined {
    return this.store.settings().endpoints?.find((endpoint) => endpoint.id === id);
  }

  private async understand(form: ConnectionForm): Promise<Candidate> {
    const key = form.key.trim();
    if (/[^\x21-\x7e]/.test(key)) throw mistake("The key has a space or a stray character. Copy it again.");
    const isServer = !PROVIDER_KEYS.has(form.id) || this.savedEndpoint(form.id) !== undefined;
    const settings = toSettings(form, isServer);
    const { baseUrl = "" } = settings;
    const name = form.name.trim();
    if (!/^[\w.-]*$/.test(name)) throw mistake("The name may hold only letters, digits, dots and dashes.");
    const id = form.id || this.freeId(name || new URL(baseUrl).hostname.replace(/[^\w.-]/g, "") || "server");
    const before = this.savedEndpoint(id) ?? this.store.settings().providers?.[id];
    // A stored key goes only to the host for which it was given. A new server may have a removed one's name.
    const sameHost = form.id !== "" && hostOf(before?.baseUrl) === hostOf(baseUrl);
    const secret = key || this.unsaved.get(id) || (sameHost ? await this.store.secrets.get(id) : undefined);
    return { id, settings, secret, endpoint: isServer ? { id, ...settings, baseUrl } : undefined };
  }

  private async tryOut(candidate: Candidate, wanted: string): Promise<TestOutcome> {
    const { id, endpoint } = candidate;
    const settings: Settings = endpoint ? { endpoints: [endpoint] } : { providers: { [id]: candidate.settings } };
    const secrets: Secrets = {
      get: async () => candidate.secret,
      // A renewed sign-in replaces the one that it came from, which no longer works.
      set: async (_, value = "") => {
        candidate.secret = value;
        if (this.unsaved.has(id)) this.unsaved.set(id, value);
        else await this.store.secrets.set(id, value);
      },
    };
    const catalogue = new ModelCatalogue({ ...this.store, secrets, settings: () => settings });
    // A server need not list its models, if the user names one.
    const [listing] = await Promise.allSettled([idsOf(catalogue, id)]);
    const models = listing.status === "fulfilled" ? listing.value : [];
    const model = wanted || (endpoint && models[0]) || undefined;
    try {
      if (!model) throw listing.status === "rejected" ? listing.reason : mistake("Name a model.");
      await greet(await catalogue.open(`${id}/${model}`));
      return { model, models };
    } catch (error) {
      // The advice at the end of these messages is to come to this page.
      const problem = messageOf(error).replace(/ (Set|Sign in|Give|Choose one with)\b[^()]*Drydock: .*$/s, "");
      return { model, models, problem: catalogue.redact(problem) };
    }
  }

  private writeEndpoint(id: string, endpoint: Endpoint | undefined): Promise<void> {
    const written = this.store.written("endpoints");
    const all: unknown[] = Array.isArray(written) ? written : [];
    const index = all.findIndex((other) => field(other, "id") === id);
    return this.store.write(
      "endpoints",
      all.toSpliced(index < 0 ? all.length : index, 1, ...(endpoint ? [endpoint] : [])),
    );
  }

  private writeProvider(id: string, settings: ProviderSettings | undefined): Promise<void> {
    const written = this.store.written("providers");
    const { [id]: _, ...others } = isRecord(written) ? written : {};
    const all = { ...others, ...(settings && { [id]: settings }) };
    return this.store.write("providers", Object.keys(all).length > 0 ? all : undefined);
  }
}

const hostOf = (url = "") => (URL.canParse(url) ? new URL(url).hostname : "");

async function idsOf(catalogue: ModelCatalogue, id: string): Promise<string[]> {
  return (await catalogue.listOne(id)).map(({ ref }) => ref.slice(id.length + 1));
}

/** With a tool, since a server that can chat may still refuse those, unless the model is known to have none. */
async function greet(client: ModelClient): Promise<void> {
  const tool = { name: "finish", description: "Not needed now.", parameters: { type: "object", properties: {} } };
  const messages = [
    {
      role: "system",
      content: "This tests the connection.",
      toolsAdded: client.lacksTools ? [] : [tool],
      timestamp: 0,
    },
    { role: "user", content: "Reply with OK.", timestamp: 0 },
  ];
  const signal = AbortSignal.timeout(TEST_MS);
  for (let attempt = 1; ; attempt++) {
    const stream = client.stream({ messages } as TranscriptContext, { signal, maxTokens: 64 });
    const { failure } = (await stream.result()) as ModelMessage;
    if (signal.aborted) throw new Error(`${client.model.id} did not answer within ${TEST_MS / 1000} seconds.`);
    if (!failure) return;
    if (failure.retryAfterMs !== 0 || attempt === TEST_ATTEMPTS) throw new Error(failure.message);
  }
}
