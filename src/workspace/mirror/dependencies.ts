import fs, { type Dirent } from "node:fs";
import path from "node:path";
import { attempt, type Scanner } from "./scan.ts";
import { type FolderNode, folderNode, type TreeNode } from "./tree.ts";

/** Caches that tools keep among the packages. */
const CACHE = /^(\.cache|\.vite.*|\.vitest.*|\.tmp|\.astro|\.mf|__pycache__)$/;
/** In node_modules, the folders that hold packages or their programs, rather than being one. */
const NODE_GROUP = /^(@.*|\.bin|\.pnpm|\.bun|\.store)$/;
const NODE_STORE = /^\.(pnpm|bun|store)$/;
/** In a virtual environment, the folders on the way to its packages and programs. */
const PYTHON_GROUP = /^(bin|Scripts|lib|lib64|Lib|(python|pypy)\d[\d.]*t?|site-packages)$/;
const PYTHON_PATH_FILE = /\.(pth|egg-link)$|^_.*editable.*\.py$/;

interface LinkedPackage {
  name: string;
  dir: string;
  parent: FolderNode;
}

/** Lays out node_modules and Python virtual environments: a folder of the mirror's own, with a link for each package. */
export class Dependencies {
  /** The workspace's own packages that are installed as links, by folder. */
  readonly local = new Map<string, string>();
  private linked: LinkedPackage[] = [];

  constructor(private readonly scanner: Scanner) {}

  scan(dir: string, entries: Dirent[]): Promise<FolderNode> | undefined {
    if (path.basename(dir) === "node_modules") return this.nodeGroup(dir, entries, dir);
    return entries.some(({ name }) => name === "pyvenv.cfg") ? this.pythonGroup(dir, entries) : undefined;
  }

  /**
   * Node resolves a linked package's imports from its real place, where they would find the user's files instead of
   * the draft. So a package that depends on one of the workspace's own, directly or not, is copied.
   */
  async copyDependents(): Promise<void> {
    const inMirror = new Set(this.local.values());
    if (inMirror.size === 0) return;
    const { scanner } = this;
    const needs = new Map<string, string[]>();
    for (let grown = true; grown; ) {
      grown = false;
      for (const linked of this.linked.splice(0)) {
        if (scanner.pace.due) await scanner.pace.rest();
        const names = needs.get(linked.dir) ?? dependenciesOf(linked.dir);
        needs.set(linked.dir, names);
        if (names.some((name) => inMirror.has(name))) {
          linked.parent.children.set(path.basename(linked.dir), await scanner.copy(linked.dir));
          inMirror.add(linked.name);
          grown = true;
        } else this.linked.push(linked);
      }
    }
  }

  private async nodeGroup(dir: string, entries: Dirent[], modules: string): Promise<FolderNode> {
    const { scanner } = this;
    const group = path.basename(dir);
    const parent = folderNode();
    for (const entry of entries) {
      if (scanner.pace.due) await scanner.pace.rest();
      const file = dir + path.sep + entry.name;
      if (CACHE.test(entry.name) && !scanner.touched.has(file)) continue;
      const name = group.startsWith("@") ? `${group}/${entry.name}` : entry.name;
      let child: TreeNode | undefined;
      if (entry.isSymbolicLink()) {
        child = this.link(file, modules);
        const isLocal = child?.kind === "link" && child.mirrored && !child.to.split(path.sep).includes("node_modules");
        if (child?.kind === "link" && isLocal && group !== ".bin") this.local.set(child.to, name);
      } else if (!entry.isDirectory()) child = this.file(file, group === ".bin");
      else if (NODE_GROUP.test(entry.name) || NODE_STORE.test(group) || entry.name === "node_modules") {
        child = await this.nodeGroup(file, scanner.list(file), modules);
      } else if (scanner.touched.has(file) || entry.name.startsWith(".")) child = await scanner.copy(file);
      else {
        child = { kind: "link", to: file, mirrored: false };
        this.linked.push({ name, dir: file, parent });
      }
      if (child) parent.children.set(entry.name, child);
    }
    return parent;
  }

  private async pythonGroup(dir: string, entries: Dirent[]): Promise<FolderNode> {
    const { scanner } = this;
    const programs = /^(bin|Scripts)$/.test(path.basename(dir));
    const parent = folderNode();
    for (const entry of entries) {
      if (scanner.pace.due) await scanner.pace.rest();
      const file = dir + path.sep + entry.name;
      if (CACHE.test(entry.name)) continue;
      let child: TreeNode | undefined;
      if (entry.isSymbolicLink()) child = this.link(file, dir);
      else if (!entry.isDirectory()) child = this.file(file, programs || PYTHON_PATH_FILE.test(entry.name));
      else if (PYTHON_GROUP.test(entry.name)) child = await this.pythonGroup(file, scanner.list(file));
      else if (scanner.touched.has(file) || isInstalledFromFolder(file)) child = await scanner.copy(file);
      else child = { kind: "link", to: file, mirrored: false };
      if (child) parent.children.set(entry.name, child);
    }
    return parent;
  }

  private file(file: string, relocate: boolean): TreeNode | undefined {
    const node = this.scanner.file(file);
    return node && { ...node, relocate };
  }

  /** `top` may itself be a link, or lie above the workspace. Links that stay within it stay within the mirror's. */
  private link(file: string, top: string): TreeNode | undefined {
    const target = attempt(() => fs.readlinkSync(file));
    if (target === undefined) return undefined;
    const to = path.resolve(path.dirname(file), target);
    if (to.startsWith(top + path.sep)) return { kind: "link", to, mirrored: true };
    const real = attempt(() => fs.realpathSync.native(path.dirname(file))) ?? path.dirname(file);
    return this.scanner.link(file, path.resolve(real, target));
  }
}

/** An installer that runs in the mirror replaces the project's own record, which must then not be the real one. */
function isInstalledFromFolder(dir: string): boolean {
  return dir.endsWith(".dist-info") && fs.existsSync(path.join(dir, "direct_url.json"));
}

export function manifestOf(dir: string): Record<string, unknown> {
  return attempt(() => JSON.parse(fs.readFileSync(path.join(dir, "package.json"), "utf8"))) ?? {};
}

function dependenciesOf(dir: string): string[] {
  const { dependencies, peerDependencies, optionalDependencies } = manifestOf(dir);
  return [dependencies, peerDependencies, optionalDependencies].flatMap((names) => Object.keys(names ?? {}));
}
