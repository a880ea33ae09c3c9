import fs from "node:fs/promises";
import { Mutex } from "../../platform/concurrency.ts";
import type { DraftPatch, Hunk } from "../../protocol/changes.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { BlobStore } from "../../storage/blobs.ts";
import { writeAtomic } from "../../storage/files.ts";
import { unsavedDeletion } from "../commit/errors.ts";
import { type FileState, isLink, readDisk, refuseLarge, sameBytes } from "../file-state.ts";
import type { Listing, ListOptions } from "../find/list.ts";
import type { Found, SearchOptions } from "../find/search.ts";
import { findObstacle, type Kind, type Stat } from "../layer.ts";
import { MAX_FILE_BYTES } from "../limits.ts";
import { notebookFromCells } from "../notebook/cell-text.ts";
import { isNotebookPath, refuseBrokenNotebook } from "../notebook/notebook.ts";
import type { Mount, Place, Visible } from "../paths/path-rules.ts";
import { decodeText } from "../text/codec.ts";
import type { TextEdit } from "../text/edit.ts";
import { appendText, applyEdits, cellText, diffHunks, editNotebook, merge, windowOfBytes } from "../text-work.ts";
import { mergeFiles } from "../three-way.ts";
import type { Workspace } from "../workspace.ts";
import { DraftLayer, type Versions } from "./draft-layer.ts";
import { DraftState } from "./draft-state.ts";
import { describeKept, inProjectFormat } from "./file-format.ts";
import { ReadTracker, staleWrite } from "./read-tracker.ts";
import { type TextRange, type TextWindow, windowOfFile } from "./text-window.ts";
import { nameBinaryFile, refuseNonFile, refuseSecret, View } from "./view.ts";

export interface DraftOptions {
  workspace: Workspace;
  blobs: BlobStore;
  patches?: Iterable<DraftPatch>;
  onPatch(patch: DraftPatch): void;
}

/**
 * The file operations of a draft, which tools call; `Draft` adds review and commit. Path rules apply to every call, and
 * results carry the canonical path. Each write goes the same way: `view` checks the path, `layer` rebases the file onto
 * what the user has now and stores the new version, and `state` takes the patch and passes it on to the journal.
 */
export class DraftFiles {
  readonly workspace: Workspace;
  protected readonly blobs: BlobStore;
  protected readonly state: DraftState;
  protected readonly layer: DraftLayer;
  protected readonly view: View;
  protected readonly reads: ReadTracker;
  /**
   * Held by whatever may rebase a file, so that no file is rebased onto a commit that may yet be rolled back. A draft
   * shares it with its children, since a child's read can rebase its parent.
   */
  protected readonly mutex: Mutex;

  constructor({ workspace, blobs, patches = [], onPatch }: DraftOptions, parent?: DraftFiles) {
    this.workspace = workspace;
    this.blobs = blobs;
    this.state = new DraftState(patches, onPatch);
    this.layer = new DraftLayer(this.state, parent?.layer ?? workspace.files, blobs, (path) =>
      workspace.files.hint(path),
    );
    this.view = new View(workspace.files, this.layer);
    this.reads = new ReadTracker(this.state, blobs);
    this.mutex = parent?.mutex ?? new Mutex();
  }

  get mounts(): readonly Mount[] {
    return this.view.rules.mounts;
  }

  /** Whether a profile lets it read only some of the workspace. */
  get limitsReading(): boolean {
    return this.view.rules.limitsReading;
  }

  /** What its profiles and .drydockignore let be seen. */
  visibility(): Promise<Visible> {
    return this.view.rules.visibility();
  }

  async locate(input: string): Promise<{ path: string; secret: boolean; stat: Stat | undefined }> {
    const place = await this.view.rules.forReading(input);
    return { path: place.path, secret: place.secret, stat: await this.view.stat(place) };
  }

