import { randomBytes } from "node:crypto";
import type { Stats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { mapLimited } from "../../platform/concurrency.ts";
import { codeOf, DrydockError, messageOf } from "../../protocol/errors.ts";
import type { BlobStore } from "../../storage/blobs.ts";
import { syncDir } from "../../storage/files.ts";
import { explainSystemError, type FileState, isLink, modeOf, readDisk, sameBytes, statDisk } from "../file-state.ts";
import type { LiveFiles } from "../live-files.ts";
import { ancestorsOf } from "../paths/roots.ts";
import { decodeText } from "../text/codec.ts";
import { type Intent, IntentFile, type Step, storeVersions, tempsOf } from "./intent.ts";
import { FORMAT_VERSION, type LogFile, type LogRecord } from "./log-file.ts";
import { holds, removeEmpty, Settlement, syncFolders } from "./settle.ts";
import { overwrite, stage, swap } from "./swap.ts";

/** One file's change. `before` is what the workspace held when the change was worked out. */
export interface Update {
  path: string;
  before: FileState | null;
  after: FileState | null;
  /** The file is read-only only because the commit that is being undone or redone made it so. */
  unlocked?: boolean;
}

export interface Transaction {
  label: string;
  updates: Update[];
  /** Canonical paths of folders to remove if they end up empty. */
  prune: string[];
  folderModes: Record<string, number>;
  record(id: string, createdFolders: string[]): LogRecord;
}

interface BufferEdit {
  document: string;
  before: string;
  after: string;
}

interface Work {
  update: Update;
  step: Step;
  stats?: Stats;
}

/** The workspace no longer holds what an update expected. */
class Outdated extends Error {}

export const newId = (): string => randomBytes(6).toString("hex");

/** The only code that writes to the workspace. Callers hold the commit lock. */
export class Transactions {
  private readonly intents: IntentFile;

  constructor(
    private readonly dir: string,
    private readonly files: LiveFiles,
    private readonly log: LogFile,
    private readonly blobs: BlobStore,
    private readonly report: (note: string) => void,
  ) {
    this.intents = new IntentFile(path.join(dir, "pending.json"));
  }

  async isPending(): Promise<boolean> {
    return (await this.intents.read()) !== undefined;
  }

  /** Makes a transaction that a crash interrupted whole or absent. */
  async recover(): Promise<void> {
    const intent = await this.intents.read();
    if (!intent) return;
    const happened = await this.isLogged(intent);
    await this.settle(intent, happened);
    this.report(
      `Drydock was interrupted during ${intent.label}, and has ${happened ? "completed it" : "rolled it back"}.`,
    );
  }

  /** Applies all of it and logs it, or nothing. Undefined: the workspace changed meanwhile, so work it out again. */
  async run(transaction: Transaction): Promise<LogRecord | undefined> {
    let intent: Intent | undefined;
    let record: LogRecord | undefined;
    let failure: unknown;
    const edited: BufferEdit[] = [];
    try {
      const id = newId();
      const { work, edits } = await this.prepare(transaction, id);
      const make = await this.missingFolders(work);
      const absolute = (folders: string[]) => folders.map((folder) => this.files.roots.absolute(folder));
      const { label, prune } = transaction;
      const steps = work.map(({ step }) => step);
      record = transaction.record(id, make);
      intent = { version: FORMAT_VERSION, id, label, steps, make: absolute(make), prune: absolute(prune) };
      await this.blobs.flush();
      await this.intents.write(intent);
      await this.writeDisk(work, make, transaction.folderModes);
      await syncFolders(intent);
      for (const edit of edits) {
        if (!(await this.files.buffers?.replace(edit.document, edit.before, edit.after))) throw new Outdated();
        edited.push(edit);
      }
      await this.verify(work);
      await this.log.append(record);
    } catch (error) {
      failure = error;
    }

    // An append that reported an error may still have reached the log, and the log decides.
    const giveUp = (error: unknown) => unsettled(transaction.label, failure, error);
    const happened = !failure || (intent !== undefined && (await this.isLogged(intent).catch(giveUp)));
    if (happened && intent) {
      // What is left to do is tidying, which the next recovery takes up if it fails now.
      await this.settle(intent, true).catch(() => {});
      return record;
    }
    await this.restoreBuffers(edited);
    if (intent) await this.settle(intent, false).catch(giveUp);
    if (failure instanceof Outdated) return undefined;
    throw writeFailure(failure);
  }

  private async isLogged(intent: Intent): Promise<boolean> {
    return (await this.log.load()).some(({ id }) => id === intent.id);
  }

  private async settle(intent: Intent, happened: boolean): Promise<void> {
    const settlement = new Settlement(intent, this.blobs, path.join(this.dir, "..", "rescued"), this.report);
    await (happened ? settlement.complete() : settlement.rollBack());
    await this.intents.clear();
    // A second rollback could take a file that the user has made since for the one that the transaction made.
    if (!happened) await syncDir(this.dir);
  }

  private async prepare({ updates }: Transaction, id: string): Promise<{ work: Work[]; edits: BufferEdit[] }> {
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
        const { text } = await decodeText(after.bytes, this.files.hint(name));
        edits.push({ document: before.buffer.path, before: before.buffer.text, after: text });
      }
      const saved = after.mode === before.mode ? null : await readDisk(this.files.roots.absolute(name), name);
      if (saved) onDisk.push({ ...update, before: saved, after: { bytes: saved.bytes, mode: after.mode } });
    }
    const written = new Set(onDisk.map((update) => update.path));
    const work = await mapLimited([...onDisk.entries()], async ([index, update]) => {
      const file = this.files.roots.absolute(update.path);
      const stats = update.before ? await statDisk(file) : undefined;
      if (update.before && (!stats || modeOf(stats) !== update.before.mode)) throw new Outdated();
      if (stats && !update.unlocked) await refuseReadOnly(update, file, stats);
      const step: Step = {
        path: update.path,
        file,
        ...(await storeVersions(this.blobs, update)),
        temp: path.join(await this.stagingFolder(update.path, written), `.drydock-${id}-${index}`),
        inPlace: stats?.isFile() && update.after !== null && !isLink(update.after) && mustKeepInode(stats),
      };
      return { update, step, stats };
    });
    return { work: await oncePerInode(work), edits };
  }

  /** The nearest folder that exists and will stay, so that a rename from it stays on one disk. */
  private async stagingFolder(file: string, written: Set<string>): Promise<string> {
    const { roots } = this.files;
    const folders = ancestorsOf(file);
    for (const folder of folders.slice(folders.findLastIndex((name) => written.has(name)) + 1)) {
      if ((await statDisk(roots.absolute(folder)))?.isDirectory()) return roots.absolute(folder);
    }
    return roots.absolute(roots.rootOf(file)?.prefix ?? "");
  }

  private async missingFolders(work: Work[]): Promise<string[]> {
    const needed = new Set(work.flatMap(({ update }) => (update.before ? [] : ancestorsOf(update.path))));
    const found = await mapLimited([...needed], (folder) => statDisk(this.files.roots.absolute(folder)));
    return [...needed].filter((_, index) => !found[index]?.isDirectory()).sort();
  }

  private async writeDisk(work: Work[], make: string[], folderModes: Record<string, number>): Promise<void> {
    // Everything that needs space comes before anything that the user can see.
    await mapLimited(work, async ({ update, step, stats }) => {
      if (update.after && !step.inPlace) await stage(tempsOf(step).next, update.after, stats);
    });
    for (const item of work) if (!item.update.after) await applyStep(item);
    for (const folder of make) {
      const dir = this.files.roots.absolute(folder);
      if (!(await statDisk(path.dirname(dir)))?.isDirectory()) throw new Outdated();
      await fs.mkdir(dir, Object.hasOwn(folderModes, folder) ? folderModes[folder] : undefined).catch((error) => {
        throw codeOf(error) === "EEXIST" ? new Outdated() : error;
      });
    }
    for (const item of work) if (item.update.after) await applyStep(item);
  }

  /** Each displaced file must be the expected one, and none may have gained unsaved changes meanwhile. */
  private async verify(work: Work[]): Promise<void> {
    await mapLimited(work, async ({ step }) => {
      if (!step.inPlace && !(await holds(tempsOf(step).old, step.before))) throw new Outdated();
    });
    const unsaved = await this.files.unsaved();
    if (work.some(({ step }) => unsaved.has(step.path) && step.before?.hash !== step.after?.hash)) throw new Outdated();
  }

  private async restoreBuffers(edited: BufferEdit[]): Promise<void> {
    for (const { document, before, after } of edited) {
      if (await this.files.buffers?.replace(document, after, before).catch(() => false)) continue;
      this.report(
        `${document} was typed in while a change was being taken back, so its editor still shows that change.`,
      );
    }
  }
}

