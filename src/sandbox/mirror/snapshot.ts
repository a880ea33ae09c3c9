import path from "node:path";
import type { Pace } from "../../platform/pace.ts";
import { type FileState, isLink } from "../../workspace/file-state.ts";
import { within } from "../../workspace/paths/roots.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { keepCargoDependencies } from "./cargo.ts";
import { Dependencies, manifestOf } from "./dependencies.ts";
import type { TreeIdentity } from "./identity.ts";
import { Scanner } from "./scan.ts";
import { dropNode, type FolderNode, folderNode, nodeAt, putNode, segmentsOf } from "./tree.ts";

/** All that differs from the disk, by canonical path; null is a deleted file. */
export type Overlay = ReadonlyMap<string, FileState | null>;

/** The workspace with an overlay applied, as a mirror should hold it. */
export interface Snapshot {
  id: string;
  top: FolderNode;
  leftOut: { path: string; reason: string }[];
}

const SOURCE_FILE = /\.([cm]?[jt]sx?|vue|svelte)$/;
const NOT_BUILT = /(^|\/)(tests?|__tests__)\/|\.(test|spec|config)\.\w+$/;

export async function takeSnapshot(
  workspace: Workspace,
  overlay: Overlay,
  identity: TreeIdentity,
  options: { pace: Pace; storage: string },
): Promise<Snapshot> {
  const files = new Map([...overlay].map(([file, state]) => [workspace.absolute(file), state]));
  const roots = workspace.folders.map((folder) => folder.path);
  const touched = new Set([...files.keys()].flatMap(foldersAbove));
  const scanner = new Scanner(options.pace, roots, touched, options.storage);
  const dependencies = new Dependencies(scanner);
  scanner.dependencies = (dir, entries) => dependencies.scan(dir, entries);

  const top = folderNode();
  const outermost = roots.filter((root) => !roots.some((other) => within(other, root)));
  // Node also looks for packages above the folder, as when one package of a monorepo is open.
  for (const dir of new Set(outermost.flatMap(foldersAbove))) {
    const modules = path.join(dir, "node_modules");
    const entries = scanner.list(modules);
    const node = entries.length > 0 && (await dependencies.scan(modules, entries));
    if (node) putNode(top, segmentsOf(modules), node);
  }
  for (const root of outermost) putNode(top, segmentsOf(root), await scanner.root(root));

  for (const [file, state] of files) {
    if (!state) continue;
    const { bytes, mode } = state;
    const node = isLink(state)
      ? scanner.link(file, Buffer.from(bytes).toString())
      : { kind: "bytes" as const, bytes, mode };
    putNode(top, segmentsOf(file), node);
  }
  for (const [file, state] of files) {
    const root = roots.findLast((dir) => within(dir, file)) ?? file;
    // A folder may have taken the place of a deleted file.
    if (!state && nodeAt(top, file)?.kind !== "folder") dropNode(top, segmentsOf(file), segmentsOf(root).length);
  }

  const id = await identity.of(top, options.pace);
  for (const root of roots) await keepCargoDependencies(top, root);
  const outdated = [...dependencies.local].flatMap((dir) => dropOutdatedBuild(top, dir, [...files.keys()]));
  return { id, top, leftOut: [...scanner.leftOut, ...outdated] };
}

/** Other packages import a package's build. One made before the draft would let their tests pass on the old code. */
function dropOutdatedBuild(top: FolderNode, dir: string, drafted: string[]): Snapshot["leftOut"] {
  const node = nodeAt(top, dir);
  const isBuilt = (file = "") => SOURCE_FILE.test(file) && !NOT_BUILT.test(file);
  if (node?.kind !== "folder" || !drafted.some((file) => isBuilt(within(dir, file)))) return [];
  const { main, module, exports, types } = manifestOf(dir);
  const entryPoints = JSON.stringify([main, module, exports, types]);
  const leftOut = [];
  for (const [name, child] of node.children) {
    const isImported = entryPoints.includes(`"${name}/`) || entryPoints.includes(`"./${name}/`);
    if (child.kind !== "folder" || !child.ignored || !isImported) continue;
    node.children.delete(name);
    leftOut.push({ path: path.join(dir, name), reason: "built before the draft, so the check must build it again" });
  }
  return leftOut;
}

function foldersAbove(file: string): string[] {
  const parent = path.dirname(file);
  return parent === file ? [] : [parent, ...foldersAbove(parent)];
}
