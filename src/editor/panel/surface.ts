import type * as vscode from "vscode";
import type { Engine } from "../../app/engine.ts";
import { reviewOf } from "../../app/review/review.ts";
import type { Chat } from "../../chat/chat.ts";
import { logError } from "../../platform/log.ts";
import { codeOf, DrydockError, messageOf } from "../../protocol/errors.ts";
import type { HostMessage, Method, Params } from "../../protocol/messages.ts";
import { notify } from "../notify.ts";
import { answerCall } from "./answer-call.ts";
import { changeHandlers } from "./change-handlers.ts";
import { editorHandlers } from "./editor-handlers.ts";
import { Feed } from "./feed.ts";
import type { Caller, Handlers } from "./handler.ts";
import { historyHandlers } from "./history-handlers.ts";
import { jobHandlers } from "./job-handlers.ts";
import { pageHandlers } from "./page-handlers.ts";
import { reviewHandlers } from "./review-handlers.ts";
import { runHandlers } from "./run-handlers.ts";
import { serverHandlers } from "./server-handlers.ts";

/** One webview, in the side bar or an editor tab, and the chat that it shows. */
export class Surface {
  chat?: Chat;
  private feed?: Feed;
  private stopFollowingReview?: () => void;
  /** Messages that wait for the page to load; undefined while it is there. */
  private held?: HostMessage[] = [];
  private readonly listener: vscode.Disposable;
  private readonly webview: vscode.Webview;
  private readonly handlers: Handlers = {
    ...runHandlers,
    ...serverHandlers,
    ...changeHandlers,
    ...reviewHandlers,
    ...jobHandlers,
    ...historyHandlers,
    ...editorHandlers,
    ...pageHandlers,
    ready: ({ chat }) => this.start(chat),
    setup: (_, { host }) => host.sendSetup(),
    focused: () => this.events.focused(),
    older: ({ before }) => this.feed?.older(before) ?? { items: [], more: false },
  };

  constructor(
    readonly frame: vscode.WebviewView | vscode.WebviewPanel,
    private readonly services: Omit<Caller, "surface" | "chat">,
    private readonly events: { shown(): void; focused(): void },
    /** The chat to begin with. Without it, that is the one that the page remembers. */
    private readonly firstChat: () => Promise<string | undefined>,
  ) {
    this.webview = frame.webview;
    this.listener = this.webview.onDidReceiveMessage((message) => this.receive(message));
  }

  /** The page has loaded, for the first time or again. `remembered` is the chat that it showed before. */
  private async start(remembered: string | undefined): Promise<void> {
    const { host, engine, actions } = this.services;
    const held = this.held ?? [];
    this.held = undefined;
    // If there can be no engine, the setup says why.
    const opened = await engine().catch(() => undefined);
    const id = (await this.firstChat()) ?? remembered;
    const earlier = this.chat ?? (id && opened ? await findChat(opened, id) : undefined);
    const chat = this.chat ?? earlier ?? opened?.newChat();
    if (chat) this.show(chat);
    this.post({ type: "context", labels: actions.activeContext().map(({ label }) => label) });
    await host.sendSetup();
    for (const message of held) this.post(message);
  }

  show(chat: Chat): void {
    this.feed?.dispose();
    this.chat = chat;
    this.feed = this.held ? undefined : new Feed(chat, (message) => this.post(message));
    const review = reviewOf(chat);
    const post = () => this.post({ type: "review", review: review.state });
    this.stopFollowingReview?.();
    this.stopFollowingReview = review.onChange(post);
    post();
    review.sync().catch((error: unknown) => notify("error", messageOf(error)));
    this.events.shown();
  }

  /** For state that `start` sends anyway. */
  post(message: HostMessage): void {
    if (!this.held) void this.webview.postMessage(message);
  }

  /** For what must arrive, even if the page is still loading. */
  deliver(message: HostMessage): void {
    if (this.held) this.held.push(message);
    else this.post(message);
  }

  dispose(): void {
    this.held = [];
    this.feed?.dispose();
    this.stopFollowingReview?.();
    this.listener.dispose();
  }

  private async receive(message: unknown): Promise<void> {
    const result = await answerCall(message, ({ method, params, chat }) => this.handle(method, params, chat));
    if (!result) return;
    // The webview sees what a call did no later than its result.
    this.feed?.flush();
    this.post(result);
  }

  private handle<M extends Method>(method: M, params: Params<M>, chatId: string | undefined) {
    const chat = () => {
      if (this.chat && this.chat.id === chatId) return this.chat;
      throw new DrydockError("panel.stale", "The panel has moved on to another chat. Try again.");
    };
    return this.handlers[method](params, { ...this.services, surface: this, chat });
  }
}

/** Undefined for a chat that was deleted, or that never got a message. */
export async function findChat(engine: Engine, id: string): Promise<Chat | undefined> {
  try {
    return await engine.chat(id);
  } catch (error) {
    if (codeOf(error) !== "chat.unknown") logError(`Opening the chat ${id}`, error);
    return undefined;
  }
}
