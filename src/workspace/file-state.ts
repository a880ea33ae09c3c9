import fs, { type Stats } from "node:fs";
import path from "node:path";
import { breathe } from "../platform/pace.ts";
import { codeOf, DrydockError } from "../protocol/errors.ts";
import { fileHolds, ifExists, ifExistsSync, lstatIfExists, readIfExists } from "../storage/files.ts";
import { MAX_FILE_BYTES } from "./limits.ts";

/** The mode of a symbolic link, whose bytes are the name of its target. */
export const LINK_MODE = 0o120000;

/** One version of a file. Null stands for no such file. */
export interface FileState {
  bytes: Uint8Array;
  /** Permission bits, or LINK_MODE. A new file without any gets the system's default. */
  mode?: number;
  /** Set when the bytes are those of an unsaved document. */
  buffer?: { path: string; text: string };
}

export const isLink = (file: { mode?: number } | null | undefined): boolean => file?.mode === LINK_MODE;

export const modeOf = (stats: Stats): number => (stats.isSymbolicLink() ? LINK_MODE : stats.mode & 0o7777);

export function sameBytes(a: Uint8Array | null | undefined, b: Uint8Array | null | undefined): boolean {
  return a && b ? Buffer.compare(a, b) === 0 : !a && !b;
}

/** Equal but for permissions. */
export function sameContent(a: FileState | null, b: FileState | null): boolean {
  return isLink(a) === isLink(b) && sameBytes(a?.bytes, b?.bytes);
}

/** Whether `dir` is a folder that is reached through no link. */
export async function isRealPath(dir: string): Promise<boolean> {
  await breathe();
  const real = ifExistsSync(() => fs.realpathSync.native(dir));
  // Only a disk that folds case can answer with another spelling.
  return real === dir || (real !== undefined && foldCase(real) === foldCase(dir));
}

export const foldCase = (name: string): string => name.normalize("NFC").toLowerCase();

/** Like lstat, but nothing lies beyond a link: a folder may have become one since the path was resolved. */
export async function statDisk(file: string): Promise<Stats | undefined> {
  return (await isRealPath(path.dirname(file))) ? lstatIfExists(file) : undefined;
}

/** What is at a resolved path, following no link. A folder counts as no file. `name` is for messages. */
export async function readDisk(file: string, name = file): Promise<FileState | null> {
  const stats = await statDisk(file);
  if (!stats || stats.isDirectory()) return null;
  if (!stats.isSymbolicLink()) refuseSpecial(stats, name);
  refuseLarge(stats.size, name);
  const bytes = await (stats.isFile()
    ? readIfExists(file, stats.size)
    : ifExists(fs.promises.readlink(file, "buffer")));
  return bytes ? { bytes, mode: modeOf(stats) } : null;
}

/** Whether what is at a resolved path has this content, whatever its permissions. Null asks whether no file is. */
export async function diskHolds(file: string, expected: FileState | null): Promise<boolean> {
  const stats = await statDisk(file);
  if (!expected || !stats) return !expected && (!stats || stats.isDirectory());
  if (!isLink(expected)) return fileHolds(file, expected.bytes);
  return stats.isSymbolicLink() && sameContent(await readDisk(file), expected);
}

export function refuseSpecial(stats: Stats, name: string): void {
  if (!stats.isFile()) throw specialFile(name);
}

export function specialFile(name: string): DrydockError {
  return new DrydockError("file.special", `${name} is a pipe, socket or device, not a file. Choose a regular file.`);
}

export function refuseLarge(size: number, name: string): void {
  if (size <= MAX_FILE_BYTES) return;
  throw new DrydockError(
    "file.too_large",
    `${name} is ${Math.ceil(size / 2 ** 20)} MB, over the ${MAX_FILE_BYTES / 2 ** 20} MB limit for editing, deleting or loading a file whole. It can be searched and read in ranges; use run_command to change it.`,
  );
}

/** What may stand in a file's way, or stop it being read or written, in words for a person. */
export function explainSystemError(error: unknown): string | undefined {
  const reasons: Record<string, string> = {
    ENOSPC: "the disk is full. Free some space",
    EDQUOT: "the disk quota is used up. Free some space",
    EACCES: "permission was denied. Change the permissions",
    EPERM: "the system did not permit it. Check the permissions, close programs that hold the file",
    EROFS: "the disk is read-only. Make it writable",
    EBUSY: "the file is in use. Close the program that holds it",
    ENAMETOOLONG: "the name is too long. Shorten it",
  };
  return reasons[codeOf(error) ?? ""];
}
