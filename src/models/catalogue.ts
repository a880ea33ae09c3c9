import { DrydockError, messageOf } from "../protocol/errors.ts";
import type { Endpoint, Settings } from "../protocol/settings.ts";
import { type Connection, completeClient } from "./complete-client.ts";
import { Keys, PROVIDER_KEYS, type Secrets } from "./keys.ts";
import type { ModelClient, ModelListing, ModelSource } from "./model-client.ts";
import type { Providers } from "./providers.ts";
import { describeServedModel, listingOf, listServedModels, type Server } from "./server-models.ts";

export type { Secrets };

interface CatalogueOptions {
  settings(): Settings;
  secrets?: Secrets;
  env: NodeJS.ProcessEnv;
  sources?: ModelSource[];
}

/** Every model that the user can name as "provider/id": on their endpoints, from a source, or from pi's providers. */
export class ModelCatalogue {
  private readonly keys: Keys;
  private readonly sources: ModelSource[];
  private hosted?: Promise<Providers>;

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

  /** Everything that takes a key. */
  async providers(): Promise<{ id: string; name: string; hasKey: boolean }[]> {
    const endpoints = this.endpoints
      .filter(({ id }) => !PROVIDER_KEYS.has(id))
      .map(async ({ id }) => ({ id, name: id, hasKey: (await this.endpointKey(id)) !== undefined }));
    return [...(await Promise.all(endpoints)), ...(await (await this.loadProviders()).all())];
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
      const [{ connectEndpoint }, served] = await Promise.all([
        import("./endpoint.ts"),
        endpoint.contextWindow ? { id: modelId } : describeServedModel(server, modelId),
      ]);
      return connectEndpoint(endpoint, server, served);
    }
    const source = this.sources.find(({ id }) => id === providerId);
    if (source) {
      const { model, stream } = await source.open(modelId);
      return { model, stream, target: { name: source.name, keyAdvice: "Sign in again, or choose another model." } };
    }
    if (PROVIDER_KEYS.has(providerId)) return (await this.loadProviders()).connect(providerId, modelId);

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

  private async serverOf({ id, baseUrl }: Endpoint): Promise<Server> {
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
    return { baseUrl: url.origin + path + url.search, key };
  }

  private async endpointKey(id: string): Promise<string | undefined> {
    return (await this.keys.stored(id)) ?? (this.options.env.DRYDOCK_API_KEY?.trim() || undefined);
  }

  private loadProviders(): Promise<Providers> {
    this.hosted ??= import("./providers.ts").then(({ Providers }) => new Providers(this.keys, this.options.env));
    return this.hosted;
  }
}
