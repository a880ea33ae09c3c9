import type { DraftEntry, DraftPatch } from "../../protocol/changes.ts";

export type Amendment = NonNullable<DraftPatch["amendments"]>[number];

/** A draft's state without the contents: what its patches add up to. It changes through patches only. */
export class Ledger {
  readonly entries = new Map<string, DraftEntry>();
  /** The hash of each file as the model believes it to be. */
  readonly seen = new Map<string, string>();
  readonly blocked = new Map<string, string>();
  amendments: Amendment[] = [];

  constructor(
    patches: Iterable<DraftPatch>,
    private readonly onPatch: (patch: DraftPatch) => void = () => {},
  ) {
    for (const patch of patches) this.replay(patch);
  }

  /** Applies the parts as one patch, and passes on whatever in it is news. */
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

  /** The patch that turns this ledger into `other`. */
  patchTo(other: Ledger): DraftPatch {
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
    for (const path of drop) this.entries.delete(path);
    for (const entry of set) this.entries.set(entry.change.path, entry);
    for (const { path, hash } of seen) assign(this.seen, path, hash);
    for (const { path, message } of blocked) assign(this.blocked, path, message);
    this.amendments = amendments ?? this.amendments;
  }
}

function isNews(map: Map<string, string>, key: string, value: string | null): boolean {
  return (map.get(key) ?? null) !== value;
}

function assign(map: Map<string, string>, key: string, value: string | null): void {
  if (value === null) map.delete(key);
  else map.set(key, value);
}
