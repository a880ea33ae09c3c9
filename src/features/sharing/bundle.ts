import { keyOf } from "../../library/finder.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { hashOf } from "../../storage/blobs.ts";

/** Several times the largest published skills, and little enough to hold in memory between preview and import. */
const MAX_FILES = 1000;
const MAX_BYTES = 256 * 1024 * 1024;

/** Kept in an imported skill's folder. It describes that copy, so it never travels with the skill. */
export const SOURCE_FILE = ".drydock-source.json";
const LITTER = new Set([".git", "__macosx", ".ds_store", "thumbs.db", "__pycache__", SOURCE_FILE]);
const NOT_PORTABLE = /[\p{Cc}<>:"/\\|?*]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)|^$/iu;

/** A file on its way in or out. Links have been replaced by what they point to. */
export interface BundleFile {
  /** Relative, with forward slashes. */
  path: string;
  bytes: Uint8Array;
  executable: boolean;
}

/** The files of a folder or zip, checked against the limits as they are found and before any is read. */
export class Listing {
  private readonly files: { path: string; executable: boolean; read(): Promise<Uint8Array> }[] = [];
  private total = 0;

  get bytes(): number {
    return this.total;
  }

  add(path: string, size: number, mode: number, read: () => Promise<Uint8Array>): void {
    this.files.push({ path, executable: (mode & 0o100) !== 0, read });
    this.total += size;
    checkSize(this.files.length, this.total);
  }

  async read(): Promise<BundleFile[]> {
    const files: BundleFile[] = [];
    for (const { path, executable, read } of this.files) files.push({ path, executable, bytes: await read() });
    return files.sort((a, b) => (a.path < b.path ? -1 : 1));
  }
}

export function checkSize(files: number, bytes: number): void {
  if (files > MAX_FILES) throw tooLarge("It holds more than 1,000 files.");
  if (bytes > MAX_BYTES) throw tooLarge("It holds more than 256 MB.");
}

export function tooLarge(cause: string): DrydockError {
  return new DrydockError("library.too_large", `${cause} Leave out what the skill does not need.`);
}

export function escapes(file: string, kind: "path" | "link"): DrydockError {
  const message = `The ${kind} "${file}" leads outside the files that it came with. Put a plain file in its place.`;
  return new DrydockError("library.unsafe_path", message);
}

export function isLitter(file: string): boolean {
  return file.split("/").some((part) => LITTER.has(part.toLowerCase()));
}

/** Whether one part of a path means the same plain file on every system. */
export function isPortable(name: string): boolean {
  return !NOT_PORTABLE.test(name) && Buffer.byteLength(name) < 240;
}

/** Refuses names that would fail, or overwrite one another, on a teammate's system. */
export function checkNames(files: BundleFile[]): void {
  const keys = files.map(({ path }) => keyOf(path));
  const folders = new Set(keys.flatMap((key) => [...key.matchAll(/\//g)].map(({ index }) => key.slice(0, index))));
  for (const [at, { path }] of files.entries()) {
    if (!path.split("/").every(isPortable)) {
      throw new DrydockError("library.unsafe_path", `"${path}" is not a valid file name on every system. Rename it.`);
    }
    if (keys.indexOf(keyOf(path)) !== at || folders.has(keyOf(path))) {
      throw new DrydockError("library.unsafe_path", `Two entries are called "${path}", case aside. Rename one.`);
    }
  }
}

/** Equal for equal names and bytes. Modes are left out, since Windows has none. */
export function digestOf(files: BundleFile[]): string {
  return hashOf(JSON.stringify(files.map(({ path, bytes }) => [path, hashOf(bytes)]).sort()));
}

export function prefixed(prefix: string, files: BundleFile[]): BundleFile[] {
  return files.map((file) => ({ ...file, path: `${prefix}/${file.path}` }));
}
