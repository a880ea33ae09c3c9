import * as vscode from "vscode";
import { Engine } from "../app/engine.ts";
import type { Chat } from "../chat/chat.ts";
import { LocalSource } from "../models/local/local-source.ts";
import type { ModelSource } from "../models/model-client.ts";
import { setLogSink } from "../platform/log.ts";
import { DrydockError, messageOf } from "../protocol/errors.ts";
import type { ChatUpdate } from "../protocol/events.ts";
import { REMEDY_LABELS, remediesFor } from "../protocol/remedies.ts";
import type { Settings } from "../protocol/settings.ts";
import { drydockHome } from "../storage/home.ts";
import { onPromptsChanged } from "../tools/providers/mcp/prompts-and-resources.ts";
import { findRipgrep } from "../workspace/ripgrep.ts";
import { editorActions } from "./actions.ts";
import { connectContributions } from "./api/connect.ts";
import type { Contributions } from "./api/contributions.ts";
import { editorBuffers } from "./buffers.ts";
import { logEntry } from "./chat-log.ts";
import { libraryCommands } from "./commands/library-commands.ts";
import { setSearchKey } from "./commands/search-key.ts";
import { selectionCommands } from "./commands/selection-commands.ts";
import { workspaceCommands } from "./commands/workspace-commands.ts";
import { ActiveContext } from "./context/active-context.ts";
import type { TerminalOutput } from "./context/terminal-output.ts";
import type { EditorActions } from "./editor-actions.ts";
import type { Commands, EditorHost } from "./host.ts";
import { LanguageServices } from "./language/editor-services.ts";
import { languageTools } from "./language/language-tools.ts";
import { LibraryProblems } from "./library-problems.ts";
import { McpInputs } from "./mcp/inputs.ts";
import { mcpCommands } from "./mcp/mcp-commands.ts";
import { editorModels } from "./models/editor-models.ts";
import { ModelSetup, storedKeys } from "./models/model-setup.ts";
import { confirm, notify } from "./notify.ts";
import { PanelHost } from "./panel/panel-host.ts";
import { reviewCommands } from "./review/review-commands.ts";
import { ReviewEditor } from "./review/review-editor.ts";
import { onSettingsChanged, readSettings } from "./settings.ts";
import { SetupView } from "./setup-view.ts";
import { watchUserChanges } from "./user-changes.ts";
import { WorkspaceView } from "./workspace-view.ts";

const runCommand = (id: string) => () => vscode.commands.executeCommand(id);

/** Drydock in one window: it connects the engine, the panel and the editor's features. */
export class App implements EditorHost {
  readonly home = drydockHome(process.env);
  readonly installDir: string;
  readonly review: ReviewEditor;
  readonly active = new ActiveContext(() => this.view());
  readonly setup: ModelSetup;
  readonly actions: EditorActions;
  readonly panel: PanelHost;
  private readonly log = vscode.window.createOutputChannel("Drydock", { log: true });
  private readonly language = new LanguageServices(() => this.view());
  private readonly sources: ModelSource[];
  private readonly mcpInputs: McpInputs;
  private readonly loadedFiles = new SetupView(this);
  private readonly commands: Commands;
  private settings: Settings = {};
  private settingProblems: string[] = [];
  private session?: Promise<{ engine: Engine; view: WorkspaceView }>;
  /** The chats that hold check results. */
  private readonly checked = new Set<Chat>();
  private recoveriesShown = 0;

  constructor(
    private readonly context: vscode.ExtensionContext,
    terminal: TerminalOutput,
    private readonly contributions: Contributions,
  ) {
    const { home } = this;
    this.installDir = context.extensionPath;
    this.log.info(`Drydock ${context.extension.packageJSON.version} on VS Code ${vscode.version}, storing in ${home}`);
    setLogSink((line) => this.log.error(line));
    this.loadSettings();
    const download = (question: string) => confirm(question, "Download");
    this.sources = [
      editorModels(vscode),
      new LocalSource({ home, installDir: this.installDir, env: process.env, confirm: download }),
    ];
    this.review = new ReviewEditor(this, context.workspaceState, () => this.panel.chats);
    this.setup = new ModelSetup({
      home,
      storage: context.secrets,
      settings: () => this.settings,
      sources: this.sources,
      showPage: (failed) => this.panel.showSetup(failed),
    });
    this.actions = editorActions(this, terminal);
    const panel = new PanelHost({
      context,
      engine: () => this.engine(),
      actions: this.actions,
      attached: (frame) => contributions.addWebview(frame),
      chatsChanged: () => this.review.refresh(),
    });
    this.panel = panel;
    this.mcpInputs = new McpInputs(context.secrets);
    this.commands = {
      openChat: () => panel.compose({}),
      newChat: () => panel.newChat(),
      showHistory: () => panel.showHistory(),
      openInEditor: () => panel.openInTab(),
      stop: () => panel.current()?.stop(),
      selectModel: () => this.setup.selectModel(),
      setApiKey: () => this.setup.showPage(),
      setSearchKey: () => setSearchKey(context.secrets, this.settings),
      showLog: () => this.log.show(),
      ...reviewCommands(this.review, (chat) => panel.revealChat(chat)),
      ...selectionCommands(this),
      ...workspaceCommands(this, panel),
      ...libraryCommands(this),
      ...this.loadedFiles.commands,
      ...mcpCommands(this, this.mcpInputs, context.subscriptions),
    };
    context.subscriptions.push(
      this.log,
      this.active,
      this.loadedFiles,
      this.review,
      onSettingsChanged(() => {
        this.loadSettings();
        panel.settingsChanged();
      }),
      context.secrets.onDidChange(() => panel.settingsChanged()),
      vscode.lm.onDidChangeChatModels(() => panel.settingsChanged()),
    );
  }

