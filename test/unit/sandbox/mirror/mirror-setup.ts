import fs from "node:fs";
import path from "node:path";
import { onTestFinished } from "vitest";
import { Mirrors } from "../../../../src/sandbox/mirror/mirrors.ts";
import { workspaceWith } from "../../../support/workspace.ts";

/** A workspace, and `open` to put its draft in a mirror. `use` gives the mirror back at once, to look at afterwards. */
export async function mirrorsWith(files = {}, options = {}) {
  const world = await workspaceWith(files, options);
  const mirrors = new Mirrors(world.workspace);
  onTestFinished(() => mirrors.dispose());
  const open = async (use = "check", signal = undefined) => {
    const mirror = await mirrors.open(await world.draft.overlay(), use, signal);
    const at = (file) => mirror.paths.path(world.disk.at(file));
    return { ...mirror, at, read: (file) => fs.readFileSync(at(file), "utf8"), has: (file) => fs.existsSync(at(file)) };
  };
  return {
    ...world,
    mirrors,
    open,
    async use() {
      const mirror = await open();
      await mirror.release();
      return mirror;
    },
    tree: async () => mirrors.treeOf(await world.draft.overlay()),
  };
}

export function link(target, file) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.symlinkSync(target, file);
}

/** The text of every file below a folder, by path. */
export function contents(dir) {
  const files = fs.readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => !entry.isDirectory());
  const paths = files.map((entry) => path.join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((file) => [path.relative(dir, file), fs.readFileSync(file, "utf8")]));
}
