import fs from "node:fs/promises";
import { IO_CONCURRENCY } from "../../platform/concurrency.ts";
import { logError, logged } from "../../platform/log.ts";
import type { View } from "../draft/view.ts";
import type { Kind } from "../layer.ts";
import { joinPath } from "../paths/roots.ts";
import { isInGit } from "../paths/special-names.ts";
import { Extent, type Skipped } from "./extent.ts";
import type { Overlay } from "./filters.ts";

export interface ListOptions {
  path?: string;
  /** With a glob, only files are listed. */
  glob?: string;
  /** 1 is the folder's own entries. The default is no limit. */
  depth?: number;
  limit: number;
  signal: AbortSignal;
}

export interface Listing {
  entries: { path: string; directory: boolean }[];
  more: boolean;
  /** Only what the glob could have matched. */
  skipped: Skipped[];
}

/** Walks level by level, so that a listing cut at its limit shows the top of the tree. An abort returns what it has. */
export async function list(view: View, overlay: Overlay, options: ListOptions): Promise<Listing> {
  const { glob, depth = Number.POSITIVE_INFINITY, limit, signal } = options;
  const extent = await Extent.open(view, overlay, options);
  const { start } = extent;
  if ((await view.existing(start)).kind !== "directory") {
    return { entries: [{ path: start.path, directory: false }], more: false, skipped: [] };
  }
  const skipped: Skipped[] = [];

  const entriesOf = async (dir: string): Promise<Listing["entries"]> => {
    const reading = start.mounted
      ? view.rules.forReading(dir).then((place) => view.children(place))
      : view.layer.children(dir);
    // One folder that cannot be read does not spoil the listing of the others.
    const children = await reading.catch((error) => {
      if (dir === start.path) throw error;
      logError(`Listing ${dir}`, error);
      skipped.push({ cause: "unreadable", path: dir });
      return new Map<string, Kind>();
    });
    const entries = [];
    for (const name of [...children.keys()].sort()) {
      const [path, kind] = [joinPath(dir, name), children.get(name)];
      const directory = kind === "directory";
      const isWanted = extent.wants(path, directory);
      const isLink = kind === "link" && (isWanted || (extent.wants(path, true) && (await leadsToFolder(view, path))));
      if (!isWanted && !isLink) continue;
      const skip = await extent.skips(path, directory);
      if (skip && !isInGit(name)) skipped.push(skip);
      if (!skip && isLink) skipped.push({ cause: "link", path });
      if (!skip && isWanted) entries.push({ path, directory });
    }
    return entries;
  };

  const entries: Listing["entries"] = [];
  const result = (more: boolean) => ({
    entries: entries.slice(0, limit).sort((a, b) => byPath(a.path, b.path)),
    more,
    skipped: skipped.sort((a, b) => byPath("path" in a ? a.path : "", "path" in b ? b.path : "")),
  });
  let level = [start.path];
  for (let reached = 0; reached < depth && level.length > 0; reached++) {
    const next: string[] = [];
    for (let index = 0; index < level.length; index += IO_CONCURRENCY) {
      if (signal.aborted) return result(true);
      for (const entry of (await Promise.all(level.slice(index, index + IO_CONCURRENCY).map(entriesOf))).flat()) {
        if (entry.directory) next.push(entry.path);
        if (!entry.directory || !glob) entries.push(entry);
      }
      if (entries.length > limit) return result(true);
    }
    level = next;
  }
  for (const path of level) skipped.push({ cause: "depth", path });
  return result(false);
}

async function leadsToFolder({ files: { roots } }: View, link: string): Promise<boolean> {
  const target = roots.rootOf(link) && (await fs.stat(roots.absolute(link)).catch(logged(`Following ${link}`)));
  return target?.isDirectory() === true;
}

/** Keeps a folder's contents right after the folder. */
export function byPath(a: string, b: string): number {
  const [one, other] = [a.replaceAll("/", "\0"), b.replaceAll("/", "\0")];
  return one < other ? -1 : Number(one > other);
}
