import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { mapLimited } from "../platform/concurrency.ts";
import { logError, logged } from "../platform/log.ts";
import type { CommitSummary, FileChange, Hunk, Selection } from "../protocol/changes.ts";
import { codeOf, DrydockError } from "../protocol/errors.ts";
import { BlobStore } from "../storage/blobs.ts";
import { ChatFolders } from "../storage/chat-folders.ts";
import { lstatIfExists, newId } from "../storage/files.ts";
import { lock, tryLock } from "../storage/lock.ts";
import { keptChanging, recoveryFailure, writeFailure } from "./commit/errors.ts";
import { type Commit, isUndone, pastRetention, replay, summarise, without } from "./commit/history.ts";
import { loadFile, storeVersions } from "./commit/intent.ts";
import { type CommitRecord, LogFile, type LoggedFile, type UndoRecord } from "./commit/log-file.ts";
import { foldersAbove, loggedFile, planUndo } from "./commit/plan-undo.ts";
import type { Update } from "./commit/prepare.ts";
import { Transactions } from "./commit/transactions.ts";
import { modeOf, statDisk } from "./file-state.ts";
import type { LiveFiles } from "./live-files.ts";
import { diffHunks } from "./text-work.ts";
import { describeChange } from "./three-way.ts";

export type UndoResult =
  { kind: "done"; commit: CommitSummary } | { kind: "conflict"; paths: string[] } | { kind: "nothing" };

/** A drafted change, ready to be published. */
export interface Publication extends Update {
  change: FileChange;
  stamp?: string;
}

/** A person's typing rarely spoils two attempts in a row; a program that writes without pause spoils them all. */
const MAX_ATTEMPTS = 5;
/** Far longer than a commit takes, so the holder is suspended or stuck. */
const LOCK_WAIT_MS = 60_000;
/** A read waits this long for another's transaction, and then takes the disk as it is. */
const REST_WAIT_MS = 2000;
const REST_POLL_MS = 20;

/** A workspace's commits, and the way to make, undo and redo them: one at a time, across processes. */
export class CommitLog {
  private readonly log: LogFile;
  private readonly blobs: BlobStore;
  private readonly transactions: Transactions;
  private readonly lockPath: string;

  constructor(
    private readonly storageDir: string,
    private readonly files: LiveFiles,
    private readonly report: (note: string) => void,
    private readonly redact: (text: string) => string,
  ) {
    const dir = path.join(storageDir, "commits");
    this.log = new LogFile(path.join(dir, "log.jsonl"));
    this.blobs = new BlobStore(path.join(dir, "blobs"));
    this.transactions = new Transactions(dir, files, this.log, this.blobs, report);
    this.lockPath = path.join(dir, "lock");
  }

  /** Recovers from a crash. Trouble is reported rather than thrown: the workspace can still be read. */
  async open(): Promise<void> {
    try {
      await this.log.load();
      await this.tryRecovery();
    } catch (error) {
      this.report(recoveryFailure(error).message);
    }
  }

  /** Waits, but not for long, until no transaction is under way. One that a dead process left is recovered. */
  async atRest(): Promise<void> {
    for (let waited = 0; waited < REST_WAIT_MS; waited += REST_POLL_MS) {
      // The next commit or start reports a recovery that fails.
      if ((await this.tryRecovery().catch(logged("Recovering before a read"))) !== false) return;
      await sleep(REST_POLL_MS);
    }
  }

  /** Oldest first. A log that this version cannot read, which `open` has reported, counts as empty. */
  async list(chat?: string): Promise<CommitSummary[]> {
    return (await this.readable()).filter((commit) => chat === undefined || commit.chat === chat).map(summarise);
  }

  /** The commits that have published these changes of a draft, by stamp. */
  async published(stamps: ReadonlySet<string>, chat?: string): Promise<Map<string, CommitSummary>> {
    const found = new Map<string, CommitSummary>();
    for (const commit of await this.readable()) {
      if (chat !== undefined && commit.chat !== chat) continue;
      const matching = commit.files.flatMap(({ stamp }) => (stamp && stamps.has(stamp) ? [stamp] : []));
      const summary = matching.length > 0 && summarise(commit);
      if (summary) for (const stamp of matching) found.set(stamp, summary);
    }
    return found;
  }

