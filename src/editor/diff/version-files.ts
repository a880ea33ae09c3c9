import * as vscode from "vscode";
import type { Engine } from "../../app/engine.ts";
import { decodeText, isBinary } from "../../workspace/text/codec.ts";
import { encodeLike, merge } from "../../workspace/text-work.ts";
import { type FlatFiles, VERSION_SCHEME } from "./lazy-file-system.ts";

/** One side of a file's change, in a chat's draft, a commit or a subtask. */
export interface Version {
  of: "draft" | "commit" | "job";
  /** Of the chat or the commit. A subtask's is `chat/job`. */
  id: string;
  side: "before" | "after";
  path: string;
}

export function versionUri({ of, id, side, path }: Version): vscode.Uri {
  return vscode.Uri.from({ scheme: VERSION_SCHEME, path: `/${path}`, query: [of, side, id].join(":") });
}

export function versionOf(uri: vscode.Uri): Version | undefined {
  const [, of, side, id] = /^(draft|commit|job):(before|after):(.+)$/.exec(uri.query) ?? [];
  if (uri.scheme !== VERSION_SCHEME || !id) return undefined;
  return { of: of as Version["of"], id, side: side as Version["side"], path: uri.path.slice(1) };
}

interface Loaded {
  version: Version;
  /** Null where the file does not exist on this side. */
  bytes: Uint8Array | null;
  hint: string | undefined;
  editable: boolean;
}

/**
 * Serves versions to the editor. Text is decoded as the agent reads it and handed over as UTF-8; a saved
 * proposal is laid back over the file's own bytes.
 */
export class VersionFiles implements FlatFiles, vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changes.event;
  /** By URI, the proposals that the editor holds: what the user's edits are edits of. */
  private readonly served = new Map<string, { bytes: Uint8Array; size: number }>();
  private readonly listeners = vscode.Disposable.from(
    vscode.workspace.onDidCloseTextDocument(({ uri }) => this.served.delete(uri.toString())),
    // A save may have merged in more than the editor holds.
    vscode.workspace.onDidSaveTextDocument(({ uri }) => this.served.has(uri.toString()) && this.reload([uri])),
  );

  constructor(private readonly engine: () => Promise<Engine>) {}

  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    const file = await this.load(uri);
    // The editor refuses to save over a file whose size has changed, and here that is a reason to merge.
    const edited = vscode.workspace.textDocuments.some((one) => one.isDirty && one.uri.toString() === uri.toString());
    const size = (edited ? this.served.get(uri.toString())?.size : undefined) ?? (await present(uri, file)).length;
    const permissions = file.editable ? undefined : vscode.FilePermission.Readonly;
    return { type: vscode.FileType.File, ctime: 0, mtime: Date.now(), size, permissions };
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const file = await this.load(uri);
    const content = await present(uri, file);
    if (file.bytes && file.editable) this.served.set(uri.toString(), { bytes: file.bytes, size: content.length });
    return content;
  }

  async writeFile(uri: vscode.Uri, content: Uint8Array): Promise<void> {
    const { version, bytes, hint, editable } = await this.load(uri);
    const { id, path } = version;
    if (!bytes || !editable) throw new Error(`${path} is no longer in the draft. Copy your edits to the file itself.`);
    // The draft follows the user's file and the model, so it may have moved on since the editor read it.
    const base = this.served.get(uri.toString())?.bytes ?? bytes;
    const edited = await encodeLike(base, (await decodeText(content)).text, hint);
    const merged = await merge(base, edited, bytes, hint);
    if (merged.kind === "conflict") {
      throw new Error(`The lines of ${path} that you edited have changed in the draft. Copy your edits, then revert.`);
    }
    await (await (await this.engine()).chat(id)).amend(path, merged.bytes);
    this.served.set(uri.toString(), { bytes: edited, size: content.length });
  }

  /** Has the editor read these versions again, unless they hold unsaved edits. */
  reload(uris: vscode.Uri[]): void {
    this.changes.fire(uris.map((uri) => ({ type: vscode.FileChangeType.Changed, uri })));
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private async load(uri: vscode.Uri): Promise<Loaded> {
    const version = versionOf(uri);
    if (!version) throw vscode.FileSystemError.FileNotFound(uri);
    const { id, path, side } = version;
    const engine = await this.engine();
    const { workspace } = engine;
    const hint = workspace.files.hint(path);
    const loaded = (bytes: Uint8Array | null, editable = false) => ({
      version,
      bytes,
      hint,
      editable: editable && bytes !== null && !isBinary(bytes, hint),
    });
    if (version.of === "commit") return loaded((await workspace.commits.versions(id, path))[side]);
    const [chat = id, job] = id.split("/");
    const { draft, jobs } = await engine.chat(chat);
    if (job) return loaded((await jobs.versions(job, path))[side]);
    // A tab can outlive the change that it shows, and then both sides are the file as it is.
    if (!draft.changes.some((change) => change.path === path)) return loaded(await workspace.read(path));
    return loaded((await draft.versions(path))[side], side === "after");
  }
}

async function present(uri: vscode.Uri, { bytes, hint }: Loaded): Promise<Uint8Array> {
  if (!bytes || isBinary(bytes, hint)) return bytes ?? new Uint8Array();
  const settings = vscode.workspace.getConfiguration("files", uri);
  const assumesUtf8 =
    settings.get("encoding") === "utf8" &&
    !settings.get("autoGuessEncoding") &&
    !settings.inspect("encoding")?.languageIds?.length;
  // A BOM overrides those settings. It is left out where it can be, since the status bar would show it.
  return Buffer.from((assumesUtf8 ? "" : "\ufeff") + (await decodeText(bytes, hint)).text);
}
