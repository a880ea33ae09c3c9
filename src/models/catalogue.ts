import { DrydockError, messageOf } from "../protocol/errors.ts";
import type { Endpoint, Settings } from "../protocol/settings.ts";
import { completeClient } from "./complete-client.ts";
import { Keys, PROVIDER_KEYS, type Secrets } from "./keys.ts";
import type { Connection, ModelClient, ModelListing, ModelSource } from "./model-client.ts";
import type { ProviderEntry, Providers } from "./providers.ts";
import { describeServedModel, listingOf, listServedModels, type Server } from "./server-models.ts";
import type { SignInDialog } from "./sign-in.ts";

export type { Secrets };

const OLLAMA = /^ollama|:11434\b/;

export interface CatalogueOptions {
  /** Drydock's home, where processes take turns to renew a sign-in. */
  home: string;
  settings(): Settings;
  secrets?: Secrets;
  env: NodeJS.ProcessEnv;
  sources?: ModelSource[];
  /** Present in VS Code, whose proxy settings reach only HTTP/1.1. */
  editor?: unknown;
}

/** Every model that the user can name as "provider/id": on their endpoints, from a source, or from pi's providers. */
export class ModelCatalogue {
  private readonly keys: Keys;
  private readonly sources: ModelSource[];
  private hosted?: Promise<Providers>;
  private readonly providersInUse = new Set<string>();

  constructor(private readonly options: CatalogueOptions) {
    this.keys = new Keys(options.env, options.secrets);
    this.sources = options.sources ?? [];
  }

  async open(ref: string): Promise<ModelClient> {
    return completeClient(ref, await this.connect(ref), (text) => this.redact(text));
  }

  /** The models that can be used now. An endpoint or source that fails is a problem, and does not hide the rest. */
  async list(): Promise<{ models: ModelListing[]; problems: string[] }> {
    const lists = await Promise.allSettled([
      ...this.endpoints.map((endpoint) => this.listEndpoint(endpoint)),
      ...this.sources.map((source) => source.list()),
      this.loadProviders().then((providers) => providers.list()),
    ]);
    return {
      models: lists.flatMap((list) => (list.status === "fulfilled" ? list.value : [])),
      problems: lists.flatMap((list) => (list.status === "rejected" ? [this.redact(messageOf(list.reason))] : [])),
    };
  }

  /** The hosted providers. */
  async providers(): Promise<ProviderEntry[]> {
    return (await this.loadProviders()).all();
  }

  /** The models of one endpoint or provider, whether or not it has a key. Throws if an endpoint does not list any. */
  async listOne(id: string): Promise<ModelListing[]> {
    const endpoint = this.endpoints.find((one) => one.id === id);
    return endpoint ? this.listEndpoint(endpoint) : (await this.loadProviders()).listOne(id);
  }

  /** Leads the user through a provider's sign-in, and stores what it gives in place of a key. */
  async signIn(providerId: string, dialog: SignInDialog): Promise<void> {
    await (await this.loadProviders()).signIn(providerId, dialog);
  }

  /** The variables that hold the keys of the providers which this process has connected to. */
  keyVariablesInUse(): string[] {
    return [...this.providersInUse].flatMap((id) => PROVIDER_KEYS.get(id) ?? []);
  }

  redact(text: string): string {
    return this.keys.redact(text);
  }

  dispose(): void {
    for (const source of this.sources) source.dispose?.();
  }

  private get endpoints(): Endpoint[] {
    return this.options.settings().endpoints ?? [];
  }

  private async connect(ref: string): Promise<Connection> {
    const [, providerId, modelId] = /^([^/]+)\/(.+)$/.exec(ref.trim()) ?? [];
    if (!providerId || !modelId) {
      throw new DrydockError(
        "model.unknown",
        `"${ref}" does not name a model. Write it as provider/id, or choose one with Drydock: Select Model.`,
      );
    }
    const endpoint = this.endpoints.find(({ id }) => id === providerId);
    if (endpoint) {
      const server = await this.serverOf(endpoint);
      // Of Ollama more than the window is needed: see ServedModel.
      const asks = !endpoint.contextWindow || OLLAMA.test(`${endpoint.id} ${endpoint.baseUrl}`);
      const [{ EndpointConnection }, served] = await Promise.all([
        import("./endpoint.ts"),
        asks ? describeServedModel(server, modelId) : { id: modelId },
      ]);
      return new EndpointConnection(endpoint, server, served);
    }
    const source = this.sources.find(({ id }) => id === providerId);
    if (source) {
      const opened = await source.open(modelId);
      return { ...opened, target: { name: source.name, keyAdvice: "Sign in again, or choose another model." } };
    }
    if (PROVIDER_KEYS.has(providerId)) {
      this.providersInUse.add(providerId);
      return (await this.loadProviders()).connect(providerId, modelId);
    }

    const known = [...this.endpoints, ...this.sources].map(({ id }) => id).concat("anthropic", "openai", "google");
    throw new DrydockError(
      "model.unknown",
      `There is no provider or endpoint "${providerId}" for the model "${ref}". Use one such as ${known.join(", ")}, or add it to drydock.endpoints.`,
    );
  }

  private async listEndpoint(endpoint: Endpoint): Promise<ModelListing[]> {
    const server = await this.serverOf(endpoint);
    const models = endpoint.models?.length ? endpoint.models.map((id) => ({ id })) : await listServedModels(server);
    return models.map((model) => listingOf(endpoint, model));
  }

  private async serverOf({ id, baseUrl, headers }: Endpoint): Promise<Server> {
    const refuse = (fault: string) => new DrydockError("model.bad_endpoint", `The endpoint "${id}" ${fault}`);
    // Keys are stored by id, so such an endpoint would be sent the provider's.
    if (PROVIDER_KEYS.has(id)) throw refuse(`has the name of a provider. Give it another id, such as "my-${id}".`);
    if (id.includes("/")) throw refuse("has a slash in its id. Give it an id without one.");
    const url = URL.canParse(baseUrl) ? new URL(baseUrl) : undefined;
    if (url?.protocol !== "http:" && url?.protocol !== "https:") {
      throw refuse(`has the base URL "${baseUrl}". Write it in full, like http://localhost:11434/v1.`);
    }
    if (url.username || url.password) throw refuse("has a password in its base URL. Set it as the API key instead.");
    const key = await this.endpointKey(id);
    if (key && /[^\x20-\x7e]/.test(key))
      throw refuse("has a key with a line break or other stray character. Set it again.");
    const path = url.pathname.replace(/(\/chat\/completions)?\/*$/, "");
    return { baseUrl: url.origin + path + url.search, key, headers };
  }

  private async endpointKey(id: string): Promise<string | undefined> {
    return (await this.keys.stored(id)) ?? (this.options.env.DRYDOCK_API_KEY?.trim() || undefined);
  }

  private loadProviders(): Promise<Providers> {
    this.hosted ??= import("./providers.ts").then(({ Providers }) => new Providers(this.keys, this.options));
    return this.hosted;
  }
}
