import * as vscode from "vscode";
import type { Engine } from "../../app/engine.ts";
import type { Chat } from "../../chat/chat.ts";
import { Mutex } from "../../platform/concurrency.ts";
import { logged } from "../../platform/log.ts";
import { codeOf, messageOf } from "../../protocol/errors.ts";
import type { ChatUpdate } from "../../protocol/events.ts";
import type { Composition, HostMessage, Setup } from "../../protocol/messages.ts";
import type { EditorActions } from "../editor-actions.ts";
import { mainModel } from "../settings.ts";
import { Attention, statusOf } from "./attention.ts";
import type { Panels } from "./handler.ts";
import { loadPage } from "./page.ts";
import { findChat, Surface } from "./surface.ts";
import { readWindowState, writeWindowState } from "./window-state.ts";

const TAB_TYPE = "drydock.chatTab";
const PROMPTS_KEY = "drydock.prompts";
const PROMPTS_KEPT = 50;
/** Longer messages are pasted logs rather than prompts, and would bloat the workspace's state. */
const MAX_PROMPT_CHARS = 10_000;
const NOTABLE = new Set([
  "live.task",
  "run.started",
  "job.changed",
  "run.ended",
  "request.opened",
  "request.answered",
  "chat.renamed",
  "chat.rewound",
]);

interface PanelOptions {
  context: vscode.ExtensionContext;
  /** Rejects with `workspace.none` while no folder is open. */
  engine(): Promise<Engine>;
  actions: EditorActions;
  /** Hears of each webview that shows a chat. */
  attached(frame: vscode.WebviewView | vscode.WebviewPanel): void;
  /** Hears when `chats` may have changed. */
  chatsChanged(): void;
}

/** The side bar's view and the editor tabs that show chats. */
export class PanelHost implements Panels {
  private readonly surfaces = new Set<Surface>();
  private view?: Surface;
  private focused?: Surface;
  private readonly viewAttached = new vscode.EventEmitter<Surface>();
  /** Chats that work, wait for the user, or have failed while out of sight. */
  private readonly active = new Map<string, Chat>();
  private readonly listedStatus = new WeakMap<Chat, ReturnType<typeof statusOf>>();
  private readonly attention = new Attention((chat) => this.revealChat(chat));
  private readonly disposables: vscode.Disposable[] = [this.attention, this.viewAttached];
  private watched?: Engine;
  /** The side bar's chat, even while the side bar has not been opened. */
  private sideChat?: Chat;
  private readonly restored: Promise<void>;
  private readonly saving = new Mutex();
  private saved = "";

  constructor(private readonly options: PanelOptions) {
    const { actions } = options;
    this.disposables.push(
      actions.onActiveContext(() =>
        this.broadcast({ type: "context", labels: actions.activeContext().map(({ label }) => label) }),
      ),
      vscode.workspace.onDidSaveTextDocument(({ uri }) => uri.scheme === "file" && this.broadcast({ type: "saved" })),
      vscode.window.tabGroups.onDidChangeTabs(({ closed }) => closed.length > 0 && this.broadcast({ type: "saved" })),
    );
    this.restored = this.restore().catch(logged("Bringing back the window's chats"));
  }

  attachView(view: vscode.WebviewView): void {
    this.view = this.attach(view, () => this.restored.then(() => this.sideChat?.id ?? ""));
    view.onDidChangeVisibility(() => this.refresh());
    this.viewAttached.fire(this.view);
  }

  attachTab(panel: vscode.WebviewPanel, chatId?: string): Surface {
    panel.iconPath = vscode.Uri.joinPath(this.options.context.extensionUri, "media", "icon.png");
    panel.onDidChangeViewState(() => this.refresh());
    return this.attach(panel, async () => chatId);
  }

