import fs, { type Dirent } from "node:fs";
import path from "node:path";
import { type Pace, SMALL_FILE_BYTES } from "../../platform/pace.ts";
import { codeOf } from "../../protocol/errors.ts";
import { readPackageFolder } from "./dependencies.ts";
import { isSettled } from "./identity.ts";
import { type Ledger, readLedger, writeLedger } from "./ledger.ts";
import type { Relocation } from "./relocation.ts";
import { attempt } from "./scan.ts";
import { type BytesNode, type FileNode, type FolderNode, type LinkNode, stampOf, type TreeNode } from "./tree.ts";

const COPY = fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE;
/** Saving this many notes costs about as much as a few syncs copying one small file again. */
const NOTES_PER_COPY = 500;
const WINDOWS = process.platform === "win32";

export interface SyncReport {
  /** Files that changed on the disk after the tree was identified, so the mirror may hold another tree. */
  moved: string[];
  unreadable: string[];
}

/**
 * Makes a mirror hold exactly `top`, writing only what differs. All that earlier commands added, changed or deleted is
 * put right. An entry is always removed and made anew, never opened, so nothing is written through any kind of link.
 * `known` is the ledger of this mirror's last sync, which saves reading it again.
 */
export async function syncMirror(
  top: FolderNode,
  to: Relocation,
  { ledgerFile, known }: { ledgerFile: string; known?: Ledger },
  pace: Pace,
): Promise<SyncReport & { ledger: Ledger }> {
  const sync = new Sync(to, known ?? (await readLedger(ledgerFile, pace)), pace);
  const existing = attempt(() => fs.lstatSync(to.top));
  if (existing && !existing.isDirectory()) await removeAll(to.top);
  try {
    await sync.folder(to.top, top, existing?.isDirectory() ?? false);
  } catch (error) {
    // What was copied before a Stop need not be copied again.
    await writeLedger(ledgerFile, new Map([...sync.before, ...sync.after])).catch(() => {});
    throw error;
  }
  if (sync.work * NOTES_PER_COPY > sync.after.size) await writeLedger(ledgerFile, sync.after);
  return { ...sync.report, ledger: sync.after };
}

class Sync {
  /** For each copy, what it is a copy of and the stamp that it had when it was made. */
  readonly after: Ledger = new Map();
  readonly report: SyncReport = { moved: [], unreadable: [] };
  /** What would have to be done again if the ledger were not saved, in copies of a small file. */
  work = 0;
  private sameDisk = true;

  constructor(
    private readonly to: Relocation,
    readonly before: Ledger,
    private readonly pace: Pace,
  ) {}

  async folder(dir: string, node: FolderNode, exists: boolean): Promise<void> {
    const present = new Set<string>();
    if (!exists) fs.mkdirSync(dir, { recursive: true });
    // Removals come first: on a disk that folds case, a leftover may hold a wanted name.
    for (const entry of exists ? listWritable(dir) : []) {
      if (isSameKind(entry, node.children.get(entry.name))) present.add(entry.name);
      else if (!node.keeps?.(entry.name)) await removeAll(dir + path.sep + entry.name);
    }
    for (const [name, child] of node.children) {
      if (this.pace.due) await this.pace.rest();
      const file = dir + path.sep + name;
      const there = present.has(name);
      if (child.kind === "folder") await this.folder(file, child, there);
      else if (child.kind === "package") await this.package(file, child.source, there);
      else if (child.kind === "link") this.link(file, child, there);
      else if (there && child.kind === "file" && this.isCurrent(file, child)) continue;
      else {
        if (there) fs.unlinkSync(file);
        await (child.kind === "file" ? this.copy(file, child) : write(file, child));
      }
    }
  }

  /** Hard links cannot differ from their files, so while neither folder has gained or lost an entry, none is looked at. */
  private async package(dir: string, source: string, exists: boolean): Promise<void> {
    if (this.pace.due) await this.pace.rest();
    const stats = attempt(() => fs.lstatSync(source));
    if (!stats) return removeAll(dir);
    const key = this.keyOf(dir);
    const stamps = () => `${stampOf(stats)} ${stampOf(fs.lstatSync(dir))}`;
    const note = exists ? this.before.get(key) : undefined;
    const [noted, ...subfolders] = note?.split("/") ?? [];
    if (note && noted === stamps()) {
      this.after.set(key, note);
      for (const name of subfolders) await this.package(dir + path.sep + name, source + path.sep + name, true);
      return;
    }
    const settled = isSettled(stats);
    const node = readPackageFolder(source, (file) => this.to.text(file));
    await this.folder(dir, node, exists);
    const children = [...node.children];
    if (!settled || children.some(([name, child]) => child.kind === "file" && !isShared(dir + path.sep + name, child)))
      return;
    // An old time makes the next change show, however soon it comes.
    fs.utimesSync(dir, 1, 1);
    this.after.set(
      key,
      [stamps(), ...children.flatMap(([name, { kind }]) => (kind === "package" ? [name] : []))].join("/"),
    );
    this.work += 1 + children.length / 10;
  }

