import fs, { type Dirent } from "node:fs";
import path from "node:path";
import { attempt, type Scanner } from "./scan.ts";
import { type FolderNode, fileNode, folderNode, type TreeNode } from "./tree.ts";

/** Caches that tools keep among the packages. */
const CACHE = /^(\.cache|\.vite.*|\.vitest.*|\.tmp|\.astro|\.mf|__pycache__)$/;
/** In node_modules, the folders that hold packages or their programs, rather than being one. */
const NODE_GROUP = /^(@.*|\.bin|\.pnpm|\.bun|\.store)$/;
const NODE_STORE = /^\.(pnpm|bun|store)$/;
/** In a virtual environment, the folders on the way to its packages and programs. */
const PYTHON_GROUP = /^(bin|Scripts|lib|lib64|Lib|(python|pypy)\d[\d.]*t?|site-packages)$/;
const PYTHON_PATH_FILE = /\.(pth|egg-link)$|^_.*editable.*\.py$/;

/**
 * Lays out node_modules and Python virtual environments. A package becomes real folders of hard links. A symbolic link
 * would not do: tools resolve it, and then import the user's files, write beside them, or refuse to leave the project.
 */
export class Dependencies {
  /** The workspace's own packages that are installed as links, as folders. */
  readonly local = new Set<string>();

  constructor(private readonly scanner: Scanner) {}

  scan(dir: string, entries: Dirent[]): Promise<FolderNode> | undefined {
    if (path.basename(dir) === "node_modules") return this.nodeGroup(dir, entries, dir);
    return entries.some(({ name }) => name === "pyvenv.cfg") ? this.pythonGroup(dir, entries) : undefined;
  }

  private async nodeGroup(dir: string, entries: Dirent[], modules: string): Promise<FolderNode> {
    const { scanner } = this;
    const group = path.basename(dir);
    const parent = folderNode();
    for (const entry of entries) {
      if (scanner.pace.due) await scanner.pace.rest();
      const file = dir + path.sep + entry.name;
      if (CACHE.test(entry.name) && !scanner.touched.has(file)) continue;
      let child: TreeNode | undefined;
      if (entry.isSymbolicLink()) {
        child = this.link(file, modules);
        const isLocal = child?.kind === "link" && child.mirrored && !child.to.split(path.sep).includes("node_modules");
        if (child?.kind === "link" && isLocal && group !== ".bin") this.local.add(child.to);
      } else if (!entry.isDirectory()) child = this.file(file, group === ".bin");
      else if (NODE_GROUP.test(entry.name) || NODE_STORE.test(group) || entry.name === "node_modules") {
        child = await this.nodeGroup(file, scanner.list(file), modules);
      } else if (scanner.touched.has(file) || entry.name.startsWith(".")) child = await scanner.copy(file);
      else child = { kind: "package", source: file };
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
      else child = { kind: "package", source: file };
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

/** One level of a package. `relocate` gives the mirror's place for a path into the workspace, and any other unchanged. */
export function readPackageFolder(dir: string, relocate: (file: string) => string): FolderNode {
  const node = folderNode();
  const group = path.basename(dir);
  for (const entry of attempt(() => fs.readdirSync(dir, { withFileTypes: true })) ?? []) {
    const source = dir + path.sep + entry.name;
    if (group === "node_modules" && CACHE.test(entry.name)) continue;
    const child = attempt((): TreeNode | undefined => {
      if (entry.isDirectory()) return { kind: "package", source };
      if (entry.isFile())
        return { ...fileNode(source, fs.lstatSync(source)), [group === ".bin" ? "relocate" : "shared"]: true };
      if (!entry.isSymbolicLink()) return undefined;
      const to = path.resolve(dir, fs.readlinkSync(source));
      return { kind: "link", to, mirrored: relocate(to) !== to };
    });
    if (child) node.children.set(entry.name, child);
  }
  return node;
}
