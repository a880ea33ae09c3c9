import fs from "node:fs/promises";
import path from "node:path";
import { mapLimited } from "../../platform/concurrency.ts";
import { codeOf } from "../../protocol/errors.ts";
import { type BlobStore, hashOf } from "../../storage/blobs.ts";
import { ifExists, syncDir, writeAtomic } from "../../storage/files.ts";
import { type FileState, isLink, isRealPath, readDisk, sameContent, statDisk } from "../file-state.ts";
import { differs, mergeFiles } from "../three-way.ts";
import { type Intent, loadFile, type Step, tempsOf } from "./intent.ts";
import type { StoredFile } from "./log-file.ts";
import { isTorn, overwrite, stage, swap } from "./swap.ts";

/** Stands for a file that cannot be loaded (huge, a pipe), which is certainly not one that a transaction wrote. */
const FOREIGN = "foreign";

const matches = (file: FileState | null, stored: StoredFile | null): boolean =>
  file && stored ? isLink(file) === isLink(stored) && hashOf(file.bytes) === stored.hash : !file && !stored;

/**
 * Ends a transaction from any state that it can be in, judging by the disk alone, so that success, an error and a
 * crash all take this one path. It can itself be interrupted and run again.
 */
export class Settlement {
  constructor(
    private readonly intent: Intent,
    private readonly blobs: BlobStore,
    private readonly rescueDir: string,
    private readonly report: (note: string) => void,
  ) {}

  async complete(): Promise<void> {
    await mapLimited(this.intent.steps, (step) => this.sweep(step));
    await removeEmpty(this.intent.prune);
  }

  async rollBack(): Promise<void> {
    const { steps, make } = this.intent;
    // Created files and folders go first: a deleted file may need one of their names back.
    for (const step of steps) if (!step.before) await this.takeBack(step);
    await removeEmpty(make);
    for (const step of steps) if (step.before) await (step.inPlace ? this.writeBack(step) : this.takeBack(step));
    await syncFolders(this.intent);
    await mapLimited(steps, (step) => this.sweep(step));
  }

  private async takeBack(step: Step): Promise<void> {
    const { next, old, back, out } = tempsOf(step);
    await this.returnOrRescue(step, out, step.after);
    const displaced = await statDisk(old);
    if (step.before && !displaced) return;

    const current = await inspect(step.file);
    if (current === null && !displaced) return;
    if (current === null) {
      if (!((await makeParent(step.file)) && (await swap(step.file, { next: old })))) await this.rescue(step, old);
      return;
    }
    if (current !== FOREIGN && matches(current, step.after)) {
      if (!displaced && !isLink(current) && (await areDistinct(next, step.file))) return;
      await swap(step.file, { aside: out, next: displaced && old });
      // A save that landed just before the swap is in `out` now. It is the user's latest, so it gets the name back.
      if (await holds(out, step.after)) return;
      if (displaced && (await statDisk(old)) && !(await areDistinct(old, step.file))) await fs.rm(step.file);
      return this.takeBack(step);
    }
    if (!displaced) return;

    const original = await inspect(old);
    if (current === FOREIGN || original === FOREIGN) return this.rescue(step, old);
    if (sameContent(current, original)) return fs.rm(old);
    const merged = await mergeFiles(await loadFile(this.blobs, step.after), original, current);
    if (merged.kind === "conflict" || !merged.file) return this.rescue(step, old);
    if (differs(current, merged.file)) {
      await fs.rm(back, { force: true });
      await stage(back, merged.file, displaced);
      await swap(step.file, { aside: out, next: back });
      if (await holds(out, { hash: hashOf(current.bytes) })) await fs.rm(out);
    }
    await fs.rm(old);
  }

