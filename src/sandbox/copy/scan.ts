import fs from "node:fs";
import path from "node:path";
import ignore, { type Ignore } from "ignore";
import type { Pace } from "../../platform/pace.ts";
import { codeOf, DrydockError } from "../../protocol/errors.ts";
import { isLink } from "../../workspace/file-state.ts";
import { within } from "../../workspace/paths/roots.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { withoutCredentials } from "../confinement/access.ts";
import { ifReachable, list, lstat, readText, realPath } from "../disk.ts";
import { installedIn } from "../installs.ts";
import { gitFoldersOf, isGenerated } from "../survey.ts";
import type { Overlay } from "../tree.ts";
import {
  dropNode,
  type FolderNode,
  fileNode,
  folderNode,
  type LinkNode,
  nodeAt,
  type PackageNode,
  putNode,
  type TreeNode,
} from "./nodes.ts";
import { type Folder, fileStats, type StatCache, type Walk } from "./stat-cache.ts";

/** Past this a workspace is refused: the copy would take minutes and fill the disk. */
const MAX_TREE = { files: 500_000, bytes: 20 * 2 ** 30 };
/** Past this a file or folder that git ignores is data or old output, and is left out. */
const MAX_IGNORED = { files: 100_000, bytes: 2 ** 30 };

/** Tools trust these over the sources, and rebuild them when they are missing. */
const CACHE =
  /^(__pycache__|\.(pytest|mypy|ruff)_cache|\.eslintcache|\.tox|\.nox|\.turbo|\.parcel-cache|\.hg|\.svn|\.jj)$/;
const CACHE_IF_IGNORED = /^(\.cache|\.next|\.gradle|\.nx|\.angular|\.nyc_output|\.vscode-test)$|\.tsbuildinfo$/;
/** A folder with one of these is a cache, or is bound to the real sources by paths in binary files. */
const CACHE_MARKS = new Set(["CACHEDIR.TAG", "meson-private"]);
const VOLATILE_IF_IGNORED = /\.(log|pid|sw[op]|tmp)$|-(wal|shm|journal)$|^(\.DS_Store|Thumbs\.db)$/;
const GIT_OWN = /^(HEAD|index|sharedindex\..*)$/;
const GIT_SHARED = /^(packed-refs|shallow|refs|reftable|info)$/;

/** The workspace with an overlay applied, as a copy should hold it. */
export interface Snapshot {
  top: FolderNode;
  /** Each node_modules above the workspace. */
  outerPackages: string[];
  /** What it lacks although a command might miss it. */
  leftOut: { path: string; reason: string }[];
}

interface Place {
  /** Every .gitignore above, outermost first. */
  rules: { dir: string; ignore: Ignore }[];
  ignored: boolean;
  /** In a build folder of CMake's. */
  isBuild?: boolean;
  /** What may still be added. */
  room: { files: number; bytes: number };
}

export interface SnapshotOptions {
  pace: Pace;
  /** Drydock's own storage, which may lie inside the workspace. */
  storage: string;
  cache: StatCache;
  /** Folders of packages to take from elsewhere, by their place in the workspace. */
  packages?: Map<string, string>;
}

export async function takeSnapshot(
  workspace: Workspace,
  overlay: Overlay,
  options: SnapshotOptions,
): Promise<Snapshot> {
  const files = new Map([...overlay].map(([file, state]) => [workspace.absolute(file), state]));
  const roots = workspace.folders.map((folder) => folder.path);
  const walk = await options.cache.begin(options.pace);
  const scanner = new Scanner(roots, new Set([...files.keys()].flatMap(foldersAbove)), { ...options, walk });
  const top = folderNode();
  const outermost = roots.filter((root) => !roots.some((other) => within(other, root)));
  // Node also looks for packages above the folder, as when one package of a monorepo is open.
  const outerPackages = outermost
    .flatMap(foldersAbove)
    .map((dir) => path.join(dir, "node_modules"))
    .filter((dir) => list(dir).length > 0);
  for (const modules of outerPackages) putNode(top, modules, packagesNode(modules));
  for (const root of outermost) putNode(top, root, await scanner.root(root));
  walk.end();
  for (const [place, source] of options.packages ?? []) putNode(top, place, packagesNode(source));

  for (const [file, state] of files) {
    if (state)
      putNode(
        top,
        file,
        isLink(state) ? scanner.link(file, Buffer.from(state.bytes).toString()) : { kind: "bytes", ...state },
      );
  }
  for (const [file, state] of files) {
    // A folder may have taken the place of a deleted file.
    if (!state && nodeAt(top, file)?.kind !== "folder")
      dropNode(top, file, roots.findLast((dir) => within(dir, file)) ?? file);
  }
  return { top, outerPackages, leftOut: scanner.leftOut };
}

