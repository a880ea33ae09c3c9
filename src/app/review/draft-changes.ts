import type { ConflictCause, DraftEntry, Hunk } from "../../protocol/changes.ts";
import { type Change, type ReviewHunk, withRenames } from "../../protocol/review.ts";
import type { Draft } from "../../workspace/draft.ts";
import { countChanges, diffHunks } from "../../workspace/text-work.ts";
import type { Snapshot } from "./choices.ts";
import { findRenames } from "./renames.ts";

/** A change of the draft as it is reviewed. A rename's `base` is that of its old path. */
export interface DraftChange {
  change: Change;
  snapshot: Snapshot;
  entry: DraftEntry;
  conflict?: ConflictCause;
}

export interface Versions {
  before: Uint8Array | null;
  after: Uint8Array | null;
}

/** Reads a draft for review: a rename is one change, and a conflict shows what it displaced instead of hiding it. */
export class DraftChanges {
  private renames = { key: "", found: [] as Change[] };

  /** A chat opens its draft again when another process has changed it. */
  constructor(private readonly chat: { readonly draft: Draft }) {}

  /** Sorted by path. */
  async list(): Promise<DraftChange[]> {
    const { draft } = this.chat;
    const [entries, files] = [new Map(draft.entries), draft.changes];
    const blocked = new Set(files.map(({ path }) => path).filter((path) => draft.isBlocked(path)));
    const halves = files.filter(({ path, kind }) => kind !== "modified" && !blocked.has(path));
    const hashOf = ({ path }: Change) => entries.get(path)?.content ?? entries.get(path)?.base ?? null;
    const key = JSON.stringify(halves.map((file) => [file.path, file.kind, hashOf(file)]));
    if (key !== this.renames.key) {
      this.renames = { key, found: await findRenames(halves, (file) => this.blob(hashOf(file))) };
    }

    const changes: DraftChange[] = [];
    for (const change of withRenames(files, this.renames.found)) {
      const { path, from = path } = change;
      const entry = entries.get(path) as DraftEntry;
      const snapshot = { path, stamp: entry.stamp, base: entries.get(from)?.base ?? null, content: entry.content };
      const listed: DraftChange = { change, snapshot, entry };
      if (blocked.has(path)) {
        listed.conflict = entry.conflict?.cause ?? "edited";
        const { before, after } = await this.versions(listed);
        const kind = !before ? "added" : after ? "modified" : "deleted";
        listed.change = { path, kind, ...(await countChanges(before, after)) };
      }
      changes.push(listed);
    }
    return changes;
  }

  async versions({ snapshot, entry, conflict }: DraftChange): Promise<Versions> {
    if (!conflict) return this.stored(snapshot);
    return { before: await this.blob(snapshot.base), after: (await this.chat.draft.displaced(entry))?.bytes ?? null };
  }

  async hunks(listed: DraftChange): Promise<ReviewHunk[]> {
    const { snapshot, conflict } = listed;
    const hunks = await this.diff(snapshot.path, await this.versions(listed));
    if (!conflict) return hunks;
    const surviving = new Set((await this.diff(snapshot.path, await this.stored(snapshot))).map(({ id }) => id));
    return hunks.map((hunk) => (surviving.has(hunk.id) ? hunk : { ...hunk, conflict: true }));
  }

  async stored({ base, content }: Snapshot): Promise<Versions> {
    return { before: await this.blob(base), after: await this.blob(content) };
  }

  diff(path: string, { before, after }: Versions): Promise<Hunk[]> {
    return diffHunks(before, after, this.hint(path));
  }

  hint(path: string): string | undefined {
    return this.chat.draft.workspace.files.hint(path);
  }

  private async blob(hash: string | null): Promise<Uint8Array | null> {
    return hash ? this.chat.draft.blob(hash) : null;
  }
}
