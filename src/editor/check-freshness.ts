import * as vscode from "vscode";
import type { Chat } from "../chat/chat.ts";

const SETTLE_MS = 500;

/** Has chats mark their check results stale when the user changes a file, saved or not. */
export function watchFreshness(chats: () => Chat[], failed: (error: unknown) => void): vscode.Disposable {
  let timer: NodeJS.Timeout | undefined;
  function changed({ scheme, path }: vscode.Uri) {
    if (scheme !== "file" || path.includes("/.git/")) return;
    // Not put off by later changes, or a build in watch mode could keep a result green for ever.
    timer ??= setTimeout(() => {
      timer = undefined;
      for (const chat of chats()) if (chat.state.checks.length > 0) chat.refreshChecks().catch(failed);
    }, SETTLE_MS);
  }
  const watcher = vscode.workspace.createFileSystemWatcher("**");
  return vscode.Disposable.from(
    watcher,
    ...[watcher.onDidCreate, watcher.onDidChange, watcher.onDidDelete].map((event) => event(changed)),
    vscode.workspace.onDidChangeTextDocument(({ document }) => changed(document.uri)),
    { dispose: () => clearTimeout(timer) },
  );
}
