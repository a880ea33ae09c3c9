import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { logError, logged } from "../../platform/log.ts";
import { Pace } from "../../platform/pace.ts";
import { codeOf } from "../../protocol/errors.ts";
import { hashOf } from "../../storage/blobs.ts";
import { resolveLinks } from "../../workspace/paths/resolve-links.ts";
import { within } from "../../workspace/paths/roots.ts";
import { isInGit } from "../../workspace/paths/special-names.ts";
import { asCheckedOut, cleanFiles, readObjects } from "./git-objects.ts";

/** Holds the largest lock files. Anything bigger is data or a build product. */
const MAX_FILE_BYTES = 16 * 2 ** 20;
/** Of copies held in memory while a command runs, and again of what one command adds to the undo log. */
const MAX_TOTAL_BYTES = 64 * 2 ** 20;
/** More than this is an install or a build, and would make a card that nobody can read. */
const MAX_CHANGES = 5_000;
/** Some disks keep times to two seconds, so a file this fresh can change again without its times showing it. */
const COARSE_CLOCK_MS = 2_000;
/** Left out even where no ignore file says so. */
const ALWAYS_IGNORED = [".git", "node_modules", ".venv", "__pycache__"];

type Stamp = Pick<fs.Stats, "size" | "mode" | "ino" | "mtimeMs" | "ctimeMs">;

/** A regular file. Its content is `copy`, else git's `object`, else out of reach. */
interface Entry extends Stamp {
  copy?: Buffer;
  object?: string;
  /** Git ignores it, but the command names it. Only its removal is recorded. */
  ignored?: boolean;
}

/** Encoding this much at a time does not hold up the editor. */
const PIECE_BYTES = 256 * 1024;

/** An entry as it is stored while the command runs. A large copy is stored in pieces, each with the entry again. */
export type StoredEntry = [file: string, entry: Omit<Entry, "copy">, copyAsBase64?: string];

export interface DiskChange {
  /** Absolute. */
  file: string;
  /** Absent if the change cannot be undone. */
  versions?: { before: Buffer | null; after: Buffer | null; mode?: number };
}

/**
 * A folder's non-ignored files at one moment. It writes nothing anywhere: it notes each file's size and times, leaves
 * the content of clean tracked files to git, and holds a bounded amount of the rest in memory.
 */
export class FolderSnapshot {
  private constructor(
    readonly dir: string,
    private readonly ripgrep: string,
    readonly takenAt: number,
    private readonly entries: Map<string, Entry>,
  ) {}

  /** `named` are the absolute paths that the command names, any of which it may move out of an ignored place. */
  static async take(dir: string, ripgrep: string, named: string[] = []): Promise<FolderSnapshot> {
    const takenAt = Date.now();
    const [listed, clean] = await Promise.all([listFiles(dir, ripgrep), cleanFiles(dir)]);
    const entries = new Map<string, Entry>();
    const toCopy: [string, Entry][] = [];
    const note = (file: string, ignored?: true) => {
      const stats = entries.has(file) ? undefined : statOf(`${dir}/${file}`);
      if (!stats?.isFile()) return;
      const { size, mode, ino, mtimeMs, ctimeMs } = stats;
      const entry = { size, mode, ino, mtimeMs, ctimeMs, object: clean.get(file), ignored };
      entries.set(file, entry);
      if (!entry.object || isFresh(entry, takenAt)) toCopy.push([file, entry]);
    };
    await inSlices(listed, (file) => note(file));
    for (const file of named) {
      const inside = within(dir, (await resolveLinks(file).catch(logged("Resolving a command's word"))) ?? "");
      if (inside && !isInGit(inside)) note(inside, true);
    }
    // If not all fit, those worked on lately are the likeliest to change and the hardest to get back.
    toCopy.sort(([, a], [, b]) => b.mtimeMs - a.mtimeMs);
    const fits = budget();
    await inSlices(toCopy, ([file, entry]) => {
      if (fits(entry.size)) entry.copy = contentOf(`${dir}/${file}`);
    });
    return new FolderSnapshot(dir, ripgrep, takenAt, entries);
  }

  static restore(dir: string, ripgrep: string, takenAt: number, stored: StoredEntry[]): FolderSnapshot {
    const entries = [...Map.groupBy(stored, ([file]) => file)].map(([file, parts]): [string, Entry] => {
      const pieces = parts.flatMap(([, , piece]) => (piece === undefined ? [] : [Buffer.from(piece, "base64")]));
      const [, entry] = parts[0] as StoredEntry;
      return [file, { ...entry, copy: pieces.length > 0 ? Buffer.concat(pieces) : undefined }];
    });
    return new FolderSnapshot(dir, ripgrep, takenAt, new Map(entries));
  }

  *stored(): Generator<StoredEntry> {
    for (const [file, { copy, ...entry }] of this.entries) {
      if (!copy) yield [file, entry];
      for (let at = 0; copy && (at === 0 || at < copy.length); at += PIECE_BYTES) {
        yield [file, entry, copy.toString("base64", at, at + PIECE_BYTES)];
      }
    }
  }