  /** This and the text methods read secret files too. The caller must ask the user first where `locate` says `secret`. */
  readBytes(input: string): Promise<{ path: string; bytes: Uint8Array }> {
    return this.mutex.run(async () => {
      const place = await this.view.rules.forReading(input);
      const { after } = await this.versionsAt(place);
      if (!after) throw await this.view.notFound(place);
      return { path: place.path, bytes: after.bytes };
    });
  }

  /**
   * Never returns more than `maxChars`. `notice` tells of a conflict, whose block this read has lifted. A notebook is
   * read as cells, unless the range is in characters.
   */
  async readText(
    input: string,
    range: TextRange,
    maxChars: number,
  ): Promise<TextWindow & { path: string; notice?: string; asCells?: boolean }> {
    const place = await this.view.rules.forReading(input);
    const { path } = place;
    const stat = await this.view.stat(place);
    if (stat?.kind === "file" && stat.size > MAX_FILE_BYTES) {
      const file = place.mounted?.file ?? this.workspace.absolute(path);
      const window = await windowOfFile(file, this.hint(place), range, maxChars).catch(nameBinaryFile(path));
      return { ...window, path, ...(await this.mutex.run(() => this.unblock(path))) };
    }
    return this.withConflictNotice(place, async ({ after }) => {
      if (!after) {
        this.state.apply(await this.reads.remember(path, null));
        throw await this.view.notFound(place);
      }
      const byLines = range.startChar === undefined && range.maxChars === undefined;
      const cells = byLines && isNotebookPath(path) ? await cellText(after.bytes) : undefined;
      const [bytes, hint] = cells ? [Buffer.from(cells), "utf8"] : [after.bytes, this.hint(place)];
      const { window, length } = await windowOfBytes(bytes, hint, range, maxChars);
      if (!place.mounted) this.state.apply(await this.reads.afterRead(path, after.bytes, window, length));
      return { ...window, ...(cells && { asCells: true }) };
    });
  }

  async edit(input: string, edits: TextEdit[]): Promise<{ path: string; hunks: Hunk[]; notice?: string }> {
    const place = await this.view.rules.forWriting(input);
    return this.withConflictNotice(place, async (versions) => {
      if (!versions.after) throw await this.view.notFound(place);
      const [current, hint] = [versions.after.bytes, this.hint(place)];
      const bytes = await (isNotebookPath(place.path)
        ? editNotebook(current, edits)
        : applyEdits(current, edits, hint));
      await this.save(place, versions, { bytes }, await this.reads.afterEdit(place.path, current, bytes, hint));
      return { hunks: await diffHunks(current, bytes, hint) };
    });
  }

  /** Replacing a workspace file needs an earlier read of all of it. What others changed since that read is kept. */
  async writeText(
    input: string,
    given: string,
    { append = false } = {},
  ): Promise<{ path: string; hunks: Hunk[]; created: boolean; notice?: string; kept?: string }> {
    const place = await this.view.rules.forWriting(input);
    if (/[\\/]$/.test(input)) {
      throw new DrydockError(
        "path.directory",
        `${input} names a folder. Write a file in it, and the folder is made too.`,
      );
    }
    refuseLarge(given.length, place.path);
    return this.withConflictNotice(place, async (versions) => {
      const { path } = place;
      const current = versions.after?.bytes ?? null;
      const notebook = isNotebookPath(path) ? notebookFromCells(current, given, append) : undefined;
      const tree = { layer: this.layer, roots: this.workspace.files.roots };
      const { content, encoding } =
        current || place.mounted
          ? { content: notebook ?? given }
          : await inProjectFormat(tree, path, notebook ?? given);
      const hint = isNotebookPath(path) ? undefined : (encoding ?? this.hint(place));
      let bytes: Uint8Array;
      let seen: DraftPatch = {};
      let kept: string | undefined;
      if (append) {
        bytes = notebook ? Buffer.from(content) : await appendText(current, content, hint);
        seen = await (current ? this.reads.afterEdit(path, current, bytes, hint) : this.reads.remember(path, bytes));
      } else if (place.mounted) {
        bytes = Buffer.from(content);
      } else {
        const replaced = await this.reads.replace(path, current, content, hint);
        bytes = replaced.bytes;
        seen = await this.reads.remember(path, replaced.written);
        if (current) kept = describeKept((await decodeText(replaced.written, hint)).text, content);
      }
      await this.save(place, versions, { bytes }, seen);
      return { hunks: await diffHunks(current, bytes, hint), created: !current, ...(kept && { kept }) };
    });
  }

