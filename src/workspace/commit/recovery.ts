import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { mapLimited } from "../../platform/concurrency.ts";
import { codeOf } from "../../protocol/errors.ts";
import { type BlobStore, hashOf } from "../../storage/blobs.ts";
import { ifExists, ifExistsSync, lstatIfExists, makePrivateDir, syncDir, whenFree } from "../../storage/files.ts";
import { diskHolds, type FileState, isLink, isRealPath, readDisk, statDisk } from "../file-state.ts";
import { within } from "../paths/roots.ts";
import { appendedTo, differs, mergeAroundAppends } from "../three-way.ts";
import { type Intent, loadFile, type Step, tempsOf } from "./intent.ts";
import type { StoredFile } from "./log-file.ts";
import { isTorn, overwrite, stage, swap } from "./swap.ts";

/** Stands for a file that cannot be loaded (huge, a pipe), which is certainly not one that a transaction wrote. */
const FOREIGN = "foreign";
type Found = FileState | null | typeof FOREIGN;

/** How often a file is merged anew because someone wrote to it meanwhile. After that, a version is rescued. */
const MAX_MERGES = 5;

/**
 * Ends a transaction from any state that it can be in, so that success, an error and a crash all take this one path.
 * It goes by the files and the stored contents; temporary files help, but may have been cleaned away. It can itself be
 * interrupted and run again. What others wrote meanwhile is merged in, or else kept in `rescued/`.
 */
export class Recovery {
  /** What each temporary file held when this recovery last dealt with it. Anything more in it is someone's write. */
  private readonly accounted = new Map<string, FileState>();
  private readonly leftAlone = new Set<string>();

  constructor(
    private readonly intent: Intent,
    private readonly blobs: BlobStore,
    private readonly rescueDir: string,
  ) {}

  async complete(): Promise<void> {
    await mapLimited(this.intent.steps, (step) => this.sweep(step));
    await removeEmpty(this.intent.prune);
  }

  /** `begun` are the steps that may have changed their files. */
  async rollBack(begun: Step[]): Promise<void> {
    // Created files and folders go first: a deleted file may need one of their names back.
    for (const step of begun) if (!step.before) await this.takeBack(step);
    await removeEmpty(this.intent.make);
    for (const step of begun) if (step.before) await this.takeBack(step);
    await syncFolders(this.intent);
    await mapLimited(this.intent.steps, (step) => this.sweep(step));
  }

  /** A sentence for each file that is not as it should be. `rescued/` is read, as an earlier try may have added to it. */
  async exceptions(): Promise<string[]> {
    const sentences = [...this.leftAlone].map(
      (file) => `${file} is new, but another program wrote to it, so it stays.`,
    );
    const folders = (await ifExists(fs.promises.readdir(this.rescueDir))) ?? [];
    for (const folder of folders.filter((name) => name.startsWith(this.intent.id))) {
      const dir = path.join(this.rescueDir, folder);
      for (const entry of await fs.promises.readdir(dir, { recursive: true, withFileTypes: true })) {
        if (entry.isDirectory()) continue;
        const copy = path.join(entry.parentPath, entry.name);
        const file = within(dir, copy);
        sentences.push(
          `${file} has two versions that could not be merged. One is in place, and the other is kept at ${copy}.`,
        );
      }
    }
    return sentences;
  }

  private async takeBack(step: Step): Promise<void> {
    const { next, old } = tempsOf(step);
    await this.clearOut(step);
    const [current, kept, isStaged] = [await inspect(step.file), await inspect(old), await statDisk(next)];
    if (!step.before && (current === FOREIGN || !matches(current, step.after))) {
      if (current) this.leftAlone.add(step.path);
      return;
    }
    // The staged version has not taken the file's place, so a file just like it is someone else's.
    if (isStaged?.isFile() && !step.inPlace && !kept && !isSameFile(next, step.file)) return;
    // The user has deleted it since. With a staged version beside it, version 0.1.0 died between moving and linking.
    if (step.after && !lstatIfExists(step.file) && !(kept && isStaged)) return;
    if (kept === FOREIGN) return void (await this.rescue(step, old));

    const original = kept ?? (await this.load(step.before, current));
    const written = await this.load(step.after, current);
    if (kept) this.accounted.set(old, kept);
    // Without a sign that the step was made, a file that is the original and more lines is taken to be untouched by it.
    const isMade = (kept && !isStaged) || isHalfWritten(step, current, written, original);
    if (!isMade && current !== FOREIGN && isNearerTo(original, written, current)) return;
    if (await this.carry(step, written, original, kept ? old : undefined)) return;
    if (original) await this.rescue(step, kept ? old : original);
    else this.leftAlone.add(step.path);
  }

