import { randomUUID } from "node:crypto";
import nodeFs, { type Stats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { logged } from "../platform/log.ts";
import { breathe, SMALL_FILE_BYTES } from "../platform/pace.ts";
import { codeOf } from "../protocol/errors.ts";

/** On Windows a virus scanner or an indexer holds a fresh file for a moment, and renames fail meanwhile. */
const RENAME_RETRY_MS = process.platform === "win32" ? [10, 50, 200, 750] : [];

/** Twelve random hex digits. A UUID's come from a pool, and cost a small part of what `randomBytes` does. */
export const newId = (): string => randomUUID().slice(-12);

/** Makes a folder and its parents, owner-only. */
export async function makePrivateDir(dir: string): Promise<void> {
  await fs.mkdir(dir, { recursive: true, mode: 0o700 });
}

/**
 * After a crash the file holds either its old content or all of `data`. Without `sync` that is true of a crash of this
 * process, and of a power cut only after `syncFile`.
 */
export async function writeAtomic(file: string, data: Uint8Array | string, { sync = true } = {}): Promise<void> {
  const temp = `${file}.${newId()}.tmp`;
  try {
    if (!lstatIfExists(path.dirname(file))) await makePrivateDir(path.dirname(file));
    await writeNew(temp, data, 0o600, { sync });
    await whenFree(() => nodeFs.renameSync(temp, file));
  } catch (error) {
    await fs.rm(temp, { force: true }).catch(logged(`Removing ${temp}`));
    throw error;
  }
}

/** Creates a file that must not exist yet, and waits until its bytes are on the disk. The umask applies to `mode`. */
export async function writeNew(
  file: string,
  data: Uint8Array | string,
  mode: number,
  { sync = true } = {},
): Promise<void> {
  const fd = nodeFs.openSync(file, "wx", mode);
  try {
    if (data.length > SMALL_FILE_BYTES) await promisify(nodeFs.writeFile)(fd, data);
    else nodeFs.writeFileSync(fd, data);
    if (sync) await syncOpenFile(fd);
  } finally {
    nodeFs.closeSync(fd);
  }
}

/** `size` is what the file was last seen to have. */
export async function readIfExists(file: string, size: number): Promise<Buffer | undefined> {
  await breathe();
  return size > SMALL_FILE_BYTES ? ifExists(fs.readFile(file)) : ifExistsSync(() => nodeFs.readFileSync(file));
}

/** Whether a regular file has exactly these bytes. A large one is compared in pieces, which takes no memory. */
export async function fileHolds(file: string, bytes: Uint8Array): Promise<boolean> {
  const stats = lstatIfExists(file);
  if (!stats?.isFile() || stats.size !== bytes.length) return false;
  if (bytes.length <= SMALL_FILE_BYTES) return (await readIfExists(file, bytes.length))?.equals(bytes) ?? false;
  const handle = await ifExists(fs.open(file, "r"));
  if (!handle) return false;
  try {
    const piece = Buffer.allocUnsafe(SMALL_FILE_BYTES);
    for (let at = 0; ; ) {
      const { bytesRead } = await handle.read(piece, 0, piece.length, at);
      if (bytesRead === 0) return at === bytes.length;
      if (!piece.subarray(0, bytesRead).equals(bytes.subarray(at, at + bytesRead))) return false;
      at += bytesRead;
    }
  } finally {
    await handle.close();
  }
}

/** Waits until a file's bytes are on the disk. Windows syncs only a file that is open for writing. */
export async function syncFile(file: string, flags = "r+"): Promise<void> {
  const fd = nodeFs.openSync(file, flags);
  await syncOpenFile(fd).finally(() => nodeFs.closeSync(fd));
}

export function syncOpenFile(fd: number): Promise<void> {
  return new Promise((resolve, reject) => nodeFs.fsync(fd, (error) => (error ? reject(error) : resolve())));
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
  if (process.platform !== "win32") await ifExists(syncFile(dir, "r")).catch(logged(`Syncing ${dir}`));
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
