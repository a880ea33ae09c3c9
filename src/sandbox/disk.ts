import fs, { type Dirent, type Stats } from "node:fs";
import path from "node:path";
import { codeOf } from "../protocol/errors.ts";
import { type FileState, isLink, modeOf } from "../workspace/file-state.ts";

// These are synchronous, which is several times cheaper over a large tree. None follows a link at the end of a path.

/** A path that is gone, leads nowhere, or may not be looked at. */
const OUT_OF_REACH = new Set(["ENOENT", "ENOTDIR", "EISDIR", "ELOOP", "EACCES", "EPERM", "EINVAL", "ENAMETOOLONG"]);

/** What Node puts in a name for bytes that are not UTF-8. No path that is a string leads to such a file. */
export const NOT_UTF8 = "\ufffd";

/** Undefined where the path is out of reach. Any other error is thrown. */
export function ifReachable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (OUT_OF_REACH.has(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

export const lstat = (file: string): Stats | undefined =>
  ifReachable(() => fs.lstatSync(file, { throwIfNoEntry: false }));

/** Most paths that are asked about are missing, and an exception costs far more than a look. */
export const realPath = (file: string): string | undefined =>
  fs.existsSync(file) ? ifReachable(() => fs.realpathSync.native(file)) : undefined;

export const list = (dir: string): Dirent[] => ifReachable(() => fs.readdirSync(dir, { withFileTypes: true })) ?? [];

/** Follows links. A pipe, which would block, counts as missing. */
export const readText = (file: string): string | undefined =>
  ifReachable(() =>
    fs.statSync(file, { throwIfNoEntry: false })?.isFile() ? fs.readFileSync(file, "utf8") : undefined,
  );

/** What Drydock noted in a file of its own. A damaged note is no note, and only costs time. */
export function readNote<T>(file: string): T | undefined {
  try {
    return JSON.parse(readText(file) ?? "null") ?? undefined;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** Differs after any write. A program can set the modification time back, but not the change time. */
export function stampOf({ size, mtimeMs, ctimeMs, ino }: Stats): string {
  return `${size}:${Math.round(mtimeMs * 1000)}:${Math.round(ctimeMs * 1000)}:${ino}`;
}

export function stampAt(file: string): string {
  const stats = lstat(file);
  return stats ? stampOf(stats) : "";
}

/** Whether the file's clock has moved on, so that another write could not leave the stamp as it is. */
export function isSettled(stats: { ctimeMs: number }): boolean {
  return Date.now() - stats.ctimeMs > tickOf(stats);
}

/** How far the clock of this file's disk may lag, in ms. Some count only every second second. */
export function tickOf({ ctimeMs }: { ctimeMs: number }): number {
  return ctimeMs % 1000 === 0 ? 2100 : 50;
}

/** `stats` are those of a file or a link. */
export function readState(file: string, stats: Stats): FileState {
  const bytes = stats.isSymbolicLink() ? fs.readlinkSync(file, "buffer") : fs.readFileSync(file);
  return { bytes, mode: modeOf(stats) };
}

/** Creates a file or a link where nothing is. Its time is later than that of any output built so far. */
export function createFresh(file: string, state: FileState): void {
  if (isLink(state)) fs.symlinkSync(Buffer.from(state.bytes), file);
  else {
    fs.writeFileSync(file, state.bytes, { flag: "wx" });
    if (state.mode !== undefined) fs.chmodSync(file, state.mode);
    // The disk's clock is coarser than this one, and may give the time of an output that was just built.
    const now = (Date.now() + 1) / 1000;
    fs.utimesSync(file, now, now);
  }
}

/** Lists a folder of the sandbox's own, which a command may have locked. */
export function listOwn(dir: string): Dirent[] {
  if (process.platform !== "win32" && (fs.lstatSync(dir).mode & 0o700) !== 0o700) fs.chmodSync(dir, 0o755);
  return fs.readdirSync(dir, { withFileTypes: true });
}

/** Deletes a file, a link or a folder, following no link. */
export async function removeAll(file: string): Promise<void> {
  const stats = lstat(file);
  if (!stats && path.basename(file).includes(NOT_UTF8)) removeByBytes(file);
  if (!stats) return;
  if (!stats.isDirectory()) return fs.unlinkSync(file);
  const entries = listOwn(file);
  for (const entry of entries) if (entry.isDirectory()) await removeAll(file + path.sep + entry.name);
  if (entries.every((entry) => entry.isDirectory())) return fs.promises.rmdir(file);
  await fs.promises.rm(file, { recursive: true, force: true, maxRetries: 3 });
}

function removeByBytes(file: string): void {
  const dir = path.dirname(file);
  const names = ifReachable(() => fs.readdirSync(dir, "buffer"))?.filter((name) => `${name}` === path.basename(file));
  for (const name of names ?? []) fs.rmSync(Buffer.concat([Buffer.from(dir + path.sep), name]), { recursive: true });
}

export const SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin";

/** The first program of that name in the folders of a PATH. */
export function findProgram(name: string, searchPath = ""): string | undefined {
  const files = searchPath.split(path.delimiter).flatMap((dir) => (path.isAbsolute(dir) ? [path.join(dir, name)] : []));
  return files.find((file) => ifReachable(() => fs.accessSync(file, fs.constants.X_OK) ?? fs.statSync(file).isFile()));
}
