import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs, { type Stats } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { type FileState, isLink, sameContent } from "../../workspace/file-state.ts";
import { MAX_FILE_BYTES } from "../../workspace/limits.ts";
import { ancestorsOf, joinPath, parentOf, type Root } from "../../workspace/paths/roots.ts";
import type { Changes, Plan } from "../back-end.ts";
import { createFresh, list, listOwn, lstat, NOT_UTF8, readNote, readState, removeAll, stampOf } from "../disk.ts";
import type { ScratchRules } from "../scratch-rules.ts";
import { isPackages } from "../survey.ts";
import type { Overlay } from "../tree.ts";

interface Notes {
  /** Every path that the last run did not take from the disk, and whether it was only made absent. */
  laid: [path: string, absent: boolean][];
  /** The folders that are known to merge with those beneath. */
  folders: string[];
  /** When the last run ended. No output is newer. */
  endedAt: number;
}

/** A workspace folder and its upper layer. A folder that lies in another comes before it. */
export interface Layered {
  root: Root;
  upper: string;
}

/** The kernel's mark for a deleted file. */
const isWhiteout = (stats: Stats | undefined) => stats?.isCharacterDevice() && stats.rdev === 0;
const identityOf = (stats: Stats) => `${stats.ino}:${stats.birthtimeMs}`;

/**
 * The upper layers of the workspace's folders. They hold the scratch, which stays from run to run, and the draft, which
 * is laid into them before each. What else they hold after a run is what its commands wrote.
 */
export class Upper {
  /** What was laid: a file's stamp, or null where the path was made absent. */
  private readonly laid = new Map<string, string | null>();
  private readonly folders = new Set<string>();
  private notes: Notes;

  constructor(
    private readonly plan: Plan,
    private readonly layers: Layered[],
    private readonly dir: string,
    private readonly mknod: string,
  ) {
    this.notes = readNote<Notes>(path.join(dir, "laid.json")) ?? { laid: [], folders: [], endedAt: 0 };
  }

  fileOf(file: string): string {
    const absolute = this.plan.workspace.absolute(file);
    const { root, upper } = this.layers.find((each) => `${absolute}/`.startsWith(`${each.root.path}/`)) ?? {};
    return `${upper}${absolute.slice(root?.path.length)}`;
  }

  /** Leaves the layers with exactly these files and the scratch. A file that is already right keeps its time. */
  async lay(files: Overlay, absent: string[], { reverted = true } = {}): Promise<void> {
    const wanted = new Map([...(reverted ? this.reverted(files, absent) : []), ...files]);
    const gone = new Set([...absent, ...this.deletions(wanted)]);
    const present = new Map([...wanted].filter((pair): pair is [string, FileState] => pair[1] !== null));
    this.laid.clear();
    const rules = await this.plan.rules(wanted);
    const known = new Set(this.notes.folders);
    for (const { root, upper } of this.layers) await this.clean(root.prefix, upper, { rules, present, known });
    for (const [file] of this.notes.laid) {
      // Those that are ignored were taken for scratch just now.
      const stats = this.isReal(file) && !present.has(file) && !gone.has(file) && lstat(this.fileOf(file));
      if (stats && !stats.isDirectory()) fs.unlinkSync(this.fileOf(file));
    }
    for (const [file, state] of present) await this.put(file, state);
    for (const file of gone) {
      if (![file, ...ancestorsOf(file)].some((other) => present.has(other) || (other !== file && gone.has(other))))
        await this.whiteout(file);
    }
    const laid: Notes["laid"] = [...absent.map((file): [string, boolean] => [file, true])];
    for (const file of new Set([...wanted.keys(), ...gone]))
      if (!absent.includes(file)) laid.push([file, !wanted.has(file)]);
    this.notes = { laid, folders: [...this.folders], endedAt: Number.MAX_SAFE_INTEGER };
    this.save();
  }

  /** Notes that no output is newer than now. */
  ended(): void {
    this.notes.endedAt = Date.now();
    this.save();
  }

