import fs from "node:fs";
import path from "node:path";
import { type Pace, SMALL_FILE_BYTES } from "../../platform/pace.ts";
import { codeOf } from "../../protocol/errors.ts";
import { MAX_FILE_BYTES } from "../../workspace/limits.ts";
import { isIn } from "../confinement/access.ts";
import { createFresh, ifReachable, isSettled, list, lstat, removeAll, stampOf } from "../disk.ts";
import { type Copied, type CopiedFolder, type Difference, isAsCopied, isFolder } from "./copied.ts";
import { contentId } from "./identity.ts";
import {
  type FileNode,
  type FolderNode,
  type LinkNode,
  type PackageNode,
  readPackages,
  type TreeNode,
} from "./nodes.ts";
import type { Relocation } from "./relocation.ts";

/** A clone where the disk can make one. Never a hard link, through which a command could change the user's file. */
const COPY = fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE;
const WINDOWS = process.platform === "win32";

type Leaf = Exclude<TreeNode, FolderNode | PackageNode>;

/** Where an entry lies in the workspace. Installed packages and .git are no part of the project. */
interface Place {
  path: string;
  isProject: boolean;
}

export interface SyncOptions {
  paths: Relocation;
  /** The top of the copy that packages are taken from. Their scripts and links name it. */
  packagesTop?: string;
  outerPackages: string[];
  /** Whether a file, by its place in the workspace, is scratch. */
  isScratch(place: string): Promise<boolean>;
  /** Folders that commands made go too. */
  reset: boolean;
  pace: Pace;
}

/**
 * Brings a copy up to date with a snapshot, writing only what differs from its notes. An entry is always removed and
 * made anew, never opened, so nothing is written through any kind of link.
 */
export class Sync {
  /** Files that changed on the disk while they were copied. */
  readonly moved: string[] = [];
  readonly unreadable: string[] = [];
  /** What would have to be done again if the notes were not saved, in copies of a small file. */
  work = 0;
  /** How many entries the notes have. */
  size = 0;
  private readonly realFolders = new Set<string>();
  private readonly drafted: { file: string; parent: CopiedFolder }[] = [];
  private copiedOutput = false;
  private isFirst = false;

  constructor(private readonly options: SyncOptions) {}

  /** Takes back what a command did. The sync then puts back what should be there. */
  async undo({ file, parent, path: canonical }: Difference): Promise<void> {
    const name = path.basename(file);
    const wasKnown = parent.children.delete(name);
    parent.source = undefined;
    await this.clear(file);
    // A folder that was made for it goes with it.
    parent.made = undefined;
    // A source that a command changed may have been built from, so its replacement must look new.
    if (wasKnown && canonical !== undefined) parent.children.set(name, { source: "", times: [0, 0] });
  }

  async run(top: FolderNode, copied: CopiedFolder): Promise<void> {
    this.isFirst = copied.children.size === 0;
    await this.folder(this.options.paths.top, { path: WINDOWS ? "" : "/", isProject: true }, top, copied);
    if (!this.copiedOutput) return;
    // Output that the user built has come in, and it may be newer than the draft.
    for (const { file, parent } of this.drafted) {
      const note = parent.children.get(path.basename(file));
      if (!note || isFolder(note) || !lstat(file)?.isFile()) continue;
      freshen(file);
      note.times = timesOf(file);
    }
  }