  private async writeBack(step: Step): Promise<void> {
    const current = await inspect(step.file);
    const [before, after] = [await loadFile(this.blobs, step.before), await loadFile(this.blobs, step.after)];
    // The staged file marks an overwrite that was begun.
    if (!(await statDisk(tempsOf(step).next))) return;
    if (!current || current === FOREIGN || isLink(current) || !before || !after) return;
    const merged = isTorn(current.bytes, before.bytes, after.bytes)
      ? { kind: "clean", file: before }
      : await mergeFiles(after, before, current);
    if (merged.kind === "clean" && merged.file) {
      if (!differs(current, merged.file) || (await overwrite(step.file, current.bytes, merged.file))) return;
    }
    await writeAtomic(this.rescuePath(step, "old"), before.bytes);
    this.reportRescue(step, this.rescuePath(step, "old"));
  }

  private async sweep(step: Step): Promise<void> {
    const { next, old, back, out } = tempsOf(step);
    if (await areDistinct(old, step.file)) await this.rescueUnless(step, old, step.before);
    await this.rescueUnless(step, out, step.after);
    // `old` goes first: while it exists, the step looks as if it had been applied.
    for (const temp of [old, out, back, next]) await ifExists(fs.unlink(temp));
  }

  private async returnOrRescue(step: Step, temp: string, known: StoredFile | null): Promise<void> {
    if (!(await statDisk(temp))) return;
    if (!(await holds(temp, known)) && !(await swap(step.file, { next: temp }))) await this.rescue(step, temp);
    await fs.rm(temp, { force: true });
  }

  private async rescueUnless(step: Step, temp: string, known: StoredFile | null): Promise<void> {
    if ((await statDisk(temp)) && !(await holds(temp, known))) await this.rescue(step, temp);
  }

  /** Keeps a version that has lost its place, outside the workspace. */
  private async rescue(step: Step, temp: string): Promise<void> {
    const copy = this.rescuePath(step, path.extname(temp).slice(1));
    await fs.mkdir(path.dirname(copy), { recursive: true, mode: 0o700 });
    await fs.cp(temp, copy, { verbatimSymlinks: true, recursive: true });
    await fs.rm(temp, { recursive: true });
    this.reportRescue(step, copy);
  }

  private rescuePath(step: Step, version: string): string {
    return path.join(this.rescueDir, `${this.intent.id}-${version}`, step.path);
  }

  private reportRescue(step: Step, copy: string): void {
    this.report(
      `${step.path} was changed by someone else before ${this.intent.label} was settled, and is left as it is. Its other version is kept at ${copy}.`,
    );
  }
}

function inspect(file: string): Promise<FileState | null | typeof FOREIGN> {
  return readDisk(file).catch((error) => {
    if (codeOf(error) === "file.too_large" || codeOf(error) === "file.special") return FOREIGN;
    throw error;
  });
}

export async function holds(file: string, stored: StoredFile | null): Promise<boolean> {
  const found = await inspect(file);
  return found !== FOREIGN && matches(found, stored);
}

/** Whether `temp` exists and `file` is not a hard link to it. */
async function areDistinct(temp: string, file: string): Promise<boolean> {
  const [one, other] = await Promise.all([temp, file].map((name) => ifExists(fs.lstat(name, { bigint: true }))));
  return one !== undefined && one.ino !== other?.ino;
}

/** False if a file or a link has taken the place of one of the folders. */
async function makeParent(file: string): Promise<boolean> {
  const dir = path.dirname(file);
  if ((await statDisk(dir))?.isDirectory()) return true;
  if ((await ifExists(fs.lstat(dir))) || !(await makeParent(dir))) return false;
  await fs.mkdir(dir);
  return true;
}

export async function removeEmpty(folders: readonly string[]): Promise<void> {
  for (const dir of folders.toSorted((a, b) => b.length - a.length)) {
    if (!(await isRealPath(dir))) continue;
    await fs.rmdir(dir).catch((error) => {
      const inUse = ["ENOTEMPTY", "EEXIST", "ENOENT", "ENOTDIR", "EBUSY", "EPERM", "EACCES"];
      if (!inUse.includes(codeOf(error) ?? "")) throw error;
    });
  }
}

export async function syncFolders({ steps, make }: Intent): Promise<void> {
  const names = [...steps.flatMap(({ file, temp }) => [file, temp]), ...make];
  await mapLimited([...new Set(names.map((name) => path.dirname(name)))], syncDir);
}
