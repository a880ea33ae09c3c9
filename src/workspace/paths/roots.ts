import fs from "node:fs/promises";
import path from "node:path";
import { DrydockError } from "../../protocol/errors.ts";
import { foldCase } from "../file-state.ts";

export interface Folder {
  name: string;
  path: string;
}

export interface Root extends Folder {
  /** The canonical path of the folder itself: its name in a multi-root workspace, else "". */
  prefix: string;
  foldsCase: boolean;
}

/** Joins canonical paths, of which "" is the top. */
export const joinPath = (dir: string, name: string): string => (dir && name ? `${dir}/${name}` : dir || name);

export const parentOf = (file: string): string => file.slice(0, Math.max(file.lastIndexOf("/"), 0));

export const nameOf = (file: string): string => file.slice(file.lastIndexOf("/") + 1);

/** The folders above a canonical path, nearest first, without the top. */
export function ancestorsOf(file: string): string[] {
  const parent = parentOf(file);
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}

/** The rest of a canonical path below `dir`: "" for `dir` itself, undefined if it is elsewhere. */
export function below(dir: string, file: string): string | undefined {
  if (!dir) return file;
  return file === dir || file.startsWith(`${dir}/`) ? file.slice(dir.length + 1) : undefined;
}

/** The same for absolute paths; the rest has forward slashes. */
export function within(dir: string, file: string): string | undefined {
  const rest = path.relative(dir, file);
  if (rest === ".." || rest.startsWith(`..${path.sep}`) || path.isAbsolute(rest)) return undefined;
  return rest.split(path.sep).join("/");
}

/** The workspace's folders, and the mapping between canonical and absolute paths. */
export class Roots {
  private constructor(
    readonly all: Root[],
    /** Every way to spell a root, deepest first, so that a nested folder owns its files. */
    private readonly spellings: { path: string; root: Root }[],
  ) {}

  static async open(folders: Folder[]): Promise<Roots> {
    if (folders.length === 0) throw new DrydockError("workspace.none", "No folder is open. Open a folder first.");
    const all: Root[] = [];
    const spellings = [];
    for (const folder of folders) {
      const real = await realFolder(folder.path);
      let root = all.find((other) => other.path === real);
      if (!root) {
        const name = uniqueName(folder.name, all);
        root = { name, path: real, prefix: name, foldsCase: await foldsCase(real) };
        all.push(root);
      }
      spellings.push({ path: real, root }, { path: path.resolve(folder.path), root });
    }
    if (all.length === 1) for (const root of all) root.prefix = "";
    return new Roots(
      all,
      spellings.sort((a, b) => b.path.length - a.path.length),
    );
  }

  /** Undefined for the top of a multi-root workspace, and for an unknown first segment. */
  rootOf(file: string): Root | undefined {
    return this.all.find((root) => below(root.prefix, file) !== undefined);
  }

  absolute(file: string): string {
    const root = this.rootOf(file);
    if (root) return path.join(root.path, below(root.prefix, file) ?? "");
    const names = this.all.map(({ name }) => `${name}/`).join(", ");
    throw new DrydockError(
      "path.unknown_root",
      `${file || "."} is in none of this workspace's folders. Start the path with one of: ${names}`,
    );
  }

  relative(absolute: string): string | undefined {
    for (const { path: dir, root } of this.spellings) {
      const rest = within(dir, absolute);
      if (rest !== undefined) return joinPath(root.prefix, rest);
    }
    return undefined;
  }
}

async function realFolder(dir: string): Promise<string> {
  const stats = await fs.stat(dir).catch(() => undefined);
  if (stats?.isDirectory()) return fs.realpath(dir);
  throw new DrydockError(
    "workspace.missing",
    `${dir} ${stats ? "is not a folder" : "does not exist or cannot be read"}. Choose an existing folder.`,
  );
}

function uniqueName(wanted: string, taken: Root[]): string {
  const base = wanted.replace(/[\\/]|^\.*$/g, "-");
  let name = base;
  for (let n = 2; taken.some((root) => foldCase(root.name) === foldCase(name)); n++) name = `${base}-${n}`;
  return name;
}

/** Asks the disk, without writing to it, whether the folder answers to its name in the other case. */
async function foldsCase(dir: string): Promise<boolean> {
  const name = path.basename(dir);
  const other = name === name.toUpperCase() ? name.toLowerCase() : name.toUpperCase();
  if (other === name) return process.platform !== "linux";
  const [one, two] = await Promise.all(
    [dir, path.join(path.dirname(dir), other)].map((file) => fs.lstat(file).catch(() => undefined)),
  );
  return two !== undefined && one?.ino === two.ino;
}
