import path from "node:path";
import { userMessage } from "../agent/history.ts";
import { completeText } from "../agent/model-access.ts";
import { Chat } from "../chat/chat.ts";
import { ChatStore } from "../chat/chat-store.ts";
import { chatCommands } from "../chat/commands.ts";
import type { Feature } from "../chat/feature.ts";
import type { RestoreResult } from "../chat/rewind.ts";
import { modelAccess, planRun } from "../chat/run-plan.ts";
import type { EngineOptions, Services } from "../chat/services.ts";
import { type Library, loadLibrary } from "../library/library.ts";
import { userHomeIn } from "../library/places.ts";
import { ModelCatalogue } from "../models/catalogue.ts";
import { withoutKeys } from "../models/keys.ts";
import { logged } from "../platform/log.ts";
import type { Selection } from "../protocol/changes.ts";
import type { ChatUpdate } from "../protocol/events.ts";
import type { ToolLabels } from "../protocol/tool-label.ts";
import { Checks } from "../publish/checks/checks.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { Approvals } from "../storage/approvals.ts";
import { type ChatFolder, ChatFolders, type ChatSummary } from "../storage/chat-folders.ts";
import { type StoredPart, sizeOf, storedParts } from "../storage/usage.ts";
import { applyPatchTool } from "../tools/built-in/apply-patch.ts";
import { askUserTool } from "../tools/built-in/ask-user.ts";
import { checkTool } from "../tools/built-in/check.ts";
import { commitTool } from "../tools/built-in/commit.ts";
import { editFileTool } from "../tools/built-in/edit-file.ts";
import { finishTool } from "../tools/built-in/finish.ts";
import { listFilesTool } from "../tools/built-in/list-files.ts";
import { loadToolsTool } from "../tools/built-in/load-tools.ts";
import { planTool } from "../tools/built-in/plan.ts";
import { readFileTool } from "../tools/built-in/read-file.ts";
import { withInstalled } from "../tools/built-in/read-installed.ts";
import { searchFilesTool } from "../tools/built-in/search-files.ts";
import { writeFileTool } from "../tools/built-in/write-file.ts";
import type { BackgroundCommands } from "../tools/commands/background-commands.ts";
import { CommandTools, recoverCommands } from "../tools/commands/command-tools.ts";
import { BrowserTools } from "../tools/providers/browser/browser-tools.ts";
import { McpServers } from "../tools/providers/mcp/mcp-servers.ts";
import { withPrompts } from "../tools/providers/mcp/prompts-and-resources.ts";
import { Preview } from "../tools/providers/preview/preview.ts";
import { ShellTools } from "../tools/shell/shell-tools.ts";
import type { ToolProvider } from "../tools/tool.ts";
import { WebTools } from "../tools/web/web-tools.ts";
import type { UndoResult } from "../workspace/commit-log.ts";
import { Workspace } from "../workspace/workspace.ts";
import { DevServers } from "./dev-servers.ts";
import { allFeatures } from "./features.ts";

export type { ChatSummary, EngineOptions };

/** Drydock for one workspace: the API that the panel and the CLI both call. */
export class Engine {
  readonly models: ModelCatalogue;
  readonly approvals: Approvals;
  readonly checks: Checks;
  readonly sandbox: Sandbox;
  readonly shell: ShellTools;
  readonly background: BackgroundCommands;
  readonly devServers: DevServers;
  readonly mcp: McpServers;
  readonly preview: Preview;
  private readonly browser: BrowserTools;
  private readonly services: Services;
  private readonly features: Feature[];
  private readonly folders: ChatFolders;
  private readonly open = new Map<string, Chat>();
  private readonly listeners = new Set<(chat: Chat, updates: ChatUpdate[]) => void>();
  private readonly skillDirs = new Set<string[]>();
  private readonly owned: { dispose(): unknown }[];

