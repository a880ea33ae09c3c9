import { execFile } from "node:child_process";
import type { Dirent } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { logged } from "../platform/log.ts";
import type { Pace } from "../platform/pace.ts";
import { ALL_VISIBLE, type Visible } from "../workspace/paths/path-rules.ts";
import { joinPath, nameOf, parentOf, type Root } from "../workspace/paths/roots.ts";
import { holdsToken, isSecret, mayHoldToken } from "../workspace/paths/special-names.ts";
import { isSettled, list, lstat, readText, stampAt, stampOf } from "./disk.ts";

/** Scratch even where no .gitignore says so. */
export const GENERATED_NAME = /(^|\/)(node_modules|__pycache__)($|\/)/;

export const VENV_NAMES = [".venv", "venv", "env"];

/** Whether a folder holds installed packages. */
export const isPackages = (dir: string): boolean =>
  path.basename(dir) === "node_modules" || Boolean(lstat(path.join(dir, "pyvenv.cfg")));

/** Whether a folder with these entries is a virtual environment, a cache or a build folder. */
export function isGenerated(entries: Pick<Dirent, "name">[]): boolean {
  const has = (name: string) => entries.some((entry) => entry.name === name);
  return has("pyvenv.cfg") || has("CACHEDIR.TAG") || (has("CMakeCache.txt") && !has("CMakeLists.txt"));
}

/** What a sandbox must know of the workspace before a command runs. Paths are canonical. */
export interface Survey {
  secrets: string[];
  /** What `visible` refuses, each folder standing for all that is in it. */
  hidden: string[];
  /** Every .git, folder or file. */
  repositories: string[];
  /** Installed packages, caches and build folders. They are not looked into: a package's cacert.pem is no secret. */
  generated: Set<string>;
  /** The files that git tracks, and the folders above them. */
  tracked: ReadonlySet<string>;
  /** Whether there was an entry at this path. */
  had(file: string): boolean;
}

interface Listing {
  stamp?: string;
  entries: Dirent[];
  folders: string[];
  secrets: string[];
  /** Secrets only while they hold a token, which the folder's time does not tell. */
  settings: string[];
  generated: boolean;
  repository: boolean;
}

/** Surveys a workspace again and again. A folder is listed only when its time says that its names have changed. */
export class Surveyor {
  private listings = new Map<string, Listing>();
  private tracked?: { stamp: string; paths: Promise<Set<string>> };

  constructor(
    private readonly roots: readonly Root[],
    /** Drydock's own storage, which may lie inside the workspace. */
    private readonly storage: string,
  ) {}

  async survey(pace: Pace, visible?: Visible): Promise<Survey> {
    const listings = new Map<string, Listing>();
    const found = { secrets: [], hidden: [], repositories: [], generated: new Set() } as Omit<
      Survey,
      "tracked" | "had"
    >;
    const visit = async (dir: string, absolute: string, isRoot: boolean) => {
      if (pace.due) await pace.rest();
      if (absolute === this.storage) return void found.hidden.push(dir);
      const listing = this.list(dir, absolute);
      listings.set(dir, listing);
      if (!isRoot && listing.generated) return void found.generated.add(dir);
      const hasToken = (file: string) => holdsToken(path.join(absolute, nameOf(file)));
      found.secrets.push(...listing.secrets, ...listing.settings.filter(hasToken));
      if (listing.repository) found.repositories.push(joinPath(dir, ".git"));
      const refused =
        visible && visible !== ALL_VISIBLE
          ? listing.entries.filter((each) => !isShown(dir, each, visible)).map(({ name }) => name)
          : [];
      for (const name of refused) found.hidden.push(joinPath(dir, name));
      for (const name of listing.folders) {
        if (!refused.includes(name)) await visit(joinPath(dir, name), absolute + path.sep + name, false);
      }
    };
    for (const root of this.roots) await visit(root.prefix, root.path, true);
    this.listings = listings;
    const had = (file: string) =>
      listings.get(parentOf(file))?.entries.some(({ name }) => joinPath(parentOf(file), name) === file) ?? false;
    return { ...found, had, tracked: await this.trackedPaths() };
  }

  private list(dir: string, absolute: string): Listing {
    const stats = lstat(absolute);
    const known = this.listings.get(dir);
    if (stats && known?.stamp === stampOf(stats)) return known;
    const entries = GENERATED_NAME.test(dir) ? [] : list(absolute);
    const files = entries.filter((entry) => !entry.isDirectory()).map(({ name }) => joinPath(dir, name));
    return {
      stamp: stats && isSettled(stats) ? stampOf(stats) : undefined,
      entries,
      folders: entries.filter((entry) => entry.isDirectory() && entry.name !== ".git").map(({ name }) => name),
      secrets: files.filter((file) => isSecret(file)),
      settings: files.filter(mayHoldToken),
      generated: GENERATED_NAME.test(dir) || isGenerated(entries),
      repository: entries.some(({ name }) => name === ".git"),
    };
  }

  private trackedPaths(): Promise<Set<string>> {
    const repositories = this.roots.flatMap((root) => {
      const own = enclosingGitFolder(root.path);
      return own ? [{ root, index: path.join(own, "index") }] : [];
    });
    const stamp = repositories.map(({ index }) => stampAt(index)).join();
    if (this.tracked?.stamp !== stamp) {
      this.tracked = { stamp, paths: listTracked(repositories.map(({ root }) => root)) };
    }
    return this.tracked.paths;
  }
}

const isShown = (dir: string, entry: Dirent, visible: Visible) =>
  entry.name === ".git" || visible(joinPath(dir, entry.name), entry.isDirectory());

async function listTracked(roots: Root[]): Promise<Set<string>> {
  const paths = new Set<string>();
  for (const root of roots) {
    // A repository's own settings could name a program as its file monitor.
    const args = ["-C", root.path, "-c", "core.fsmonitor=false", "ls-files", "-z"];
    const options = { cwd: path.dirname(process.execPath), maxBuffer: 2 ** 28, windowsHide: true };
    const listed = await promisify(execFile)("git", args, options).catch(logged("Listing the files that git tracks"));
    for (const name of listed?.stdout.split("\0") ?? []) {
      for (let file = joinPath(root.prefix, name); file && !paths.has(file); file = parentOf(file)) paths.add(file);
    }
  }
  return paths;
}

/** The folders behind a .git. In a worktree or a submodule it is a file that names them. */
export function gitFoldersOf(dotGit: string): { own: string; shared: string } {
  const pointer = /^gitdir: *(.+)/.exec(readText(dotGit) ?? "")?.[1]?.trim();
  const own = pointer ? path.resolve(path.dirname(dotGit), pointer) : dotGit;
  return { own, shared: path.resolve(own, readText(path.join(own, "commondir"))?.trim() ?? "") };
}

export function enclosingGitFolder(dir: string): string | undefined {
  if (lstat(path.join(dir, ".git"))) return gitFoldersOf(path.join(dir, ".git")).own;
  return path.dirname(dir) === dir ? undefined : enclosingGitFolder(path.dirname(dir));
}