async function applyStep({ update: { before, after }, step }: Work): Promise<void> {
  const { next, old } = tempsOf(step);
  const stats = await statDisk(step.file);
  if (before ? !stats || stats.isDirectory() : !(await statDisk(path.dirname(step.file)))?.isDirectory()) {
    throw new Outdated();
  }
  if (stats?.isDirectory()) await removeEmpty(await foldersIn(step.file));
  if (step.inPlace && before && after) {
    await stage(next, { bytes: new Uint8Array() });
    if (await overwrite(step.file, before.bytes, after)) return;
    await fs.rm(next);
    throw new Outdated();
  }
  if (!(await swap(step.file, { aside: before ? old : undefined, next: after ? next : undefined })))
    throw new Outdated();
}

async function foldersIn(dir: string): Promise<string[]> {
  const entries = await fs.readdir(dir, { recursive: true, withFileTypes: true });
  if (entries.some((entry) => !entry.isDirectory())) throw new Outdated();
  return [dir, ...entries.map((entry) => path.join(entry.parentPath, entry.name))];
}

/** Writing a file in place also writes its other names. */
async function oncePerInode(work: Work[]): Promise<Work[]> {
  const first = new Map<string, Step>();
  const kept: Work[] = [];
  for (const item of work) {
    const { step } = item;
    const stats = step.inPlace ? await fs.lstat(step.file, { bigint: true }) : undefined;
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
async function refuseReadOnly({ path: name, after }: Update, file: string, stats: Stats): Promise<void> {
  const makesWritable = after?.mode !== undefined && after.mode & 0o200 && !(stats.mode & 0o200);
  if (stats.isSymbolicLink() || makesWritable) return;
  const denied = await fs.access(file, fs.constants.W_OK).then(
    () => false,
    (error) => ["EACCES", "EPERM"].includes(codeOf(error) ?? ""),
  );
  if (stats.mode & 0o222 && !denied) return;
  throw new DrydockError(
    "commit.read_only",
    `${name} is read-only, so no file was changed. Have the user make it writable, or leave that file out.`,
  );
}

export function unsavedDeletion(name: string): DrydockError {
  return new DrydockError(
    "commit.unsaved",
    `${name} has unsaved changes in the editor, so it cannot be deleted. Ask the user to save or close it first.`,
  );
}

export function writeFailure(cause: unknown): DrydockError {
  if (cause instanceof DrydockError) return cause;
  const reason = explainSystemError(cause) ?? "the disk reported an error. Check it";
  const message = `No file was changed, because ${reason} and try again. (${messageOf(cause)})`;
  return new DrydockError("commit.write_failed", message, { cause });
}

function unsettled(label: string, failure: unknown, cause: unknown): never {
  throw new DrydockError(
    "commit.unsettled",
    `Writing ${label} failed (${messageOf(failure) || "a file changed"}), and so did taking it back (${messageOf(cause)}). Nothing is lost. Fix the cause; the next commit, undo or start finishes taking it back.`,
    { cause },
  );
}