  /** Throws if the path may not be written as bytes, or removed. For a caller that holds its changes back. */
  async checkWritable(input: string, { removing = false } = {}): Promise<void> {
    const place = await this.view.rules.forWriting(input, !removing);
    refuseSecret(place);
    if (removing && (await this.workspace.files.unsaved()).has(place.path)) throw unsavedDeletion(place.path);
  }

  /** Needs no earlier read. With `base`, the bytes that these were made from, changes since then are kept. */
  writeBytes(
    input: string,
    bytes: Uint8Array,
    { mode, base }: { mode?: number; base?: Uint8Array } = {},
  ): Promise<string> {
    return this.mutex.run(async () => {
      const place = await this.view.rules.forWriting(input);
      refuseSecret(place);
      const versions = await this.versionsAt(place);
      refuseDraftedLink(place.path, versions.after);
      const merged = base && versions.after && (await merge(base, bytes, versions.after.bytes, this.hint(place)));
      if (base && merged?.kind !== "clean") throw changedMeanwhile(place.path);
      // The copy is the draft's own: the caller may reuse its buffer.
      const after = {
        bytes: Buffer.from(merged?.kind === "clean" ? merged.bytes : bytes),
        mode: mode === undefined ? mode : mode & 0o7777,
      };
      await this.save(place, versions, after);
      return place.path;
    });
  }

  /** Makes at exactly this path, following no link there, the change that a command made from `seen` to `next`. */
  replace(path: string, seen: FileState | null, next: FileState | null): Promise<void> {
    return this.mutex.run(async () => {
      // A file at the top may have the name of a mount.
      const place = await this.view.rules.forWriting(`./${path}`, false);
      refuseSecret(place);
      if (place.mounted || place.asked !== path) {
        throw new DrydockError(
          "path.invalid",
          `${JSON.stringify(path)} is a name that a draft cannot hold. Choose another.`,
        );
      }
      const versions = await this.versionsAt(place);
      if (!next && versions.before?.buffer) throw unsavedDeletion(place.path);
      const merged = await mergeFiles(seen, next, versions.after, this.hint(place));
      if (merged.kind === "conflict") throw changedMeanwhile(place.path);
      const after = merged.file && {
        bytes: merged.file.bytes,
        mode: isLink(next) || next?.mode !== seen?.mode ? next?.mode : undefined,
      };
      await this.save(place, versions, after, after ? {} : await this.reads.remember(place.path, null));
    });
  }

  /** Deletes a file, or a link but not its target. With `base`, only if the file still holds those bytes. */
  remove(input: string, { base }: { base?: Uint8Array } = {}): Promise<void> {
    return this.mutex.run(async () => {
      const place = await this.view.rules.forWriting(input, false);
      refuseSecret(place);
      const versions = await this.versionsAt(place);
      if (!versions.after) throw await this.view.notFound(place);
      if (versions.before?.buffer) throw unsavedDeletion(place.path);
      if (base && !sameBytes(base, versions.after.bytes)) throw changedMeanwhile(place.path);
      await this.save(place, versions, null, await this.reads.remember(place.path, null));
    });
  }

  /** A folder's entries, those that .gitignore names included. */
  async children(input: string): Promise<Map<string, Kind>> {
    const place = await this.view.rules.forReading(input);
    if ((await this.view.existing(place)).kind === "directory") return this.view.children(place);
    throw new DrydockError("path.not_directory", `${place.path} is a file, not a folder. Read it instead.`);
  }