  private async folder(dir: string, place: Place, node: FolderNode, copied: CopiedFolder): Promise<void> {
    const { pace } = this.options;
    copied.made = undefined;
    this.size += node.children.size;
    // Removals come first: on a disk that folds case, a leftover may hold a wanted name.
    for (const [name, known] of copied.children) {
      if (!node.children.has(name) && (await this.remove(dir + path.sep + name, known))) copied.children.delete(name);
    }
    for (const [name, child] of node.children) {
      if (pace.due) await pace.rest();
      const known = copied.children.get(name);
      if (child.kind === "file" && known?.source === child.stamp) continue;
      const [file, inner] = [dir + path.sep + name, placeOf(place, name, child)];
      if (child.kind === "folder" || child.kind === "package") {
        const folder = isFolder(known) ? known : { children: new Map() };
        if (folder !== known) this.makeFolder(file);
        copied.children.set(name, folder);
        if (child.kind === "package") await this.packages(file, inner, child, folder);
        else await this.folder(file, inner, child, Object.assign(folder, { source: undefined }));
        continue;
      }
      if (child.kind === "bytes" && inner.isProject) this.drafted.push({ file, parent: copied });
      const source = sourceOf(child);
      if (known?.source !== source) await this.leaf(file, inner, child, source, copied);
    }
  }

  /** Removes whatever is at a path, scratch included. */
  async clear(file: string): Promise<void> {
    if (this.isBelowFolders(file)) await removeAll(file);
  }

  /** Installers replace files and do not edit them, so a folder whose own stamp is as it was is not read again. */
  private async packages(dir: string, place: Place, node: PackageNode, copied: CopiedFolder): Promise<void> {
    if (this.options.pace.due) await this.options.pace.rest();
    const stats = lstat(node.source);
    const source = stats && isSettled(stats) ? stampOf(stats) : undefined;
    if (!source || copied.source !== source || this.options.reset) {
      await this.folder(dir, place, readPackages(node, place.path), copied);
      copied.source = source;
      return;
    }
    this.size += copied.children.size;
    for (const [name, child] of copied.children) {
      if (!isFolder(child) || child.made) continue;
      const inner: PackageNode = { kind: "package", source: node.source + path.sep + name };
      await this.packages(dir + path.sep + name, placeOf(place, name, inner), inner, child);
    }
  }

  private async leaf(file: string, place: Place, node: Leaf, source: string, parent: CopiedFolder): Promise<void> {
    const name = path.basename(file);
    const known = parent.children.get(name);
    this.makeFolder(path.dirname(file));
    const stats = lstat(file);
    const isIntact = known && !isFolder(known) && isAsCopied(known, stats);
    if (isIntact && node.kind === "file" && known.source?.startsWith(`${node.stamp}?`) && isSame(file, node)) {
      known.source = source;
      return;
    }
    const isProject = node.kind === "file" && place.isProject && !this.isFirst;
    const isOutput = isProject && (await this.options.isScratch(place.path));
    // Output that a command built stays, as it would in an overlay.
    if (isOutput && stats && !isIntact) return;
    parent.children.delete(name);
    if (stats) await removeAll(file);
    this.work += 1;
    if (node.kind === "bytes") createFresh(file, node);
    else if (node.kind === "link") this.link(file, node);
    else {
      if (!(await this.copy(file, node))) return;
      // Build tools compare times. A first copy keeps the original's, so that the user's own build stays good.
      if (known && isProject && !isOutput) freshen(file);
      else fs.utimesSync(file, node.mtimeMs / 1000, node.mtimeMs / 1000);
      this.copiedOutput ||= isOutput;
    }
    parent.children.set(name, { source, times: timesOf(file) });
  }

  private async copy(file: string, node: FileNode): Promise<boolean> {
    const { source, relocate, size } = node;
    try {
      const bytes = relocate && size <= MAX_FILE_BYTES ? fs.readFileSync(source) : undefined;
      if (bytes && !bytes.includes(0))
        createFresh(file, { bytes: this.options.paths.script(this.fromPackages(bytes)), mode: node.mode });
      else if (relocate === "build") return false;
      else if (size <= SMALL_FILE_BYTES) fs.copyFileSync(source, file, COPY);
      else await fs.promises.copyFile(source, file, COPY);
    } catch (error) {
      if (ifReachable(() => fs.accessSync(source, fs.constants.R_OK) ?? true) && codeOf(error) !== "EBUSY") throw error;
      (fs.existsSync(source) ? this.unreadable : this.moved).push(source);
      return false;
    }
    this.work += size / SMALL_FILE_BYTES;
    if (!node.volatile && ifReachable(() => stampOf(fs.statSync(source))) !== node.stamp) this.moved.push(source);
    return true;
  }

