import fs from "node:fs";
import path from "node:path";
import type { Scanner } from "./scan.ts";
import { type FolderNode, folderNode, putNode } from "./tree.ts";

const OWN = /^(HEAD|index|sharedindex\..*)$/;
const SHARED = /^(packed-refs|shallow|refs|reftable|info)$/;

/**
 * A repository of the mirror's own, with the user's branches and index, that borrows their objects. `git diff` and
 * `git describe` answer as in the workspace, while `git stash` or `git reset` cannot reach the real repository.
 */
export async function gitFolder(dotGit: string, scanner: Scanner): Promise<FolderNode> {
  const read = (file: string) => fs.promises.readFile(file, "utf8").catch(() => "");
  // In a worktree or a submodule, .git is a file that names the folder.
  const pointer = /^gitdir: *(.+)/.exec(await read(dotGit))?.[1]?.trim();
  const own = pointer ? path.resolve(path.dirname(dotGit), pointer) : dotGit;
  const shared = path.resolve(own, (await read(path.join(own, "commondir"))).trim());

  const node: FolderNode = { ...folderNode(), volatile: true };
  for (const [dir, wanted] of [
    [shared, SHARED],
    [own, OWN],
  ] as const) {
    for (const entry of scanner.list(dir).filter(({ name }) => wanted.test(name))) {
      const source = path.join(dir, entry.name);
      const child = entry.isDirectory() ? await scanner.copy(source) : scanner.file(source);
      if (child) node.children.set(entry.name, child);
    }
  }
  const config = (await read(path.join(shared, "config"))).replace(/^\s*(worktree|bare|fsmonitor)\s*=.*$/gim, "");
  putNode(node, ["config"], { kind: "bytes", bytes: Buffer.from(config) });
  const alternates = Buffer.from(`${path.join(shared, "objects")}\n`);
  putNode(node, ["objects", "info", "alternates"], { kind: "bytes", bytes: alternates });
  return node;
}
