import { createHash, randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { logged } from "../../platform/log.ts";
import { isInGit } from "../../workspace/paths/special-names.ts";
import type { Changes, Layout, Plan } from "../back-end.ts";
import { list, lstat, readNote, readText, removeAll } from "../disk.ts";
import { commandEnv } from "../processes/command-env.ts";
import { isPackages } from "../survey.ts";
import {
  type Comparison,
  type CopiedFolder,
  compare,
  type Difference,
  isFolder,
  loadCopied,
  saveCopied,
} from "./copied.ts";
import { dropNode } from "./nodes.ts";
import { Relocation } from "./relocation.ts";
import { type SnapshotOptions, takeSnapshot } from "./scan.ts";
import { StatCache } from "./stat-cache.ts";
import { BACKGROUND, Sync } from "./sync.ts";

/** How often to start again when files change while they are being copied. */
const SYNC_ATTEMPTS = 3;
/** Saving this many notes costs about as much as a few syncs copying one small file again. */
const NOTES_PER_COPY = 500;
/** These would lead git to the real repository, and cargo to the user's own builds. */
const REAL_PLACES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY)$|^CARGO_(BUILD_)?TARGET_DIR$/;
/** These tools would notice that the project has moved, and install it again before every command. */
const NO_INSTALLS = { pnpm_config_verify_deps_before_run: "false", UV_NO_SYNC: "1" };
/** Deep enough for the packages of a monorepo. */
const MAX_PACKAGES_DEPTH = 4;
const KEPT_AS_IS = /^(HOME|USERPROFILE|DRYDOCK_HOME)$/i;

/** What every scan of the workspace shares. */
export type Scanning = Pick<SnapshotOptions, "storage" | "cache">;

/** What this process knows of a copy. It holds while the copy's `turn` file names it, so until another has used it. */
interface Known {
  turn: string;
  copied: CopiedFolder;
  cache: StatCache;
  /** What commands did to it, if that was found after the last of them had ended. */
  differences?: Difference[];
  /** What the last foreground command changed. */
  written?: Set<string>;
  unsaved: boolean;
}

/** The copy back end: the workspace and the draft are copied to another path, and kept up to date there. */
export class Copies {
  private readonly known = new Map<string, Known>();

  constructor(private readonly scanning: Scanning) {}

  async open(plan: Plan): Promise<Layout> {
    const dir = fs.realpathSync.native(plan.slot.dir);
    const turnFile = path.join(dir, "turn");
    const remembered = this.known.get(dir);
    this.known.delete(dir);
    const known: Known =
      remembered && remembered.turn === readText(turnFile)
        ? remembered
        : { turn: "", copied: await loadCopied(notesFile(dir), plan.pace), cache: new StatCache(dir), unsaved: false };
    known.turn = randomBytes(8).toString("hex");
    fs.writeFileSync(turnFile, known.turn);
    this.known.set(dir, known);
    const copy = new Copy(plan, dir, known, this.scanning);
    await copy.sync();
    return copy;
  }

  async dispose(): Promise<void> {
    for (const [dir, { turn, copied, unsaved }] of this.known) {
      if (unsaved && turn === readText(path.join(dir, "turn")))
        await saveCopied(notesFile(dir), copied).catch(logged("Saving a copy's notes"));
    }
  }
}

const notesFile = (dir: string) => path.join(dir, "copied.jsonl");
/** In a slot of installs: where in the workspace its folders of packages belong. */
const packagesFile = (dir: string) => path.join(dir, "packages.json");

class Copy implements Layout {
  leftOut: Layout["leftOut"] = [];
  unsteady: string[] = [];
  private readonly paths: Relocation;

  constructor(
    private readonly plan: Plan,
    private readonly dir: string,
    private readonly known: Known,
    private readonly scanning: Scanning,
  ) {
    const tmp = plan.confined || plan.options.chat ? plan.access.tmp : undefined;
    this.paths = new Relocation(path.join(dir, "fs"), plan.workspace.files.roots.all, path, tmp);
  }

