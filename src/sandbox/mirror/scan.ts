import fs, { type Dirent } from "node:fs";
import path from "node:path";
import ignore, { type Ignore } from "ignore";
import type { Pace } from "../../platform/pace.ts";
import { codeOf, DrydockError } from "../../protocol/errors.ts";
import { within } from "../../workspace/paths/roots.ts";
import { gitFolder } from "./git-folder.ts";
import { type FolderNode, fileNode, folderNode, type LinkNode, type TreeNode } from "./tree.ts";

/** Past this a workspace is refused: the copy would take minutes and fill the disk. */
const MAX_TREE = { files: 500_000, bytes: 20 * 2 ** 30 };
/** Past this a file or folder that git ignores is data or old output, and is left out. */
const MAX_IGNORED = { files: 100_000, bytes: 2 ** 30 };

/** Tools trust these over the sources, and rebuild them when they are missing. */
const CACHE =
  /^(__pycache__|\.(pytest|mypy|ruff)_cache|\.eslintcache|\.tox|\.nox|\.turbo|\.parcel-cache|\.hg|\.svn|\.jj)$/;
const CACHE_IF_IGNORED = /^(\.cache|\.next|\.gradle|\.nx|\.angular|\.nyc_output|\.vscode-test)$|\.tsbuildinfo$/;
/** A folder with one of these is a cache, or a build folder that is bound to the real sources by absolute paths. */
const CACHE_MARKS = new Set(["CACHEDIR.TAG", "CMakeCache.txt", "meson-private"]);
const VOLATILE_IF_IGNORED = /\.(log|pid|sw[op]|tmp)$|-(wal|shm|journal)$|^(\.DS_Store|Thumbs\.db)$/;

interface Place {
  /** Every .gitignore above, outermost first. */
  rules: { dir: string; ignore: Ignore }[];
  ignored: boolean;
  /** What may still be added. */
  room: { files: number; bytes: number };
}

/** How a folder of installed packages is laid out in the mirror; undefined for any other folder. */
export type ScanDependencies = (dir: string, entries: Dirent[]) => Promise<FolderNode> | undefined;

/** Reads the disk into a tree, without opening files. Whatever vanishes meanwhile is passed over. */
export class Scanner {
  /** What the tree lacks although a command might miss it. */
  readonly leftOut: { path: string; reason: string }[] = [];
  dependencies: ScanDependencies = () => undefined;

  constructor(
    readonly pace: Pace,
    readonly roots: string[],
    /** The folders that hold drafted files. They are always copied. */
    readonly touched: ReadonlySet<string>,
    /** Drydock's own storage, which may lie inside the workspace. */
    private readonly storage: string,
  ) {}

  async root(dir: string): Promise<FolderNode> {
    const place = { rules: [], ignored: false, room: { ...MAX_TREE } };
    const node = await this.folder(dir, fs.readdirSync(dir, { withFileTypes: true }), place);
    if (!isFull(place)) return node;
    throw new DrydockError(
      "mirror.too_large",
      `${dir} holds over 500,000 files or 20 GB, too much to copy for a check. List its data and output in .gitignore, or open a smaller folder.`,
    );
  }

  /** A whole copy of an installed package. */
  copy(dir: string): Promise<FolderNode> {
    return this.folder(dir, this.list(dir), { rules: [], ignored: true, room: { ...MAX_TREE } });
  }

  list(dir: string): Dirent[] {
    try {
      return fs.readdirSync(dir, { withFileTypes: true });
    } catch (error) {
      this.unreadable(dir, error);
      return [];
    }
  }

  file(file: string) {
    try {
      const stats = fs.statSync(file);
      return stats.isFile() ? fileNode(file, stats) : undefined;
    } catch (error) {
      return this.unreadable(file, error);
    }
  }

  /** A link that leads into the workspace, by whatever way, leads into the mirror. */
  link(file: string, target: string): LinkNode {
    const to = path.resolve(path.dirname(file), target);
    if (this.isInside(to)) return { kind: "link", to, mirrored: true };
    const real = attempt(() => fs.realpathSync.native(to)) ?? to;
    const leadsBack = this.isInside(real) || this.roots.some((root) => within(real, root) !== undefined);
    return { kind: "link", to: leadsBack ? real : to, mirrored: leadsBack };
  }