  /**
   * What differs now, leaving out what was written after `until`. Files that existed come first, so they are the last
   * to miss out on the limits. `moves` says that the command may have moved a file here from another disk.
   */
  async changes({ until = Number.POSITIVE_INFINITY, moves = false } = {}): Promise<DiskChange[]> {
    const suspects = (await this.suspects()).filter(({ was, now }) => !now || (now.ctimeMs <= until && !was?.ignored));
    const fits = budget();
    const affordable = new Set(
      suspects.filter(({ was, now }) => fits(was?.size ?? 0) && fits(now?.size ?? 0)).slice(0, MAX_CHANGES),
    );
    const ids = [...affordable].flatMap(({ was }) => (was?.object && !was.copy ? [was.object] : []));
    const objects = await readObjects(this.dir, ids);
    const rulesChanged = suspects.some(({ file, was }) => was && path.basename(file) === ".gitignore");

    const changes: DiskChange[] = [];
    /** The inodes and contents of the removed or replaced files that an undo brings back. */
    const restorable = { inodes: new Set<number>(), contents: new Set<string>() };
    const isRestorable = ({ ino }: Stamp, bytes: Buffer) =>
      restorable.contents.has(hashOf(bytes)) || restorable.inodes.has(ino);
    await inSlices(suspects, (suspect) => {
      const { was, now } = suspect;
      const file = path.join(this.dir, suspect.file);
      // It was there all along, and only stopped being ignored. Undo must not delete it.
      if (!was && now && rulesChanged && now.birthtimeMs < this.takenAt) return;
      if (!affordable.has(suspect) || (now && !now.isFile())) return void changes.push({ file });
      const object = was?.object && objects.get(was.object);
      const before = was ? (was.copy ?? (object ? asCheckedOut(object, was.size) : undefined)) : null;
      const after = now ? contentOf(file) : null;
      if (before === undefined || after === undefined) changes.push({ file });
      // Undo would delete what may be the only copy.
      else if (now && after && !was && this.cameFromElsewhere(now, moves) && !isRestorable(now, after)) {
        changes.push({ file });
      } else if (!before || !after?.equals(before)) {
        if (was && before && was.ino !== now?.ino) {
          restorable.inodes.add(was.ino);
          restorable.contents.add(hashOf(before));
        }
        changes.push({ file, versions: { before, after, mode: ((was ?? now)?.mode ?? 0) & 0o777 } });
      }
    });
    return changes;
  }

  /** A new name for a file that is older than the command. Some disks keep no time of birth. */
  private cameFromElsewhere({ birthtimeMs, mtimeMs }: fs.Stats, moves: boolean): boolean {
    const isOld = (time: number) => time < this.takenAt - (time % 1000 === 0 ? COARSE_CLOCK_MS : 0);
    return (birthtimeMs > 0 && isOld(birthtimeMs)) || ((moves || birthtimeMs === 0) && isOld(mtimeMs));
  }

  private async suspects(): Promise<{ file: string; was?: Entry; now?: fs.Stats }[]> {
    const suspects: { file: string; was?: Entry; now?: fs.Stats }[] = [];
    // Known files are looked up rather than listed, so one that has become ignored is not taken for deleted.
    const [listed] = await Promise.all([
      listFiles(this.dir, this.ripgrep),
      inSlices(this.entries, ([file, was]) => {
        const now = statOf(`${this.dir}/${file}`);
        if (!now || !this.isUnchanged(file, was, now)) suspects.push({ file, was, now });
      }),
    ]);
    await inSlices(listed, (file) => {
      const now = this.entries.has(file) ? undefined : statOf(`${this.dir}/${file}`);
      if (now) suspects.push({ file, now });
    });
    return suspects;
  }

  private isUnchanged(file: string, was: Entry, now: Stamp): boolean {
    if (was.size !== now.size) return false;
    const sameStamp = was.ino === now.ino && was.mtimeMs === now.mtimeMs && was.ctimeMs === now.ctimeMs;
    if (!was.copy || (sameStamp && !isFresh(was, this.takenAt))) return sameStamp;
    return contentOf(`${this.dir}/${file}`)?.equals(was.copy) ?? false;
  }
}

function isFresh(stamp: Stamp, at: number): boolean {
  return stamp.mtimeMs > at - COARSE_CLOCK_MS;
}

/** A function that says whether a file of some size still fits the limits, and counts it if so. */
function budget(): (size: number) => boolean {
  let left = MAX_TOTAL_BYTES;
  return (size) => {
    if (size > Math.min(left, MAX_FILE_BYTES)) return false;
    left -= size;
    return true;
  };
}

function listFiles(dir: string, ripgrep: string): Promise<string[]> {
  const args = ["--files", "--null", "--hidden", "--no-config", "--no-require-git", "--no-ignore-dot"];
  args.push("--path-separator=/", ...ALWAYS_IGNORED.map((name) => `--glob=!${name}`));
  return new Promise((resolve, reject) => {
    execFile(ripgrep, args, { cwd: dir, maxBuffer: 2 ** 28, windowsHide: true }, (error, stdout, stderr) => {
      // 1 means that there are no files, and 2, beside a listing, that some folder could not be read.
      if (error && !(error.code === 1 && !stderr) && !(error.code === 2 && stdout)) reject(error);
      else resolve(stdout.split("\0").filter(Boolean));
    });
  });
}

async function inSlices<T>(items: Iterable<T>, visit: (item: T) => void): Promise<void> {
  const pace = new Pace();
  for (const item of items) {
    visit(item);
    if (pace.due) await pace.rest();
  }
}

function statOf(file: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(file, { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) !== "ENOTDIR") logError(`Looking at ${file}`, error);
    return undefined;
  }
}

function contentOf(file: string): Buffer | undefined {
  try {
    return fs.readFileSync(file);
  } catch (error) {
    logError(`Reading ${file}, whose change Undo will not cover`, error);
    return undefined;
  }
}
