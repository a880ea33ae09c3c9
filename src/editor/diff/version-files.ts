import * as vscode from "vscode";
import { hashOf } from "../../storage/blobs.ts";
import { decodeText, isBinary } from "../../workspace/text/codec.ts";
import { encodeLike } from "../../workspace/text-work.ts";
import type { EditorHost } from "../host.ts";
import type { Proposals } from "../review/proposals.ts";
import { type FlatFiles, type Version, versionOf } from "./versions.ts";

interface Loaded {
  version: Version;
  /** Null where the file does not exist on this side. */
  bytes: Uint8Array | null;
  /** For a proposal, the user's file that it is a change to. */
  base?: Uint8Array | null;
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
  private readonly served = new Map<string, { bytes: Uint8Array; size: number; base: Uint8Array | null }>();
  private readonly listeners = vscode.Disposable.from(
    vscode.workspace.onDidCloseTextDocument(({ uri }) => this.served.delete(uri.toString())),
    // A save may have merged in more than the editor holds.
    vscode.workspace.onDidSaveTextDocument(({ uri }) => this.served.has(uri.toString()) && this.reload([uri])),
  );

  constructor(
    private readonly host: EditorHost,
    private readonly proposals: Proposals,
  ) {}

  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    const file = await this.load(uri);
    // The editor refuses to save over a file whose size has changed, and here that is a reason to merge.
    const edited = vscode.workspace.textDocuments.some((one) => one.isDirty && one.uri.toString() === uri.toString());
    const size = (edited ? this.served.get(uri.toString())?.size : undefined) ?? (await present(uri, file)).length;
    const permissions = file.editable || edited ? undefined : vscode.FilePermission.Readonly;
    return { type: vscode.FileType.File, ctime: 0, mtime: Date.now(), size, permissions };
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const file = await this.load(uri);
    const content = await present(uri, file);
    const { bytes, base = null } = file;
    if (bytes && file.editable) this.served.set(uri.toString(), { bytes, size: content.length, base });
    return content;
  }

  async writeFile(uri: vscode.Uri, content: Uint8Array): Promise<void> {
    const { version, bytes, base = null, hint, editable } = await this.load(uri);
    const { id, path } = version;
    if (version.of !== "draft" || version.side !== "after") throw vscode.FileSystemError.NoPermissions(uri);
    const shown = this.served.get(uri.toString()) ?? { bytes, base };
    const edited = await encodeLike(shown.bytes, (await decodeText(content)).text, hint);
    const review = await this.proposals.load(id);
    if (editable && shown.bytes) await review.edit(path, shown.bytes, edited);
    else {
      // The file has left the draft since the user began to type. Their text is not lost: it is drafted again.
      await review.chat.draft.writeBytes(`./${path}`, edited, { base: shown.base ?? undefined });
      await review.sync();
    }
    this.served.set(uri.toString(), { bytes: edited, size: content.length, base: shown.base });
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
    const engine = await this.host.engine();
    const { workspace } = engine;
    const hint = workspace.files.hint(path);
    const fixed = (bytes: Uint8Array | null) => ({ version, bytes, hint, editable: false });
    const end = side === "after" ? "after" : "before";
    if (version.of === "commit") return fixed((await workspace.commits.versions(id, path))[end]);
    if (version.of === "job") {
      const [chat = "", job = ""] = id.split("/");
      return fixed((await (await engine.chat(chat)).jobs.versions(job, path))[end]);
    }
    const review = await this.proposals.load(id);
    const looked = side === "looked" ? await review.atLastLook(path) : undefined;
    if (looked !== undefined) return fixed(looked);
    const versions = await review.versions(path);
    // A tab can outlive the change that it shows, and then both sides are the file as it is.
    if (!versions) return fixed(await workspace.read(path));
    const bytes = versions[end];
    const editable = side === "after" && !version.described && bytes !== null && !isBinary(bytes, hint);
    return { ...fixed(bytes), base: versions.before, editable };
  }
}

async function present(uri: vscode.Uri, { version, bytes, hint }: Loaded): Promise<Uint8Array> {
  if (bytes && version.described) {
    return Buffer.from(
      `Binary file, ${bytes.length.toLocaleString("en")} bytes, SHA-256 ${hashOf(bytes).slice(0, 12)}`,
    );
  }
  if (!bytes || isBinary(bytes, hint)) return bytes ?? new Uint8Array();
  const settings = vscode.workspace.getConfiguration("files", uri);
  const assumesUtf8 =
    settings.get("encoding") === "utf8" &&
    !settings.get("autoGuessEncoding") &&
    !settings.inspect("encoding")?.languageIds?.length;
  // A BOM overrides those settings. It is left out where it can be, since the status bar would show it.
  return Buffer.from((assumesUtf8 ? "" : "\ufeff") + (await decodeText(bytes, hint)).text);
}
