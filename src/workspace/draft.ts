import { mapLimited } from "../platform/concurrency.ts";
import type { CommitSummary, DraftEntry, DraftPatch, FileChange, Hunk, Selection } from "../protocol/changes.ts";
import { DrydockError } from "../protocol/errors.ts";
import { newId } from "../storage/files.ts";
import { DraftFiles, type DraftOptions } from "./draft/draft-files.ts";
import { type Amendment, DraftState } from "./draft/draft-state.ts";
import { unlessRefused } from "./draft/view.ts";
import { type FileState, refuseLarge, sameBytes } from "./file-state.ts";
import { refuseBrokenNotebook } from "./notebook/notebook.ts";
import type { Mount } from "./paths/path-rules.ts";
import type { Scope } from "./paths/scopes.ts";
import { diffHunks, withoutHunks } from "./text-work.ts";
import { mergeFiles } from "./three-way.ts";

export type { Mount, Scope };

/** A file that blocks commits, and what to tell the model about it. */
export interface Conflict {
  path: string;
  message: string;
}

export type CommitOutcome =
  { kind: "committed"; commit: CommitSummary } | { kind: "conflict"; files: Conflict[] } | { kind: "empty" };

export interface Rejection {
  path: string;
  whole: boolean;
  hunks: Hunk[];
}

/** Uncommitted changes over the workspace, with their review, their commit and the child drafts of subtasks. */
export class Draft extends DraftFiles {
  private scopes: Scope[] = [];

  constructor(
    options: DraftOptions,
    private readonly parent?: Draft,
  ) {
    super(options, parent);
  }

  /** Whether it lies over another draft, as a subagent's does. */
  get isChild(): boolean {
    return this.parent !== undefined;
  }

  /** Every scope must allow a path, and so must those of a parent. */
  configure({ scopes, mounts }: { scopes: Scope[]; mounts: Mount[] }): void {
    this.scopes = [...(this.parent?.scopes ?? []), ...scopes];
    this.view.rules.configure({ scopes: this.scopes, mounts });
  }

