import { IO_CONCURRENCY } from "../../platform/concurrency.ts";
import type { View } from "../draft/view.ts";
import type { Kind } from "../layer.ts";
import { joinPath } from "../paths/roots.ts";
import { GitIgnores, globFilter, type Overlay } from "./filters.ts";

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
}

/** Walks level by level, so that a listing cut at its limit shows the top of the tree. An abort returns what it has. */
export async function list(view: View, overlay: Overlay, options: ListOptions): Promise<Listing> {
  const { glob, depth = Number.POSITIVE_INFINITY, limit, signal } = options;
  const start = await view.rules.forReading(options.path ?? "");
  if ((await view.existing(start)).kind !== "directory") {
    return { entries: [{ path: start.path, directory: false }], more: false };
  }
  const wanted = globFilter(glob, start.path);
  const ignores = start.mounted ? undefined : await GitIgnores.from(start.path, view.files.roots, overlay);
  const visible = await view.rules.visibility();

  const entriesOf = async (dir: string): Promise<Listing["entries"]> => {
    const reading = start.mounted
      ? view.rules.forReading(dir).then((place) => view.children(place))
      : view.layer.children(dir);
    // One folder that cannot be read does not spoil the listing of the others.
    const children = await reading.catch((error) =>
      dir === start.path ? Promise.reject(error) : new Map<string, Kind>(),
    );
    const entries = [];
    for (const name of [...children.keys()].sort()) {
      const [path, directory] = [joinPath(dir, name), children.get(name) === "directory"];
      if (!directory && !wanted(path)) continue;
      if (!ignores || (visible(path, directory) && !(await ignores.ignores(path, directory))))
        entries.push({ path, directory });
    }
    return entries;
  };

  const entries: Listing["entries"] = [];
  const result = (more: boolean) => ({ entries: entries.slice(0, limit).sort((a, b) => byPath(a.path, b.path)), more });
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
  return result(false);
}

/** Keeps a folder's contents right after the folder. */
export function byPath(a: string, b: string): number {
  const [one, other] = [a.replaceAll("/", "\0"), b.replaceAll("/", "\0")];
  return one < other ? -1 : Number(one > other);
}
