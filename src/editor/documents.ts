import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { LINE_BREAK } from "../workspace/text/lines.ts";

/** The editor reloads a document when its file watcher reports a change, which takes some tenths of a second. */
const RELOAD_WAIT_MS = 3000;
const RELOAD_POLL_MS = 50;

export const linesOf = (text: string): string[] => text.split(LINE_BREAK);

export function fileDocuments(): vscode.TextDocument[] {
  return vscode.workspace.textDocuments.filter(({ uri, isClosed }) => uri.scheme === "file" && !isClosed);
}

/** The loaded document at an absolute path. Going through a Uri gives a drive letter the editor's case. */
export function documentAt(path: string): vscode.TextDocument | undefined {
  const { fsPath } = vscode.Uri.file(path);
  return fileDocuments().find(({ uri }) => uri.fsPath === fsPath);
}

/** Each tab that shows text, with its document or, for a diff, the right-hand one. */
export function textTabs(): { tab: vscode.Tab; uri: vscode.Uri }[] {
  return vscode.window.tabGroups.all
    .flatMap(({ tabs }) => tabs)
    .flatMap((tab) => {
      if (tab.input instanceof vscode.TabInputText) return [{ tab, uri: tab.input.uri }];
      return tab.input instanceof vscode.TabInputTextDiff ? [{ tab, uri: tab.input.modified }] : [];
    });
}

/**
 * Loads a document without showing it, and waits until it has caught up with a recent write to its file.
 * Undefined for a file that is missing, binary or too large for extensions.
 */
export async function currentDocument(uri: vscode.Uri): Promise<vscode.TextDocument | undefined> {
  try {
    const wasLoaded = documentAt(uri.fsPath) !== undefined;
    const document = await vscode.workspace.openTextDocument(uri);
    if (!wasLoaded || document.isDirty) return document;
    const bytes = await vscode.workspace.fs.readFile(uri);
    const saved =
      (await vscode.workspace.decode?.(bytes, { encoding: document.encoding })) ?? new TextDecoder().decode(bytes);
    // Only the endings that differ are replaced: replacing all of a large file's would stall the extension host.
    const wanted =
      document.eol === vscode.EndOfLine.CRLF
        ? saved.replace(/\r(?!\n)|(?<!\r)\n/g, "\r\n")
        : saved.replace(/\r\n?/g, "\n");
    const deadline = Date.now() + RELOAD_WAIT_MS;
    while (!document.isDirty && document.getText() !== wanted && Date.now() < deadline) await sleep(RELOAD_POLL_MS);
    return document;
  } catch {
    return undefined;
  }
}