  /** Merges the change from `base` to `wanted` into the file. `source` is a temporary file that holds `wanted`. */
  private async carry(step: Step, base: FileState | null, wanted: FileState | null, source?: string): Promise<boolean> {
    const { back, out } = tempsOf(step);
    for (let attempt = 0; attempt < MAX_MERGES; attempt++) {
      const current = await inspect(step.file);
      if (current === FOREIGN) return false;
      const isTornFile = current && base && isHalfWritten(step, current, base, wanted);
      const merged = await mergeAroundAppends(base, wanted, isTornFile ? { ...current, bytes: base.bytes } : current);
      if (current && merged.kind === "conflict") return false;
      const next = current ? merged.file : wanted;
      if (!differs(current, next)) return true;
      if (step.inPlace && current && next && !isLink(current)) {
        if (await overwrite(step.file, current.bytes, next)) return true;
        continue;
      }
      if (next && !(await makeParent(step.file))) return false;
      // Renaming the displaced file back needs no space, and keeps its attributes and whoever has it open.
      const staged = source && !differs(wanted, next) ? source : back;
      if (next && staged === back) {
        await remove(back);
        await stage(back, next, lstatIfExists(source ?? step.file));
      }
      if (await swap(step.file, { aside: current ? out : undefined, next: next ? staged : undefined })) {
        if (current) this.accounted.set(out, current);
        // It was linked, not renamed. Left there, it would collect the file's later writes a second time.
        else if (next) await remove(staged);
        return true;
      }
    }
    return false;
  }

  /** Deletes a displaced version, once whatever was written to it on its way out has been carried into the file. */
  private async absorb(step: Step, temp: string, stored: StoredFile | null): Promise<void> {
    if (!(await statDisk(temp))) return;
    const known = this.accounted.get(temp);
    const isSpare = isSameFile(temp, step.file) || (known ? await diskHolds(temp, known) : await holds(temp, stored));
    if (isSpare) return remove(temp);

    // Rescued first, so that it is safe and gets reported whatever happens during the merge.
    const folder = await this.rescue(step, temp);
    const found = await inspect(path.join(folder, step.path));
    if (!found || found === FOREIGN) return;
    const base = known ?? (await this.load(stored, null));
    // Only an append needs no comparison first, so only that can keep up with a program that appends without pause.
    const tail = (known || temp === tempsOf(step).old) && appendedTo(base, found);
    if (tail && lstatIfExists(step.file)?.isFile()) await fs.promises.appendFile(step.file, tail);
    else if (!(await this.carry(step, base, found))) return;
    if (!step.before && temp === tempsOf(step).out) this.leftAlone.add(step.path);
    await fs.promises.rm(folder, { recursive: true });
    await removeEmpty([await fs.promises.realpath(this.rescueDir)]);
  }

  /** Frees the name `out`. Each merge displaces another version to it. */
  private async clearOut(step: Step): Promise<void> {
    const { out } = tempsOf(step);
    for (let round = 0; lstatIfExists(out) && (await statDisk(out)); round++) {
      await (round < MAX_MERGES ? this.absorb(step, out, step.after) : this.rescue(step, out));
    }
  }

  private async sweep(step: Step): Promise<void> {
    const { next, old, back } = tempsOf(step);
    await this.clearOut(step);
    await this.absorb(step, old, step.before);
    await this.clearOut(step);
    for (const temp of [back, next]) if (lstatIfExists(temp)) await remove(temp);
  }

