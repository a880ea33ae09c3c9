import type { Engine } from "../app/engine.ts";
import type { WorkspaceView } from "./workspace-view.ts";

/** What the editor's features get of Drydock in this window. */
export interface EditorHost {
  readonly home: string;
  readonly installDir: string;
  /** Opening it recovers a commit that a crash interrupted. Rejects with `workspace.none` when no folder is open. */
  engine(): Promise<Engine>;
  view(): Promise<WorkspaceView>;
}

/** By id, less the `drydock.` prefix. Menus and other extensions may pass anything. */
export type Commands = Record<string, (...args: unknown[]) => unknown>;