  relocate = (text: string) => this.paths.command(text, this.plan.access.home);
  pathOf = (absolute: string) => this.paths.path(absolute);
  readable = (output: string) => this.paths.readable(output);
  original = (bytes: Uint8Array) => this.paths.original(bytes);
  has = (file: string) => Boolean(lstat(this.fileOf(file)));
  fileOf = (file: string) => this.paths.path(this.plan.workspace.absolute(file));

  launch([file = "", ...args]: string[], cwd: string, base: NodeJS.ProcessEnv) {
    this.known.differences = undefined;
    const { paths, plan } = this;
    const kept = Object.entries({ VIRTUAL_ENV: poetryEnvironment(cwd, base, plan.access.home), ...base }).filter(
      ([name]) => !REAL_PLACES.test(name),
    );
    const moved = kept.map(([name, value]) => [name, KEPT_AS_IS.test(name) ? value : value && paths.text(value)]);
    const env = {
      ...Object.fromEntries(moved),
      ...(plan.options.purpose !== "install" && NO_INSTALLS),
      // Bytecode is trusted by size and whole seconds, and would be written into the user's environment if that is elsewhere.
      PYTHONDONTWRITEBYTECODE: "1",
      GIT_CEILING_DIRECTORIES: this.dir,
      PWD: paths.path(cwd),
    };
    const venvRoots = [cwd, ...plan.workspace.folders.slice(0, 1).map((folder) => folder.path)].map((dir) =>
      paths.path(dir),
    );
    return { file, args, cwd: env.PWD, env: commandEnv(env, venvRoots) };
  }

  async sync(): Promise<void> {
    const { plan, known, paths } = this;
    const { workspace, pace, slot } = plan;
    if (!lstat(paths.top)?.isDirectory()) {
      await removeAll(paths.top);
      fs.mkdirSync(paths.top);
      known.copied.children.clear();
    }
    if (slot.stale || plan.installsChanged) plan.slots.discard(path.join(this.dir, "home"));
    const isShared = plan.slots.pinned.some(({ dir }) => dir === slot.dir);
    const scratch = slot.stale ? "all" : plan.installsChanged || plan.options.resetPackages ? "packages" : "none";
    const differences = (scratch === "none" && !isShared && known.differences) || (await this.differences(scratch));
    known.differences = undefined;
    const rules = await plan.rules();
    const installs = plan.installs && fs.realpathSync.native(plan.installs.dir);
    const theirs = installs ? new Relocation(path.join(installs, "fs"), workspace.files.roots.all) : undefined;
    const places = (installs && readNote<string[]>(packagesFile(installs))) || [];
    const packages = new Map(theirs ? places.map((place) => [place, theirs.path(place)]) : []);

    let [work, size] = [0, 0];
    for (let attempt = 0; attempt < SYNC_ATTEMPTS && (attempt === 0 || this.unsteady.length > 0); attempt++) {
      const { top, outerPackages, leftOut } = await takeSnapshot(workspace, plan.files, {
        pace,
        ...this.scanning,
        packages,
      });
      const sync = new Sync({
        ...{ paths, packagesTop: theirs?.top, outerPackages, reset: slot.stale, pace },
        isScratch: async (place) => rules.isScratch(workspace.relative(place) ?? "", false),
      });
      for (const file of plan.absent.map((each) => workspace.absolute(each))) dropNode(top, file, path.dirname(file));
      for (const difference of attempt === 0 ? differences : []) {
        const { file, parent, stats } = difference;
        const noted = parent.children.get(path.basename(file));
        const isServers = isShared && stats && (!noted || noted.source === BACKGROUND) && !this.wasWritten(difference);
        if (isServers) parent.children.set(path.basename(file), { source: BACKGROUND, times: [0, 0] });
        else await sync.undo(difference);
      }
      known.unsaved = true;
      await sync.run(top, known.copied);
      for (const file of plan.absent) await sync.clear(this.fileOf(file));
      this.unsteady = sync.moved;
      this.leftOut = [...leftOut, ...sync.unreadable.map((file) => ({ path: file, reason: "unreadable" }))];
      [work, size] = [work + sync.work, sync.size];
    }
    if (work * NOTES_PER_COPY <= size) return;
    await saveCopied(notesFile(this.dir), known.copied);
    known.unsaved = false;
  }

