import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Mutex } from "../platform/concurrency.ts";
import { logged } from "../platform/log.ts";
import { makePrivateDir } from "../storage/files.ts";
import { tryLock } from "../storage/lock.ts";
import { list, lstat, readNote, removeAll } from "./disk.ts";
import { KEEP_SCRATCH_MS } from "./limits.ts";

/** Past this many, the scratch that was used longest ago gives way. A copy holds the whole workspace. */
const MAX_SLOTS = { overlay: 24, copy: 8 };
const POLL_MS = 50;

export type SlotKind = keyof typeof MAX_SLOTS;

/** Whose scratch a slot holds. */
export interface Owner {
  name: string;
  /** The state of the user's branch and installs that the scratch was made over. */
  basis: string;
  /** Identifies the installs that the scratch was last used with. */
  over?: string;
  /** The folders that its last tree was without. */
  without?: string[];
  /** For a slot of installs: the commands, and a digest of each manifest as they left it. */
  installed?: { id: string; commands: string[]; manifests: Record<string, string> };
}

/** A folder that holds one scratch, for one user at a time. */
export interface Slot {
  dir: string;
  owner: Owner;
  /** What it holds was another's, or is out of date, and must go before `save` is called. */
  stale: boolean;
  save(): void;
  release(): Promise<void>;
}

/** The slots of one workspace. They are kept between uses, and shared with other processes. */
export class Slots {
  /** Folders in which a background command runs. They stay with their owner. */
  readonly pinned: { dir: string; name: string }[] = [];
  private readonly deletions = new Mutex();
  private readonly deleting = new Set<Promise<unknown>>();

  constructor(readonly dir: string) {}

  /** Takes the slot of that name. If it is in use, another is taken, or waited for when there is none. */
  async take(kind: SlotKind, name: string, basis: string, signal?: AbortSignal): Promise<Slot> {
    await makePrivateDir(this.dir);
    for (;;) {
      for (const dir of this.candidates(kind, name)) {
        const lock = await tryLock(`${dir}.lock`);
        if (!lock) continue;
        fs.mkdirSync(dir, { recursive: true });
        const previous = readNote<Owner>(ownerFile(dir));
        const stale = previous?.name !== name || previous.basis !== basis;
        if (stale) fs.rmSync(ownerFile(dir), { force: true });
        const owner = stale ? { name, basis } : previous;
        touch(dir);
        const save = () => fs.writeFileSync(ownerFile(dir), JSON.stringify(owner));
        return { dir, owner, stale, save, release: () => lock.release() };
      }
      await sleep(POLL_MS, undefined, { signal });
    }
  }

  /** The slots with this name or one below it, the latest used first. */
  find(name: string, kind?: SlotKind): { dir: string; owner: Owner }[] {
    return this.all(kind).flatMap(({ dir, owner }) =>
      owner && `${owner.name}/`.startsWith(`${name}/`) ? [{ dir, owner }] : [],
    );
  }

  /** Forgets the scratch of this name, and those below it. A copy stays, to save the next owner most of the copying. */
  async drop(name: string, { below = true } = {}): Promise<void> {
    for (const { dir } of this.find(name).filter(({ owner }) => below || owner.name === name)) {
      fs.rmSync(ownerFile(dir), { force: true });
      const lock = path.basename(dir).startsWith("overlay") && (await tryLock(`${dir}.lock`));
      if (!lock) continue;
      this.discard(dir);
      await lock.release();
    }
  }

  /** Keeps a slot for its owner even while it is not taken, until the returned function is called. */
  pin({ dir, owner }: Slot): () => void {
    const pin = { dir, name: owner.name };
    this.pinned.push(pin);
    return () => void this.pinned.splice(this.pinned.indexOf(pin), 1);
  }

  /** Frees a folder's name at once, and deletes what it held in the background. */
  discard(dir: string): void {
    const stats = lstat(dir);
    if (stats && !stats.isDirectory()) fs.unlinkSync(dir);
    if (!stats?.isDirectory()) return;
    fs.chmodSync(dir, 0o700);
    const trash = path.join(this.dir, `trash-${randomBytes(6).toString("hex")}`);
    fs.renameSync(dir, trash);
    touch(trash);
    this.inBackground(this.deletions.run(() => removeAll(trash)));
  }

  /** Deletes what the sandboxes of every workspace have not used for a while. What fails is left for next time. */
  removeOld(signal: AbortSignal): void {
    const workspaces = path.resolve(this.dir, "../..");
    const remove = async () => {
      // 0.1.0 kept its copies in "mirrors".
      const parents = list(workspaces).flatMap(({ name }) =>
        ["sandbox", "mirrors"].map((dir) => path.join(workspaces, name, dir)),
      );
      for (const dir of parents.flatMap((parent) => list(parent).map(({ name }) => path.join(parent, name)))) {
        const age = Date.now() - (lstat(dir)?.mtimeMs ?? Infinity);
        const limit = path.basename(dir).startsWith("trash-") ? KEEP_SCRATCH_MS / 100 : KEEP_SCRATCH_MS;
        if (signal.aborted || age < limit || dir.includes(".lock") || !lstat(dir)?.isDirectory()) continue;
        const lock = await tryLock(`${dir}.lock`);
        if (lock) await removeAll(dir).finally(() => lock.release());
      }
    };
    this.inBackground(remove());
  }

  async idle(): Promise<void> {
    await Promise.all(this.deleting);
  }

  private inBackground(work: Promise<unknown>): void {
    const done = work.catch(logged("Deleting an old scratch")).finally(() => this.deleting.delete(done));
    this.deleting.add(done);
  }

  /** In order of preference: the owner's, those of nobody, new ones, and those of others. */
  private candidates(kind: SlotKind, name: string): string[] {
    const pinned = this.pinned.find((pin) => pin.name === name);
    if (pinned) return [pinned.dir];
    const slots = this.all(kind).filter(({ dir }) => !this.pinned.some((pin) => pin.dir === dir));
    const numbered = Array.from({ length: MAX_SLOTS[kind] + this.pinned.length }, (_, index) =>
      path.join(this.dir, `${kind}-${index}`),
    );
    return [
      ...slots.filter(({ owner }) => owner?.name === name).map(({ dir }) => dir),
      ...slots.filter(({ owner }) => !owner).map(({ dir }) => dir),
      ...numbered.filter((dir) => !lstat(dir)),
      ...slots
        .filter(({ owner }) => owner && owner.name !== name)
        .map(({ dir }) => dir)
        .reverse(),
    ];
  }

  private all(kind?: SlotKind): { dir: string; owner?: Owner }[] {
    return list(this.dir)
      .filter(({ name }) => /^(overlay|copy)-\d+$/.test(name) && name.startsWith(kind ?? ""))
      .map(({ name }) => path.join(this.dir, name))
      .map((dir) => ({ dir, owner: readNote<Owner>(ownerFile(dir)), usedAt: lstat(dir)?.mtimeMs ?? 0 }))
      .sort((a, b) => b.usedAt - a.usedAt);
  }
}

const ownerFile = (dir: string) => path.join(dir, "owner.json");

/** Marks a folder as in use, which keeps it from being deleted for its age. */
export function touch(dir: string): void {
  fs.utimesSync(dir, new Date(), new Date());
}
