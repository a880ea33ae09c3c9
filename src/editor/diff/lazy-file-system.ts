import * as vscode from "vscode";

/** The scheme of the documents that the diff editor compares. */
export const VERSION_SCHEME = "drydock";

/** A file system of single files that cannot be listed, moved or deleted. */
export type FlatFiles = Pick<vscode.FileSystemProvider, "onDidChangeFile" | "stat" | "readFile" | "writeFile">;

/** Can be registered at activation, for the tabs that a reload restores, without loading what serves the files. */
export function lazyFileSystem(load: () => Promise<FlatFiles>): vscode.FileSystemProvider {
  const changes = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  let loading: Promise<FlatFiles> | undefined;
  const files = () =>
    (loading ??= load().then((loaded) => {
      loaded.onDidChangeFile((events) => changes.fire(events));
      return loaded;
    }));
  const refuse = (uri: vscode.Uri) => {
    throw vscode.FileSystemError.NoPermissions(uri);
  };
  return {
    onDidChangeFile: changes.event,
    stat: async (uri) => (await files()).stat(uri),
    readFile: async (uri) => (await files()).readFile(uri),
    writeFile: async (uri, content, options) => (await files()).writeFile(uri, content, options),
    watch: () => new vscode.Disposable(() => {}),
    readDirectory: () => [],
    createDirectory: refuse,
    delete: refuse,
    rename: refuse,
  };
}
