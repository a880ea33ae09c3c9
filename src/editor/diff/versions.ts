import * as vscode from "vscode";

/** The scheme of the documents that the diff editor compares. */
export const VERSION_SCHEME = "drydock";

/** One side of a file's change, in a chat's draft, a commit or a subtask. */
export interface Version {
  of: "draft" | "commit" | "job";
  /** Of the chat or the commit. A subtask's is `chat/job`. */
  id: string;
  /** `looked` is a drafted file as it was when the user last asked for changes. */
  side: "before" | "after" | "looked";
  path: string;
  /** A line about a binary file stands for it, since the multi-file diff leaves out what is not text. */
  described?: boolean;
}

export function versionUri({ of, id, side, path, described }: Version): vscode.Uri {
  const fragment = described ? "described" : "";
  return vscode.Uri.from({ scheme: VERSION_SCHEME, path: `/${path}`, query: [of, side, id].join(":"), fragment });
}

export function versionOf(uri: vscode.Uri): Version | undefined {
  if (uri.scheme !== VERSION_SCHEME) return undefined;
  const [, of, side, id] = /^(draft|commit|job):(before|after|looked):(.+)$/.exec(uri.query) ?? [];
  if (!id) return undefined;
  return {
    of: of as Version["of"],
    id,
    side: side as Version["side"],
    path: uri.path.slice(1),
    described: uri.fragment !== "",
  };
}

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
