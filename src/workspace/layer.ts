import type { Dirent, Stats } from "node:fs";
import type { FileState } from "./file-state.ts";
import { ancestorsOf, below, joinPath } from "./paths/roots.ts";

export type Kind = "file" | "directory" | "link" | "special";

export interface Stat {
  kind: Kind;
  size: number;
  /** Permission bits. */
  mode: number;
  mtimeMs: number;
}

/** A tree of files by canonical path: the workspace, or a draft over another layer. No link is followed. */
export interface Layer {
  file(path: string): Promise<FileState | null>;
  stat(path: string): Promise<Stat | undefined>;
  children(dir: string): Promise<Map<string, Kind>>;
  /** Every file that differs from the disk. */
  overlay(): Promise<Map<string, FileState | null>>;
  /** How a draft spells this file or folder, if one holds it under any case. */
  draftedSpelling(path: string): string | undefined;
  /** The symbolic links that a draft has deleted or replaced. */
  removedLinks(): string[];
}

export function kindOf(node: Stats | Dirent): Kind {
  if (node.isFile()) return "file";
  if (node.isDirectory()) return "directory";
  return node.isSymbolicLink() ? "link" : "special";
}

export function statOf(stats: Stats): Stat {
  return { kind: kindOf(stats), size: stats.size, mode: stats.mode & 0o7777, mtimeMs: stats.mtimeMs };
}

/** For a folder that exists only because of what is laid over the disk. */
export const IMPLIED_FOLDER: Stat = { kind: "directory", size: 0, mode: 0o755, mtimeMs: 0 };

/** Adds to a folder's children the files among `paths` that are in it, and the folders that lead to deeper ones. */
export function addChildren(children: Map<string, Kind>, dir: string, paths: Iterable<string>): Map<string, Kind> {
  for (const file of paths) {
    const [name, deeper] = below(dir, file)?.split("/", 2) ?? [];
    if (name) children.set(name, deeper ? "directory" : "file");
  }
  return children;
}

/** The path that keeps a file from being created at `file` once the `deleted` files are gone, if there is one. */
export async function findObstacle(
  layer: Layer,
  file: string,
  deleted: ReadonlySet<string>,
): Promise<string | undefined> {
  for (const folder of ancestorsOf(file)) {
    const kind = (await layer.stat(folder))?.kind;
    if (kind === "directory") break;
    if (kind && !deleted.has(folder)) return folder;
  }
  if ((await layer.stat(file))?.kind !== "directory") return undefined;
  const emptied = [...deleted].some((other) => below(file, other)) && !(await holdsFiles(layer, file, deleted));
  return emptied ? undefined : file;
}

async function holdsFiles(layer: Layer, dir: string, deleted: ReadonlySet<string>): Promise<boolean> {
  for (const [name, kind] of await layer.children(dir)) {
    const child = joinPath(dir, name);
    if (kind === "directory" ? await holdsFiles(layer, child, deleted) : !deleted.has(child)) return true;
  }
  return false;
}
