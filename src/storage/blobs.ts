import { createHash } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import { DrydockError } from "../protocol/errors.ts";
import { ifExists, syncDir, syncFile, writeAtomic } from "./files.ts";

const HASH = /^[0-9a-f]{64}$/;

/** SHA-256, in hex. */
export function hashOf(bytes: Uint8Array | string): string {
  return createHash("sha256").update(bytes).digest("hex");
}

/** Immutable contents, each in a file named by its hash. */
export class BlobStore {
  /** True at first, for the blobs of a process that died before it could flush. */
  private unflushed = true;
  /** The background syncs, one after another. Resolves to the first error since the last `flush`. */
  private syncing: Promise<unknown> = Promise.resolve();

  /** With `syncInBackground`, `put` does not wait for the disk, which would take longer than all the rest of a round. */
  constructor(
    private readonly dir: string,
    private readonly options = { syncInBackground: false },
  ) {}

  async put(bytes: Uint8Array): Promise<string> {
    const hash = hashOf(bytes);
    const file = path.join(this.dir, hash);
    const stored = await ifExists(fs.stat(file));
    if (stored?.size === bytes.length) return hash;
    const { syncInBackground } = this.options;
    await writeAtomic(file, bytes, { sync: !syncInBackground });
    if (syncInBackground) {
      this.syncing = this.syncing.then(async (failure) => {
        const own = await ifExists(syncFile(file)).catch((error: unknown) => error);
        return failure ?? own;
      });
    }
    this.unflushed = true;
    return hash;
  }

  /** Never returns bytes other than those that were put: they may be about to replace a file of the user's. */
  async get(hash: string): Promise<Uint8Array> {
    const file = path.join(this.dir, hash);
    const bytes = HASH.test(hash) ? await ifExists(fs.readFile(file)) : undefined;
    if (bytes && hashOf(bytes) === hash) return bytes;
    throw new DrydockError(
      "storage.damaged",
      `Stored content is ${bytes ? "damaged" : "missing"} (${file}). Restore it from a backup, or discard the change that needs it.`,
    );
  }

  /** Makes everything put so far survive a power cut. */
  async flush(): Promise<void> {
    const failed = this.syncing;
    this.syncing = failed.then(() => undefined);
    const failure = await failed;
    if (failure) throw failure;
    if (!this.unflushed) return;
    this.unflushed = false;
    await syncDir(this.dir);
  }

  /** Deletes all but these blobs. The caller must keep other writers out meanwhile. */
  async keepOnly(hashes: ReadonlySet<string>): Promise<void> {
    for (const name of (await ifExists(fs.readdir(this.dir))) ?? []) {
      if (!hashes.has(name)) await fs.rm(path.join(this.dir, name), { force: true });
    }
  }
}