/** Reads the disk into a tree, without opening files. Whatever vanishes meanwhile is passed over. */
class Scanner {
  readonly leftOut: Snapshot["leftOut"] = [];

  constructor(
    private readonly roots: string[],
    /** The folders that hold drafted files. They are always copied. */
    private readonly touched: ReadonlySet<string>,
    private readonly options: SnapshotOptions & { walk: Walk },
  ) {}

  async root(dir: string): Promise<FolderNode> {
    const place = { rules: [], ignored: false, room: { ...MAX_TREE } };
    const node = await this.folder(dir, this.read(dir), place);
    if (!isFull(place)) return node;
    throw new DrydockError(
      "mirror.too_large",
      `${dir} holds over 500,000 files or 20 GB, too much to copy for a command. List its data and output in .gitignore, or open a smaller folder.`,
    );
  }

  /** A link that leads into the workspace, by whatever way, leads into the copy. */
  link(file: string, target: string): LinkNode {
    const to = path.resolve(path.dirname(file), target);
    const real = this.isInside(to) ? to : (realPath(to) ?? to);
    return { kind: "link", to: this.isInside(real) ? real : to };
  }

  private isInside(file: string): boolean {
    return this.roots.some((root) => file === root || file.startsWith(root + path.sep));
  }

  private read(dir: string): Folder {
    return this.options.walk.folder(dir, () => fs.readdirSync(dir, { withFileTypes: true }));
  }

  private async folder(dir: string, { entries, files }: Folder, outer: Place): Promise<FolderNode> {
    const { pace } = this.options;
    const node = folderNode();
    const place = !outer.ignored && entries.some(({ name }) => name === ".gitignore") ? withRules(dir, outer) : outer;
    for (const entry of entries) {
      if (pace.due) await pace.rest();
      if (isFull(place)) break;
      const { name } = entry;
      const file = dir + path.sep + name;
      if (isCache(name, file, entry.isDirectory(), place) && !this.touched.has(file)) continue;
      let child: TreeNode | undefined;
      if (name === ".git") child = await this.repository(file);
      else if (entry.isFile()) child = this.file(file, name, place, files);
      else if (entry.isDirectory()) child = await this.subfolder(file, place);
      else if (entry.isSymbolicLink()) child = this.projectLink(file, name, place);
      if (child) node.children.set(name, child);
    }
    return node;
  }

  private file(file: string, name: string, place: Place, known?: Folder["files"]): TreeNode | undefined {
    let stats = known?.get(name);
    if (!stats) {
      const found = this.unlessUnreadable(file, () => fs.statSync(file));
      if (!found?.isFile()) return undefined;
      stats = fileStats(found);
      known?.set(name, stats);
    }
    const node = fileNode(file, stats);
    if (node.size > MAX_IGNORED.bytes && isIgnored(file, false, place)) return this.tooLarge(file);
    if (VOLATILE_IF_IGNORED.test(name) && isIgnored(file, false, place)) node.volatile = true;
    if (place.isBuild) node.relocate = "build";
    else place.room.bytes -= node.size;
    place.room.files--;
    return node;
  }