  /** Opens a chat in an editor tab. Without an id, the side bar's chat moves there. */
  async openInTab(id?: string): Promise<void> {
    const engine = await this.engine();
    const chat = id ? await engine.chat(id) : (this.view?.chat ?? engine.newChat());
    const open = [...this.surfaces].find((surface) => surface !== this.view && surface.chat === chat);
    if (open) await this.reveal(open);
    else {
      const options = { retainContextWhenHidden: true };
      const panel = vscode.window.createWebviewPanel(TAB_TYPE, "Drydock", vscode.ViewColumn.Active, options);
      this.attachTab(panel).show(chat);
    }
    if (this.view?.chat === chat) this.view.show(engine.newChat());
  }

  async newChat(): Promise<void> {
    const surface = await this.reveal(this.view);
    surface.show((await this.engine()).newChat());
    surface.deliver({ type: "compose" });
  }

  async showSetup(failed = false): Promise<void> {
    (await this.reveal(this.target)).deliver({ type: "modelSetup", failed });
  }

  async showHistory(): Promise<void> {
    (await this.reveal(this.view)).deliver({ type: "history" });
  }

  /** The chat that the user last worked in. */
  current(): Chat | undefined {
    return this.target?.chat ?? this.sideChat;
  }

  /** The chats that are shown, working or waiting, the current one first. */
  get chats(): Chat[] {
    const shown = [...this.surfaces].map(({ chat }) => chat);
    return [...new Set([this.current(), ...shown, ...this.active.values()])].filter((chat) => chat !== undefined);
  }

  /** Makes this the side bar's chat, without opening the side bar, unless a tab shows it. */
  adopt(chat: Chat): void {
    if ([...this.surfaces].some((surface) => surface.chat === chat)) return;
    this.sideChat = chat;
    if (this.view) this.view.show(chat);
    else this.refresh();
  }

  async revealChat(chat: Chat): Promise<void> {
    const surface = await this.reveal([...this.surfaces].find((other) => other.chat === chat));
    if (surface.chat !== chat) surface.show(chat);
    surface.deliver({ type: "compose" });
  }

  /** Reveals the panel, and fills its input or sends a message. A chat that is busy is left to its work. */
  async compose(composition: Composition): Promise<void> {
    const surface = await this.reveal(this.target);
    if (composition.send && surface.chat && statusOf(surface.chat)) surface.show((await this.engine()).newChat());
    surface.deliver({ type: "compose", ...composition });
  }

  settingsChanged(): void {
    void this.sendSetup();
  }

  dispose(): void {
    for (const disposable of [...this.disposables, ...this.surfaces]) disposable.dispose();
  }

  async sendSetup(): Promise<void> {
    const setup: Setup = { model: mainModel(), profiles: [], commands: [], labels: {}, prompts: this.prompts };
    try {
      const engine = await this.engine();
      const library = await engine.library();
      setup.labels = engine.toolLabels;
      setup.profiles = library.profiles.map(({ name, description, model }) => ({ name, description, model }));
      setup.commands = [...engine.commands, ...library.commands].map(({ name, description }) => ({
        name,
        description,
      }));
    } catch (error) {
      setup.blocked = { code: codeOf(error), message: messageOf(error) };
    }
    this.broadcast({ type: "setup", setup });
  }

  async remember(prompt: string): Promise<void> {
    if (!prompt.trim() || prompt.length > MAX_PROMPT_CHARS) return;
    const prompts = [...new Set([prompt, ...this.prompts])].slice(0, PROMPTS_KEPT);
    await this.options.context.workspaceState.update(PROMPTS_KEY, prompts);
    void this.sendSetup();
  }

  statusOf(id: string): "running" | "waiting" | undefined {
    const chat = this.active.get(id);
    return chat && statusOf(chat);
  }

  forget(id: string, engine: Engine): void {
    this.active.delete(id);
    if (this.sideChat?.id === id) this.sideChat = undefined;
    for (const surface of this.surfaces) if (surface.chat?.id === id) surface.show(engine.newChat());
    this.refresh();
    this.listChanged();
  }

  listChanged(): void {
    this.broadcast({ type: "chatsChanged" });
  }

