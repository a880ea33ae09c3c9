import * as vscode from "vscode";
import { ModelCatalogue, type Secrets } from "../../models/catalogue.ts";
import { discoverServers } from "../../models/discovery.ts";
import { PROVIDER_KEYS } from "../../models/keys.ts";
import type { ModelListing, ModelSource } from "../../models/model-client.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Endpoint, Settings } from "../../protocol/settings.ts";
import { drydockHome } from "../../storage/home.ts";
import { notify } from "../notify.ts";
import { setUserSetting, userSetting } from "../settings.ts";
import { EDITOR_MODELS } from "./editor-models.ts";

const BUILT_IN = "local";
const POPULAR = ["anthropic", "openai", "google", "openrouter"];

type Choice = vscode.QuickPickItem & { choose?(): Promise<unknown> };

export const secretName = (provider: string) => `apiKey:${provider}`;

export function storedKeys(storage: vscode.SecretStorage): Secrets {
  return {
    get: async (provider) => storage.get(secretName(provider)),
    set: async (provider, value) =>
      value === undefined ? storage.delete(secretName(provider)) : storage.store(secretName(provider), value),
  };
}

/** The dialogs that lead to a working model. They need no open folder. */
export class ModelSetup {
  private readonly catalogue: ModelCatalogue;

  constructor(
    private readonly storage: vscode.SecretStorage,
    private readonly settings: () => Settings,
    private readonly sources: ModelSource[],
  ) {
    this.catalogue = new ModelCatalogue({
      home: drydockHome(process.env),
      settings,
      sources,
      secrets: storedKeys(storage),
      env: process.env,
    });
  }

  async setModel(ref: string): Promise<void> {
    const { roles } = this.settings();
    await setUserSetting("model", ref);
    // The main role's model would otherwise go on overriding the choice.
    if (roles?.main?.model) await setUserSetting("roles", { ...roles, main: { ...roles.main, model: undefined } });
  }

  /** What needs no set-up comes first. */
  selectModel(): Promise<void> {
    return choose("Select Model", "Choose a model, or a way to add one", this.choices());
  }

  /** An empty key removes the stored one. */
  async setApiKey(providerId?: string): Promise<void> {
    const provider = await this.pickProvider(providerId);
    if (!provider || !(await this.askForKey(provider))) return;
    if (!this.settings().model) await this.selectFrom(provider.id);
  }

  private async choices(): Promise<Choice[]> {
    const [{ models, problems }, servers] = await Promise.all([this.catalogue.list(), this.newServers()]);
    const from = (wanted: (source: string) => boolean) =>
      models.filter(({ ref }) => wanted(sourceOf(ref))).map((model) => this.modelChoice(model));
    return [
      ...section(
        "In VS Code",
        from((source) => source === EDITOR_MODELS),
      ),
      ...servers.flatMap(({ name, endpoint, models: served }) =>
        section(
          `${name}, on this machine`,
          served.map((model) => this.modelChoice(model, endpoint)),
        ),
      ),
      ...section(
        "Your servers and keys",
        from((source) => source !== EDITOR_MODELS && source !== BUILT_IN),
      ),
      ...section("Add", [
        {
          label: "$(key) Use an API key…",
          description: "Anthropic, OpenAI, Google and others",
          choose: () => this.addKey(),
        },
        {
          label: "$(server) Use a server…",
          description: "any OpenAI-compatible address",
          choose: () => this.addEndpoint(),
        },
      ]),
      ...section("Built in: no key, no server", [
        ...from((source) => source === BUILT_IN),
        { label: "$(file-binary) Run a GGUF file…", choose: () => this.addFile() },
        { label: "$(cloud-download) Run a model from Hugging Face…", choose: () => this.addRepository() },
      ]),
      ...section(
        "Not available",
        problems.map((problem) => ({
          label: "$(warning) Could not list models",
          detail: problem,
          choose: async () => showProblem(problem),
        })),
      ),
    ];
  }

  /** With an endpoint, choosing the model also saves the server that it was found on. */
  private modelChoice({ ref, name, contextWindow, detail }: ModelListing, endpoint?: Endpoint): Choice {
    const window = contextWindow && `${Math.round(contextWindow / 1000)}k context`;
    return {
      label: ref === this.settings().model ? `$(check) ${name}` : name,
      description: [detail, window, ref].filter(Boolean).join(" · "),
      choose: async () => this.setModel(endpoint ? (await this.save(endpoint)) + ref.slice(endpoint.id.length) : ref),
    };
  }

  private async newServers() {
    if (userSetting("detectLocalServers") === false) return [];
    return (await discoverServers()).filter(({ endpoint }) => !this.savedAs(endpoint.baseUrl));
  }

  private async addKey(): Promise<void> {
    const provider = await this.pickProvider();
    if (provider && (await this.askForKey(provider))) await this.selectFrom(provider.id);
  }

  private async pickProvider(id?: string) {
    const servers = (this.settings().endpoints ?? []).map(({ id }) => ({ id, name: id, access: undefined }));
    const providers = [...servers, ...(await this.catalogue.providers())];
    const rank = (provider: string) => (PROVIDER_KEYS.has(provider) ? POPULAR.indexOf(provider) + 1 || 99 : 0);
    const items = providers
      .toSorted((a, b) => rank(a.id) - rank(b.id))
      .map((provider) => ({ ...provider, label: provider.name, description: provider.access ? "has a key" : "" }));
    return (
      items.find((item) => item.id === id) ??
      vscode.window.showQuickPick(items, { title: "Set API Key", placeHolder: "Whose key is it?" })
    );
  }

