import type { Engine } from "../../app/engine.ts";
import type { Chat } from "../../chat/chat.ts";
import type { Method, Params, Result } from "../../protocol/messages.ts";
import type { EditorActions } from "../editor-actions.ts";
import type { PanelHost } from "./panel-host.ts";
import type { Surface } from "./surface.ts";

export interface Caller {
  host: PanelHost;
  surface: Surface;
  actions: EditorActions;
  engine(): Promise<Engine>;
  /** The chat that the caller was looking at. Throws if the surface has moved on to another. */
  chat(): Chat;
}

export type Handlers = {
  [M in Method]: (params: Params<M>, caller: Caller) => Result<M> | PromiseLike<Result<M>>;
};
