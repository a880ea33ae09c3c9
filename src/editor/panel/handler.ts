import type { Engine } from "../../app/engine.ts";
import type { Chat } from "../../chat/chat.ts";
import type { Method, Params, Result } from "../../protocol/messages.ts";
import type { EditorActions } from "../editor-actions.ts";

/** What a handler may ask of all the window's panels. */
export interface Panels {
  sendSetup(): Promise<void>;
  /** Keeps a prompt for the Up key. */
  remember(prompt: string): Promise<void>;
  openInTab(id: string): Promise<void>;
  statusOf(id: string): "running" | "waiting" | undefined;
  /** After a chat was deleted. */
  forget(id: string, engine: Engine): void;
  listChanged(): void;
}

export interface Caller {
  host: Panels;
  /** The webview that called. */
  surface: { readonly chat?: Chat; show(chat: Chat): void };
  actions: EditorActions;
  engine(): Promise<Engine>;
  /** The chat that the caller was looking at. Throws if the surface has moved on to another. */
  chat(): Chat;
}

export type Handlers = {
  [M in Method]: (params: Params<M>, caller: Caller) => Result<M> | PromiseLike<Result<M>>;
};
