import { setImmediate as nextTurn } from "node:timers/promises";
import * as vscode from "vscode";
import { Semaphore } from "../../platform/concurrency.ts";
import { hashOf } from "../../storage/blobs.ts";
import { sameBytes } from "../../workspace/file-state.ts";
import { decodeText, isBinary } from "../../workspace/text/codec.ts";
import { encodeLike } from "../../workspace/text-work.ts";
import type { EditorHost } from "../host.ts";
import type { Proposals } from "../review/proposals.ts";
import { type FlatFiles, type Version, versionOf } from "./versions.ts";

const READS_AT_ONCE = 4;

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
  private readonly served = new Map<string, { bytes: Uint8Array; base: Uint8Array | null }>();
  private readonly reads = new Semaphore(() => READS_AT_ONCE);
  private assumesUtf8?: boolean;
  private readonly listeners = vscode.Disposable.from(
    vscode.workspace.onDidChangeConfiguration(() => {
      this.assumesUtf8 = undefined;
    }),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => this.served.delete(uri.toString())),
    // A save may have merged in more than the editor holds.
    vscode.workspace.onDidSaveTextDocument(({ uri }) => this.served.has(uri.toString()) && this.reload([uri])),
  );

  constructor(
    private readonly host: EditorHost,
    private readonly proposals: Proposals,
  ) {}

  stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    return this.inTurn(async () => {
      const { bytes, editable } = await this.load(uri);
      const served = this.served.get(uri.toString());
      const edited =
        served && vscode.workspace.textDocuments.some((one) => one.isDirty && one.uri.toString() === uri.toString());
      // The editor refuses to save over a file whose size has changed, and here that is a reason to merge.
      const size = (edited ? served.bytes : bytes)?.length ?? 0;
      const permissions = editable || edited ? undefined : vscode.FilePermission.Readonly;
      return { type: vscode.FileType.File, ctime: 0, mtime: Date.now(), size, permissions };
    });
  }

  readFile(uri: vscode.Uri): Promise<Uint8Array> {
    return this.inTurn(async () => {
      const { version, bytes, base = null, hint, editable } = await this.load(uri);
      if (bytes && editable) this.served.set(uri.toString(), { bytes, base });
      if (bytes && version.described) {
        const size = bytes.length.toLocaleString("en");
        return Buffer.from(`Binary file, ${size} bytes, SHA-256 ${hashOf(bytes).slice(0, 12)}`);
      }
      if (!bytes || isBinary(bytes, hint)) return bytes ?? new Uint8Array();
      // A BOM overrides the settings. It is left out where it can be, since the status bar would show it.
      this.assumesUtf8 ??= assumesUtf8(uri);
      return Buffer.from((this.assumesUtf8 ? "" : "\ufeff") + (await decodeText(bytes, hint)).text);
    });
  }

  async writeFile(uri: vscode.Uri, content: Uint8Array): Promise<void> {
    const { version, bytes, base = null, hint, editable } = await this.load(uri);
    const { id, path } = version;
    if (version.of !== "draft" || version.side !== "after") throw vscode.FileSystemError.NoPermissions(uri);
    const shown = this.served.get(uri.toString()) ?? { bytes, base };
    const edited = await encodeLike(shown.bytes, (await decodeText(content)).text, hint);
    // Saving the multi-file diff writes every file in it, edited or not.
    if (sameBytes(shown.bytes, edited)) return;
    const review = await this.proposals.load(id);
    if (editable && shown.bytes) await review.edit(path, shown.bytes, edited);
    else {
      // The file has left the draft since the user began to type. Their text is not lost: it is drafted again.
      await review.chat.draft.writeBytes(`./${path}`, edited, { base: shown.base ?? undefined });
      await review.sync();
    }
    this.served.set(uri.toString(), { bytes: edited, base: shown.base });
  }

  /** Has the editor read these versions again, unless they hold unsaved edits. */
  reload(uris: vscode.Uri[]): void {
    this.changes.fire(uris.map((uri) => ({ type: vscode.FileChangeType.Changed, uri })));
  }

  dispose(): void {
    this.listeners.dispose();
  }

  /** A multi-file diff asks for all its files at once, and other extensions must get their turns in between. */
  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    return this.reads.run(() => nextTurn().then(work));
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

/** The same for every version, since none is in a folder that could have settings of its own. */
function assumesUtf8(uri: vscode.Uri): boolean {
  const settings = vscode.workspace.getConfiguration("files", uri);
  const byLanguage = settings.inspect("encoding")?.languageIds?.length;
  return settings.get("encoding") === "utf8" && !settings.get("autoGuessEncoding") && !byLanguage;
}
