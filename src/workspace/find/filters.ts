import fs from "node:fs/promises";
import ignore, { type Ignore } from "ignore";
import picomatch from "picomatch";
import { DrydockError } from "../../protocol/errors.ts";
import type { FileState } from "../file-state.ts";
import { ancestorsOf, below, joinPath, nameOf, type Roots } from "../paths/roots.ts";
import { isInGit } from "../paths/special-names.ts";

export type Overlay = ReadonlyMap<string, FileState | null>;

/** Far beyond any real glob, and short enough to compile at once. */
const MAX_GLOB_CHARS = 1000;

/** The workspace's .gitignore files, drafted ones included. They count with or without a git repository. */
export class GitIgnores {
  private readonly lists = new Map<string, Promise<Ignore | undefined>>();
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

  private async decide(file: string, isFolder: boolean): Promise<boolean> {
    if (!below(this.top, file)) return false;
    const folders = [...ancestorsOf(file), ""].filter((dir) => below(this.top, dir) !== undefined);
    if (isInGit(nameOf(file)) || (await this.ignores(folders[0] ?? "", true))) return true;
    for (const dir of folders) {
      const verdict = (await this.listIn(dir))?.test(`${below(dir, file)}${isFolder ? "/" : ""}`);
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
    }
    return false;
  }

  private listIn(dir: string): Promise<Ignore | undefined> {
    const known = this.lists.get(dir) ?? this.read(joinPath(dir, ".gitignore"), dir);
    this.lists.set(dir, known);
    return known;
  }

  private async read(file: string, dir: string): Promise<Ignore | undefined> {
    if (!this.roots.rootOf(dir)) return undefined;
    const bytes = this.overlay.has(file) ? this.overlay.get(file)?.bytes : await readRegular(this.roots.absolute(file));
    return bytes && ignore({ ignorecase: false, allowRelativePaths: true }).add(new TextDecoder().decode(bytes));
  }
}

async function readRegular(file: string): Promise<Uint8Array | undefined> {
  const stats = await fs.stat(file).catch(() => undefined);
  return stats?.isFile() ? fs.readFile(file).catch(() => undefined) : undefined;
}

/** A glob without a slash matches names at any depth. One with a slash counts from `start` or from the top. */
export function globFilter(glob: string | undefined, start: string): (file: string) => boolean {
  if (!glob) return () => true;
  if (glob.length > MAX_GLOB_CHARS)
    throw new DrydockError("glob.invalid", "The glob is too long. Use one like src/**/*.ts.");
  const excludes = glob.startsWith("!") && !glob.startsWith("!(");
  const pattern = glob
    .slice(excludes ? 1 : 0)
    .replace(/\\(?=[\w*])/g, "/")
    .replace(/^(\.?\/)+/, "")
    .replace(/\/$/, "/**");
  if (!pattern) return () => true;
  const matches = picomatch(pattern, { dot: true });
  return (file) => excludes !== [file, below(start, file), nameOf(file)].some((form) => form && matches(form));
}
