import { existsSync } from "node:fs";
import os from "node:os";
import type { Api, Model, Models } from "@earendil-works/pi-ai";
import { registerLazyBedrockProvider } from "@earendil-works/pi-ai/lazy-bedrock-provider";
import { builtinModels } from "@earendil-works/pi-ai/providers/all";
import { DrydockError } from "../protocol/errors.ts";
import type { Connection } from "./complete-client.ts";
import { type Keys, PROVIDER_KEYS } from "./keys.ts";
import type { ModelListing, ModelStreamOptions } from "./model-client.ts";

/** The variables with which each vendor's own SDK is pointed at a gateway, and what pi expects after the address. */
const BASE_URLS: Record<string, { variable: string; suffix?: string }> = {
  anthropic: { variable: "ANTHROPIC_BASE_URL" },
  openai: { variable: "OPENAI_BASE_URL" },
  google: { variable: "GOOGLE_GEMINI_BASE_URL", suffix: "/v1beta" },
};

/** With a Claude subscription's token pi poses as another client, so Drydock never hands it one. */
const isSubscriptionToken = (key: string | undefined) => key?.includes("sk-ant-oat") === true;

/** Given with each request, since pi's Agent would otherwise attribute it to pi. */
const IDENTITY = { userAgent: { custom: "Drydock" }, attribution: null };

const MAX_SUGGESTIONS = 5;

/** pi's hosted providers. This module is large, and is loaded only when one of them is wanted. */
export class Providers {
  private readonly models: Models;

  constructor(
    private readonly keys: Keys,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    registerLazyBedrockProvider();
    this.models = builtinModels({
      authContext: {
        env: async (name) =>
          name === "ANTHROPIC_OAUTH_TOKEN" || isSubscriptionToken(env[name])
            ? undefined
            : env[name]?.trim() || undefined,
        fileExists: async (file) => existsSync(file.replace(/^~/, () => os.homedir())),
      },
    });
  }

  all(): Promise<{ id: string; name: string; hasKey: boolean }[]> {
    const usable = this.models
      .getProviders()
      .filter(({ id }) => PROVIDER_KEYS.has(id) && this.models.getModels(id).length > 0);
    return Promise.all(
      usable.map(async ({ id, name }) => ({ id, name, hasKey: await this.hasKey(id, await this.keys.stored(id)) })),
    );
  }

  async list(): Promise<ModelListing[]> {
    return (await this.all())
      .filter(({ hasKey }) => hasKey)
      .flatMap(({ id }) => this.models.getModels(id))
      .map(({ provider, id, name, contextWindow, cost }) => ({
        ref: `${provider}/${id}`,
        name,
        provider,
        contextWindow,
        ...(cost.input > 0 && { detail: `$${cost.input} in, $${cost.output} out per million tokens` }),
      }));
  }

  async connect(providerId: string, modelId: string): Promise<Connection> {
    const name = this.models.getProvider(providerId)?.name ?? providerId;
    const listed = this.models.getModel(providerId, modelId);
    if (!listed) {
      const similar = this.similarTo(providerId, modelId).join(", ");
      throw new DrydockError(
        "model.unknown",
        `${name} has no model "${modelId}". Choose one with Drydock: Select Model${similar && `, such as ${similar}`}.`,
      );
    }
    const keyAdvice = `Set a key with Drydock: Set API Key, or in ${PROVIDER_KEYS.get(providerId)?.[0]}.`;
    const apiKey = await this.keys.stored(providerId);
    if (!(await this.hasKey(providerId, apiKey))) {
      const cause = isSubscriptionToken(apiKey) ? "A subscription token is not an API key" : "There is no API key";
      throw new DrydockError("model.no_key", `${cause} for ${name}. ${keyAdvice}`);
    }
    const model = { ...listed, baseUrl: this.baseUrlOf(providerId) ?? listed.baseUrl };
    return {
      model,
      target: { name, keyAdvice },
      stream: (context, options) =>
        this.models.streamSimple(model, context, {
          ...options,
          apiKey,
          identity: IDENTITY,
          fetch: reportingFetch(model, options),
        }),
    };
  }

  private async hasKey(providerId: string, apiKey: string | undefined): Promise<boolean> {
    return !isSubscriptionToken(apiKey) && (await this.models.getAuth(providerId, { apiKey })) !== undefined;
  }

  private baseUrlOf(providerId: string): string | undefined {
    const { variable = "", suffix = "" } = BASE_URLS[providerId] ?? {};
    const url = this.env[variable]?.trim().replace(/\/+$/, "");
    if (!url) return undefined;
    return url.endsWith(suffix) ? url : url + suffix;
  }

  private similarTo(providerId: string, modelId: string): string[] {
    const words = modelId.toLowerCase().split(/\W+/).filter(Boolean);
    const shared = (id: string) => words.filter((word) => id.toLowerCase().includes(word)).length;
    return this.models
      .getModels(providerId)
      .map(({ id }) => id)
      .sort((a, b) => shared(b) - shared(a))
      .slice(0, MAX_SUGGESTIONS);
  }
}

/** Not every adapter reports a failed response, and Retry-After is in its headers. Bedrock's does not use fetch. */
function reportingFetch(model: Model<Api>, { onResponse }: ModelStreamOptions): typeof fetch | undefined {
  if (model.api === "bedrock-converse-stream") return undefined;
  return async (input, init) => {
    const response = await fetch(input, init);
    await onResponse?.({ status: response.status, headers: Object.fromEntries(response.headers) }, model);
    return response;
  };
}
