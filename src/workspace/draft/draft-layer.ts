import { mapLimited } from "../../platform/concurrency.ts";
import type { ConflictCause, DraftEntry, DraftPatch, Hunk } from "../../protocol/changes.ts";
import { codeOf, DrydockError, messageOf } from "../../protocol/errors.ts";
import type { BlobStore } from "../../storage/blobs.ts";
import { newId } from "../../storage/files.ts";
import { explainSystemError, type FileState, isLink, LINK_MODE, sameContent } from "../file-state.ts";
import { addChildren, findObstacle, IMPLIED_FOLDER, type Kind, type Layer, type Stat } from "../layer.ts";
import { below, joinPath } from "../paths/roots.ts";
import { formatHunks } from "../text/hunks.ts";
import { diffHunks } from "../text-work.ts";
import { describeChange, differs, mergeFiles } from "../three-way.ts";
import type { DraftState } from "./draft-state.ts";

/** A file under the draft, and the same file with the draft applied. */
export interface Versions {
  before: FileState | null;
  after: FileState | null;
}

/** A draft's contents, laid over the workspace or over another draft. Its caller runs one operation at a time. */
export class DraftLayer implements Layer {
  private readonly loaded = new WeakMap<DraftEntry, Versions>();

  constructor(
    readonly state: DraftState,
    private readonly under: Layer,
    private readonly blobs: BlobStore,
    private readonly hint: (path: string) => string | undefined,
  ) {}

  async file(path: string): Promise<FileState | null> {
    return (await this.rebase(path)).after;
  }

  async stat(path: string): Promise<Stat | undefined> {
    const entry = this.state.entries.get(path);
    const after = entry && (await this.load(entry)).after;
    const beneath = await this.under.stat(path);
    if (after && isLink(after)) return { kind: "link", size: after.bytes.length, mode: 0o777, mtimeMs: Date.now() };
    if (after) {
      const mode = after.mode ?? (beneath?.kind === "file" ? beneath.mode : 0o644);
      return { kind: "file", size: after.bytes.length, mode, mtimeMs: Date.now() };
    }
    if (this.state.hasFilesBelow(path)) return beneath?.kind === "directory" ? beneath : IMPLIED_FOLDER;
    if (beneath?.kind !== "directory") return entry && isDeletion(entry) ? undefined : beneath;
    // A commit removes the folders that its deletions empty.
    const emptied = path !== "" && this.state.entriesBelow(path).length > 0 && (await this.children(path)).size === 0;
    return emptied ? undefined : beneath;
  }

  async children(dir: string): Promise<Map<string, Kind>> {
    const children = await this.under.children(dir);
    const inside = this.state.entriesBelow(dir);
    const touched = inside.filter(isDeletion).map(({ change }) => below(dir, change.path)?.split("/", 1)[0] ?? "");
    for (const name of new Set(touched)) if (!(await this.stat(joinPath(dir, name)))) children.delete(name);
    const written = inside.filter(({ content }) => content).map(({ change }) => change.path);
    return addChildren(children, dir, written);
  }

  async overlay(): Promise<Map<string, FileState | null>> {
    const files = await this.under.overlay();
    for (const [path, { before, after }] of await this.rebaseAll()) if (differs(before, after)) files.set(path, after);
    return files;
  }

  draftedSpelling(path: string): string | undefined {
    return this.state.spellingOf(path) ?? this.under.draftedSpelling(path);
  }

  removedLinks(): string[] {
    return [...this.under.removedLinks(), ...this.state.removedLinks];
  }

  /** Merges what has changed underneath into a drafted file. An overlap drops those hunks and blocks the file. */
  async rebase(path: string): Promise<Versions> {
    const entry = this.state.entries.get(path);
    if (!entry) {
      const file = await this.under.file(path);
      return { before: file, after: file };
    }
    const drafted = await this.load(entry);
    let theirs: FileState | null;
    try {
      theirs = await this.under.file(path);
    } catch (error) {
      if (!["file.too_large", "file.special"].includes(codeOf(error) ?? "")) throw error;
      return this.dropChange(entry, "has become too large to edit, or is no longer a regular file");
    }
    // The base has no mode of its own: a mode in the entry is always the draft's change.
    const merged = await mergeFiles(drafted.before, drafted.after, theirs, this.hint(path));
    const versions = { before: theirs, after: merged.file };
    if (sameContent(drafted.before, theirs) && differs(theirs, merged.file)) return versions;
    const conflict =
      merged.kind === "conflict" ? this.conflictMessage(path, causeOf(drafted, theirs), merged.dropped) : undefined;
    await this.saveRebased(entry, versions, conflict, !theirs ? "deleted" : drafted.before ? "edited" : "created");
    return versions;
  }

  async rebaseAll(): Promise<Map<string, Versions>> {
    const paths = [...this.state.entries.keys()].sort();
    return new Map(await mapLimited(paths, async (path) => [path, await this.rebase(path)] as const));
  }

