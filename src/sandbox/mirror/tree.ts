import type { Stats } from "node:fs";
import path, { type PlatformPath } from "node:path";

/** What a mirror should hold. The top stands for the top of the disk, so relative paths between folders keep working. */
export type TreeNode = FolderNode | FileNode | PackageNode | LinkNode | BytesNode;

export interface FolderNode {
  kind: "folder";
  children: Map<string, TreeNode>;
  /** Git ignores it. */
  ignored?: boolean;
  /** Changes without the project changing, so it is no part of the tree's identity. */
  volatile?: boolean;
  /** Which of the entries that earlier commands left in it may stay. */
  keeps?(name: string): boolean;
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
  ino: number;
  /** Identifies the content; set once the tree has been identified. */
  id?: string;
  /** An installer wrote absolute paths into it, which must name the mirror. */
  relocate?: boolean;
  /** A hard link will do, where the disk allows one. */
  shared?: boolean;
  volatile?: boolean;
}

/** A folder of an installed package. It is not looked into until a mirror needs it. */
export interface PackageNode {
  kind: "package";
  source: string;
}

export interface LinkNode {
  kind: "link";
  /** Absolute, as in the workspace. */
  to: string;
  /** Leads to the mirror's version of `to`, not to the real one. */
  mirrored: boolean;
}

/** A file that is not on the disk as it should be: drafted, unsaved or made up. */
export interface BytesNode {
  kind: "bytes";
  bytes: Uint8Array;
  mode?: number;
}

export const folderNode = (): FolderNode => ({ kind: "folder", children: new Map() });

export function fileNode(source: string, stats: Stats): FileNode {
  const { size, mtimeMs, ctimeMs, ino } = stats;
  return { kind: "file", source, stamp: stampOf(stats), size, mode: stats.mode & 0o777, mtimeMs, ctimeMs, ino };
}

/** Differs after any write. A program can set the modification time back, but not the change time. */
export function stampOf({ size, mtimeMs, ctimeMs, ino }: Stats): string {
  return `${size}:${Math.round(mtimeMs * 1000)}:${Math.round(ctimeMs * 1000)}:${ino}`;
}

/** The names that lead to an absolute path from the top of the tree. A drive or a share is a folder there. */
export function segmentsOf(absolute: string, system: PlatformPath = path): string[] {
  const { root } = system.parse(absolute);
  return [root.replace(/\W/g, ""), ...absolute.slice(root.length).split(system.sep)].filter(Boolean);
}

export function nodeAt(top: FolderNode, absolute: string): TreeNode | undefined {
  let node: TreeNode | undefined = top;
  for (const name of segmentsOf(absolute)) node = node?.kind === "folder" ? node.children.get(name) : undefined;
  return node;
}

/** Sets a node. Whatever is on the way to it becomes a folder, so that nothing ever lies beyond a link. */
export function putNode(top: FolderNode, names: string[], node: TreeNode): void {
  const [name, ...rest] = names;
  if (name === undefined) return;
  const existing = top.children.get(name);
  const folder = existing?.kind === "folder" ? existing : folderNode();
  top.children.set(name, rest.length > 0 ? folder : node);
  putNode(folder, rest, node);
}

/** Removes a node, and the folders that this empties, up to `keep` levels from the top. */
export function dropNode(top: FolderNode, names: string[], keep: number): void {
  const [name = "", ...rest] = names;
  const child = top.children.get(name);
  if (rest.length === 0) top.children.delete(name);
  else if (child?.kind === "folder" && child.children.size > 0) {
    dropNode(child, rest, keep - 1);
    if (child.children.size === 0 && keep <= 0) top.children.delete(name);
  }
}