  private constructor(
    private readonly options: EngineOptions,
    readonly workspace: Workspace,
    models: ModelCatalogue,
  ) {
    const { installDir } = options;
    const approvals = new Approvals(workspace.storageDir);
    const env = async () => withoutKeys(options.env, models.keyVariablesInUse());
    const sandbox = new Sandbox({ workspace, approvals, env: options.env, settings: options.settings });
    const commands = new CommandTools({ approvals, sandbox, env });
    const { background } = commands;
    const web = new WebTools(options, approvals);
    this.browser = new BrowserTools({ sandbox, background, web, env });
    this.background = background;
    this.devServers = new DevServers({ background, sandbox, env, chat: (id) => this.open.get(id)?.store });
    const checks = new Checks({ workspace, approvals, sandbox, env, loadPages: this.browser.loadPages });
    const { settings, env: userEnv } = options;
    const shell = new ShellTools({ installDir, workspace, approvals, sandbox, background, settings, userEnv, env });
    this.shell = shell;
    [this.models, this.approvals, this.checks, this.sandbox] = [models, approvals, checks, sandbox];
    this.mcp = new McpServers({ ...options, folders: workspace.folders }, approvals);
    this.preview = new Preview({ installDir, env });
    const parts = { preview: this.preview, mcp: this.mcp, sandbox, approvals, env };
    const features = [...allFeatures(parts), this.devServers.feature];
    [this.features, this.folders] = [features, new ChatFolders(workspace.storageDir)];
    checks.registerUnlisted("preview", this.preview.rule);
    for (const [name, rule] of features.flatMap(({ rules = {} }) => Object.entries(rules)))
      checks.registerUnlisted(name, rule);
    this.owned = [this.preview, this.browser, this.mcp, shell, commands, checks, sandbox, models];
    this.services = {
      options,
      workspace,
      models,
      checks,
      sandbox,
      tools: [
        ...[
          listFilesTool,
          searchFilesTool,
          withInstalled(readFileTool, sandbox),
          editFileTool,
          applyPatchTool,
          writeFileTool,
        ],
        ...[...shell.tools, ...commands.tools, checkTool],
        ...[commitTool, finishTool, askUserTool, loadToolsTool, planTool],
        ...features.flatMap(({ tools = [] }) => tools),
        ...this.preview.tools,
        this.browser.tool,
      ],
      providers: new Set([web, this.mcp]),
      hooks: features.flatMap(({ hooks }) => hooks ?? []),
      library: () => this.library(),
      mounts: () => features.flatMap((feature) => feature.mounts?.(this.services) ?? []),
      hasBackgroundCommands: (chat) => commands.hasRunning(chat),
    };
  }

  /** Also makes a commit that a crash interrupted whole or absent. */
  static async open(options: EngineOptions): Promise<Engine> {
    const models = new ModelCatalogue(options);
    const workspace = await Workspace.open({ ...options, redact: (text) => models.redact(text) });
    await recoverCommands(workspace);
    return new Engine(options, workspace, models);
  }

  /** Read afresh each time. */
  async library(): Promise<Library> {
    const { home, installDir, autoAnswer } = this.options;
    const library = await loadLibrary({
      folders: this.workspace.folders,
      home,
      installDir,
      userHome: userHomeIn(this.options.env),
      extraSkillDirs: [...this.skillDirs].flat(),
    });
    return withPrompts(library, this.mcp, async (_, request) => autoAnswer?.(request) ?? { kind: "skip" });
  }

  /** The slash commands that are not the library's. */
  get commands(): { name: string; description: string }[] {
    const tables = [chatCommands, ...this.features.map(({ commands = {} }) => commands)];
    return tables.flatMap((table) => Object.entries(table).map(([name, { description }]) => ({ name, description })));
  }

  /** How the panel tells of each tool's calls. */
  get toolLabels(): ToolLabels {
    const tools = [...this.services.tools, ...this.features.flatMap(({ labels = [] }) => labels)];
    return Object.fromEntries(tools.flatMap(({ name, label }) => (label ? [[name, label]] : [])));
  }

  addProvider(provider: ToolProvider): () => void {
    return register(this.services.providers, provider);
  }

  addSkillDirs(dirs: string[]): () => void {
    return register(this.skillDirs, [...dirs]);
  }

  /** Hears from every open chat. */
  onUpdate(listener: (chat: Chat, updates: ChatUpdate[]) => void): () => void {
    return register(this.listeners, listener);
  }

