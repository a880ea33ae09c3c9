import type { Credential } from "@earendil-works/pi-ai";
import { parseJson } from "../protocol/schema.ts";
import { KEY_MARK } from "../protocol/settings.ts";
import { field } from "./json.ts";

/**
 * pi's providers, with the variables that hold their keys. pi knows these too, but asking it means loading its whole
 * catalogue, which a run on an endpoint never needs. A test keeps the two in step.
 */
export const PROVIDER_KEYS: ReadonlyMap<string, readonly string[]> = new Map(
  Object.entries({
    "amazon-bedrock": ["AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"],
    "ant-ling": ["ANT_LING_API_KEY"],
    anthropic: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN"],
    azure: ["AZURE_OPENAI_API_KEY"],
    baseten: ["BASETEN_API_KEY"],
    cerebras: ["CEREBRAS_API_KEY"],
    "cloudflare-ai-gateway": ["CLOUDFLARE_API_KEY"],
    "cloudflare-workers-ai": ["CLOUDFLARE_API_KEY"],
    deepseek: ["DEEPSEEK_API_KEY"],
    fireworks: ["FIREWORKS_API_KEY"],
    "github-copilot": ["COPILOT_GITHUB_TOKEN"],
    google: ["GEMINI_API_KEY"],
    "google-vertex": ["GOOGLE_CLOUD_API_KEY"],
    groq: ["GROQ_API_KEY"],
    huggingface: ["HF_TOKEN"],
    "kimi-coding": ["KIMI_API_KEY"],
    meta: ["META_API_KEY"],
    minimax: ["MINIMAX_API_KEY"],
    "minimax-cn": ["MINIMAX_CN_API_KEY"],
    mistral: ["MISTRAL_API_KEY"],
    moonshotai: ["MOONSHOT_API_KEY"],
    "moonshotai-cn": ["MOONSHOT_API_KEY"],
    nvidia: ["NVIDIA_API_KEY"],
    openai: ["OPENAI_API_KEY"],
    opencode: ["OPENCODE_API_KEY"],
    "opencode-go": ["OPENCODE_API_KEY"],
    openrouter: ["OPENROUTER_API_KEY"],
    "qwen-token-plan": ["QWEN_TOKEN_PLAN_TEAM_API_KEY", "QWEN_TOKEN_PLAN_API_KEY"],
    "qwen-token-plan-cn": ["QWEN_TOKEN_PLAN_TEAM_CN_API_KEY", "QWEN_TOKEN_PLAN_CN_API_KEY"],
    "qwen-token-plan-individual": ["QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY", "QWEN_TOKEN_PLAN_API_KEY"],
    "qwen-token-plan-individual-cn": ["QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY", "QWEN_TOKEN_PLAN_CN_API_KEY"],
    radius: ["RADIUS_API_KEY"],
    together: ["TOGETHER_API_KEY"],
    typesafe: ["TYPESAFE_API_KEY"],
    "vercel-ai-gateway": ["AI_GATEWAY_API_KEY"],
    xai: ["XAI_API_KEY"],
    xiaomi: ["XIAOMI_API_KEY"],
    "xiaomi-token-plan-ams": ["XIAOMI_TOKEN_PLAN_AMS_API_KEY"],
    "xiaomi-token-plan-cn": ["XIAOMI_TOKEN_PLAN_CN_API_KEY"],
    "xiaomi-token-plan-sgp": ["XIAOMI_TOKEN_PLAN_SGP_API_KEY"],
    zai: ["ZAI_API_KEY"],
    "zai-coding-cn": ["ZAI_CODING_CN_API_KEY"],
  }),
);

const KEY_VARIABLES = new Set(["DRYDOCK_API_KEY", "DRYDOCK_SEARCH_KEY", ...[...PROVIDER_KEYS.values()].flat()]);
/** The user's own tools need these too. Without them, `aws` or `terraform` would act on another account. */
const SHARED_VARIABLES = new Set(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "HF_TOKEN"]);

/** Shorter values are placeholders such as "none" or "ollama", and removing those would mangle ordinary text. */
const MIN_KEY_LENGTH = 8;

// Windows ignores the case of variable names.
const holdsKey = (name: string) => KEY_VARIABLES.has(name.toUpperCase());

/** The environment for a command. A credential that serves more than models goes only if it is `inUse` for one. */
export function withoutKeys(env: NodeJS.ProcessEnv, inUse: readonly string[] = []): NodeJS.ProcessEnv {
  const isSpared = (name: string) => SHARED_VARIABLES.has(name) && !inUse.includes(name);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !holdsKey(name) || isSpared(name.toUpperCase())));
}

/** Holds one text for each provider or endpoint: its key, or its sign-in as JSON. */
export interface Secrets {
  get(provider: string): Promise<string | undefined>;
  /** Undefined removes it. */
  set?(provider: string, value: string | undefined): Promise<void>;
}

/** Hands out stored credentials, and remembers them and the environment's so that they can be kept out of any text. */
export class Keys {
  private known: string[] = [];

  constructor(
    env: NodeJS.ProcessEnv,
    private readonly secrets?: Secrets,
  ) {
    for (const [name, value] of Object.entries(env)) if (holdsKey(name)) this.remember(value?.trim());
  }

  async credential(provider: string): Promise<Credential | undefined> {
    const text = (await this.secrets?.get(provider))?.trim();
    if (!text) return undefined;
    const json = parseJson(text);
    return this.remembered(field(json, "type") === "oauth" ? (json as Credential) : { type: "api_key", key: text });
  }

  async stored(provider: string): Promise<string | undefined> {
    const credential = await this.credential(provider);
    return credential?.type === "api_key" ? credential.key : undefined;
  }

  async store(provider: string, credential: Credential | undefined): Promise<void> {
    if (!this.secrets?.set) throw new Error("There is no place to store a credential.");
    if (credential) this.remembered(credential);
    await this.secrets.set(provider, credential?.type === "oauth" ? JSON.stringify(credential) : credential?.key);
  }

  redact(text: string): string {
    return this.known.reduce((rest, key) => rest.replaceAll(key, KEY_MARK), text);
  }

  private remembered(credential: Credential): Credential {
    const values = credential.type === "oauth" ? [credential.access, credential.refresh] : [credential.key];
    for (const value of values) this.remember(value);
    return credential;
  }

  private remember(key: string | undefined): void {
    if (!key || key.length < MIN_KEY_LENGTH || this.known.includes(key)) return;
    const insideJson = JSON.stringify(key).slice(1, -1);
    // Longest first, in case one key contains another.
    this.known = [...new Set([...this.known, key, insideJson])].sort((a, b) => b.length - a.length);
  }
}
