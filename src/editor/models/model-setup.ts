import * as vscode from "vscode";
import { ModelCatalogue, type Secrets } from "../../models/catalogue.ts";
import { Connections } from "../../models/connections.ts";
import { discoverServers } from "../../models/discovery.ts";
import type { ModelListing, ModelSource } from "../../models/model-client.ts";
import { logged } from "../../platform/log.ts";
import { BLANK_FORM, type ConnectionForm } from "../../protocol/connections.ts";
import type { Endpoint, Settings } from "../../protocol/settings.ts";
import { confirm } from "../notify.ts";
import { setUserSetting, userSetting } from "../settings.ts";
import { EDITOR_MODELS } from "./editor-models.ts";

const BUILT_IN = "local";

type Choice = vscode.QuickPickItem & { choose?(): Promise<unknown> };

export const secretName = (provider: string) => `apiKey:${provider}`;

export function storedKeys(storage: vscode.SecretStorage): Required<Secrets> {
  return {
    get: async (provider) => storage.get(secretName(provider)),
    set: async (provider, value) =>
      value === undefined ? storage.delete(secretName(provider)) : storage.store(secretName(provider), value),
  };
}

interface SetupOptions {
  home: string;
  storage: vscode.SecretStorage;
  settings(): Settings;
  sources: ModelSource[];
  /** Opens the set-up page in the panel: its list, or the form of the connection that has `failed`. */
  showPage(failed?: boolean): Promise<void>;
}

interface SignIn {
  cancel: AbortController;
  pasted: PromiseWithResolvers<string>;
  done: Promise<void>;
}

/** The model picker, and the host's side of the set-up page. Neither needs an open folder. */
export class ModelSetup {
  readonly connections: Connections;
  readonly showPage: SetupOptions["showPage"];
  private readonly catalogue: ModelCatalogue;
  private readonly settings: () => Settings;
  private signIn?: SignIn;

  constructor(options: SetupOptions) {
    const shared = { ...options, secrets: storedKeys(options.storage), env: process.env, editor: true };
    this.settings = options.settings;
    this.showPage = options.showPage;
    this.catalogue = new ModelCatalogue(shared);
    this.connections = new Connections({ ...shared, written: userSetting, write: setUserSetting });
  }

  async setModel(ref: string): Promise<void> {
    const { roles } = this.settings();
    await setUserSetting("model", ref);
    // The main role's model would otherwise go on overriding the choice.
    if (roles?.main?.model) await setUserSetting("roles", { ...roles, main: { ...roles.main, model: undefined } });
  }

  /** What needs no set-up comes first. Resolves to whether the model has changed. */
  async selectModel(): Promise<boolean> {
    const before = userSetting("model");
    const placeHolder = "Choose a model, or a way to add one";
    const options = { title: "Select Model", placeHolder, matchOnDescription: true };
    await (await vscode.window.showQuickPick(this.choices(), options))?.choose?.();
    return userSetting("model") !== before;
  }

  /** With `use`, its model becomes the one for chats. */
  async save(form: ConnectionForm, { insist, use }: { insist: boolean; use: boolean }) {
    const outcome = await this.connections.save(form, { insist });
    if (use && outcome.id && outcome.model) await this.setModel(`${outcome.id}/${outcome.model}`);
    return outcome;
  }

  /** False if the user backed out. */
  async remove(id: string): Promise<boolean> {
    if (!(await confirm(`Remove ${id}, with its key and settings?`, "Remove"))) return false;
    await this.connections.remove(id);
    if (this.settings().model?.startsWith(`${id}/`)) await setUserSetting("model", undefined);
    return true;
  }

  /** Opens the provider's page in the browser, and resolves to its address. */
  async startSignIn(id: string): Promise<string> {
    // The flow listens on a fixed port, which an earlier one must give up first.
    await this.cancelSignIn();
    const [cancel, pasted, page] = [
      new AbortController(),
      Promise.withResolvers<string>(),
      Promise.withResolvers<string>(),
    ];
    const done = this.connections.signIn(id, {
      signal: cancel.signal,
      open(url, callback) {
        page.resolve(url);
        openSignInPage(url, callback).catch(logged("Opening the sign-in page"));
      },
      pastedAddress(signal) {
        signal.addEventListener("abort", () => pasted.reject(signal.reason));
        return pasted.promise;
      },
    });
    done.catch(page.reject);
    this.signIn = { cancel, pasted, done };
    return page.promise;
  }

  /** Waits for the browser, or takes the address at which it ended up. False if the sign-in was cancelled. */
  async finishSignIn(address?: string): Promise<boolean> {
    const { signIn } = this;
    if (address) signIn?.pasted.resolve(address);
    await signIn?.done.catch((error: unknown) => {
      if (!signIn.cancel.signal.aborted) throw error;
    });
    return signIn?.cancel.signal.aborted === false;
  }

  async cancelSignIn(): Promise<void> {
    this.signIn?.cancel.abort();
    await this.finishSignIn();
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
          label: "$(plug) Set up a provider or server…",
          description: "sign in, or give a key or an address",
          choose: () => this.showPage(),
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
          choose: () => this.showPage(),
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
      choose: async () =>
        this.setModel(endpoint ? (await this.saveFound(endpoint)) + ref.slice(endpoint.id.length) : ref),
    };
  }

  private async newServers() {
    if (this.settings().detectLocalServers === false) return [];
    return (await discoverServers()).filter(({ endpoint }) => !this.savedAs(endpoint.baseUrl));
  }

  /** It has just listed its models, which is its test. Returns its id. */
  private async saveFound({ id: name, baseUrl }: Endpoint): Promise<string> {
    const { id = name } = await this.connections.save({ ...BLANK_FORM, name, baseUrl }, { insist: true });
    return id;
  }

  private savedAs(baseUrl: string): string | undefined {
    const plain = (url: string) => url.replace("//localhost", "//127.0.0.1").replace(/\/+$/, "");
    return this.settings().endpoints?.find((endpoint) => plain(endpoint.baseUrl) === plain(baseUrl))?.id;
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

export async function openSignInPage(url: string, callback: string): Promise<void> {
  // In a remote window this forwards the callback's port, so that the browser's last page reaches the flow.
  if (vscode.env.remoteName) await vscode.env.asExternalUri(vscode.Uri.parse(callback));
  await vscode.env.openExternal(vscode.Uri.parse(url));
}
