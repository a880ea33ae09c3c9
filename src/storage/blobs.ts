import { hash as digest } from "node:crypto";
import fs, { type Stats } from "node:fs";
import path from "node:path";
import { Mutex, mapLimited } from "../platform/concurrency.ts";
import { breathe } from "../platform/pace.ts";
import { DrydockError } from "../protocol/errors.ts";
import { fileHolds, ifExists, lstatIfExists, readIfExists, syncDir, syncFile, writeAtomic } from "./files.ts";

const HASH = /^[0-9a-f]{64}$/;

/** SHA-256, in hex. */
export function hashOf(bytes: Uint8Array | string): string {
  return digest("sha256", bytes);
}

/** Immutable contents, each in a file named by its hash. */
export class BlobStore {
  private readonly syncing = new Mutex();
  private readonly unsynced = new Set<string>();
  /** The blobs that this process has synced or queued. Any other may be from one that died before it could. */
  private readonly known = new Set<string>();
  private failure?: unknown;
  private namesSynced = true;
  /** How much this process has added since its last `sweep`. */
  addedBytes = 0;

  constructor(private readonly dir: string) {}

  /**
   * Also repairs a stored copy that is damaged. It does not wait for the disk, which would take longer than all the
   * rest of a round: `flush` does.
   */
  async put(bytes: Uint8Array): Promise<string> {
    await breathe();
    const hash = hashOf(bytes);
    const file = path.join(this.dir, hash);
    if (await fileHolds(file, bytes)) {
      // A fresh time tells a collection in another process that the blob is about to be referred to again.
      fs.utimesSync(file, new Date(), new Date());
      if (this.known.has(hash)) return hash;
    } else {
      await writeAtomic(file, bytes, { sync: false });
      this.addedBytes += bytes.length;
    }
    this.known.add(hash);
    this.namesSynced = false;
    if (this.unsynced.add(file).size === 1) void this.syncing.run(() => this.syncQueued());
    return hash;
  }

  /** Never returns bytes other than those that were put: they may be about to replace a file of the user's. */
  async get(hash: string): Promise<Uint8Array> {
    const file = path.join(this.dir, hash);
    const size = HASH.test(hash) ? lstatIfExists(file)?.size : undefined;
    const bytes = size === undefined ? undefined : await readIfExists(file, size);
    if (bytes && hashOf(bytes) === hash) return bytes;
    throw new DrydockError(
      "storage.damaged",
      `Stored content is ${bytes ? "damaged" : "missing"} (${file}). Restore it from a backup, or discard the change that needs it.`,
    );
  }

  /** Makes everything put so far survive a power cut. */
  flush(): Promise<void> {
    return this.syncing.run(async () => {
      const { failure } = this;
      this.failure = undefined;
      if (failure) throw failure;
      if (this.namesSynced) return;
      this.namesSynced = true;
      await syncDir(this.dir);
    });
  }

  /** Deletes the files that `isGarbage` picks, those that a crash left half written included. */
  async sweep(isGarbage: (name: string, stats: Stats) => boolean): Promise<void> {
    this.addedBytes = 0;
    for (const name of (await ifExists(fs.promises.readdir(this.dir))) ?? []) {
      await breathe();
      const stats = lstatIfExists(path.join(this.dir, name));
      if (stats && isGarbage(name, stats)) fs.rmSync(path.join(this.dir, name), { force: true });
    }
  }

  private async syncQueued(): Promise<void> {
    const files = [...this.unsynced];
    this.unsynced.clear();
    await mapLimited(files, (file) =>
      ifExists(syncFile(file)).catch((error: unknown) => {
        this.known.delete(path.basename(file));
        this.failure ??= error;
      }),
    );
  }
}