  /** Keeps a version, given as it is or as a temporary file to move, outside the workspace. Returns its folder. */
  private async rescue(step: Step, version: FileState | string): Promise<string> {
    await makePrivateDir(this.rescueDir);
    const name = `${this.intent.id}-${randomBytes(3).toString("hex")}`;
    const folder = path.join(await fs.promises.realpath(this.rescueDir), name);
    const copy = path.join(folder, step.path);
    await makePrivateDir(path.dirname(copy));
    const state = typeof version === "string" ? await inspect(version) : version;
    if (state && state !== FOREIGN) await stage(copy, state);
    else if (typeof version === "string") await fs.promises.cp(version, copy, { recursive: true });
    await syncDir(path.dirname(copy));
    if (typeof version === "string") await fs.promises.rm(version, { recursive: true });
    return folder;
  }

  /** A stored version. `atHand` spares reading its blob, which may be damaged, if it has the same content. */
  private async load(stored: StoredFile | null, atHand: Found): Promise<FileState | null> {
    const same = stored && atHand && atHand !== FOREIGN && matches(atHand, stored);
    return same ? { bytes: atHand.bytes, mode: stored.mode } : loadFile(this.blobs, stored);
  }
}

function isHalfWritten({ inPlace }: Step, file: Found, one: FileState | null, other: FileState | null): boolean {
  return Boolean(inPlace && file && file !== FOREIGN && one && other && isTorn(file.bytes, one.bytes, other.bytes));
}

/** Whether `file` is `version` with lines appended, and is not `other` with as few. */
function isNearerTo(version: FileState | null, other: FileState | null, file: FileState | null): boolean {
  const tail = appendedTo(version, file);
  return tail !== undefined && tail.length < (appendedTo(other, file)?.length ?? Number.POSITIVE_INFINITY);
}

function matches(file: FileState | null, stored: StoredFile | null): boolean {
  return file && stored ? isLink(file) === isLink(stored) && hashOf(file.bytes) === stored.hash : !file && !stored;
}

function inspect(file: string): Promise<Found> {
  return readDisk(file).catch((error) => {
    if (codeOf(error) === "file.too_large" || codeOf(error) === "file.special") return FOREIGN;
    throw error;
  });
}

async function holds(file: string, stored: StoredFile | null): Promise<boolean> {
  const found = await inspect(file);
  return found !== FOREIGN && matches(found, stored);
}

/** Whether the two are hard links to one file. */
function isSameFile(one: string, other: string): boolean {
  if ((lstatIfExists(one)?.nlink ?? 0) < 2) return false;
  const [a, b] = [one, other].map((name) => ifExistsSync(() => fs.lstatSync(name, { bigint: true })));
  return a !== undefined && a.ino === b?.ino;
}

/** False if a file or a link has taken the place of one of the folders. */
async function makeParent(file: string): Promise<boolean> {
  const dir = path.dirname(file);
  if ((await statDisk(dir))?.isDirectory()) return true;
  if (lstatIfExists(dir) || !(await makeParent(dir))) return false;
  await fs.promises.mkdir(dir);
  return true;
}

/** On Windows a virus scanner or an indexer often has a new file open for a moment. */
const remove = (file: string) => whenFree(() => fs.rmSync(file, { force: true }));

export async function removeEmpty(folders: readonly string[]): Promise<void> {
  for (const dir of folders.toSorted((a, b) => b.length - a.length)) {
    if (!(await isRealPath(dir))) continue;
    await fs.promises.rmdir(dir).catch((error) => {
      const inUse = ["ENOTEMPTY", "EEXIST", "ENOENT", "ENOTDIR", "EBUSY", "EPERM", "EACCES"];
      if (!inUse.includes(codeOf(error) ?? "")) throw error;
    });
  }
}

export async function syncFolders({ steps, make }: Intent): Promise<void> {
  const names = [...steps.flatMap(({ file, temp }) => [file, temp]), ...make];
  await mapLimited([...new Set(names.map((name) => path.dirname(name)))], syncDir);
}