  private async subfolder(dir: string, place: Place): Promise<TreeNode | undefined> {
    if (dir === this.options.storage) return undefined;
    if (path.basename(dir) === "node_modules") return packagesNode(dir);
    const read = this.unlessUnreadable(dir, () => this.read(dir)) ?? { entries: [], files: new Map() };
    const { entries } = read;
    if (entries.some(({ name }) => name === "pyvenv.cfg")) return packagesNode(dir);
    const needed = this.touched.has(dir) || this.roots.some((root) => `${root}${path.sep}`.startsWith(dir + path.sep));
    if (!needed && entries.some(({ name }) => CACHE_MARKS.has(name))) return undefined;
    const isBuild = !needed && isGenerated(entries);
    if (!isBuild && (needed || place.ignored || !isIgnored(dir, true, place))) return this.folder(dir, read, place);
    const inner = { rules: [], ignored: true, isBuild, room: { ...MAX_IGNORED } };
    const node = await this.folder(dir, read, inner);
    return isFull(inner) ? this.tooLarge(dir) : { ...node, volatile: isBuild };
  }

  private projectLink(file: string, name: string, place: Place): TreeNode | undefined {
    const target = ifReachable(() => fs.readlinkSync(file));
    if (target === undefined) return undefined;
    const link = this.link(file, target);
    if (this.isInside(link.to)) return link;
    if (name === "node_modules") return packagesNode(realPath(file) ?? file);
    // A copy of a file from outside keeps a command from writing to the real one. A program must stay where it is.
    const stats = ifReachable(() => fs.statSync(file));
    return stats?.isFile() && !(stats.mode & 0o100) ? this.file(file, name, place) : link;
  }

  /**
   * A repository of the copy's own, with the user's branches and index, that borrows their objects. `git diff` and
   * `git describe` answer as in the workspace, while `git stash` or `git reset` cannot reach the real repository.
   */
  private async repository(dotGit: string): Promise<FolderNode> {
    const { own, shared } = gitFoldersOf(dotGit);
    const place = { rules: [], ignored: true, room: { ...MAX_TREE } };
    const part = (dir: string, wanted: RegExp) =>
      this.folder(dir, { entries: list(dir).filter(({ name }) => wanted.test(name)), files: new Map() }, place);
    const children = new Map([...(await part(shared, GIT_SHARED)).children, ...(await part(own, GIT_OWN)).children]);
    const node: FolderNode = { kind: "folder", children, volatile: true };
    const config = withoutCredentials(readText(path.join(shared, "config")) ?? "").replace(
      /^\s*(worktree|bare|fsmonitor)\s*=.*$/gim,
      "",
    );
    // Copies keep their times but not their inodes. Without this, git would read every file to see that it is the same.
    const byTime = "\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n";
    putNode(node, "/config", { kind: "bytes", bytes: Buffer.from(config + byTime) });
    putNode(node, path.normalize("/objects/info/alternates"), {
      kind: "bytes",
      bytes: Buffer.from(`${path.join(shared, "objects")}\n`),
    });
    return node;
  }

  private tooLarge(file: string): undefined {
    this.leftOut.push({ path: file, reason: "ignored by git, and over 1 GB or 100,000 files" });
  }

  private unlessUnreadable<T>(file: string, read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      if (lstat(file) || codeOf(error) === "EACCES")
        this.leftOut.push({ path: file, reason: `unreadable: ${codeOf(error)}` });
      return undefined;
    }
  }
}

const packagesNode = (source: string): PackageNode => ({ kind: "package", source, id: installedIn(source) });

const isFull = ({ room }: Place) => room.files < 0 || room.bytes < 0;

function isCache(name: string, file: string, isFolder: boolean, place: Place): boolean {
  return CACHE.test(name) || (CACHE_IF_IGNORED.test(name) && isIgnored(file, isFolder, place));
}

function withRules(dir: string, place: Place): Place {
  const text = readText(path.join(dir, ".gitignore")) ?? "";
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

function foldersAbove(file: string): string[] {
  const parent = path.dirname(file);
  return parent === file ? [] : [parent, ...foldersAbove(parent)];
}
