import type { Problem } from "../protocol/checks.ts";

/** What tools need from an editor. The CLI has none. */
export interface EditorServices {
  /** Saves the unsaved documents at these absolute paths. */
  save(paths: string[]): Promise<void>;
  /** Called before a commit of these workspace paths. The function it returns gives the errors that are new since. */
  watchErrors(paths: string[]): Promise<(signal: AbortSignal) => Promise<Problem[]>>;
}
