import fs from "node:fs";
import path from "node:path";
import { mapLimited } from "../../platform/concurrency.ts";
import { logged } from "../../platform/log.ts";
import { codeOf } from "../../protocol/errors.ts";
import type { BlobStore } from "../../storage/blobs.ts";
import { lstatIfExists, newId, syncDir } from "../../storage/files.ts";
import { diskHolds, isRealPath, statDisk } from "../file-state.ts";
import type { LiveFiles } from "../live-files.ts";
import { interfered, Outdated, unsettled, writeFailure } from "./errors.ts";
import { type Intent, IntentFile, type Step, tempsOf } from "./intent.ts";
import { FORMAT_VERSION, type LogFile, type LogRecord } from "./log-file.ts";
import { type BufferEdit, missingFolders, prepare, type Update, type Work } from "./prepare.ts";
import { Recovery, removeEmpty, syncFolders } from "./recovery.ts";
import { overwrite, stage, swap } from "./swap.ts";

export interface Transaction {
  label: string;
  updates: Update[];
  /** Canonical paths of folders to remove if they end up empty. */
  prune: string[];
  folderModes: Record<string, number>;
  record(id: string, createdFolders: string[]): LogRecord;
}

/** How far a transaction got, for taking it back. */
interface Progress {
  intent?: Intent;
  record?: LogRecord;
  /** The steps that may have changed their files. */
  begun: Step[];
  edited: BufferEdit[];
}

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
    this.intents = new IntentFile(path.join(dir, "pending.json"), files.roots);
  }

  isPending(): boolean {
    return this.intents.exists();
  }

  /** Makes a transaction that a crash interrupted whole or absent. */
  async recover(): Promise<void> {
    const intent = await this.intents.read();
    if (!intent) return;
    const happened = await this.isLogged(intent);
    const exceptions = await this.finish(intent, happened ? "complete" : intent.steps);
    const outcome = happened ? "completed it" : `rolled it back${exceptions.length > 0 ? " as far as it could" : ""}`;
    this.report([`Drydock was interrupted during ${intent.label}, and has ${outcome}.`, ...exceptions].join(" "));
  }

  /** Applies all of it and logs it, or nothing. `outdated` names a file that changed meanwhile: work it out again. */
  async run(transaction: Transaction): Promise<{ record: LogRecord } | { outdated: string }> {
    const { label } = transaction;
    const progress: Progress = { begun: [], edited: [] };
    const failure = await this.apply(transaction, progress).catch((error: unknown) => error);
    const { intent, record } = progress;
    const giveUp = (error: unknown) => unsettled(label, failure, error);
    // An append that reported an error may still have reached the log, and the log decides.
    if (intent && record && (!failure || (await this.isLogged(intent).catch(giveUp)))) {
      // If this fails, the next recovery takes it up.
      const exceptions = await this.finish(intent, "complete").catch(logged(`Tidying up after ${label}`));
      if (exceptions?.length) this.report([`A program went on writing after ${label}.`, ...exceptions].join(" "));
      return { record };
    }
    await this.restoreBuffers(progress.edited);
    const exceptions = intent ? await this.finish(intent, progress.begun).catch(giveUp) : [];
    if (exceptions.length > 0) {
      const error = interfered(label, failure, exceptions);
      this.report(error.message);
      throw error;
    }
    if (failure instanceof Outdated) return { outdated: failure.path };
    throw writeFailure(failure);
  }

  private async apply(transaction: Transaction, progress: Progress): Promise<void> {
    const id = newId();
    const { roots, buffers } = this.files;
    const { work, edits } = await prepare(transaction.updates, id, this.files, this.blobs);
    const make = await missingFolders(this.files, work);
    const intent: Intent = {
      version: FORMAT_VERSION,
      id,
      label: transaction.label,
      roots: roots.all.map((root) => root.path),
      steps: work.map(({ step }) => step),
      make: make.map((folder) => roots.absolute(folder)),
      prune: transaction.prune.map((folder) => roots.absolute(folder)),
    };
    const record = transaction.record(id, make);
    await this.blobs.flush();
    Object.assign(progress, { intent, record });
    await this.intents.write(intent);
    await this.writeDisk(work, make, transaction.folderModes, progress.begun);
    await syncFolders(intent);
    for (const edit of edits) {
      if (!(await buffers?.replace(edit.document, edit.before, edit.after))) throw new Outdated(edit.path);
      progress.edited.push(edit);
    }
    await this.verify(work);
    await this.log.append(record);
  }

  private async isLogged(intent: Intent): Promise<boolean> {
    return (await this.log.load()).some(({ id }) => id === intent.id);
  }

  /** Tidies up, or rolls these steps back. Returns a sentence for each file where another writer stood in the way. */
  private async finish(intent: Intent, steps: "complete" | Step[]): Promise<string[]> {
    const recovery = new Recovery(intent, this.blobs, path.join(this.dir, "..", "rescued"));
    await (steps === "complete" ? recovery.complete() : recovery.rollBack(steps));
    const exceptions = await recovery.exceptions();
    await this.intents.clear();
    // A second rollback could take a file that the user has made since for the one that the transaction made.
    if (steps !== "complete") await syncDir(this.dir);
    return exceptions;
  }

  private async writeDisk(
    work: Work[],
    make: string[],
    folderModes: Record<string, number>,
    begun: Step[],
  ): Promise<void> {
    // Everything that needs space comes before anything that the user can see.
    await mapLimited(work, async ({ update, step, stats }) => {
      if (update.after && !step.inPlace) await stage(tempsOf(step).next, update.after, stats);
    });
    // Staging takes a while. A change found now costs only another attempt, and one found later a rollback.
    await mapLimited(work, async ({ update: { before }, step }) => {
      if (!(await diskHolds(step.file, before))) throw new Outdated(step.path);
    });
    const applyAll = async (items: Work[]) => {
      for (const item of items) {
        begun.push(item.step);
        if (await applyStep(item)) continue;
        begun.pop();
        throw new Outdated(item.step.path);
      }
    };
    await applyAll(work.filter(({ update }) => !update.after));
    for (const folder of make) {
      const dir = this.files.roots.absolute(folder);
      if (!(await statDisk(path.dirname(dir)))?.isDirectory()) throw new Outdated(folder);
      await fs.promises
        .mkdir(dir, Object.hasOwn(folderModes, folder) ? folderModes[folder] : undefined)
        .catch((error) => {
          throw codeOf(error) === "EEXIST" ? new Outdated(folder) : error;
        });
    }
    await applyAll(work.filter(({ update }) => update.after));
  }

  /** Each displaced file must be the expected one, and none may have gained unsaved changes meanwhile. */
  private async verify(work: Work[]): Promise<void> {
    await mapLimited(work, async ({ update, step }) => {
      if (!step.inPlace && !(await diskHolds(tempsOf(step).old, update.before))) throw new Outdated(step.path);
    });
    const unsaved = await this.files.unsaved();
    const typedIn = work.find(({ step }) => unsaved.has(step.path) && step.before?.hash !== step.after?.hash);
    if (typedIn) throw new Outdated(typedIn.step.path);
  }

  private async restoreBuffers(edited: BufferEdit[]): Promise<void> {
    for (const { document, before, after } of edited) {
      if (await this.files.buffers?.replace(document, after, before).catch(logged(`Restoring ${document}`))) continue;
      this.report(
        `${document} was typed in while a change was being taken back, so its editor still shows that change.`,
      );
    }
  }
}

/** False, and no change to the file, if it is no longer what the update expects. */
async function applyStep({ update: { before, after }, step }: Work): Promise<boolean> {
  const { next, old } = tempsOf(step);
  if (!(await diskHolds(step.file, before))) return false;
  if (!before && !(await isRealPath(path.dirname(step.file)))) return false;
  if (!before && lstatIfExists(step.file)?.isDirectory()) await removeEmptyTree(step.file);
  if (step.inPlace && before && after) return overwrite(step.file, before.bytes, after);
  return swap(step.file, { aside: before ? old : undefined, next: after ? next : undefined });
}

async function removeEmptyTree(dir: string): Promise<void> {
  const entries = await fs.promises.readdir(dir, { recursive: true, withFileTypes: true });
  if (entries.some((entry) => !entry.isDirectory())) return;
  await removeEmpty([dir, ...entries.map((entry) => path.join(entry.parentPath, entry.name))]);
}
