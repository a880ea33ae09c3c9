import fs from "node:fs";
import { codeOf } from "../../protocol/errors.ts";
import { whenFree, writeNew } from "../../storage/files.ts";
import { type FileState, isLink, sameBytes } from "../file-state.ts";

// A rename over a file would destroy a save made just before it. So the file is first moved aside, where it can be
// compared at leisure, and its successor is linked in, which fails if the name has been taken again. The two calls are
// synchronous so that the name is free for microseconds only.

/** What FAT, exFAT and some network and container mounts answer when asked for a hard link. */
const NO_HARD_LINKS = ["EPERM", "ENOTSUP", "EOPNOTSUPP", "ENOSYS", "EMLINK", "EISDIR", "EINVAL", "EACCES"];

/** Writes a version beside its destination, with the owner of the file that it replaces. */
export async function stage(temp: string, file: FileState, owner?: { uid: number; gid: number }): Promise<void> {
  if (isLink(file)) return fs.promises.symlink(Buffer.from(file.bytes), temp);
  await writeNew(temp, file.bytes, file.mode === undefined ? 0o666 : 0o600);
  // Disks without owners or modes refuse these, and have none to lose.
  if (owner) await fs.promises.chown(temp, owner.uid, owner.gid).catch(unlessUnsupported);
  if (file.mode !== undefined) await fs.promises.chmod(temp, file.mode).catch(unlessUnsupported);
}

function unlessUnsupported(error: unknown): void {
  if (!["EPERM", "ENOTSUP", "ENOSYS", "EINVAL"].includes(codeOf(error) ?? "")) throw error;
}

/** Moves `file` to `aside`, then gives its name to `next`. False if someone else removed or took the name first. */
export async function swap(file: string, { aside, next }: { aside?: string; next?: string }): Promise<boolean> {
  let moved = aside === undefined;
  try {
    await whenFree(() => {
      if (aside && !moved) fs.renameSync(file, aside);
      moved = true;
      if (next) linkExclusively(next, file);
    });
    return true;
  } catch (error) {
    if (["ENOENT", "EEXIST", "ENOTDIR"].includes(codeOf(error) ?? "")) return false;
    throw error;
  }
}

function linkExclusively(from: string, to: string): void {
  if (fs.lstatSync(from).isSymbolicLink()) {
    fs.symlinkSync(fs.readlinkSync(from, "buffer"), to);
    return;
  }
  try {
    fs.linkSync(from, to);
  } catch (error) {
    if (!NO_HARD_LINKS.includes(codeOf(error) ?? "")) throw error;
    if (fs.lstatSync(to, { throwIfNoEntry: false })) throw Object.assign(new Error(`${to} exists`), { code: "EEXIST" });
    fs.renameSync(from, to);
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
    fs.ftruncateSync(handle.fd, next.bytes.length);
    if (next.mode !== undefined) await handle.chmod(next.mode).catch(unlessUnsupported);
    await handle.sync();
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