  /** True if a key was stored. */
  private async askForKey({ id, name }: { id: string; name: string }): Promise<boolean> {
    const key = await keyInput(`API key for ${name}`, "Kept in VS Code's secret storage. Leave it empty to remove it.");
    if (key !== undefined) await this.storeKey(id, key);
    return Boolean(key);
  }

  private async storeKey(id: string, key: string): Promise<void> {
    await (key ? this.storage.store(secretName(id), key) : this.storage.delete(secretName(id)));
  }

  private async addEndpoint(): Promise<void> {
    const typed = await vscode.window.showInputBox({
      title: "Server address",
      prompt: "The base URL of an OpenAI-compatible server.",
      placeHolder: "http://localhost:8000/v1",
      ignoreFocusOut: true,
      validateInput: (value) =>
        /^https?:\/\/[^@/]+(\/|$)/i.test(value.trim()) && URL.canParse(value)
          ? undefined
          : "Write it in full and without a password, like http://localhost:8000/v1.",
    });
    if (!typed) return;
    const key = await keyInput("API key for this server", "Leave it empty if the server needs none.");
    if (key === undefined) return;
    const { origin, pathname, hostname } = new URL(typed);
    const baseUrl = pathname === "/" ? `${origin}/v1` : typed.trim();
    const id = await this.save({ id: hostname.replace(/[^\w.-]/g, "") || "server", baseUrl });
    // Also when empty: a key left by an earlier server of this name must not go to the new one.
    await this.storeKey(id, key);
    await this.selectFrom(id);
  }

  /** Adds an endpoint to the settings unless it is there, and returns the id that it has. */
  private async save(endpoint: Endpoint): Promise<string> {
    const saved = this.savedAs(endpoint.baseUrl);
    if (saved) return saved;
    const taken = [...(this.settings().endpoints ?? []), ...this.sources].map(({ id }) => id);
    let { id } = endpoint;
    for (let n = 2; taken.includes(id) || PROVIDER_KEYS.has(id); n++) id = `${endpoint.id}-${n}`;
    // As written, so that an entry which is not valid is kept for the user to correct.
    const written = userSetting("endpoints");
    await setUserSetting("endpoints", [...(Array.isArray(written) ? written : []), { ...endpoint, id }]);
    return id;
  }

  private savedAs(baseUrl: string): string | undefined {
    const plain = (url: string) => url.replace("//localhost", "//127.0.0.1").replace(/\/+$/, "");
    return this.settings().endpoints?.find((endpoint) => plain(endpoint.baseUrl) === plain(baseUrl))?.id;
  }

  private async selectFrom(provider: string): Promise<void> {
    const settings = () => ({ endpoints: this.settings().endpoints?.filter(({ id }) => id === provider) });
    const catalogue = new ModelCatalogue({
      home: drydockHome(process.env),
      settings,
      secrets: storedKeys(this.storage),
      env: process.env,
    });
    const { models, problems } = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Window, title: `Asking ${provider} for its models` },
      () => catalogue.list(),
    );
    const [first, ...others] = models.filter(({ ref }) => sourceOf(ref) === provider);
    if (!first) {
      throw new DrydockError(
        "model.unlisted",
        problems[0] ?? `${provider} lists no models. Name one in drydock.model.`,
      );
    }
    if (others.length === 0) return this.setModel(first.ref);
    const choices = [first, ...others].map((model) => this.modelChoice(model));
    await choose("Select Model", `Choose a model of ${provider}`, Promise.resolve(choices));
  }

  private async addFile(): Promise<void> {
    const [file] = (await vscode.window.showOpenDialog({ title: "GGUF file", filters: { GGUF: ["gguf"] } })) ?? [];
    if (file) await this.setModel(`${BUILT_IN}/${file.fsPath}`);
  }

  private async addRepository(): Promise<void> {
    const name = await vscode.window.showInputBox({
      title: "Model from Hugging Face",
      prompt: "A repository of GGUF files. You are asked before anything is downloaded.",
      placeHolder: "owner/repository or owner/repository:Q4_K_M",
      ignoreFocusOut: true,
      validateInput: (value) =>
        /^[\w.-]+\/[\w.-]+(:\S+)?$/.test(value.trim()) ? undefined : "Write it as owner/repository.",
    });
    if (name) await this.setModel(`${BUILT_IN}/${name.trim()}`);
  }
}

const sourceOf = (ref: string) => ref.slice(0, ref.indexOf("/"));

function section(label: string, choices: Choice[]): Choice[] {
  return choices.length > 0 ? [{ label, kind: vscode.QuickPickItemKind.Separator }, ...choices] : [];
}

async function choose(title: string, placeHolder: string, choices: Promise<Choice[]>): Promise<void> {
  const chosen = await vscode.window.showQuickPick(choices, { title, placeHolder, matchOnDescription: true });
  await chosen?.choose?.();
}

function showProblem(problem: string): void {
  notify("warning", problem, {
    "Open Settings": () => vscode.commands.executeCommand("workbench.action.openSettings", "drydock.endpoints"),
  });
}

async function keyInput(title: string, prompt: string): Promise<string | undefined> {
  const key = await vscode.window.showInputBox({
    title,
    prompt,
    password: true,
    // People leave to copy the key from a browser.
    ignoreFocusOut: true,
    validateInput: (value) =>
      /[^\x21-\x7e]/.test(value.trim()) ? "This has a space or a stray character. Copy the key again." : undefined,
  });
  return key?.trim();
}
