import { existsSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import type { Api, Model, Models } from "@earendil-works/pi-ai";
import { registerLazyBedrockProvider } from "@earendil-works/pi-ai/lazy-bedrock-provider";
import { registerLazyOAuthFlows } from "@earendil-works/pi-ai/lazy-oauth";
import { builtinModels } from "@earendil-works/pi-ai/providers/all";
import { DrydockError } from "../protocol/errors.ts";
import { PROVIDER_FIELDS, SIGN_INS } from "../protocol/provider-fields.ts";
import type { ProviderSettings, Settings } from "../protocol/settings.ts";
import { hostedConnection, unlistedModel } from "./hosted.ts";
import { fillHeaders } from "./http.ts";
import { type Keys, PROVIDER_KEYS } from "./keys.ts";
import { type Connection, type ModelListing, NO_PRICE } from "./model-client.ts";
import { credentialStore, type SignInDialog, signIn } from "./sign-in.ts";

/** The variables with which each vendor's own SDK is pointed at a gateway, and what pi expects after the address. */
const BASE_URLS: Record<string, { variable: string; suffix?: string }> = {
  "amazon-bedrock": { variable: "AWS_ENDPOINT_URL_BEDROCK_RUNTIME" },
  anthropic: { variable: "ANTHROPIC_BASE_URL" },
  azure: { variable: "AZURE_OPENAI_BASE_URL" },
  openai: { variable: "OPENAI_BASE_URL" },
  google: { variable: "GOOGLE_GEMINI_BASE_URL", suffix: "/v1beta" },
};

/** With a Claude subscription's token pi poses as another client, so Drydock never hands it one. */
const isSubscriptionToken = (key: string | undefined) => key?.includes("sk-ant-oat") === true;
/** pi reaches Copilot by posing as Copilot Chat. */
const POSES = "github-copilot";

const MAX_SUGGESTIONS = 5;

export interface ProviderEntry {
  id: string;
  name: string;
  /** Where its credential comes from, if it has one. */
  access?: "key" | "sign-in" | "environment";
}

interface ProviderOptions {
  home: string;
  env: NodeJS.ProcessEnv;
  settings(): Settings;
  editor?: unknown;
}

/** pi's hosted providers. This module is large, and is loaded only when one of them is wanted. */
export class Providers {
  private readonly models: Models;

  constructor(
    private readonly keys: Keys,
    private readonly options: ProviderOptions,
  ) {
    const { env, home } = options;
    registerLazyBedrockProvider();
    registerLazyOAuthFlows();
    this.models = builtinModels({
      credentials: credentialStore(keys, home),
      authContext: {
        env: async (name) =>
          name === "ANTHROPIC_OAUTH_TOKEN" || isSubscriptionToken(env[name])
            ? undefined
            : env[name]?.trim() || undefined,
        fileExists: async (file) => existsSync(file.replace(/^~/, () => this.userHome)),
      },
    });
  }

  all(): Promise<ProviderEntry[]> {
    const usable = this.models
      .getProviders()
      .filter(({ id }) => PROVIDER_KEYS.has(id) && id !== POSES && this.models.getModels(id).length > 0);
    return Promise.all(
      usable.map(async ({ id, name }) => {
        // Most people who have an AWS profile do not use Bedrock, so it counts only once Bedrock is set up.
        const variables = this.options.settings().providers?.[id] ? this.variables(id) : {};
        return { id, name, access: await this.access(id, variables) };
      }),
    );
  }

  async list(): Promise<ModelListing[]> {
    return (await this.all()).filter(({ access }) => access).flatMap(({ id }) => this.listOne(id));
  }

  listOne(provider: string): ModelListing[] {
    const listed = this.models.getModels(provider).map(({ id }) => id);
    return [...new Set([...(this.settingsOf(provider).models ?? []), ...listed])].map((id) => {
      const { name, contextWindow, cost } = this.modelOf(provider, id);
      return {
        ref: `${provider}/${id}`,
        name,
        provider,
        contextWindow,
        ...(cost.input > 0 && { detail: `$${cost.input} in, $${cost.output} out per million tokens` }),
      };
    });
  }

  async connect(providerId: string, modelId: string): Promise<Connection> {
    if (providerId === POSES) {
      const advice = "Choose its models in the editor instead, where their names start with vscode/copilot/.";
      throw new DrydockError("model.unknown", `Copilot may be used only through VS Code. ${advice}`);
    }
    const name = this.models.getProvider(providerId)?.name ?? providerId;
    const settings = this.settingsOf(providerId);
    const env = this.variables(providerId);
    const access = await this.access(providerId, env);
    const apiKey = await this.keys.stored(providerId);
    const keyAdvice = keyAdviceFor(providerId, access);
    const modelAdvice = `Choose one with Drydock: Select Model, such as ${this.similarTo(providerId, modelId).join(", ")}.`;
    if (!access && !this.models.getModel(providerId, modelId) && !settings.models?.includes(modelId)) {
      throw new DrydockError("model.unknown", `${name} has no key, and lists no model "${modelId}". ${modelAdvice}`);
    }
    if (!access) {
      const cause = isSubscriptionToken(apiKey) ? "A subscription token is not an API key" : "There is no API key";
      throw new DrydockError("model.no_key", `${cause} for ${name}. ${keyAdvice}`);
    }
    const model = { ...this.modelOf(providerId, modelId) };
    model.baseUrl = this.baseUrlOf(providerId) ?? model.baseUrl;
    if (providerId === "azure") {
      if (model.baseUrl) env.AZURE_OPENAI_BASE_URL = model.baseUrl;
      else if (!this.options.env.AZURE_OPENAI_RESOURCE_NAME) {
        const advice = "Give it with Drydock: Set Up Models, or in AZURE_OPENAI_BASE_URL.";
        throw new DrydockError("model.bad_endpoint", `Azure needs your resource's address. ${advice}`);
      }
    }
    // A ChatGPT plan is not paid by the token.
    if (providerId === "openai" && access === "sign-in") model.cost = NO_PRICE;
    const headers = fillHeaders(settings.headers, apiKey ?? this.options.env[PROVIDER_KEYS.get(providerId)?.[0] ?? ""]);
    const request = { env, headers, sampling: settings.sampling };
    return hostedConnection(this.models, model, { name, keyAdvice, modelAdvice }, request);
  }

  signIn(providerId: string, dialog: SignInDialog): Promise<void> {
    return signIn(this.models, providerId, this.options.home, dialog);
  }

  private get userHome(): string {
    return this.options.env.HOME ?? os.homedir();
  }

  private settingsOf(providerId: string): ProviderSettings {
    return this.options.settings().providers?.[providerId] ?? {};
  }

  private modelOf(providerId: string, modelId: string): Model<Api> {
    return (
      this.models.getModel(providerId, modelId) ??
      unlistedModel(this.models.getModels(providerId), modelId, this.settingsOf(providerId).contextWindow)
    );
  }

  /** Makes no request: a sign-in that has run out is renewed when it is used. */
  private async access(providerId: string, env: Record<string, string>): Promise<ProviderEntry["access"]> {
    const stored = await this.keys.credential(providerId);
    if (stored?.type === "oauth") return SIGN_INS[providerId] ? "sign-in" : undefined;
    if (isSubscriptionToken(stored?.key) || !(await this.models.getAuth(providerId, { env }))) return undefined;
    return stored ? "key" : "environment";
  }

  /** The provider's own fields, as the variables that pi reads. */
  private variables(providerId: string): Record<string, string> {
    const { options = {} } = this.settingsOf(providerId);
    const given = (PROVIDER_FIELDS[providerId] ?? []).map(({ name, variable }) => [variable, options[name]?.trim()]);
    const variables: Record<string, string> = Object.fromEntries(given.filter(([, value]) => value));
    if (providerId !== "amazon-bedrock") return variables;
    const { env, editor } = this.options;
    const files = [env.AWS_SHARED_CREDENTIALS_FILE, ...["credentials", "config"].map((f) => this.awsFile(f))];
    const otherSource = Object.keys(env).some((name) => env[name] && AWS_SOURCES.test(name));
    // The AWS SDK would find the default profile by itself, but pi does not ask it to.
    if (!otherSource && files.some((file) => file && existsSync(file))) variables.AWS_PROFILE ??= "default";
    return editor ? { ...variables, AWS_BEDROCK_FORCE_HTTP1: "1" } : variables;
  }

  private awsFile(name: string): string {
    return path.join(this.userHome, ".aws", name);
  }

  private baseUrlOf(providerId: string): string | undefined {
    const { variable = "", suffix = "" } = BASE_URLS[providerId] ?? {};
    const url = (this.settingsOf(providerId).baseUrl || this.options.env[variable])?.trim().replace(/\/+$/, "");
    if (!url) return undefined;
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
      const advice = "Write it in full, like https://gateway.example.com.";
      throw new DrydockError("model.bad_endpoint", `The address of ${providerId} is "${url}". ${advice}`);
    }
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

const AWS_SOURCES =
  /^AWS_(PROFILE|ACCESS_KEY_ID|BEARER_TOKEN_BEDROCK|CONTAINER_CREDENTIALS_\w+|WEB_IDENTITY_TOKEN_FILE)$/;

function keyAdviceFor(providerId: string, access: ProviderEntry["access"]): string {
  const account = SIGN_INS[providerId];
  const signInThere = `with Drydock: Set Up Models, or with drydock login ${account?.toLowerCase()}`;
  if (access === "sign-in") return `Sign in again ${signInThere}.`;
  const variable = PROVIDER_KEYS.get(providerId)?.[0];
  if (account) return `Set a key in ${variable}, or sign in ${signInThere}.`;
  return `Set a key with Drydock: Set Up Models, or in ${variable}.`;
}