  async findChanges(changes: Changes): Promise<void> {
    const since = changes.ignoredSince;
    const differences = await this.differences(
      since === undefined ? "none" : "all",
      ({ file, path: canonical, stats, parent, isScratch }) => {
        const noted = parent.children.get(path.basename(file));
        if (canonical === undefined || noted?.source === BACKGROUND || (!stats && isFolder(noted))) return;
        // Git refreshes its index when it only reads.
        if (isInGit(canonical)) changes.wroteToGit ||= !/\/index$/.test(canonical) && !isScratch;
        else if (!isScratch || (stats?.ctimeMs ?? lstat(path.dirname(file))?.mtimeMs ?? 0) >= (since ?? 0))
          changes.add(canonical, stats ?? null);
      },
    );
    if (changes.isFinal) {
      this.known.differences = differences.filter(({ isScratch }) => !isScratch);
      this.known.written = new Set(changes.paths.keys());
    }
  }

  async close(): Promise<void> {
    if (this.plan.options.purpose !== "install") return;
    const { paths, plan } = this;
    const find = (place: string, depth: number): string[] =>
      list(paths.path(place)).flatMap((entry) => {
        const inner = path.join(place, entry.name);
        if (!entry.isDirectory() || entry.name === ".git") return [];
        return isPackages(paths.path(inner)) ? [inner] : depth > 0 ? find(inner, depth - 1) : [];
      });
    const places = plan.workspace.folders.flatMap((folder) => find(folder.path, MAX_PACKAGES_DEPTH));
    fs.writeFileSync(packagesFile(this.dir), JSON.stringify(places));
  }

  /** Whether the last foreground command wrote it, rather than a server. */
  private wasWritten({ path: canonical }: Difference): boolean {
    return (
      canonical !== undefined &&
      (this.known.written?.has(canonical) || this.plan.files.has(canonical) || isInGit(canonical))
    );
  }

  private async differences(scratch: Comparison["scratch"], each?: Comparison["found"]): Promise<Difference[]> {
    const { paths, plan } = this;
    const differences: Difference[] = [];
    await compare(paths.top, this.known.copied, {
      roots: new Map(plan.workspace.files.roots.all.map((root) => [paths.path(root.path), root.prefix])),
      rules: await plan.rules(),
      scratch,
      pace: plan.pace,
      cache: this.known.cache,
      found(difference) {
        differences.push(difference);
        each?.(difference);
      },
    });
    return differences;
  }
}

/** Poetry names a project's environment after the project's path, so in a copy it would make a new, empty one. */
function poetryEnvironment(project: string, env: NodeJS.ProcessEnv, home: string): string | undefined {
  if (!lstat(path.join(project, "poetry.lock")) && !readText(path.join(project, "pyproject.toml"))?.includes("poetry"))
    return undefined;
  const spelling = process.platform === "win32" ? project.toLowerCase() : project;
  const mark = createHash("sha256").update(spelling).digest("base64url").slice(0, 8);
  const caches = [
    env.POETRY_CACHE_DIR,
    env.LOCALAPPDATA && path.join(env.LOCALAPPDATA, "pypoetry", "Cache"),
    path.join(env.XDG_CACHE_HOME ?? path.join(home, ".cache"), "pypoetry"),
    path.join(home, "Library", "Caches", "pypoetry"),
  ];
  for (const dir of [env.POETRY_VIRTUALENVS_PATH, ...caches.map((cache) => cache && path.join(cache, "virtualenvs"))]) {
    const names = dir
      ? list(dir)
          .map(({ name }) => name)
          .filter((name) => name.includes(`-${mark}-py`))
      : [];
    // With several, this file says which `poetry env use` chose.
    const chosen =
      dir && new RegExp(`-${mark}\\]\\s+minor = "(.+)"`).exec(readText(path.join(dir, "envs.toml")) ?? "")?.[1];
    const name = names.find((each) => each.endsWith(`-py${chosen}`)) ?? names[0];
    if (dir && name) return path.join(dir, name);
  }
  return undefined;
}