  /** `merged` gives the path at which a canonical one can be seen through the mount. */
  async findChanges(changes: Changes, merged: (file: string) => string): Promise<void> {
    const rules = await this.plan.rules();
    const seen = new Set<string>();
    const absent = new Set(this.plan.absent);
    const since = changes.ignoredSince;

    /** What the disk has at or below a path is no longer seen. */
    const cover = async (file: string, stats = lstat(this.plan.workspace.absolute(file))) => {
      if (this.plan.pace.due) await this.plan.pace.rest();
      if (!stats || absent.has(file) || this.plan.files.get(file) === null) return;
      if (await rules.isScratch(file, stats.isDirectory())) return;
      if (stats.isDirectory()) {
        for (const { name } of list(this.plan.workspace.absolute(file))) await cover(joinPath(file, name));
      } else if (!seen.has(file)) changes.add(file, null);
    };

    const walk = async (dir: string, upper: string, isRoot: boolean, isOpaque: boolean) => {
      const entries = listOwn(upper);
      rules.enter(dir, upper, entries, isRoot);
      for (const { name } of entries) {
        if (this.plan.pace.due) await this.plan.pace.rest();
        const file = joinPath(dir, name);
        const stats = lstat(path.join(upper, name));
        if (!stats && name.includes(NOT_UTF8)) changes.add(file, null);
        if (!stats) continue;
        const beneath = () => lstat(this.plan.workspace.absolute(file));
        const isScratch = await rules.isScratch(
          file,
          stats.isDirectory() || Boolean(isWhiteout(stats) && beneath()?.isDirectory()),
        );
        if (isScratch && (since === undefined || name === ".git" || (!stats.isDirectory() && stats.ctimeMs < since)))
          continue;
        if (isWhiteout(stats)) {
          if (this.laid.get(file) === null) continue;
          // Whiteouts share one inode, so only the folder's time says when this one was made.
          if (!isScratch) await cover(file);
          else if (beneath()?.isFile() && (lstat(upper)?.mtimeMs ?? 0) >= (since ?? 0)) changes.add(file, null);
        } else if (stats.isDirectory()) {
          const isMerged =
            beneath()?.isDirectory() && !isScratch && ![file, ...ancestorsOf(file)].some((each) => absent.has(each));
          if (!isMerged && !isScratch) await cover(file);
          const hides = isMerged && (isOpaque || !this.folders.has(identityOf(stats))) && this.isOpaque(file, merged);
          await walk(file, path.join(upper, name), false, Boolean(hides));
        } else {
          seen.add(file);
          if (this.laid.get(file) === stampOf(stats)) continue;
          changes.add(file, stats);
          if (beneath()?.isDirectory()) await cover(file);
        }
      }
      if (!isOpaque) return;
      const names = new Set(entries.map(({ name }) => name));
      for (const { name } of list(this.plan.workspace.absolute(dir)))
        if (!names.has(name)) await cover(joinPath(dir, name));
    };

    for (const { root, upper } of this.layers) await walk(root.prefix, upper, true, false);
    for (const [file, state] of this.plan.files) if (state && !seen.has(file)) changes.add(file, null);
  }

  /**
   * A folder that was removed and made again hides the one beneath. Node cannot read the attribute that says so.
   * One in which a command touched every entry looks the same, so the answer says nothing about the folders in it.
   */
  private isOpaque(dir: string, merged: (file: string) => string): boolean {
    const own = new Set(fs.readdirSync(this.fileOf(dir)));
    return fs.readdirSync(merged(dir)).every((name) => own.has(name));
  }

  /** Files that earlier runs took from a draft. The disk's version is older than their output, so it is laid anew. */
  private reverted(files: Overlay, absent: string[]): [string, FileState][] {
    const isCovered = (file: string) =>
      [file, ...ancestorsOf(file)].some((other) => files.has(other) || absent.includes(other));
    const folders = new Set([...files.keys()].flatMap(ancestorsOf));
    return this.notes.laid.flatMap(([file, wasAbsent]): [string, FileState][] => {
      if (wasAbsent || isCovered(file) || folders.has(file)) return [];
      const source = this.plan.workspace.absolute(file);
      const stats = this.isReal(file, (dir) => this.plan.workspace.absolute(dir)) ? lstat(source) : undefined;
      const isOlder = stats?.isFile() && stats.size <= MAX_FILE_BYTES && stats.mtimeMs <= this.notes.endedAt;
      return stats && isOlder ? [[file, readState(source, stats)]] : [];
    });
  }

  /** The deleted files that are on the disk, and the folders that this empties, which a commit would remove. */
  private deletions(files: Overlay): Set<string> {
    const { workspace } = this.plan;
    const needed = new Set([...files].flatMap(([file, state]) => (state ? ancestorsOf(file) : [])));
    const deleted = [...files].flatMap(([file, state]) =>
      !state && !needed.has(file) && lstat(workspace.absolute(file)) ? [file] : [],
    );
    const gone = new Set(deleted);
    const roots = new Set(workspace.files.roots.all.map(({ prefix }) => prefix));
    for (const dir of [...new Set(deleted.flatMap(ancestorsOf))].sort().reverse()) {
      const isEmptied = list(workspace.absolute(dir)).every(({ name }) => gone.has(joinPath(dir, name)));
      if (isEmptied && !needed.has(dir) && !roots.has(dir)) gone.add(dir);
    }
    return gone;
  }