  private fromPackages(bytes: Buffer): Buffer {
    const { packagesTop, paths } = this.options;
    return packagesTop && bytes.includes(packagesTop)
      ? Buffer.from(bytes.toString().replaceAll(packagesTop, paths.top))
      : bytes;
  }

  private link(file: string, { to }: LinkNode): void {
    const { paths } = this.options;
    const moved = isIn(this.options.outerPackages, to)
      ? paths.path(to)
      : paths.text(this.fromPackages(Buffer.from(to)).toString());
    const target = moved !== to && !WINDOWS ? path.relative(path.dirname(file), moved) || "." : moved;
    // Windows lets anyone make a junction, which only leads to folders; other links need a privilege.
    const isFile = WINDOWS && ifReachable(() => fs.statSync(to).isFile());
    fs.symlinkSync(target, file, isFile ? "file" : "junction");
  }

  /** Removes what was copied, and leaves what commands put beside it. Returns whether nothing is left to note. */
  private async remove(file: string, known: Copied): Promise<boolean> {
    if (!this.isBelowFolders(file)) return true;
    if (!isFolder(known) && known.source === BACKGROUND && !this.options.reset) return false;
    this.work += 1;
    if (isFolder(known) && !this.options.reset && lstat(file)?.isDirectory()) {
      const wasMadeEmpty = known.made && known.children.size === 0;
      for (const [name, child] of known.children)
        if (await this.remove(file + path.sep + name, child)) known.children.delete(name);
      if (wasMadeEmpty || list(file).length > 0) return false;
    }
    this.realFolders.clear();
    await removeAll(file);
    return true;
  }

  /** Whatever else is at the path, or on the way to it, goes. */
  private makeFolder(dir: string): void {
    if (this.realFolders.has(dir)) return;
    if (dir !== this.options.paths.top) this.makeFolder(path.dirname(dir));
    const stats = lstat(dir);
    if (!stats?.isDirectory()) {
      if (stats) fs.unlinkSync(dir);
      fs.mkdirSync(dir);
    }
    this.realFolders.add(dir);
  }

  private isBelowFolders(file: string): boolean {
    const dir = path.dirname(file);
    return dir === this.options.paths.top || (this.isBelowFolders(dir) && Boolean(lstat(dir)?.isDirectory()));
  }
}

/** On Windows the first name below the top is a drive's letter. */
function placeOf({ path: dir, isProject }: Place, name: string, node: TreeNode): Place {
  const inner = dir === "" ? `${name}:` : dir.endsWith(path.sep) ? dir + name : dir + path.sep + name;
  return { path: inner, isProject: isProject && name !== ".git" && node.kind !== "package" };
}

function isSame(file: string, { source, size }: FileNode): boolean {
  return size <= MAX_FILE_BYTES && Boolean(ifReachable(() => fs.readFileSync(source).equals(fs.readFileSync(file))));
}

/** Stands for the source of a file that a background command writes. It is neither drafted nor removed. */
export const BACKGROUND = "background";

function sourceOf(node: Leaf): string {
  if (node.kind === "link") return `>${node.to}`;
  if (node.kind === "bytes") return `${contentId(node.bytes)} ${node.mode}`;
  // Another write might leave the stamp as it is, so the bytes are compared next time.
  return isSettled(node) ? node.stamp : `${node.stamp}?${performance.now()}`;
}

function freshen(file: string): void {
  const now = (Date.now() + 1) / 1000;
  fs.utimesSync(file, now, now);
}

function timesOf(file: string): [number, number] {
  const { ctimeMs, mtimeMs } = fs.lstatSync(file);
  return [ctimeMs, mtimeMs];
}