  /** Publishes what `plan` returns, if anything. It is asked under the lock, and again if the user gets in between. */
  commit(
    about: { chat: string; message: string },
    plan: () => Promise<Publication[]>,
  ): Promise<CommitSummary | undefined> {
    const message = this.redact(about.message);
    return this.exclusively(async () => {
      for (let attempt = 1; ; attempt++) {
        const updates = await plan();
        if (updates.length === 0) return undefined;
        const files = await this.store(updates);
        const deleted = updates.filter(({ after }) => !after).map((update) => update.path);
        const prune = foldersAbove(this.files, deleted);
        const folderModes = await this.modesOf(prune);
        const outcome = await this.transactions.run({
          label: `the commit ${JSON.stringify(message)}`,
          updates: updates.map((update, index) => ({ ...update, stored: files[index] })),
          prune,
          folderModes: {},
          record: (id, createdFolders) => ({
            ...commitRecord(id, about.chat, message, files),
            createdFolders,
            folderModes,
          }),
        });
        if ("record" in outcome) return replay([outcome.record]).map(summarise)[0];
        if (attempt === MAX_ATTEMPTS) throw keptChanging(outcome.outdated);
      }
    });
  }

  /** Logs changes that a command has already made on the disk, so that they can be undone like a commit. */
  record(options: {
    chat: string;
    message: string;
    files: { path: string; before: Uint8Array | null; after: Uint8Array | null; mode?: number }[];
    /** Canonical paths of the folders that the command made, for an undo to remove. */
    createdFolders?: string[];
  }): Promise<CommitSummary> {
    return this.exclusively(async () => {
      const files = await this.store(
        await mapLimited(options.files, async ({ path, before, after, mode }) => {
          const state = (bytes: Uint8Array | null) =>
            bytes && { bytes, mode: mode === undefined ? mode : mode & 0o7777 };
          return {
            path,
            before: state(before),
            after: state(after),
            change: await describeChange(path, before, after),
          };
        }),
      );
      const record = {
        ...commitRecord(newId(), options.chat, this.redact(options.message), files),
        createdFolders: options.createdFolders ?? [],
      };
      await this.blobs.flush();
      await this.log.append(record);
      return summarise({ ...record, undone: new Map(), position: -1, lastUndo: -1 });
    });
  }

  /** Without an id, the latest commit that is not wholly undone. */
  undo(id?: string, selection?: Selection): Promise<UndoResult> {
    return this.move("undo", selection, (commits) => {
      if (id) return [find(commits, id)];
      const latest = commits.findLast((commit) => !isUndone(commit));
      this.log.refuseDamageAfter(latest?.position ?? -1);
      return latest ? [latest] : [];
    });
  }

  /** Without an id, the commit that was undone most recently. */
  redo(id?: string, selection?: Selection): Promise<UndoResult> {
    return this.move("redo", selection, (commits) => {
      if (id) return [find(commits, id)];
      const undone = commits.filter((commit) => commit.undone.size > 0);
      // The sort is stable, so of commits undone in one step the oldest comes first.
      const [latest] = undone.sort((a, b) => b.lastUndo - a.lastUndo);
      this.log.refuseDamageAfter(latest?.lastUndo ?? -1);
      return latest ? [latest] : [];
    });
  }

  /** Undoes them newest first, as one step. */
  async undoAll(ids: string[]): Promise<{ kind: "done" } | { kind: "conflict"; paths: string[] }> {
    const result = await this.move("undo", undefined, (commits) => {
      const chosen = new Set(ids.map((id) => find(commits, id)));
      return commits.filter((commit) => chosen.has(commit)).reverse();
    });
    return result.kind === "conflict" ? result : { kind: "done" };
  }

  async versions(id: string, file: string): Promise<{ before: Uint8Array | null; after: Uint8Array | null }> {
    const { before, after } = loggedFile(find(replay(await this.log.load()), id), file);
    const [older, newer] = await Promise.all([loadFile(this.blobs, before), loadFile(this.blobs, after)]);
    return { before: older?.bytes ?? null, after: newer?.bytes ?? null };
  }

  async hunks(id: string, file: string): Promise<Hunk[]> {
    const { before, after } = await this.versions(id, file);
    const undone = find(replay(this.log.records), id).undone.get(file);
    const hunks = await diffHunks(before, after, this.files.hint(file));
    return hunks.map((hunk) => (undone === "all" || undone?.includes(hunk.id) ? { ...hunk, undone: true } : hunk));
  }

