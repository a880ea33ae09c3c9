import type { Stats } from "node:fs";
import path from "node:path";
import type { Pace } from "../../platform/pace.ts";
import { joinPath } from "../../workspace/paths/roots.ts";
import { listOwn, lstat } from "../disk.ts";
import type { ScratchRules } from "../scratch-rules.ts";
import { isPackages } from "../survey.ts";
import { readNotes, writeNotes } from "./notes.ts";
import { type Folder, fileStats, type StatCache } from "./stat-cache.ts";

/** What Drydock put into a copy. Whatever differs from this, a command did. */
export type Copied = CopiedFile | CopiedFolder;

export interface CopiedFile {
  /** Identifies what it is a copy of. */
  source: string;
  /** The copy's own change time and modification time. */
  times: [number, number];
}

export interface CopiedFolder {
  children: Map<string, Copied>;
  /** For a folder of packages: the original's path and stamp when it was last read. */
  source?: string;
  /** A command made it. */
  made?: boolean;
}

export const isFolder = (copied: Copied | undefined): copied is CopiedFolder =>
  copied !== undefined && "children" in copied;

export const isAsCopied = ({ times }: CopiedFile, stats: Pick<Stats, "ctimeMs" | "mtimeMs"> | undefined): boolean =>
  stats?.ctimeMs === times[0] && stats.mtimeMs === times[1];

/** A file that a command added, changed or deleted, or a folder that it deleted. */
export interface Difference {
  file: string;
  /** Canonical; undefined outside the workspace's folders. */
  path?: string;
  isScratch: boolean;
  parent: CopiedFolder;
  /** What is there now, unless that is nothing or a folder. */
  stats?: Stats;
}

export interface Comparison {
  /** The canonical path of each workspace folder, by its place in the copy. */
  roots: ReadonlyMap<string, string>;
  rules: ScratchRules;
  /** How much of the scratch to look at. */
  scratch: "none" | "packages" | "all";
  pace: Pace;
  cache: StatCache;
  found(difference: Difference): void;
}

/** Finds all that commands have done to a copy. */
export async function compare(top: string, copied: CopiedFolder, comparison: Comparison): Promise<void> {
  const { roots, rules, scratch, pace, found } = comparison;
  const leadsToRoot = (dir: string) => [...roots.keys()].some((root) => root.startsWith(dir + path.sep));

  const walk = await comparison.cache.begin(pace);

  /** `within` is set where all is looked at, scratch or not. */
  const visit = async (
    dir: string,
    canonical: string | undefined,
    parent: CopiedFolder,
    exists: boolean,
    within?: "git" | "whole",
  ) => {
    const list = () => (exists ? listOwn(dir) : []);
    // The scratch is seldom looked at, and keeping its many folders would slow every other comparison.
    const { entries, files }: Folder =
      exists && within !== "whole" ? walk.folder(dir, list) : { entries: list(), files: new Map() };
    if (canonical !== undefined) rules.enter(canonical, dir, entries, roots.has(dir));
    const present = new Set(entries.map(({ name }) => name));
    for (const name of [...present, ...[...parent.children.keys()].filter((known) => !present.has(known))]) {
      if (pace.due) await pace.rest();
      const known = parent.children.get(name);
      if (known && !isFolder(known) && isAsCopied(known, files.get(name))) continue;
      const file = dir + path.sep + name;
      const stats = present.has(name) ? lstat(file) : undefined;
      if (stats?.isFile()) files.set(name, fileStats(stats));
      if (known && !isFolder(known) && isAsCopied(known, stats)) continue;
      const inner = roots.get(file) ?? (canonical === undefined ? undefined : joinPath(canonical, name));
      const isDirectory = stats?.isDirectory() ?? isFolder(known);
      const isScratch =
        !roots.has(file) && (inner === undefined ? !leadsToRoot(file) : await rules.isScratch(inner, isDirectory));
      const isRepository = name === ".git" && isFolder(known) && !known.made;
      const isWanted = within === "whole" || (scratch === "packages" && isScratch && isPackages(file));
      const whole = isRepository || within === "git" ? "git" : isWanted ? "whole" : undefined;
      if (isScratch && !whole) continue;
      const difference = { file, path: inner, isScratch: isScratch && whole !== "git", parent };
      if (!stats?.isDirectory()) {
        if (isFolder(known)) await visit(file, inner, known, false, whole);
        found({ ...difference, stats });
        continue;
      }
      if (known && !isFolder(known)) found(difference);
      const folder = isFolder(known) ? known : { children: new Map(), made: true };
      // A file that gave way to a folder stays noted, so that it is found again until it has been put right.
      if (!known) parent.children.set(name, folder);
      await visit(file, inner, folder, true, whole);
    }
  };
  await visit(top, roots.get(top), copied, true, scratch === "all" ? "whole" : undefined);
  if (scratch !== "all") walk.end();
}

type Note = Omit<CopiedFolder, "children"> | CopiedFile;

export function saveCopied(file: string, top: CopiedFolder): Promise<void> {
  function* notesOf(key: string, folder: CopiedFolder): Generator<[string, Note]> {
    for (const [name, child] of folder.children) {
      yield [`${key}/${name}`, isFolder(child) ? { source: child.source, made: child.made } : child];
      if (isFolder(child)) yield* notesOf(`${key}/${name}`, child);
    }
  }
  return writeNotes(file, notesOf("", top));
}

export async function loadCopied(file: string, pace: Pace): Promise<CopiedFolder> {
  const top: CopiedFolder = { children: new Map() };
  const folders = new Map([["", top]]);
  for (const [key, note] of await readNotes<Note>(file, pace)) {
    if (pace.due) await pace.rest();
    const copied = "times" in note ? note : { ...note, children: new Map() };
    if (isFolder(copied)) folders.set(key, copied);
    const slash = key.lastIndexOf("/");
    folders.get(key.slice(0, slash))?.children.set(key.slice(slash + 1), copied);
  }
  return top;
}
