import * as vscode from "vscode";

const SETTLE_MS = 500;

/** Calls back soon after the user changes a file, saved or not, with the files that were written on the disk. */
export function watchUserChanges(listener: (written: vscode.Uri[]) => void): vscode.Disposable {
  let timer: NodeJS.Timeout | undefined;
  const written: vscode.Uri[] = [];
  function changed(uri: vscode.Uri, onDisk: boolean) {
    if (uri.scheme !== "file" || uri.path.includes("/.git/")) return;
    if (onDisk) written.push(uri);
    // Not put off by later changes, or a build in watch mode could keep a result green for ever.
    timer ??= setTimeout(() => {
      timer = undefined;
      listener(written.splice(0));
    }, SETTLE_MS);
  }
  const watcher = vscode.workspace.createFileSystemWatcher("**");
  return vscode.Disposable.from(
    watcher,
    ...[watcher.onDidCreate, watcher.onDidChange, watcher.onDidDelete].map((event) =>
      event((uri) => changed(uri, true)),
    ),
    vscode.workspace.onDidChangeTextDocument(({ document }) => changed(document.uri, false)),
    { dispose: () => clearTimeout(timer) },
  );
}