  /** It is stored at its first message. */
  newChat(): Chat {
    return this.adopt(this.folders.create());
  }

  /** The same object for the same id. Throws `chat.unknown` or `storage.newer`. */
  async chat(id: string): Promise<Chat> {
    const folder = this.open.get(id)?.store.folder ?? (await this.folders.find(id));
    const chat = this.open.get(id) ?? this.adopt(folder);
    await chat.store.refresh();
    chat.evidence.start();
    return chat;
  }

  /** Newest first. */
  chats(query?: string): Promise<ChatSummary[]> {
    return this.folders.list(query);
  }

  async latestChat(): Promise<Chat | undefined> {
    const [latest] = await this.folders.recent();
    return latest && this.chat(latest.id);
  }

  /** The user's files stay as they are, and its commits can be undone for as long as the retention rule keeps them. */
  async deleteChat(id: string): Promise<void> {
    const chat = this.open.get(id);
    await chat?.stop();
    await chat?.idle();
    const stored = (await this.folders.recent()).some((other) => other.id === id);
    if (stored) await this.folders.delete(id);
    await Promise.all([this.background.stopAll(id), this.browser.endChat(id)]);
    await this.sandbox.endChat(id, { forget: true });
    this.open.delete(id);
    await this.workspace.commits.collectGarbage().catch(logged("Freeing old undo history"));
  }

  storedParts(): Promise<StoredPart[]> {
    return storedParts(this.workspace.storage);
  }

  /** Deletes what this workspace stores that nothing needs any more. Returns how many bytes that was. */
  async freeSpace(): Promise<number> {
    const stored = (name: string) => sizeOf(path.join(this.workspace.storageDir, name));
    const size = async () => (await stored("chats")) + (await stored("commits"));
    const before = await size();
    await this.folders.collectGarbage();
    await this.workspace.commits.collectGarbage();
    return Math.max(0, before - (await size()));
  }

  async undo(id?: string, selection?: Selection): Promise<UndoResult> {
    // Another process may have died during a command, whose changes are then the latest.
    await recoverCommands(this.workspace);
    return this.thenTellChats(this.workspace.commits.undo(id, selection));
  }

  redo(id?: string, selection?: Selection): Promise<UndoResult> {
    return this.thenTellChats(this.workspace.commits.redo(id, selection));
  }

  undoAll(ids: string[]): Promise<RestoreResult> {
    return this.thenTellChats(this.workspace.commits.undoAll(ids));
  }

  /** One request without tools, outside any chat. */
  async complete(prompt: string, signal: AbortSignal): Promise<string> {
    const { model: main, settings } = await planRun(this.services, await this.library(), {});
    const access = modelAccess(this.services, settings, "drydock");
    const model = await access.forRole("summary", { ...main, thinking: "off" });
    return completeText({ model, access, role: "summary", messages: [userMessage(prompt, 0)], signal, emit: () => {} });
  }

  /** Forgets how this workspace's subtasks have done. */
  async clearAcceptanceMemory(): Promise<void> {
    for (const feature of this.features) await feature.clearStatistics?.(this.services);
  }

  async dispose(): Promise<void> {
    const stopped = [...this.open.values()].map((chat) => chat.stop("interrupted"));
    await Promise.all(stopped.map((done) => done.catch(logged("Stopping a chat"))));
    const disposed = this.owned.map(async (part) => part.dispose());
    await Promise.all(disposed.map((done) => done.catch(logged("Closing the engine"))));
  }

  private adopt(folder: ChatFolder): Chat {
    const chat = new Chat(new ChatStore(folder, this.services), this.features, () => this.newChat());
    chat.subscribe((updates) => {
      this.shell.follow(chat, updates);
      for (const listener of this.listeners) listener(chat, updates);
    });
    this.open.set(chat.id, chat);
    return chat;
  }

  private async thenTellChats<T>(move: Promise<T>): Promise<T> {
    const result = await move;
    await Promise.all([...this.open.values()].map(({ store }) => store.refresh().catch(logged("Refreshing a chat"))));
    return result;
  }
}

function register<T>(set: Set<T>, member: T): () => void {
  set.add(member);
  return () => set.delete(member);
}