  /** Sorted by path. A file that a conflict blocks is listed even if nothing is left of its change. */
  get changes(): FileChange[] {
    return [...this.state.entries.values()].map(({ change }) => change).sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  /** The changes as the journal keeps them. `blob` reads the hashes in them, and those of any earlier entry. */
  get entries(): ReadonlyMap<string, DraftEntry> {
    return this.state.entries;
  }

  blob(hash: string): Promise<Uint8Array> {
    return this.blobs.get(hash);
  }

  /** Whether a conflict in this file stands in the way of a commit. */
  isBlocked(path: string): boolean {
    return this.state.blocked.has(path);
  }

  /** The changed files that need the user's review in every mode. */
  protectedPaths(): string[] {
    return this.changes.map(({ path }) => path).filter((path) => this.state.entries.get(path)?.protected);
  }

  /** Merges in what the user has changed, and returns the files that block a commit. */
  refresh(): Promise<Conflict[]> {
    return this.mutex.run(async () => {
      await this.layer.rebaseForCommit();
      return this.conflicts();
    });
  }

  versions(path: string): Promise<{ before: Uint8Array | null; after: Uint8Array | null }> {
    return this.mutex.run(async () => {
      const { before, after } = await this.layer.rebase(await this.canonical(path));
      return { before: before?.bytes ?? null, after: after?.bytes ?? null };
    });
  }

  async hunks(path: string): Promise<Hunk[]> {
    const { before, after } = await this.versions(path);
    return diffHunks(before, after, this.workspace.files.hint(path));
  }

  /** Takes the user's edit of a proposal. It is an edit of the version last shown, so later changes still merge. */
  amend(path: string, bytes: Uint8Array): Promise<void> {
    return this.mutex.run(async () => {
      refuseLarge(bytes.length, path);
      const entry = this.state.entries.get(path);
      if (!entry) {
        throw new DrydockError(
          "draft.unknown_file",
          `${path} is no longer in the draft. Make the change in the file itself.`,
        );
      }
      const { before, after } = await this.layer.load(entry);
      if (sameBytes(after?.bytes, bytes)) return;
      refuseBrokenNotebook(path, after?.bytes, bytes);
      const hunks = await diffHunks(after?.bytes ?? null, bytes, this.workspace.files.hint(path));
      const amended = { before, after: { bytes: Buffer.from(bytes), mode: after?.mode } };
      const patch = await this.layer.patchFor(path, amended, { block: this.state.blocked.get(path) });
      this.state.apply(patch, { amendments: [...this.state.amendments, { path, hunks }] });
    });
  }

  /** A blocked file as it would be if the drafted text had won where the user's overlaps it. */
  async displaced(entry: DraftEntry): Promise<FileState | null> {
    const { after } = await this.layer.load(entry);
    if (!entry.conflict) return after;
    const drafted = await this.layer.load({ ...entry, mode: undefined, ...entry.conflict });
    return (await mergeFiles(drafted.before, after, drafted.after, this.workspace.files.hint(entry.change.path))).file;
  }

  /**
   * Ends a conflict without the model. `mine` leaves the user's text where the two overlap, and the model hears of it as
   * of an amendment. `draft` proposes the drafted text in its place. What does not overlap is kept from both.
   */
  resolveConflict(path: string, side: "mine" | "draft"): Promise<void> {
    return this.mutex.run(async () => {
      const entry = this.state.entries.get(path);
      if (!entry || !this.isBlocked(path)) return;
      const [{ before, after }, drafted] = [await this.layer.load(entry), await this.displaced(entry)];
      const patch = await this.layer.patchFor(path, { before, after: side === "mine" ? after : drafted }, {});
      const hint = this.workspace.files.hint(path);
      const hunks = side === "mine" ? await diffHunks(drafted?.bytes ?? null, after?.bytes ?? null, hint) : [];
      const amendments = hunks.length > 0 ? [...this.state.amendments, { path, hunks }] : undefined;
      this.state.apply(patch, { amendments });
    });
  }

  /** The user's edits since the last call, in order, for telling the model. */
  takeAmendments(): Promise<Amendment[]> {
    return this.mutex.run(async () => {
      const { amendments } = this.state;
      this.state.apply({ amendments: [] });
      return amendments;
    });
  }

  /** Takes files or hunks out of the draft, all or none. Throws `hunk.unknown` rather than keep a rejected change. */
  reject(selection: Selection): Promise<Rejection[]> {
    return this.mutex.run(async () => {
      const rejections: Rejection[] = [];
      const patches: DraftPatch[] = [];
      for (const [path, entry] of this.state.entries) {
        const parts = selection.filter((part) => part.path === path);
        const ids = parts.every((part) => part.hunks) ? parts.flatMap((part) => part.hunks ?? []) : undefined;
        if (ids?.length === 0) continue;
        const { rejection, patch } = await this.rejectPart(entry, ids);
        rejections.push(rejection);
        patches.push(patch, this.reads.afterRevert(entry, patch.set?.[0]?.content ?? entry.base));
      }
      this.state.apply(...patches);
      return rejections;
    });
  }

  discard(): void {
    const forgotten = [...this.state.entries.values()].map((entry) => this.reads.afterRevert(entry, entry.base));
    this.state.apply(this.dropPatch([...this.state.entries.keys()]), ...forgotten, { amendments: [] });
  }

  /** Publishes all of the draft or none of it. The draft is kept unless the outcome is "committed". */
  async commit(about: { chat: string; message: string }): Promise<CommitOutcome> {
    if (this.parent) throw new DrydockError("draft.child", "A subtask cannot commit. Submit the work instead.");
    return this.mutex.run(async () => {
      if (this.state.entries.size === 0) return { kind: "empty" };
      const commit = await this.workspace.commits.commit(about, async () => {
        const files = await this.layer.rebaseForCommit();
        if (this.state.blocked.size > 0) return [];
        return [...files].flatMap(([path, versions]) => {
          const entry = this.state.entries.get(path);
          return entry ? [{ path, ...versions, change: entry.change, stamp: entry.stamp }] : [];
        });
      });
      if (!commit)
        return this.state.blocked.size > 0 ? { kind: "conflict", files: await this.conflicts() } : { kind: "empty" };
      this.state.apply(this.dropPatch(commit.files.map(({ path }) => path)));
      return { kind: "committed", commit };
    });
  }

  /** After a crash between a commit and its journal line: drops what the log says `chat` committed, and returns it. */
  dropPublished(chat?: string): Promise<CommitSummary[]> {
    return this.mutex.run(async () => {
      const entries = [...this.state.entries.values()];
      if (entries.length === 0) return [];
      const published = await this.workspace.commits.published(
        new Set(entries.flatMap(({ stamp }) => stamp ?? [])),
        chat,
      );
      const done = entries.filter(({ stamp }) => stamp && published.has(stamp));
      this.state.apply(this.dropPatch(done.map(({ change }) => change.path)));
      return [...new Set(published.values())];
    });
  }

  /** Becomes the draft that these patches give. */
  restore(patches: Iterable<DraftPatch>): void {
    const patch = this.state.patchTo(new DraftState(patches));
    // A change that comes back is a new one, even if a commit has published it since.
    this.state.apply({ ...patch, set: patch.set?.map((entry) => ({ ...entry, stamp: newId() })) });
  }

  /** A draft over this one, which is rebased onto it as this one is onto the user's files. */
  child(options: { scopes: Scope[]; mounts?: Mount[] } & Pick<DraftOptions, "patches" | "onPatch">): Draft {
    const child = new Draft({ ...options, workspace: this.workspace, blobs: this.blobs }, this);
    child.configure({ scopes: options.scopes, mounts: options.mounts ?? this.view.rules.mounts });
    return child;
  }

  /** Runs `work` on a child, whose changes reach this draft together, and only if it succeeds. */
  async atomically<T>(work: (draft: Draft) => Promise<T>): Promise<T> {
    const seen = [...this.state.seen].map(([path, hash]) => ({ path, hash }));
    const learnt: DraftPatch[] = [];
    const child = this.child({
      scopes: [],
      patches: [{ seen }],
      onPatch: (patch) => learnt.push({ seen: patch.seen }),
    });
    const result = await work(child);
    const outcome = await this.absorb(child);
    if (outcome.kind === "conflict") {
      const paths = outcome.files.map(({ path }) => path).join(", ");
      throw new DrydockError("write.stale", `${paths} changed meanwhile, so nothing was applied. Read it again.`);
    }
    for (const patch of learnt) this.state.apply(patch);
    return result;
  }

  /** Moves all of a child's changes into this draft, or none. A conflict rebases the child, as it would a commit. */
  absorb(child: Draft): Promise<{ kind: "merged"; paths: string[] } | { kind: "conflict"; files: Conflict[] }> {
    return this.mutex.run(async () => {
      const files = await child.layer.rebaseForCommit();
      if (child.state.blocked.size > 0) return { kind: "conflict", files: await child.conflicts() };
      const paths = child.changes.map(({ path }) => path);
      const patches = await mapLimited(paths, async (path) => {
        const [own, versions] = [this.state.entries.get(path), files.get(path)];
        // Not rebased again: the base must be the one that the child's version was just merged with.
        const before = (own ? await this.layer.load(own) : versions)?.before ?? null;
        const mode = child.state.entries.get(path)?.mode ?? own?.mode;
        const after = versions?.after ? { bytes: versions.after.bytes, mode } : null;
        const options = { block: this.state.blocked.get(path), protected: child.state.entries.get(path)?.protected };
        return this.layer.patchFor(path, { before, after }, options);
      });
      this.state.apply(...patches);
      child.state.apply(child.dropPatch(paths));
      return { kind: "merged", paths };
    });
  }

  private async rejectPart(
    entry: DraftEntry,
    ids: string[] | undefined,
  ): Promise<{ rejection: Rejection; patch: DraftPatch }> {
    const { path } = entry.change;
    const hint = this.workspace.files.hint(path);
    const { before, after } = await this.layer.load(entry);
    const all = await diffHunks(before?.bytes ?? null, after?.bytes ?? null, hint);
    if (!ids || !before || !after)
      return { rejection: { path, whole: true, hunks: all }, patch: this.dropPatch([path]) };
    const block = this.state.blocked.get(path);
    // A conflict may have dropped a hunk since it was shown.
    const bytes = await withoutHunks(
      before.bytes,
      after.bytes,
      block ? ids.filter((id) => all.some((hunk) => hunk.id === id)) : ids,
    );
    const patch = await this.layer.patchFor(path, { before, after: { bytes, mode: after.mode } }, { block });
    return { rejection: { path, whole: !patch.set, hunks: await diffHunks(bytes, after.bytes, hint) }, patch };
  }

  private async canonical(path: string): Promise<string> {
    return this.state.entries.has(path) ? path : (await this.view.rules.forReading(path)).path;
  }

  private dropPatch(paths: string[]): DraftPatch {
    return { drop: paths, blocked: paths.map((path) => ({ path, message: null })) };
  }

  /** A file that a link or a rule has put out of reach cannot be read again, so this report itself lifts its block. */
  private conflicts(): Promise<Conflict[]> {
    return mapLimited([...this.state.blocked], async ([path, message]) => {
      const place = await this.view.rules.forReading(path).catch(unlessRefused);
      if (place?.path === path) {
        const next = `Read ${path} again, even if it is gone, and redo what is still wanted. Until then nothing can be committed.`;
        return { path, message: `${message}\n${next}` };
      }
      await this.unblock(path);
      return { path, message: `${message}\n${path} is now hidden or behind a link. The rest can still be committed.` };
    });
  }
}
