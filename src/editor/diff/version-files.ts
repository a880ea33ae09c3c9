import * as vscode from "vscode";
import type { Engine } from "../../chat/engine.ts";
import { hashOf } from "../../storage/blobs.ts";
import { decodeText, encodeLike, isBinary } from "../../workspace/text/codec.ts";
import { type FlatFiles, VERSION_SCHEME } from "./lazy-file-system.ts";

/** One side of a file's change, in a chat's draft or in a commit. */
export interface Version {
  of: "draft" | "commit";
  /** Of the chat or the commit. */
  id: string;
  side: "before" | "after";
  path: string;
}

export function versionUri({ of, id, side, path }: Version): vscode.Uri {
  return vscode.Uri.from({ scheme: VERSION_SCHEME, path: `/${path}`, query: [of, side, id].join(":") });
}

export function versionOf(uri: vscode.Uri): Version | undefined {
  const [, of, side, id] = /^(draft|commit):(before|after):(.+)$/.exec(uri.query) ?? [];
  if (uri.scheme !== VERSION_SCHEME || !id) return undefined;
  return { of: of as Version["of"], id, side: side as Version["side"], path: uri.path.slice(1) };
}

interface Loaded {
  version: Version;
  /** Null where the file does not exist on this side. */
  bytes: Uint8Array | null;
  hash: string;
  hint: string | undefined;
  editable: boolean;
}

/**
 * Serves versions to the editor. Text is decoded as the agent reads it and handed over as UTF-8 with a BOM, which
 * overrides `files.encoding`; a saved proposal is laid back over the file's own bytes.
 */
export class VersionFiles implements FlatFiles {
  private readonly changes = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changes.event;
  /** By URI: the content's time of change, and the content that the editor last got. */
  private readonly known = new Map<string, { hash: string; mtime: number; size: number; served?: string }>();

  constructor(private readonly engine: () => Promise<Engine>) {}

  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    const file = await this.load(uri);
    const { mtime, size } = await this.track(uri, file);
    const permissions = file.editable ? undefined : vscode.FilePermission.Readonly;
    return { type: vscode.FileType.File, ctime: 0, mtime, size, permissions };
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const file = await this.load(uri);
    (await this.track(uri, file)).served = file.hash;
    return present(file);
  }

  async writeFile(uri: vscode.Uri, content: Uint8Array): Promise<void> {
    const file = await this.load(uri);
    const { id, path } = file.version;
    if (!file.editable) throw new Error(`${path} is no longer in the draft. Copy your edits to the file itself.`);
    const { served = file.hash } = await this.track(uri, file);
    // The editor's own check misses a change that keeps the size.
    if (served !== file.hash) {
      throw new Error(`The draft of ${path} changed while you were editing it. Copy your edits, then revert it.`);
    }
    const chat = await (await this.engine()).chat(id);
    await chat.amend(path, await encodeLike(file.bytes, (await decodeText(content)).text, file.hint));
    const saved = await this.load(uri);
    (await this.track(uri, saved)).served = saved.hash;
  }

  /** Has the editor read these versions again. */
  reload(uris: vscode.Uri[]): void {
    this.changes.fire(uris.map((uri) => ({ type: vscode.FileChangeType.Changed, uri })));
  }

  private async track(uri: vscode.Uri, file: Loaded) {
    const last = this.known.get(uri.toString());
    if (last?.hash === file.hash) return last;
    const mtime = Math.max(Date.now(), (last?.mtime ?? 0) + 1);
    const next = { hash: file.hash, mtime, size: (await present(file)).length, served: last?.served };
    this.known.set(uri.toString(), next);
    return next;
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
      hash: bytes ? hashOf(bytes) : "",
      editable: editable && bytes !== null && !isBinary(bytes, hint),
    });
    if (version.of === "commit") return loaded((await workspace.commits.versions(id, path))[side]);
    const { draft } = await engine.chat(id);
    // A tab can outlive the change that it shows, and then both sides are the file as it is.
    if (!draft.changes.some((change) => change.path === path)) return loaded(await workspace.read(path));
    return loaded((await draft.versions(path))[side], side === "after");
  }
}

async function present({ bytes, hint }: Loaded): Promise<Uint8Array> {
  if (!bytes || isBinary(bytes, hint)) return bytes ?? new Uint8Array();
  return Buffer.from(`\ufeff${(await decodeText(bytes, hint)).text}`);
}