  /** Removes all that is neither scratch nor wanted. Returns whether that emptied the folder. */
  private async clean(
    dir: string,
    upper: string,
    context: { rules: ScratchRules; present: ReadonlyMap<string, FileState>; known: Set<string> },
  ): Promise<boolean> {
    const { rules, present, known } = context;
    const entries = listOwn(upper);
    rules.enter(
      dir,
      upper,
      entries,
      this.layers.some((layer) => layer.upper === upper),
    );
    let removed = 0;
    for (const entry of entries) {
      if (this.plan.pace.due) await this.plan.pace.rest();
      const [file, at] = [joinPath(dir, entry.name), path.join(upper, entry.name)];
      const standsForFolder = entry.isCharacterDevice() && lstat(this.plan.workspace.absolute(file))?.isDirectory();
      const resetsPackages = this.plan.installsChanged || this.plan.options.resetPackages;
      if (resetsPackages && (isPackages(at) || isPackages(this.plan.workspace.absolute(file)))) {
        this.plan.slots.discard(at);
        continue;
      }
      if (present.has(file) || (await rules.isScratch(file, entry.isDirectory() || Boolean(standsForFolder)))) continue;
      if (entry.isDirectory() && !(await this.clean(file, at, context))) {
        if (!known.has(identityOf(fs.lstatSync(at))) && lstat(this.plan.workspace.absolute(file)))
          await this.remake(file);
        if (lstat(at)) this.folders.add(identityOf(fs.lstatSync(at)));
        continue;
      }
      await removeAll(at);
      removed++;
    }
    return removed > 0 && removed === entries.length;
  }

  /** Replaces a folder that a command made, and that may hide what is beneath it, by one that does not. */
  private async remake(dir: string): Promise<void> {
    const at = this.fileOf(dir);
    if (!lstat(this.plan.workspace.absolute(dir))?.isDirectory()) return removeAll(at);
    const old = path.join(this.dir, `old-${randomBytes(6).toString("hex")}`);
    fs.renameSync(at, old);
    this.makeFolder(dir);
    for (const name of fs.readdirSync(old)) fs.renameSync(path.join(old, name), path.join(at, name));
    fs.rmdirSync(old);
  }

  private async put(file: string, state: FileState): Promise<void> {
    if (this.plan.pace.due) await this.plan.pace.rest();
    this.makeFoldersAbove(file);
    const at = this.fileOf(file);
    const stats = lstat(at);
    const isComparable =
      stats?.size === state.bytes.length &&
      (isLink(state) ? stats.isSymbolicLink() : stats.isFile() && stats.mode & 0o400);
    const found = stats && isComparable ? readState(at, stats) : null;
    const isRight =
      sameContent(found, state) &&
      (state.mode === undefined ? !((found?.mode ?? 0) & 0o111) : found?.mode === state.mode);
    if (!isRight) {
      await removeAll(at);
      createFresh(at, state);
      // Python trusts its bytecode for a source of the same size that was written in the same second.
      if (file.endsWith(".py")) await removeAll(path.join(path.dirname(at), "__pycache__"));
    }
    this.laid.set(file, stampOf(fs.lstatSync(at)));
  }

  private async whiteout(file: string): Promise<void> {
    const { workspace } = this.plan;
    if (!lstat(workspace.absolute(parentOf(file)))?.isDirectory())
      return this.isReal(file) ? removeAll(this.fileOf(file)) : undefined;
    // Node cannot make a device, but it can link to one.
    const original = path.join(this.dir, "whiteout");
    if (!lstat(original)) await promisify(execFile)(this.mknod, [original, "c", "0", "0"]);
    this.makeFoldersAbove(file);
    await removeAll(this.fileOf(file));
    fs.linkSync(original, this.fileOf(file));
    this.laid.set(file, null);
  }

  /** Whatever is in the way goes, so that nothing is ever written through a link that a command left. */
  private makeFoldersAbove(file: string): void {
    for (const dir of ancestorsOf(file).reverse()) {
      const stats = lstat(this.fileOf(dir));
      if (stats?.isDirectory()) continue;
      if (stats) fs.unlinkSync(this.fileOf(dir));
      this.makeFolder(dir);
    }
  }

  private makeFolder(dir: string): void {
    const beneath = lstat(this.plan.workspace.absolute(dir));
    fs.mkdirSync(this.fileOf(dir), {
      recursive: true,
      mode: beneath?.isDirectory() ? beneath.mode | 0o700 : undefined,
    });
    this.folders.add(identityOf(fs.lstatSync(this.fileOf(dir))));
  }

  /** Whether the way to a path holds only folders. */
  private isReal(file: string, at = (dir: string) => this.fileOf(dir)): boolean {
    return ancestorsOf(file).every((dir) => lstat(at(dir))?.isDirectory());
  }

  private save(): void {
    fs.writeFileSync(path.join(this.dir, "laid.json"), JSON.stringify(this.notes));
  }
}
