import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs, { type Dirent, type Stats } from "node:fs";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { logged } from "../../platform/log.ts";
import type { Pace } from "../../platform/pace.ts";
import { isSettled, lstat, stampOf, tickOf } from "../disk.ts";

const FIND = "/usr/bin/find";
/** With fewer files, looking at each is quicker than starting a program. */
export const MIN_FILES = 2000;
/** Within any system's limit on a command line. */
const MAX_ARGUMENT_BYTES = 200_000;

export type FileStats = Pick<Stats, "size" | "mode" | "mtimeMs" | "ctimeMs"> & { stamp: string };

/** A folder's entries, and the stats of those of its files that have been asked about. */
export interface Folder {
  entries: Dirent[];
  files: Map<string, FileStats>;
  /** The folder's own, if the rest may be kept. */
  stamp?: string;
}

/** One walk over a tree. Only the folders that it reads are kept for the next. */
export interface Walk {
  folder(dir: string, list: () => Dirent[]): Folder;
  end(): void;
}

export function fileStats(stats: Stats): FileStats {
  const { size, mode, mtimeMs, ctimeMs } = stats;
  return { size, mode, mtimeMs, ctimeMs, stamp: stampOf(stats) };
}

/**
 * Spares a walk over a large tree its look at each file. `find` does that looking, several times faster and on every
 * core, and names the files whose change time has moved. Unlike a file watcher, it cannot lose an event.
 */
export class StatCache {
  private last = { startedAt: 0, folders: new Map<string, Folder>() };

  /** `dir` is a folder of Drydock's own. Folders on another disk, whose clock may be a server's, are not kept. */
  constructor(private readonly dir: string) {}

  async begin(pace: Pace): Promise<Walk> {
    const startedAt = Date.now();
    const disk = process.platform === "win32" ? undefined : lstat(this.dir)?.dev;
    const unchanged = await this.unchanged(pace);
    const folders = new Map<string, Folder>();
    return {
      folder(dir, list) {
        const stats = unchanged.has(dir) ? undefined : lstat(dir);
        const stamp = stats?.isDirectory() && stats.dev === disk && isSettled(stats) ? stampOf(stats) : undefined;
        const folder = unchanged.get(dir) ?? { entries: list(), files: new Map(), stamp };
        if (folder.stamp) folders.set(dir, folder);
        return folder;
      },
      end: () => {
        this.last = { startedAt, folders };
      },
    };
  }

  private async unchanged(pace: Pace): Promise<Map<string, Folder>> {
    const { startedAt, folders } = this.last;
    const same = new Map<string, Folder>();
    const count = [...folders.values()].reduce((sum, { files }) => sum + files.size, 0);
    if (count < MIN_FILES || Date.now() < startedAt) return same;
    for (const [dir, folder] of folders) {
      if (pace.due) await pace.rest();
      const stats = lstat(dir);
      if (stats && stampOf(stats) === folder.stamp) same.set(dir, folder);
    }
    const changed = await this.changedSince(startedAt, [...same.keys()]).catch(logged("Finding changed files"));
    if (!changed) return new Map();
    for (const file of changed) same.delete(path.dirname(file));
    return same;
  }

  private async changedSince(time: number, dirs: string[]): Promise<string[]> {
    const marker = path.join(this.dir, `time-${randomBytes(6).toString("hex")}`);
    fs.writeFileSync(marker, "");
    const earlier = (time - tickOf(fs.statSync(marker))) / 1000;
    fs.utimesSync(marker, earlier, earlier);
    const bytes = Buffer.byteLength(dirs.join(" "));
    const runs = Math.max(Math.min(os.availableParallelism(), 4), Math.ceil(bytes / MAX_ARGUMENT_BYTES));
    const parts = Array.from({ length: runs }, (_, run) => dirs.filter((_dir, index) => index % runs === run));
    const test = ["-maxdepth", "1", "-type", "f", "-cnewer", marker, "-print0"];
    const find = (part: string[]) => promisify(execFile)(FIND, [...part, ...test], { env: {}, maxBuffer: 2 ** 28 });
    const found = await Promise.all(parts.filter((part) => part.length > 0).map(find)).finally(() => fs.rmSync(marker));
    return found.flatMap(({ stdout }) => stdout.split("\0").filter(Boolean));
  }
}
