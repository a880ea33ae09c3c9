import { randomBytes } from "node:crypto";
import nodeFs, { type Stats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../protocol/errors.ts";

/** On Windows a virus scanner or an indexer holds a fresh file for a moment, and renames fail meanwhile. */
const RENAME_RETRY_MS = process.platform === "win32" ? [10, 50, 200, 750] : [];

/** Makes a folder and its parents, owner-only. */
export async function makePrivateDir(dir: string): Promise<void> {
  await fs.mkdir(dir, { recursive: true, mode: 0o700 });
}

/**
 * After a crash the file holds either its old content or all of `data`. Without `sync` that is true of a crash of this
 * process, and of a power cut only after `syncFile`.
 */
export async function writeAtomic(file: string, data: Uint8Array | string, { sync = true } = {}): Promise<void> {
  const temp = `${file}.${randomBytes(6).toString("hex")}.tmp`;
  const write = () => (sync ? writeNew(temp, data, 0o600) : fs.writeFile(temp, data, { flag: "wx", mode: 0o600 }));
  try {
    await write().catch(async (error) => {
      if (codeOf(error) !== "ENOENT") throw error;
      await makePrivateDir(path.dirname(file));
      await write();
    });
    await whenFree(() => fs.rename(temp, file));
  } catch (error) {
    await fs.rm(temp, { force: true }).catch(() => {});
    throw error;
  }
}

/** Creates a file that must not exist yet, and waits until its bytes are on the disk. The umask applies to `mode`. */
export async function writeNew(file: string, data: Uint8Array | string, mode: number): Promise<void> {
  const handle = await fs.open(file, "wx", mode);
  try {
    await handle.writeFile(data);
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** Waits until a file's bytes are on the disk. */
export async function syncFile(file: string): Promise<void> {
  // Windows syncs only a file that is open for writing.
  const handle = await fs.open(file, "r+");
  await handle.sync().finally(() => handle.close());
}

/** Runs a rename, and tries again for a second while Windows says that the file is in use. */
export async function whenFree<T>(rename: () => T | Promise<T>): Promise<T> {
  for (const delay of RENAME_RETRY_MS) {
    try {
      return await rename();
    } catch (error) {
      if (!["EPERM", "EBUSY", "EACCES"].includes(codeOf(error) ?? "")) throw error;
      await sleep(delay);
    }
  }
  return rename();
}

/** Makes the names in a folder survive a power cut. Best effort: Windows and some network disks cannot do it. */
export async function syncDir(dir: string): Promise<void> {
  const handle = await fs.open(dir, "r").catch(() => undefined);
  await handle?.sync().catch(() => {});
  await handle?.close();
}

/** As `ifExists`, for a synchronous call. One of those takes a tenth of the processor time of an asynchronous one. */
export function ifExistsSync<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "ELOOP"].includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

export function lstatIfExists(file: string): Stats | undefined {
  return ifExistsSync(() => nodeFs.lstatSync(file, { throwIfNoEntry: false }));
}

/** Resolves to undefined where the operation's path, or a folder on the way to it, does not exist. */
export async function ifExists<T>(operation: Promise<T>): Promise<T | undefined> {
  try {
    return await operation;
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}
