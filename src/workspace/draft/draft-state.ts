import type { DraftEntry, DraftPatch } from "../../protocol/changes.ts";
import { foldCase } from "../file-state.ts";
import { ancestorsOf } from "../paths/roots.ts";

export type Amendment = NonNullable<DraftPatch["amendments"]>[number];

/** A draft's state without the contents: what its patches add up to. It changes through patches only. */
export class DraftState {
  readonly entries = new Map<string, DraftEntry>();
  /** The hash of each file as the model believes it to be. */
  readonly seen = new Map<string, string>();
  readonly blocked = new Map<string, string>();
  amendments: Amendment[] = [];
  /** The symbolic links that are deleted or replaced. */
  readonly removedLinks = new Set<string>();
  // Every file operation asks what these two answer, so a scan of the entries would make a large draft quadratic.
  private readonly byFolder = new Map<string, Map<string, DraftEntry>>();
  private readonly spellings = new Map<string, string>();

  constructor(
    patches: Iterable<DraftPatch>,
    private readonly onPatch: (patch: DraftPatch) => void = () => {},
  ) {
    for (const patch of patches) this.replay(patch);
  }

  /** Applies the parts as one patch, and passes on what of it changes anything. */
  apply(...parts: DraftPatch[]): void {
    const set = parts.flatMap((part) => part.set ?? []);
    const drop = parts.flatMap((part) => part.drop ?? []).filter((path) => this.entries.has(path));
    const seen = parts.flatMap((part) => part.seen ?? []).filter(({ path, hash }) => isNews(this.seen, path, hash));
    const blocked = parts
      .flatMap((part) => part.blocked ?? [])
      .filter(({ path, message }) => isNews(this.blocked, path, message));
    const amendments = parts.findLast((part) => part.amendments)?.amendments;
    const patch: DraftPatch = {
      ...(set.length > 0 && { set }),
      ...(drop.length > 0 && { drop }),
      ...(seen.length > 0 && { seen }),
      ...(blocked.length > 0 && { blocked }),
      ...(amendments && amendments.length + this.amendments.length > 0 && { amendments }),
    };
    if (Object.keys(patch).length === 0) return;
    this.replay(patch);
    this.onPatch(patch);
  }

  /** At any depth. */
  entriesBelow(dir: string): DraftEntry[] {
    return [...(this.byFolder.get(dir)?.values() ?? [])];
  }

  /** Whether the draft writes a file in this folder, at any depth. */
  hasFilesBelow(dir: string): boolean {
    for (const { content } of this.byFolder.get(dir)?.values() ?? []) if (content) return true;
    return false;
  }

  /** The drafted file or folder whose path is this one but for case. */
  spellingOf(path: string): string | undefined {
    const spelling = this.spellings.get(foldCase(path));
    return spelling && (this.entries.has(spelling) || this.byFolder.get(spelling)?.size) ? spelling : undefined;
  }

  /** The patch that turns this state into `other`. */
  patchTo(other: DraftState): DraftPatch {
    const keys = (a: Map<string, string>, b: Map<string, string>) => [...new Set([...a.keys(), ...b.keys()])];
    const isSame = (entry: DraftEntry) => JSON.stringify(entry) === JSON.stringify(this.entries.get(entry.change.path));
    return {
      set: [...other.entries.values()].filter((entry) => !isSame(entry)),
      drop: [...this.entries.keys()].filter((path) => !other.entries.has(path)),
      seen: keys(this.seen, other.seen).map((path) => ({ path, hash: other.seen.get(path) ?? null })),
      blocked: keys(this.blocked, other.blocked).map((path) => ({ path, message: other.blocked.get(path) ?? null })),
      amendments: other.amendments,
    };
  }

  private replay({ set = [], drop = [], seen = [], blocked = [], amendments }: DraftPatch): void {
    for (const path of drop) this.index(path, null);
    for (const entry of set) this.index(entry.change.path, entry);
    for (const { path, hash } of seen) assign(this.seen, path, hash);
    for (const { path, message } of blocked) assign(this.blocked, path, message);
    this.amendments = amendments ?? this.amendments;
  }

  private index(path: string, entry: DraftEntry | null): void {
    assign(this.entries, path, entry);
    if (entry?.link && entry.base !== entry.content) this.removedLinks.add(path);
    else this.removedLinks.delete(path);
    const folders = [...ancestorsOf(path), ""];
    for (const folder of folders) {
      const inside = this.byFolder.get(folder) ?? new Map<string, DraftEntry>();
      this.byFolder.set(folder, inside);
      assign(inside, path, entry);
    }
    if (entry) for (const name of [path, ...folders]) this.spellings.set(foldCase(name), name);
  }
}

function isNews(map: Map<string, string>, key: string, value: string | null): boolean {
  return (map.get(key) ?? null) !== value;
}

function assign<T>(map: Map<string, T>, key: string, value: T | null): void {
  if (value === null) map.delete(key);
  else map.set(key, value);
}
