import fs from "node:fs/promises";
import path from "node:path";
import ignore, { type Ignore } from "ignore";
import type { FileState } from "../file-state.ts";
import { Glob } from "../paths/glob.ts";
import { ancestorsOf, below, joinPath, nameOf, type Root, type Roots, within } from "../paths/roots.ts";
import { isInGit } from "../paths/special-names.ts";

export type Overlay = ReadonlyMap<string, FileState | null>;

/** The workspace's .gitignore files, drafted ones included. They count with or without a git repository. */
export class GitIgnores {
  private readonly lists = new Map<string, Promise<Ignore | undefined>>();
  private readonly outer = new Map<Root, Promise<OuterList[] | undefined>>();
  private readonly folders = new Map<string, Promise<boolean>>();

  /** `top`: the rules above this folder do not count, and it is not itself ignored. */
  private constructor(
    private readonly roots: Roots,
    private readonly overlay: Overlay,
    readonly top: string,
  ) {}

  /** For looking in `start`. Whoever names an ignored folder wants to see into it. */
  static async from(start: string, roots: Roots, overlay: Overlay): Promise<GitIgnores> {
    const whole = new GitIgnores(roots, overlay, "");
    return (await whole.ignores(start, true)) ? new GitIgnores(roots, overlay, start) : whole;
  }

  ignores(file: string, isFolder: boolean): Promise<boolean> {
    if (!isFolder) return this.decide(file, false);
    const known = this.folders.get(file) ?? this.decide(file, true);
    this.folders.set(file, known);
    return known;
  }

  /** Whether git's own view of this folder holds: it is part of a repository, and was not named though ignored. */
  async followsGit(root: Root): Promise<boolean> {
    return (await this.listsAround(root)) !== undefined;
  }

  private async listsAround(root: Root | undefined): Promise<OuterList[] | undefined> {
    if (!root || this.top !== "") return undefined;
    const known = this.outer.get(root) ?? outerLists(root.path);
    this.outer.set(root, known);
    return known;
  }

  private async decide(file: string, isFolder: boolean): Promise<boolean> {
    if (!below(this.top, file)) return false;
    const folders = [...ancestorsOf(file), ""].filter((dir) => below(this.top, dir) !== undefined);
    if (isInGit(nameOf(file)) || (await this.ignores(folders[0] ?? "", true))) return true;
    for (const dir of folders) {
      const verdict = (await this.listIn(dir))?.test(`${below(dir, file)}${isFolder ? "/" : ""}`);
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
    }
    const root = this.roots.rootOf(file);
    const rest = root && below(root.prefix, file);
    return rest ? ignoredBy((await this.listsAround(root)) ?? [], rest, isFolder) : false;
  }

  private listIn(dir: string): Promise<Ignore | undefined> {
    const known = this.lists.get(dir) ?? this.read(joinPath(dir, ".gitignore"), dir);
    this.lists.set(dir, known);
    return known;
  }

  private async read(file: string, dir: string): Promise<Ignore | undefined> {
    if (!this.roots.rootOf(dir)) return undefined;
    const bytes = this.overlay.has(file) ? this.overlay.get(file)?.bytes : await readRegular(this.roots.absolute(file));
    return bytes && parse(bytes);
  }
}

/** Rules from outside a workspace folder, and the way from their own folder down to it. */
interface OuterList {
  rules: Ignore;
  prefix: string;
}

/** What the enclosing repository ignores, nearest list first. Undefined without one, or if it ignores `dir` itself. */
async function outerLists(dir: string): Promise<OuterList[] | undefined> {
  const lists: OuterList[] = [];
  const add = async (folder: string, name: string) => {
    const bytes = await readRegular(path.join(folder, name));
    if (bytes) lists.push({ rules: parse(bytes), prefix: within(folder, dir) ?? "" });
  };
  let folder = dir;
  while (!(await fs.lstat(path.join(folder, ".git")).catch(() => undefined))) {
    if (path.dirname(folder) === folder) return undefined;
    folder = path.dirname(folder);
    await add(folder, ".gitignore");
  }
  await add(folder, ".git/info/exclude");
  // A home folder kept in git often ignores everything but a few dotfiles.
  return folder !== dir && ignoredBy(lists, "", true) ? undefined : lists;
}

function ignoredBy(lists: OuterList[], file: string, isFolder: boolean): boolean {
  const verdicts = lists.map(({ rules, prefix }) => rules.test(`${joinPath(prefix, file)}${isFolder ? "/" : ""}`));
  return verdicts.find(({ ignored, unignored }) => ignored || unignored)?.ignored ?? false;
}

function parse(bytes: Uint8Array): Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true }).add(new TextDecoder().decode(bytes));
}

async function readRegular(file: string): Promise<Uint8Array | undefined> {
  const stats = await fs.stat(file).catch(() => undefined);
  return stats?.isFile() ? fs.readFile(file).catch(() => undefined) : undefined;
}

/** A glob without a slash matches names at any depth. One with a slash counts from `start` or from the top. */
export function globFilter(glob: string | undefined, start: string): (file: string) => boolean {
  if (!glob) return () => true;
  const excludes = glob.startsWith("!") && !glob.startsWith("!(");
  const pattern = glob
    .slice(excludes ? 1 : 0)
    .replace(/\\(?=[\w*])/g, "/")
    .replace(/^(\.?\/)+/, "")
    .replace(/\/$/, "/**");
  if (!pattern) return () => true;
  const wanted = new Glob(pattern);
  return (file) => excludes !== [file, below(start, file), nameOf(file)].some((form) => form && wanted.matches(form));
}
