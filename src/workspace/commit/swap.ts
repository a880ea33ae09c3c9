import fs from "node:fs";
import { codeOf } from "../../protocol/errors.ts";
import { lstatIfExists, syncOpenFile, whenFree, writeNew } from "../../storage/files.ts";
import { type FileState, isLink, sameBytes } from "../file-state.ts";

// A plain rename over a file would destroy a save made just before it, and moving the file away first would let an
// appender start a new one under its name. So the file gets a second name, and then its successor is renamed over the
// first. The name is never absent, and whatever was written to the old file can be found under the second name.

/** What FAT, exFAT and some network and container mounts answer when asked for a hard link. */
const NO_HARD_LINKS = ["EPERM", "ENOTSUP", "EOPNOTSUPP", "ENOSYS", "EMLINK", "EISDIR", "EINVAL", "EACCES"];

/** Writes a version beside its destination, with the owner of the file that it replaces. */
export async function stage(temp: string, file: FileState, owner?: { uid: number; gid: number }): Promise<void> {
  if (isLink(file)) return fs.promises.symlink(Buffer.from(file.bytes), temp);
  await writeNew(temp, file.bytes, file.mode === undefined ? 0o666 : 0o600);
  const own = fs.lstatSync(temp);
  if (owner && (owner.uid !== own.uid || owner.gid !== own.gid))
    ifSupported(() => fs.chownSync(temp, owner.uid, owner.gid));
  const { mode } = file;
  if (mode !== undefined) ifSupported(() => fs.chmodSync(temp, mode));
}

/** Disks without owners or modes refuse to set them, and have none to lose. */
function ifSupported(change: () => void): void {
  try {
    change();
  } catch (error) {
    if (!["EPERM", "ENOTSUP", "ENOSYS", "EINVAL"].includes(codeOf(error) ?? "")) throw error;
  }
}

/**
 * Keeps what is at `file` under the name `aside`, and puts `next` in its place. Without `aside` the name must be free;
 * without `next` it is left free. False, and no change, if someone else removed, took or rewrote the file first.
 */
export async function swap(file: string, { aside, next }: { aside?: string; next?: string }): Promise<boolean> {
  try {
    return await whenFree(() => {
      if (aside && next) return replace(file, aside, next);
      if (aside) fs.renameSync(file, aside);
      else if (next) linkExclusively(next, file);
      return true;
    });
  } catch (error) {
    if (["ENOENT", "EEXIST", "ENOTDIR"].includes(codeOf(error) ?? "")) return false;
    throw error;
  }
}

/** Synchronous, so that nothing of this process runs between the link and the rename. */
function replace(file: string, aside: string, next: string): boolean {
  const seen = fs.lstatSync(file);
  if (seen.isDirectory()) return false;
  const isLinked = tryLink(file, aside, seen);
  let replaced = false;
  try {
    if (!isLinked) {
      // A copy does not follow later writes, so the file must be seen not to have had any.
      fs.copyFileSync(file, aside);
      const now = fs.lstatSync(file);
      if (now.size !== seen.size || now.mtimeMs !== seen.mtimeMs || now.ino !== seen.ino) return false;
    }
    fs.renameSync(next, file);
    replaced = true;
    return true;
  } finally {
    if (!replaced) fs.rmSync(aside, { force: true });
  }
}

function linkExclusively(from: string, to: string): void {
  if (tryLink(from, to, fs.lstatSync(from))) return;
  if (lstatIfExists(to)) throw Object.assign(new Error(`${to} exists`), { code: "EEXIST" });
  fs.renameSync(from, to);
}

/** False on a disk without hard links. A symbolic link is made anew, since macOS would link its target. */
function tryLink(from: string, to: string, stats: fs.Stats): boolean {
  if (stats.isSymbolicLink()) {
    fs.symlinkSync(fs.readlinkSync(from, "buffer"), to);
    return true;
  }
  try {
    fs.linkSync(from, to);
    return true;
  } catch (error) {
    if (NO_HARD_LINKS.includes(codeOf(error) ?? "")) return false;
    throw error;
  }
}

/** Rewrites a file that must keep its inode. False, and no change, unless it holds `expected`. */
export async function overwrite(file: string, expected: Uint8Array, next: FileState): Promise<boolean> {
  const handle = await fs.promises.open(file, "r+");
  try {
    if (!sameBytes(fs.readFileSync(handle.fd), expected)) return false;
    // Truncating last means that an interrupted write leaves only bytes of the two versions: see isTorn.
    for (let done = 0; done < next.bytes.length; ) {
      done += fs.writeSync(handle.fd, next.bytes, done, next.bytes.length - done, done);
    }
    if (next.bytes.length < expected.length) fs.ftruncateSync(handle.fd, next.bytes.length);
    const { mode } = next;
    if (mode !== undefined) ifSupported(() => fs.fchmodSync(handle.fd, mode));
    await syncOpenFile(handle.fd);
    return true;
  } finally {
    await handle.close();
  }
}

/** Whether `bytes` is what an `overwrite` between the two versions leaves when it is cut short. */
export function isTorn(bytes: Uint8Array, one: Uint8Array, other: Uint8Array): boolean {
  if (bytes.length < Math.min(one.length, other.length)) return false;
  return bytes.every((byte, index) => byte === one[index] || byte === other[index]);
}
