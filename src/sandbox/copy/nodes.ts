import fs from "node:fs";
import path, { type PlatformPath } from "node:path";
import { ifReachable, list, lstat } from "../disk.ts";
import { type FileStats, fileStats } from "./stat-cache.ts";

/** What a copy should hold. The top stands for the top of the disk, so relative paths between folders keep working. */
export type TreeNode = FolderNode | FileNode | PackageNode | LinkNode | BytesNode;

export interface FolderNode {
  kind: "folder";
  children: Map<string, TreeNode>;
  /** Changes without the project changing, so it is no part of the tree's identity. */
  volatile?: boolean;
}

/** A copy of a file on the disk. */
export interface FileNode {
  kind: "file";
  source: string;
  stamp: string;
  size: number;
  mode: number;
  mtimeMs: number;
  ctimeMs: number;
  /**
   * A tool wrote absolute paths into it, which must name the copy. If it turns out to be binary, a `script` is copied
   * as it is, and a `build` file is left out, to be built again.
   */
  relocate?: "script" | "build";
  volatile?: boolean;
}

/** A folder of installed packages, or one inside it. It is not looked into until a copy needs it. */
export interface PackageNode {
  kind: "package";
  source: string;
  /** For the outermost: identifies what is installed. */
  id?: string;
}

export interface LinkNode {
  kind: "link";
  /** Absolute. A place in the workspace stands for the same place in the copy. */
  to: string;
}

/** A file that is not on the disk as it should be: drafted, unsaved or made up. */
export interface BytesNode {
  kind: "bytes";
  bytes: Uint8Array;
  mode?: number;
}

/** Caches that tools keep among the packages. */
export const PACKAGE_CACHE = /^(\.cache|\.vite.*|\.vitest.*|\.tmp|\.astro|\.mf)$/;
const PROGRAMS = /[\\/](\.bin|bin|Scripts)$/;
const PYTHON_PATH_FILE = /\.(pth|egg-link)$|^_.*editable.*\.py$|^direct_url\.json$/;

export const folderNode = (): FolderNode => ({ kind: "folder", children: new Map() });

export function fileNode(source: string, { stamp, size, mode, mtimeMs, ctimeMs }: FileStats): FileNode {
  return { kind: "file", source, stamp, size, mode: mode & 0o777, mtimeMs, ctimeMs };
}

/** One level of a folder of packages. Its links are read as if it lay at `place`, where it belongs in the workspace. */
export function readPackages({ source: dir }: PackageNode, place: string): FolderNode {
  const node = folderNode();
  for (const { name } of list(dir)) {
    const source = dir + path.sep + name;
    const stats = lstat(source);
    if (name === "__pycache__" || (path.basename(dir) === "node_modules" && PACKAGE_CACHE.test(name))) continue;
    if (stats?.isDirectory()) node.children.set(name, { kind: "package", source });
    else if (stats?.isFile()) {
      const relocate = PROGRAMS.test(dir) || PYTHON_PATH_FILE.test(name) ? "script" : undefined;
      node.children.set(name, { ...fileNode(source, fileStats(stats)), relocate });
    } else if (stats?.isSymbolicLink()) {
      const target = ifReachable(() => fs.readlinkSync(source));
      if (target) node.children.set(name, { kind: "link", to: path.resolve(place, target) });
    }
  }
  return node;
}

/** The names that lead to an absolute path from the top of the tree. A drive or a share is a folder there. */
export function segmentsOf(absolute: string, system: PlatformPath = path): string[] {
  const { root } = system.parse(absolute);
  return [root.replace(/\W/g, ""), ...absolute.slice(root.length).split(system.sep)].filter(Boolean);
}

/** The folder node at an absolute path. With `make`, whatever else is on the way becomes a folder, a link above all. */
function folderAt(top: FolderNode, dir: string, make: boolean): FolderNode | undefined {
  if (segmentsOf(dir).length === 0) return top;
  const parent = path.dirname(dir) === dir ? top : folderAt(top, path.dirname(dir), make);
  const name = segmentsOf(dir).at(-1) ?? "";
  const node = parent?.children.get(name);
  if (node?.kind === "folder") return node;
  const folder = node?.kind === "package" ? readPackages(node, dir) : make ? folderNode() : undefined;
  if (folder) parent?.children.set(name, folder);
  return folder;
}

export function nodeAt(top: FolderNode, file: string): TreeNode | undefined {
  return folderAt(top, path.dirname(file), false)?.children.get(path.basename(file));
}

export function putNode(top: FolderNode, file: string, node: TreeNode): void {
  folderAt(top, path.dirname(file), true)?.children.set(path.basename(file), node);
}

/** Removes a node, and the folders below `root` that this empties. */
export function dropNode(top: FolderNode, file: string, root: string): void {
  const dir = path.dirname(file);
  const parent = folderAt(top, dir, false);
  if (parent?.children.delete(path.basename(file)) && parent.children.size === 0 && dir.length > root.length)
    dropNode(top, dir, root);
}
