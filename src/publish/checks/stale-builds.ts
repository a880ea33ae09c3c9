import path from "node:path";
import { list, lstat } from "../../sandbox/disk.ts";
import { GitIgnores } from "../../workspace/find/filters.ts";
import { ancestorsOf, below, joinPath } from "../../workspace/paths/roots.ts";
import type { DraftView } from "./draft-view.ts";
import { packageManagerOf, parseManifest, scriptsOf } from "./found-checks.ts";

const SOURCE_FILE = /\.([cm]?[jt]sx?|vue|svelte)$|(^|\/)src\//;
const NOT_BUILT = /(^|\/)(tests?|__tests__|__snapshots__|node_modules)\/|\.(test|spec|config)\.\w+$|\.md$/;
const ENTRY_FIELDS = ["main", "module", "exports", "types", "browser", "bin"];
const MISSING = /(cannot|could not) find|not found|(failed to|could not|can't) (resolve|load)|ENOENT|no such file/i;
const BUILDS_PACKAGE = /(?<![\w/.-])(build|tsc|tsup|esbuild|rollup|webpack|babel|swc|turbo|nx|make)(?![\w/.-])/;

const COMPILED_SOURCE = /\.(c|cc|cpp|cxx|h|hh|hpp|m|mm|rs|go|cs|fs|zig|swift|f90|cu)$/i;
const RUNS_BUILD = /\bctest\b|\s--no-(re)?build\b/;
const BUILDS =
  /(?<![\w.-])(g?make|ninja|cargo|go|[gc]?cc|[gc]\+\+|clang|zig|swift|bazel|msbuild|xcodebuild)(?![\w/.-])|--build\b|\b(dotnet|meson|run) (build|compile)\b/;

/** A JavaScript package whose ignored build is older than a change that Drydock made to its sources. */
export interface StaleBuild {
  name: string;
  /** Canonical, as are `outputs`. */
  dir: string;
  /** The folders that its entry points are in, and the notes by which a compiler would skip making them again. */
  outputs: string[];
  /** The command that builds it, if it has one. */
  build?: string;
  dependencies: string[];
}

/** The files that differ from the disk, and those that Drydock's commits changed, with the time of that change. */
export async function changedSources({ workspace, overlay }: DraftView): Promise<Map<string, number>> {
  const changed = new Map<string, number>();
  for (const { files, at } of await workspace.commits.list()) {
    for (const { path: file, state } of files) {
      if (!SOURCE_FILE.test(file) && !COMPILED_SOURCE.test(file)) continue;
      // An undo is later than its commit, and only the file knows by how much.
      const undoneAt = state === "undone" ? lstat(workspace.absolute(file))?.mtimeMs : undefined;
      changed.set(file, Math.max(at, undoneAt ?? 0, changed.get(file) ?? 0));
    }
  }
  for (const file of overlay.keys()) changed.set(file, Number.POSITIVE_INFINITY);
  return changed;
}

/** Tests import such a build, and would pass on the old code. Each comes after those that it depends on. */
export async function findStaleBuilds(view: DraftView, changed: Map<string, number>): Promise<StaleBuild[]> {
  const { workspace, overlay } = view;
  const hasManifest = new Map<string, boolean>();
  const changedAt = new Map<string, number>();
  for (const [file, at] of changed) {
    for (const dir of SOURCE_FILE.test(file) ? [...ancestorsOf(file), ""] : []) {
      if (!workspace.files.roots.rootOf(dir)) break;
      if (!hasManifest.has(dir)) hasManifest.set(dir, await view.exists(joinPath(dir, "package.json")));
      if (!hasManifest.get(dir)) continue;
      if (!NOT_BUILT.test(below(dir, file) ?? "")) changedAt.set(dir, Math.max(at, changedAt.get(dir) ?? 0));
      break;
    }
  }
  if (changedAt.size === 0) return [];

  const ignores = await GitIgnores.from("", workspace.files.roots, overlay);
  const stale: StaleBuild[] = [];
  for (const [dir, at] of changedAt) {
    const manifest = parseManifest((await view.text(joinPath(dir, "package.json"))) ?? "");
    const entryPoints = JSON.stringify(ENTRY_FIELDS.map((field) => manifest[field]));
    const tops = [...entryPoints.matchAll(/"(?:\.\/)?([\w.-]*\w)\/[^"]*"(?!:)/g)].map(([, top = ""]) => top);
    const canBuild = scriptsOf(manifest).has("build");
    if (canBuild) tops.push("dist");
    const outputs: string[] = [];
    for (const folder of new Set(tops.map((top) => joinPath(dir, top)))) {
      const isDrafted = [...overlay.keys()].some((file) => below(folder, file) !== undefined);
      if (isDrafted || folder.endsWith("node_modules") || !(await ignores.ignores(folder, true))) continue;
      if (!isBuiltSince(workspace.absolute(folder), at)) outputs.push(folder);
    }
    if (outputs.length === 0) continue;
    for (const { name } of list(workspace.absolute(dir))) {
      const notes = joinPath(dir, name.replace(/(?<=^tsconfig.*)\.json$/, ".tsbuildinfo"));
      if (notes.endsWith(".tsbuildinfo") && (await ignores.ignores(notes, false))) outputs.push(notes);
    }
    stale.push({
      dir,
      outputs,
      name: String(manifest.name ?? dir),
      build: canBuild ? `${await managerIn(view)} run build` : undefined,
      dependencies: Object.entries(manifest).flatMap(([field, names]) =>
        /dependencies$/i.test(field) ? Object.keys(names ?? {}) : [],
      ),
    });
  }
  return inDependencyOrder(stale);
}

/** Whether a failed command's output says that it needed one of these builds. */
export function missesBuild(output: string, builds: StaleBuild[]): boolean {
  const names = builds.flatMap(({ name, outputs }) => [name, ...outputs.map((file) => path.posix.basename(file))]);
  return output.split("\n").some((line) => MISSING.test(line) && names.some((name) => name && line.includes(name)));
}

/** Whether the commands name one of these builds without making it. A runner that finds no files in it may call that a pass. */
export function namesBuild(commands: string, builds: StaleBuild[]): boolean {
  const words = new Set(commands.split(/[^\w.-]+/));
  const folders = builds.flatMap(({ outputs }) => outputs.map((file) => path.posix.basename(file)));
  return !BUILDS_PACKAGE.test(commands) && folders.some((name) => words.has(name));
}

/** Says why a pass does not count, if the commands run compiled code without compiling the sources that changed. */
export async function neverBuilds(
  commands: string,
  view: DraftView,
  changed: Map<string, number>,
): Promise<string | undefined> {
  const sources = [...changed].filter(([file]) => COMPILED_SOURCE.test(file));
  if (sources.length === 0 || BUILDS.test(commands)) return undefined;
  const { workspace, overlay } = view;
  const ignores = await GitIgnores.from("", workspace.files.roots, overlay);
  const pattern = RUNS_BUILD.test(commands) ? /[\w./-]+/g : /(?<=^|[;&|]\s*)[\w.-]+\/[\w./-]+/gm;
  const built: number[] = [];
  for (const file of (commands.match(pattern) ?? []).map((word) => view.canonical(word))) {
    if (/(^|\/)(\.\.|node_modules|\.?venv|env|vendor)\//.test(`${file}/`)) continue;
    const stats = lstat(workspace.absolute(file));
    if (stats && (await ignores.ignores(file, stats.isDirectory()))) built.push(newestIn(workspace.absolute(file)));
  }
  if (built.length === 0 && !RUNS_BUILD.test(commands)) return undefined;
  const builtAt = built.length > 0 ? Math.min(...built) : Number.MAX_SAFE_INTEGER;
  const newer = sources.find(([, at]) => at > builtAt)?.[0];
  return newer && `It runs a build that is older than the change to ${newer}. The command must build first.`;
}

function isBuiltSince(dir: string, time: number): boolean {
  return Number.isFinite(time) && newestIn(dir) >= time;
}

/** When the newest file at or below a path was written; 0 if there is none. */
function newestIn(file: string): number {
  const stats = lstat(file);
  if (!stats?.isDirectory()) return stats?.mtimeMs ?? 0;
  return list(file).reduce((newest, { name }) => Math.max(newest, newestIn(path.join(file, name))), 0);
}

async function managerIn(view: DraftView): Promise<string> {
  const manifest = parseManifest((await view.text(view.canonical("package.json"))) ?? "");
  const names = list(view.root.path).map(({ name }) => name);
  return packageManagerOf(manifest, names);
}

function inDependencyOrder(builds: StaleBuild[]): StaleBuild[] {
  const seen = new Set<StaleBuild>();
  const visit = (build: StaleBuild): StaleBuild[] => {
    if (seen.has(build)) return [];
    seen.add(build);
    return [...builds.filter(({ name }) => build.dependencies.includes(name)).flatMap(visit), build];
  };
  return builds.flatMap(visit);
}
