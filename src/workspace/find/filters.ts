import fs from "node:fs/promises";
import path from "node:path";
import ignore, { type Ignore } from "ignore";
import type { FileState } from "../file-state.ts";
import { ancestorsOf, below, joinPath, nameOf, type Root, type Roots, within } from "../paths/roots.ts";
import { isInGit } from "../paths/special-names.ts";

export type Overlay = ReadonlyMap<string, FileState | null>;

/** A name that only a rule for everything in a folder matches. */
const ANY_NAME = "\u0001";

/** The line that ignores a path, and the file that holds it. */
export interface IgnoreRule {
  file: string;
  pattern: string;
}

/** The workspace's .gitignore files, drafted ones included. They count with or without a git repository. */
export class GitIgnores {
  private readonly lists = new Map<string, Promise<Ignore | undefined>>();
  private readonly outer = new Map<Root, Promise<OuterList[] | undefined>>();
  private readonly folders = new Map<string, Promise<IgnoreRule | undefined>>();

  /** `top`: the rules above this folder do not count, and it is not itself ignored. */
  private constructor(
    private readonly roots: Roots,
    private readonly overlay: Overlay,
    readonly top: string,
  ) {}

  /** For looking in `start`. Whoever names a folder that is ignored, or whose contents all are, wants to see into it. */
  static async from(start: string, roots: Roots, overlay: Overlay): Promise<GitIgnores> {
    const whole = new GitIgnores(roots, overlay, "");
    const isTop = start === (roots.rootOf(start)?.prefix ?? "");
    if (isTop || !(await whole.ignoresContents(start))) return whole;
    const inside = new GitIgnores(roots, overlay, start);
    // Tools such as venv put a .gitignore that holds "*" in their own folder.
    if (await inside.ignoresContents(start)) inside.lists.set(start, Promise.resolve(undefined));
    return inside;
  }

  async ignores(file: string, isFolder: boolean): Promise<boolean> {
    return (await this.ruleFor(file, isFolder)) !== undefined;
  }

  ignoresContents(folder: string): Promise<boolean> {
    return this.ignores(joinPath(folder, ANY_NAME), false);
  }

  ruleFor(file: string, isFolder: boolean): Promise<IgnoreRule | undefined> {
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

  private async decide(file: string, isFolder: boolean): Promise<IgnoreRule | undefined> {
    if (!below(this.top, file)) return undefined;
    if (isInGit(nameOf(file))) return { file: "git", pattern: ".git" };
    const folders = [...ancestorsOf(file), ""].filter((dir) => below(this.top, dir) !== undefined);
    const inherited = await this.ruleFor(folders[0] ?? "", true);
    if (inherited) return inherited;
    for (const dir of folders) {
      const verdict = (await this.listIn(dir))?.checkIgnore(`${below(dir, file)}${isFolder ? "/" : ""}`);
      if (verdict?.ignored) return { file: joinPath(dir, ".gitignore"), pattern: verdict.rule?.pattern ?? "" };
      if (verdict?.unignored) return undefined;
    }
    const root = this.roots.rootOf(file);
    const rest = root && below(root.prefix, file);
    return rest ? outerRule((await this.listsAround(root)) ?? [], rest, isFolder) : undefined;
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
  file: string;
  rules: Ignore;
  prefix: string;
}

/** What the enclosing repository ignores, nearest list first. Undefined without one, or if it ignores `dir` itself. */
async function outerLists(dir: string): Promise<OuterList[] | undefined> {
  const lists: OuterList[] = [];
  const add = async (folder: string, name: string) => {
    const bytes = await readRegular(path.join(folder, name));
    const file = path.relative(dir, path.join(folder, name)).replaceAll(path.sep, "/");
    if (bytes) lists.push({ file, rules: parse(bytes), prefix: within(folder, dir) ?? "" });
  };
  let folder = dir;
  while (!(await fs.lstat(path.join(folder, ".git")).catch(() => undefined))) {
    if (path.dirname(folder) === folder) return undefined;
    folder = path.dirname(folder);
    await add(folder, ".gitignore");
  }
  await add(folder, ".git/info/exclude");
  // A home folder kept in git often ignores everything but a few dotfiles.
  return folder !== dir && outerRule(lists, "", true) ? undefined : lists;
}

function outerRule(lists: OuterList[], target: string, isFolder: boolean): IgnoreRule | undefined {
  for (const { file, rules, prefix } of lists) {
    const verdict = rules.checkIgnore(`${joinPath(prefix, target)}${isFolder ? "/" : ""}`);
    if (verdict.ignored) return { file, pattern: verdict.rule?.pattern ?? "" };
    if (verdict.unignored) break;
  }
  return undefined;
}

function parse(bytes: Uint8Array): Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true }).add(new TextDecoder().decode(bytes));
}

async function readRegular(file: string): Promise<Uint8Array | undefined> {
  const stats = await fs.stat(file).catch(() => undefined);
  return stats?.isFile() ? fs.readFile(file).catch(() => undefined) : undefined;
}