  async list(options: ListOptions): Promise<Listing> {
    const { list } = await import("../find/list.ts");
    return list(this.view, await this.overlay(), options);
  }

  async search(options: SearchOptions): Promise<Found> {
    const [{ search }, ripgrep] = await Promise.all([import("../find/search.ts"), this.workspace.ripgrep()]);
    return search(this.view, this.overlay(), ripgrep, options);
  }

  /** Every file that differs from the disk, through unsaved documents, parents or this draft. Null is a deletion. */
  overlay(): Promise<Map<string, FileState | null>> {
    return this.mutex.run(() => this.layer.overlay());
  }

  /** Runs a read or an edit. If a conflict blocks the file, its result or error tells the model, which unblocks it. */
  private withConflictNotice<T>(
    place: Place,
    work: (versions: Versions) => Promise<T>,
  ): Promise<T & { path: string; notice?: string }> {
    const { path } = place;
    return this.mutex.run(async () => {
      try {
        const versions = await this.versionsAt(place);
        refuseDraftedLink(path, versions.after);
        const result = await work(versions).catch(nameBinaryFile(path));
        return { ...result, path, ...(await this.unblock(path)) };
      } catch (error) {
        if (!(error instanceof DrydockError)) throw error;
        const { notice } = await this.unblock(path);
        throw notice ? new DrydockError(error.code, `${error.message}\n${notice}`) : error;
      }
    });
  }

  /** A conflict blocks commits only until the model has heard of it, so the caller must pass `notice` on. */
  protected async unblock(path: string): Promise<{ notice?: string }> {
    const [notice, entry] = [this.state.blocked.get(path), this.state.entries.get(path)];
    if (!notice || !entry) return {};
    this.state.apply(await this.layer.patchFor(path, await this.layer.load(entry), {}));
    return { notice };
  }

  private async versionsAt(place: Place): Promise<Versions> {
    const { path, mounted } = place;
    refuseNonFile(path, await this.view.stat(place));
    if (!mounted) return this.layer.rebase(path);
    const file = mounted.file ? await readDisk(mounted.file, path) : null;
    return { before: file, after: file };
  }

  private async save(
    place: Place,
    { before, after: current }: Versions,
    next: FileState | null,
    seen: DraftPatch = {},
  ): Promise<void> {
    const { path, mounted } = place;
    refuseLarge(next?.bytes.length ?? 0, path);
    if (!isLink(next)) refuseBrokenNotebook(path, current?.bytes, next?.bytes);
    if (mounted?.file) return next ? writeAtomic(mounted.file, next.bytes) : fs.rm(mounted.file);
    const obstacle = next && !current && (await findObstacle(this.layer, path, new Set()));
    if (obstacle) {
      throw new DrydockError(
        "path.not_directory",
        `${path} cannot be created, because ${obstacle} is not a folder. Choose another path.`,
      );
    }
    const kept = current ?? (this.state.entries.get(path)?.link ? null : before);
    const after = next && { bytes: next.bytes, mode: next.mode ?? kept?.mode };
    const options = { block: this.state.blocked.get(path), protected: await this.view.rules.isProtected(place) };
    this.state.apply(await this.layer.patchFor(path, { before, after }, options), seen);
  }

  private hint({ path, mounted }: Place): string | undefined {
    return mounted ? undefined : this.workspace.files.hint(path);
  }
}

function changedMeanwhile(path: string): DrydockError {
  return staleWrite(`${path} was changed by someone else while this ran, and is left as it is. Run it again.`);
}

/** Paths are resolved on the disk, which does not have this link yet. Its bytes are its target, not a file's text. */
function refuseDraftedLink(path: string, file: FileState | null): void {
  if (!file || !isLink(file)) return;
  throw new DrydockError("path.link", `${path} is a new link to ${Buffer.from(file.bytes)}. Use that file's own path.`);
}