  isInside(file: string): boolean {
    return this.roots.some((root) => file === root || file.startsWith(root + path.sep));
  }

  private async folder(dir: string, entries: Dirent[], outer: Place): Promise<FolderNode> {
    const node = folderNode();
    const place = !outer.ignored && entries.some(({ name }) => name === ".gitignore") ? withRules(dir, outer) : outer;
    for (const entry of entries) {
      if (this.pace.due) await this.pace.rest();
      if (isFull(place)) break;
      const file = dir + path.sep + entry.name;
      if (isCache(entry.name, file, entry.isDirectory(), place) && !this.touched.has(file)) continue;
      let child: TreeNode | undefined;
      if (entry.name === ".git") child = await gitFolder(file, this);
      else if (entry.isFile()) child = this.projectFile(file, entry.name, place);
      else if (entry.isDirectory()) child = await this.subfolder(file, place);
      else if (entry.isSymbolicLink()) child = await this.projectLink(file, entry.name, place);
      if (child) node.children.set(entry.name, child);
    }
    return node;
  }

  private projectFile(file: string, name: string, place: Place): TreeNode | undefined {
    const node = this.file(file);
    if (!node) return undefined;
    if (node.size > MAX_IGNORED.bytes && isIgnored(file, false, place)) return this.tooLarge(file);
    if (VOLATILE_IF_IGNORED.test(name) && isIgnored(file, false, place)) node.volatile = true;
    place.room.files--;
    place.room.bytes -= node.size;
    return node;
  }

  private async subfolder(dir: string, place: Place): Promise<TreeNode | undefined> {
    if (dir === this.storage) return undefined;
    const entries = this.list(dir);
    const installed = this.dependencies(dir, entries);
    if (installed) return installed;
    const needed = this.touched.has(dir) || this.roots.some((root) => `${root}${path.sep}`.startsWith(dir + path.sep));
    if (!needed && entries.some(({ name }) => CACHE_MARKS.has(name))) return undefined;
    if (needed || place.ignored || !isIgnored(dir, true, place)) return this.folder(dir, entries, place);
    const inner = { rules: [], ignored: true, room: { ...MAX_IGNORED } };
    const node = await this.folder(dir, entries, inner);
    return isFull(inner) ? this.tooLarge(dir) : { ...node, ignored: true };
  }

  private async projectLink(file: string, name: string, place: Place): Promise<TreeNode | undefined> {
    const target = attempt(() => fs.readlinkSync(file));
    if (target === undefined) return undefined;
    const link = this.link(file, target);
    if (link.mirrored) return link;
    if (name === "node_modules") return this.dependencies(file, this.list(file));
    // A copy of a file from outside keeps a command from writing to the real one. A program must stay where it is.
    const stats = attempt(() => fs.statSync(file));
    return stats?.isFile() && !(stats.mode & 0o100) ? this.projectFile(file, name, place) : link;
  }

  private tooLarge(file: string): undefined {
    this.leftOut.push({ path: file, reason: "ignored by git, and over 1 GB or 100,000 files" });
  }

  private unreadable(file: string, error: unknown): undefined {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return;
    this.leftOut.push({ path: file, reason: `unreadable: ${codeOf(error)}` });
  }
}

export function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const isFull = ({ room }: Place) => room.files < 0 || room.bytes < 0;

function isCache(name: string, file: string, isFolder: boolean, place: Place): boolean {
  return CACHE.test(name) || (CACHE_IF_IGNORED.test(name) && isIgnored(file, isFolder, place));
}

function withRules(dir: string, place: Place): Place {
  const text = attempt(() => fs.readFileSync(path.join(dir, ".gitignore"), "utf8")) ?? "";
  return { ...place, rules: [...place.rules, { dir, ignore: ignore({ allowRelativePaths: true }).add(text) }] };
}

function isIgnored(file: string, isFolder: boolean, place: Place): boolean {
  if (place.ignored) return true;
  for (const { dir, ignore } of place.rules.toReversed()) {
    const rest = file.slice(dir.length + 1).replaceAll(path.sep, "/");
    const { ignored, unignored } = ignore.test(isFolder ? `${rest}/` : rest);
    if (ignored || unignored) return ignored;
  }
  return false;
}