  async engine(): Promise<Engine> {
    return (await this.open()).engine;
  }

  async view(): Promise<WorkspaceView> {
    return (await this.open()).view;
  }

  async run(command: string, args: unknown[]): Promise<void> {
    try {
      const action = this.commands[command.replace(/^drydock\./, "")];
      if (!action) throw new Error(`${command} has no implementation.`);
      await action(...args);
    } catch (error) {
      this.report(error);
    }
  }

  /** Tells the user of a failure, with a button for each remedy. */
  report(error: unknown): void {
    this.logError(error);
    const remedies = remediesFor(error instanceof DrydockError ? error.code : "run.internal");
    const buttons = remedies.map((name) => [REMEDY_LABELS[name], () => this.actions.remedy(name)]);
    notify("error", messageOf(error), Object.fromEntries(buttons));
  }

  async dispose(): Promise<void> {
    this.panel.dispose();
    await (await this.session?.catch(() => undefined))?.engine.dispose();
  }

  private open() {
    this.session ??= this.start().catch((error: unknown) => {
      this.session = undefined;
      throw error;
    });
    return this.session;
  }

  private async start() {
    const { context, home, installDir, sources } = this;
    const engine: Engine = await Engine.open({
      folders: (vscode.workspace.workspaceFolders ?? [])
        .filter(({ uri }) => uri.scheme === "file")
        .map(({ name, uri }) => ({ name, path: uri.fsPath })),
      home,
      installDir,
      sources,
      env: process.env,
      settings: () => this.settings,
      ripgrep: () => findRipgrep(vscode.env.appRoot),
      secrets: storedKeys(context.secrets),
      mcpInput: (input, server) => this.mcpInputs.get(input, server),
      async pickModels(title) {
        const { models } = await engine.models.list();
        const picked = await vscode.window.showQuickPick(
          models.map(({ ref, name, provider }) => ({ label: name, description: provider, ref })),
          { title, placeHolder: "Tick two or more", canPickMany: true, matchOnDescription: true },
        );
        return picked?.map(({ ref }) => ref) ?? [];
      },
      buffers: editorBuffers,
      editor: this.language,
    });
    const view = new WorkspaceView(engine.workspace);
    const failed = (error: unknown) => this.logError(error);
    engine.addProvider({ source: "editor", tools: async () => languageTools(view) });
    connectContributions(this.contributions, engine, (text) => this.warn(text));
    const libraryChanged = () => {
      this.panel.settingsChanged();
      this.loadedFiles.refresh();
    };
    onPromptsChanged(engine.mcp, libraryChanged);
    engine.onUpdate((chat, updates) => this.follow(engine, chat, updates));
    context.subscriptions.push(
      new LibraryProblems(engine, home, { changed: libraryChanged, failed }),
      watchUserChanges((written) => {
        const chats = new Set([...this.checked, ...this.panel.chats].filter(({ state }) => state.checks.length > 0));
        for (const chat of chats) chat.refreshChecks().catch(failed);
        this.review.filesChanged(() => written.flatMap((uri) => view.pathOf(uri) ?? [])).catch(failed);
      }),
      // Chats and drafts belong to one set of folders, and a run must not have it changed underneath.
      vscode.workspace.onDidChangeWorkspaceFolders(() =>
        notify("info", "The workspace's folders changed. Drydock goes on with the earlier ones until you reload.", {
          "Reload Window": runCommand("workbench.action.reloadWindow"),
        }),
      ),
    );
    this.showRecoveries(engine);
    return { engine, view };
  }

  private follow(engine: Engine, chat: Chat, updates: ChatUpdate[]): void {
    const failed = (error: unknown) => this.logError(error);
    for (const update of updates) {
      const entry = logEntry(update);
      if (entry) this.log[entry[0]](engine.models.redact(`[${chat.id}] ${entry[1]}`));
      if (update.type === "request.opened" && update.request.kind === "review") {
        this.language.prepare(update.request.files.map(({ path }) => path)).catch(failed);
      }
    }
    this.review.follow(chat, updates).catch(failed);
    if (chat.state.checks.length > 0) this.checked.add(chat);
    else this.checked.delete(chat);
    this.showRecoveries(engine);
  }

  private showRecoveries({ workspace: { recovered } }: Engine): void {
    // A notification without a button is cut to one line.
    for (const note of recovered.slice(this.recoveriesShown)) this.warn(note, { "Show Log": () => this.log.show() });
    this.recoveriesShown = recovered.length;
  }

  private loadSettings(): void {
    const { settings, problems } = readSettings();
    for (const problem of problems.filter((text) => !this.settingProblems.includes(text))) {
      this.warn(problem, {
        "Open Settings": () => vscode.commands.executeCommand("workbench.action.openSettings", "drydock"),
      });
    }
    this.settings = settings;
    this.settingProblems = problems;
  }

  private warn(message: string, actions?: Record<string, () => unknown>): void {
    this.log.warn(message);
    notify("warning", message, actions);
  }

  private logError(error: unknown): void {
    this.log.error(error instanceof Error && !(error instanceof DrydockError) ? error : messageOf(error));
  }
}