  /** As `rebaseAll`, and also blocks each new file whose place something else has taken. */
  async rebaseForCommit(): Promise<Map<string, Versions>> {
    const files = await this.rebaseAll();
    const deleted = new Set([...files].filter(([, { before, after }]) => before && !after).map(([path]) => path));
    await mapLimited([...files], async ([path, { before, after }]) => {
      const entry = this.state.entries.get(path);
      const obstacle = !before && after && (await findObstacle(this.under, path, deleted));
      if (entry && obstacle)
        files.set(path, await this.dropChange(entry, `cannot be created, as ${obstacle} is now in its way`));
    });
    return files;
  }

  /** The entry as it was last written, without rebasing it. */
  async load(entry: DraftEntry): Promise<Versions> {
    const known = this.loaded.get(entry);
    if (known) return known;
    const state = async (hash: string | null, mode?: number) =>
      hash ? { bytes: await this.blobs.get(hash), mode } : null;
    const versions = {
      before: await state(entry.base, entry.link ? LINK_MODE : undefined),
      after: await state(entry.content, entry.mode),
    };
    this.loaded.set(entry, versions);
    return versions;
  }

  /**
   * Stores the versions and returns the patch that drafts them. With a `block` the file stays listed even if nothing of
   * its change is left, so that the run cannot end before the model has been told.
   */
  async patchFor(
    path: string,
    versions: Versions,
    options: { block?: string; protected?: boolean; conflict?: DraftEntry["conflict"] },
  ): Promise<DraftPatch> {
    const { before, after } = versions;
    const blocked = [{ path, message: options.block ?? null }];
    if (!options.block && !differs(before, after)) return { drop: [path], blocked };
    const earlier = this.state.entries.get(path);
    const conflict = options.block ? (options.conflict ?? earlier?.conflict) : undefined;
    const change = await describeChange(path, before?.bytes ?? null, after?.bytes ?? null);
    const [base = null, content = null] = await mapLimited(
      [before, after],
      async (file) => file && this.store(file.bytes),
    );
    const entry: DraftEntry = {
      change: before || after ? change : { ...change, kind: "modified" },
      base,
      content,
      stamp: earlier?.stamp ?? newId(),
      ...(after?.mode !== undefined && (after.mode !== before?.mode || isLink(after)) && { mode: after.mode }),
      ...(isLink(before) && { link: true }),
      ...((options.protected || earlier?.protected) && { protected: true }),
      ...(conflict && { conflict }),
    };
    this.loaded.set(entry, {
      before: before && { bytes: before.bytes, mode: entry.link ? LINK_MODE : undefined },
      after: after && { bytes: after.bytes, mode: entry.mode },
    });
    return { set: [entry], blocked };
  }

  store(bytes: Uint8Array): Promise<string> {
    return this.blobs.put(bytes).catch((cause) => {
      const reason = explainSystemError(cause) ?? "the disk reported an error. Check it";
      const message = `The draft could not be stored, because ${reason} and try again. (${messageOf(cause)})`;
      throw new DrydockError("draft.write_failed", message, { cause });
    });
  }

  private async dropChange(entry: DraftEntry, cause: string): Promise<Versions> {
    const { path } = entry.change;
    const { before, after } = await this.load(entry);
    const dropped = after ? await diffHunks(before?.bytes ?? null, after.bytes, this.hint(path)) : [];
    const versions = { before: null, after: null };
    if (before || after)
      await this.saveRebased(entry, versions, this.conflictMessage(path, cause, dropped), "unusable");
    return versions;
  }

  private async saveRebased(
    entry: DraftEntry,
    versions: Versions,
    conflict: string | undefined,
    cause: ConflictCause,
  ): Promise<void> {
    const { path } = entry.change;
    const block = conflict ?? this.state.blocked.get(path);
    const { base, content, mode } = entry.conflict ?? entry;
    const displaced = conflict ? { cause, base, content, mode } : undefined;
    const patch = await this.patchFor(path, versions, { block, conflict: displaced });
    const unchanged = !conflict && JSON.stringify(patch.set?.[0]) === JSON.stringify(entry);
    // A discard does not take the mutex, and must not be undone by a merge that was under way.
    if (!unchanged && this.state.entries.get(path) === entry) this.state.apply(patch);
  }

  private conflictMessage(path: string, cause: string, dropped: Hunk[]): string {
    const lost =
      dropped.length > 0
        ? `This part of your change was dropped:\n${formatHunks(dropped)}`
        : "Your change was dropped.";
    return [this.state.blocked.get(path), `${path} ${cause}. ${lost}`].filter(Boolean).join("\n");
  }
}

const isDeletion = ({ base, content }: DraftEntry): boolean => base !== null && content === null;

function causeOf({ before, after }: Versions, theirs: FileState | null): string {
  if (!theirs) return "was deleted or renamed by someone else after you changed it";
  if (!before) return "was also created by someone else, whose version stands";
  if (!after) return "was changed by someone else after you deleted it, so it stays";
  return "was changed by someone else in the same place as your edit, and their text stands";
}
