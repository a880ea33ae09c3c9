import type * as vscode from "vscode";
import type { Chat } from "../chat/chat.ts";
import type { Mention } from "../protocol/messages.ts";
import type { Remedy } from "../protocol/remedies.ts";

/** Text that goes to the model with a message, shown as a chip. */
export interface TextAttachment {
  label: string;
  text: string;
}

/** What the panel asks of the rest of the editor. Failures reject with a message for the user. */
export interface EditorActions {
  /** The proposal can be edited; saving it amends the draft. */
  openDraftDiff(chat: Chat, path: string): Promise<void>;
  /** Saves edited proposals, so that a review accepts what the user sees. */
  saveProposals(chat: Chat): Promise<void>;
  openJobDiff(chat: Chat, job: string, path: string): Promise<void>;
  openCommitDiff(commitId: string, path: string): Promise<void>;
  /** Without an id, the conflict is with the latest commit that changed each path. */
  showUndoConflict(commitId: string | undefined, paths: string[]): Promise<void>;
  /** With a chat, its drafted files and its mounts can be opened too. Lines count from 1. */
  openFile(path: string, line?: number, chat?: Chat): Promise<void>;
  /** Runs an HTML page of the draft in a tab. */
  openPage(chat: Chat, path: string): void;
  insertAtCursor(text: string): Promise<void>;
  /** With `openTerminalInDraft`, the only commands that a webview can cause to run. */
  remedy(name: Remedy, chat?: Chat): Promise<void>;
  setModel(ref: string): Promise<void>;
  openTerminalInDraft(chat: Chat): Promise<void>;
  /** The active file and its selection. */
  activeContext(): TextAttachment[];
  onActiveContext(listener: () => void): vscode.Disposable;
  mentions(query: string): Promise<Mention[]>;
  attachPath(path: string): Promise<TextAttachment>;
  resolveMention(id: string): Promise<TextAttachment>;
}