  /** Drops the commits that are past retention and that no chat shows, and every blob that no commit uses. */
  async collectGarbage(): Promise<void> {
    if (!lstatIfExists(path.dirname(this.lockPath))) return;
    await this.exclusively(async () => {
      // Nobody can tell what a damaged record refers to.
      if (this.log.isDamaged) return;
      const expired = pastRetention(replay(this.log.records));
      const unshown = await new ChatFolders(this.storageDir).notShown(expired);
      const dropped = new Set(unshown.map(({ id }) => id));
      const records = without(this.log.records, dropped);
      if (dropped.size > 0) await this.log.rewrite(records);
      const versions = replay(records).flatMap(({ files }) => files.flatMap(({ before, after }) => [before, after]));
      const used = new Set(versions.map((version) => version?.hash));
      await this.blobs.sweep((name) => !used.has(name));
    });
  }

  /** False while a live holder of the lock is in the middle of its own transaction. */
  private async tryRecovery(): Promise<boolean> {
    if (!this.transactions.isPending()) return true;
    const held = await tryLock(this.lockPath);
    if (held) await this.transactions.recover().finally(() => held.release());
    return held !== undefined;
  }

  private async move(
    type: UndoRecord["type"],
    selection: Selection | undefined,
    choose: (commits: Commit[]) => Commit[],
  ): Promise<UndoResult> {
    return this.exclusively(async () => {
      const commits = choose(replay(await this.log.load()));
      for (let attempt = 1; ; attempt++) {
        const plan = await planUndo(type, commits, selection, { files: this.files, blobs: this.blobs });
        if (plan.kind !== "ready") return plan;
        const earlier = this.log.records;
        const outcome = await this.transactions.run(plan.transaction);
        if ("record" in outcome) {
          return { kind: "done", commit: summarise(find(replay([...earlier, outcome.record]), commits[0]?.id ?? "")) };
        }
        if (attempt === MAX_ATTEMPTS) throw keptChanging(outcome.outdated);
      }
    });
  }

  /** Runs `work` under the lock, on a log that can be read and a workspace with no half-made transaction. */
  private async exclusively<T>(work: () => Promise<T>): Promise<T> {
    const timeout = AbortSignal.timeout(LOCK_WAIT_MS);
    const held = await lock(this.lockPath, timeout).catch((error) => {
      if (!timeout.aborted) throw writeFailure(error);
      throw new DrydockError(
        "commit.locked",
        "Another Drydock window or command has been committing here for a minute. Let it finish or end it, then try again.",
      );
    });
    try {
      await this.log.load();
      await this.transactions.recover().catch((error) => Promise.reject(recoveryFailure(error)));
      return await work();
    } catch (error) {
      throw codeOf(error) ? writeFailure(error) : error;
    } finally {
      // The outcome stands even if the lock cannot be removed; it passes on when this process ends.
      await held.release().catch(logged("Releasing the commit lock"));
    }
  }

  private async readable(): Promise<Commit[]> {
    try {
      return replay(await this.log.load());
    } catch (error) {
      if (!(error instanceof DrydockError)) throw error;
      logError("Reading the commit log", error);
      return [];
    }
  }

  private store(updates: Publication[]): Promise<LoggedFile[]> {
    return mapLimited(updates, async (update) => ({
      change: update.change,
      ...(await storeVersions(this.blobs, update)),
      stamp: update.stamp,
    }));
  }

  private async modesOf(folders: string[]): Promise<Record<string, number>> {
    const modes = await mapLimited(folders, async (folder) => {
      const stats = await statDisk(this.files.roots.absolute(folder));
      return stats?.isDirectory() ? [[folder, modeOf(stats)] as const] : [];
    });
    return Object.fromEntries(modes.flat());
  }
}

function commitRecord(id: string, chat: string, message: string, files: LoggedFile[]): CommitRecord {
  return { type: "commit", id, at: Date.now(), chat, message, files, createdFolders: [], folderModes: {} };
}

function find(commits: Commit[], id: string): Commit {
  const commit = commits.find((other) => other.id === id);
  if (commit) return commit;
  throw new DrydockError(
    "commit.unknown",
    `This workspace has no commit ${id}; its chat may have been deleted long ago, or its record damaged.`,
  );
}
