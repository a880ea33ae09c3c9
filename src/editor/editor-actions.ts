import type * as vscode from "vscode";
import type { Chat } from "../chat/chat.ts";
import type { Chip, Mention } from "../protocol/messages.ts";
import type { Remedy } from "../protocol/remedies.ts";
import type { ModelSetup } from "./models/model-setup.ts";

/** Text that goes to the model with a message, shown as a chip. */
export interface TextAttachment {
  label: string;
  text: string;
}

/** What the panel asks of the rest of the editor. Failures reject with a message for the user. */
export interface EditorActions {
  /** The whole draft, or what has changed in it since the last look, in the multi-file diff. */
  openReview(chat: Chat, since: boolean): Promise<void>;
  /** One drafted file, which can be edited there. Lines count from 1. */
  openProposal(chat: Chat, path: string, line?: number): Promise<void>;
  /** Has the multi-file diff show the agent's answer to a request for changes. */
  expectRevision(chat: Chat): void;
  openDiff(change: { of: "commit" | "job"; id: string; path: string; from?: string }): Promise<void>;
  /** Without an id, the conflict is with the latest commit that changed each path. */
  showUndoConflict(commitId: string | undefined, paths: string[]): Promise<void>;
  /** With a chat, its drafted files and its mounts can be opened too. Lines count from 1. */
  openFile(path: string, line?: number, chat?: Chat): Promise<void>;
  /** Runs an HTML page of the draft in a tab. */
  openPage(chat: Chat, path: string): void;
  insertAtCursor(text: string): Promise<void>;
  /** With `openTerminalInDraft`, the only commands that a webview can cause to run. */
  remedy(name: Remedy): Promise<void>;
  models: ModelSetup;
  openTerminalInDraft(chat: Chat): Promise<void>;
  /** The active file and its selection. */
  activeContext(): TextAttachment[];
  onActiveContext(listener: () => void): vscode.Disposable;
  mentions(query: string): Promise<Mention[]>;
  /** The chip for a file or a folder, which must be one that the agent may see. */
  attachPath(path: string): Promise<Chip>;
  resolveMention(id: string): Promise<Chip>;
  /** The chips as they go to the model now, with one more for each path that the text names after an `@`. */
  readMentions(chat: Chat, text: string, chips: Chip[]): Promise<Chip[]>;
}
