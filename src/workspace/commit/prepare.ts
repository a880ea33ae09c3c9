import fs, { type Stats } from "node:fs";
import path from "node:path";
import { mapLimited } from "../../platform/concurrency.ts";
import { codeOf, DrydockError } from "../../protocol/errors.ts";
import type { BlobStore } from "../../storage/blobs.ts";
import { type FileState, isLink, modeOf, readDisk, sameBytes, statDisk } from "../file-state.ts";
import type { LiveFiles } from "../live-files.ts";
import { ancestorsOf } from "../paths/roots.ts";
import { decodeText } from "../text/codec.ts";
import { Outdated, unsavedDeletion } from "./errors.ts";
import { type Step, storeVersions } from "./intent.ts";

/** One file's change. `before` is what the workspace held when the change was worked out. */
export interface Update {
  path: string;
  before: FileState | null;
  after: FileState | null;
  /** The file is read-only only because the commit that is being undone or redone made it so. */
  unlocked?: boolean;
  /** The blobs of the two versions, if the caller has just stored them. */
  stored?: Pick<Step, "before" | "after">;
}

export interface BufferEdit {
  path: string;
  document: string;
  before: string;
  after: string;
}

export interface Work {
  update: Update;
  step: Step;
  stats?: Stats;
}

/** Stores the versions, and works out how each file is to be written. Changes nothing in the workspace. */
export async function prepare(
  updates: Update[],
  id: string,
  files: LiveFiles,
  blobs: BlobStore,
): Promise<{ work: Work[]; edits: BufferEdit[] }> {
  const edits: BufferEdit[] = [];
  const onDisk: Update[] = [];
  for (const update of updates) {
    const { path: name, before, after } = update;
    if (!before?.buffer) {
      onDisk.push(update);
      continue;
    }
    if (!after || isLink(after)) throw unsavedDeletion(name);
    if (!sameBytes(before.bytes, after.bytes)) {
      const { text } = await decodeText(after.bytes, files.hint(name));
      edits.push({ path: name, document: before.buffer.path, before: before.buffer.text, after: text });
    }
    const saved = after.mode === before.mode ? null : await readDisk(files.roots.absolute(name), name);
    if (saved)
      onDisk.push({ ...update, stored: undefined, before: saved, after: { bytes: saved.bytes, mode: after.mode } });
  }
  const written = new Set(onDisk.map((update) => update.path));
  const work = await mapLimited([...onDisk.entries()], async ([index, update]) => {
    const file = files.roots.absolute(update.path);
    const stats = update.before ? await statDisk(file) : undefined;
    if (update.before && (!stats || modeOf(stats) !== update.before.mode)) throw new Outdated(update.path);
    if (stats && !update.unlocked) refuseReadOnly(update, file, stats);
    const step: Step = {
      path: update.path,
      file,
      ...(update.stored ?? (await storeVersions(blobs, update))),
      temp: path.join(await stagingFolder(files, update.path, written), `.drydock-${id}-${index}`),
      inPlace: stats?.isFile() && update.after !== null && !isLink(update.after) && mustKeepInode(stats),
    };
    return { update, step, stats };
  });
  return { work: await oncePerInode(work), edits };
}

/** The nearest folder that exists and will stay, so that a rename from it stays on one disk. */
async function stagingFolder({ roots }: LiveFiles, file: string, written: Set<string>): Promise<string> {
  const folders = ancestorsOf(file);
  for (const folder of folders.slice(folders.findLastIndex((name) => written.has(name)) + 1)) {
    if ((await statDisk(roots.absolute(folder)))?.isDirectory()) return roots.absolute(folder);
  }
  return roots.absolute(roots.rootOf(file)?.prefix ?? "");
}

export async function missingFolders(files: LiveFiles, work: Work[]): Promise<string[]> {
  const needed = new Set(work.flatMap(({ update }) => (update.before ? [] : ancestorsOf(update.path))));
  const found = await mapLimited([...needed], (folder) => statDisk(files.roots.absolute(folder)));
  return [...needed].filter((_, index) => !found[index]?.isDirectory()).sort();
}

/** Writing a file in place also writes its other names. */
async function oncePerInode(work: Work[]): Promise<Work[]> {
  const first = new Map<string, Step>();
  const kept: Work[] = [];
  for (const item of work) {
    const { step } = item;
    const stats = step.inPlace ? await fs.promises.lstat(step.file, { bigint: true }) : undefined;
    const inode = stats ? `${stats.dev}:${stats.ino}` : step.file;
    const twin = first.get(inode);
    if (!twin) {
      first.set(inode, step);
      kept.push(item);
    } else if (twin.after?.hash !== step.after?.hash) {
      throw new DrydockError(
        "commit.hard_link",
        `${twin.path} and ${step.path} are hard links to one file, and would get different contents, so no file was changed. Change only one of them.`,
      );
    }
  }
  return kept;
}

function mustKeepInode({ nlink, uid }: Stats): boolean {
  const user = process.getuid?.() ?? 0;
  return nlink > 1 || (user !== 0 && uid !== user);
}

/** Judged by the mode too, because root may write to anything and a rename asks only the folder. */
function refuseReadOnly({ path: name, after }: Update, file: string, stats: Stats): void {
  const makesWritable = after?.mode !== undefined && after.mode & 0o200 && !(stats.mode & 0o200);
  if (stats.isSymbolicLink() || makesWritable) return;
  if (stats.mode & 0o222 && mayWrite(file)) return;
  throw new DrydockError(
    "commit.read_only",
    `${name} is read-only, so no file was changed. Have the user make it writable, or leave that file out.`,
  );
}

function mayWrite(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.W_OK);
    return true;
  } catch (error) {
    // Any other trouble is met again by the write, and reported there.
    return !["EACCES", "EPERM"].includes(codeOf(error) ?? "");
  }
}