  /** Brings titles, the badge and the status bar item up to date. */
  refresh(): void {
    const seen = new Set<Chat>();
    for (const surface of this.surfaces) {
      const { chat, frame } = surface;
      if (!chat) continue;
      if (frame.visible) seen.add(chat);
      if (statusOf(chat)) this.active.set(chat.id, chat);
      if (surface !== this.view) frame.title = chat.state.title.slice(0, 30) || "New Chat";
    }
    for (const chat of this.active.values()) {
      const failedUnseen = chat.state.run?.status === "failed" && !seen.has(chat);
      if (!statusOf(chat) && !failedUnseen) this.active.delete(chat.id);
    }
    const hidden = [...this.active.values()].filter((chat) => !seen.has(chat));
    this.attention.show(hidden, this.view?.frame as vscode.WebviewView | undefined);
    this.sideChat = this.view?.chat ?? this.sideChat;
    this.saving.run(() => this.save()).catch(logged("Storing the window's chats"));
    this.options.chatsChanged();
  }

  private async restore(): Promise<void> {
    const { shown, active } = await readWindowState(this.options.context);
    if (!shown && active.length === 0) return;
    const engine = await this.engine();
    const chat = shown ? await findChat(engine, shown) : undefined;
    this.sideChat ??= chat;
    for (const id of active) {
      const waiting = await findChat(engine, id);
      if (waiting) this.active.set(id, waiting);
    }
    this.refresh();
  }

  private async save(): Promise<void> {
    await this.restored;
    const state = { shown: this.sideChat?.id, active: [...this.active.keys()] };
    if (JSON.stringify(state) === this.saved) return;
    await writeWindowState(this.options.context, state);
    this.saved = JSON.stringify(state);
  }

  private get target(): Surface | undefined {
    return this.focused?.frame.visible ? this.focused : (this.view ?? this.focused);
  }

  private get prompts(): string[] {
    return this.options.context.workspaceState.get(PROMPTS_KEY, []);
  }

  private async engine(): Promise<Engine> {
    const engine = await this.options.engine();
    if (engine !== this.watched) {
      this.watched = engine;
      this.disposables.push({ dispose: engine.onUpdate((chat, updates) => this.notice(chat, updates)) });
    }
    return engine;
  }

  private notice(chat: Chat, updates: ChatUpdate[]): void {
    if (!updates.some(({ type }) => NOTABLE.has(type))) return;
    const status = statusOf(chat);
    if (status) this.active.set(chat.id, chat);
    this.refresh();
    // Listing reads every journal, so merely opening a chat must not cause it.
    if (status !== this.listedStatus.get(chat)) this.listChanged();
    this.listedStatus.set(chat, status);
  }

  private attach(
    frame: vscode.WebviewView | vscode.WebviewPanel,
    firstChat: () => Promise<string | undefined>,
  ): Surface {
    const { actions, context } = this.options;
    const events = {
      shown: () => this.refresh(),
      focused: () => {
        this.focused = surface;
        this.options.chatsChanged();
      },
    };
    const surface: Surface = new Surface(
      frame,
      { host: this, actions, engine: () => this.engine() },
      events,
      firstChat,
    );
    this.surfaces.add(surface);
    frame.onDidDispose(() => {
      surface.dispose();
      this.surfaces.delete(surface);
      if (this.view === surface) this.view = undefined;
      if (this.focused === surface) this.focused = undefined;
      this.refresh();
    });
    this.options.attached(frame);
    loadPage(frame.webview, context.extensionUri, "reveal" in frame ? "tab" : "view");
    return surface;
  }

  /** Without a surface, opens the side bar's. */
  private async reveal(surface: Surface | undefined): Promise<Surface> {
    if (surface && "reveal" in surface.frame) {
      surface.frame.reveal();
      return surface;
    }
    await vscode.commands.executeCommand("drydock.chat.focus");
    return this.view ?? new Promise((attached) => this.viewAttached.event(attached, undefined, this.disposables));
  }

  private broadcast(message: HostMessage): void {
    for (const surface of this.surfaces) surface.post(message);
  }
}