  private keyOf(file: string): string {
    return file.slice(this.to.top.length);
  }

  private isCurrent(file: string, node: FileNode): boolean {
    if (isShared(file, node)) return true;
    const key = this.keyOf(file);
    const note = this.before.get(key);
    if (note !== noteOf(file, node)) return false;
    this.after.set(key, note);
    return true;
  }

  private async copy(file: string, node: FileNode): Promise<void> {
    const { source } = node;
    if (node.shared && this.share(source, file)) return;
    const identified = node.id !== undefined || isSettled(node);
    const small = node.size <= SMALL_FILE_BYTES;
    try {
      if (small && node.relocate)
        await write(file, { bytes: this.to.script(fs.readFileSync(source)), mode: node.mode });
      else if (small) fs.copyFileSync(source, file, COPY);
      else await fs.promises.copyFile(source, file, COPY);
    } catch (error) {
      if (attempt(() => fs.accessSync(source, fs.constants.R_OK) ?? true) && codeOf(error) !== "EBUSY") throw error;
      if (fs.existsSync(source)) this.report.unreadable.push(source);
      else if (node.id) this.report.moved.push(source);
      return;
    }
    // Build tools compare times. With the originals kept, they rebuild just what depends on the draft.
    fs.utimesSync(file, node.mtimeMs / 1000, node.mtimeMs / 1000);
    this.work += 1 + node.size / SMALL_FILE_BYTES;
    if (attempt(() => stampOf(fs.statSync(source))) !== node.stamp) {
      if (node.id) this.report.moved.push(source);
    } else if (identified) this.after.set(this.keyOf(file), noteOf(file, node));
  }

  private share(source: string, file: string): boolean {
    try {
      if (this.sameDisk) fs.linkSync(source, file);
      return this.sameDisk;
    } catch (error) {
      if (codeOf(error) === "EXDEV") this.sameDisk = false;
      return false;
    }
  }

  private link(file: string, { to, mirrored }: LinkNode, there: boolean): void {
    const absolute = mirrored ? this.to.path(to) : to;
    const target = mirrored && !WINDOWS ? path.relative(path.dirname(file), absolute) || "." : absolute;
    if (there && fs.readlinkSync(file).replace(/(?<=.)\\$/, "") === target) return;
    if (there) fs.unlinkSync(file);
    // Windows lets anyone make a junction, which only leads to folders; other links need a privilege.
    const isFile = WINDOWS && attempt(() => fs.statSync(to).isFile());
    fs.symlinkSync(target, file, isFile ? "file" : "junction");
  }
}

function isShared(file: string, node: FileNode): boolean {
  const stats = node.shared ? attempt(() => fs.lstatSync(file)) : undefined;
  return stats !== undefined && stats.nlink > 1 && stats.ino === node.ino && stats.mtimeMs === node.mtimeMs;
}

function noteOf(file: string, node: FileNode): string {
  return `${node.id ?? ""} ${node.stamp} ${stampOf(fs.lstatSync(file))}`;
}

/** Written at every sync, so that it is newer than any output that was built from the file that it replaces. */
async function write(file: string, { bytes, mode }: Omit<BytesNode, "kind">): Promise<void> {
  await fs.promises.writeFile(file, bytes, { flag: "wx" });
  if (mode !== undefined) fs.chmodSync(file, mode);
  // The disk's clock is coarser than this one, and may give the time of an output that was just built.
  const now = (Date.now() + 1) / 1000;
  fs.utimesSync(file, now, now);
}

function isSameKind(entry: Dirent, node: TreeNode | undefined): boolean {
  if (node?.kind === "folder" || node?.kind === "package") return entry.isDirectory();
  return node?.kind === "link" ? entry.isSymbolicLink() : node !== undefined && entry.isFile();
}

/** A command may have locked a folder. */
function listWritable(dir: string): Dirent[] {
  if (!WINDOWS && (fs.lstatSync(dir).mode & 0o700) !== 0o700) fs.chmodSync(dir, 0o755);
  return fs.readdirSync(dir, { withFileTypes: true });
}

/** Deletes a file, a link or a folder, one entry at a time and following no link. */
export async function removeAll(file: string): Promise<void> {
  const stats = attempt(() => fs.lstatSync(file));
  if (!stats) return;
  if (!stats.isDirectory()) return fs.promises.unlink(file);
  for (const { name } of listWritable(file)) await removeAll(file + path.sep + name);
  await fs.promises.rm(file, { recursive: true, force: true, maxRetries: 3 });
}
