import fs from "node:fs/promises";
import path from "node:path";
import { type FolderNode, folderNode, nodeAt, putNode, segmentsOf } from "./tree.ts";

/**
 * Compiling a Rust project's published dependencies takes minutes, and no draft changes them. So their part of
 * `target/` stays between uses. Cargo rebuilds whatever has no fingerprint, which is every crate of the project's own.
 */
export async function keepCargoDependencies(top: FolderNode, root: string): Promise<void> {
  const lockFile = path.join(root, "Cargo.lock");
  if (!nodeAt(top, lockFile) || nodeAt(top, path.join(root, "target"))) return;
  const published = new Set<string>();
  const own = new Set<string>();
  for (const entry of (await fs.readFile(lockFile, "utf8").catch(() => "")).split("[[package]]")) {
    const name = /^name = "(.+)"/m.exec(entry)?.[1];
    if (name) (/^source = /m.test(entry) ? published : own).add(name);
  }
  const isPublished = (unit: string) => {
    const name = unit.replace(/-[0-9a-f]+$/, "");
    return published.has(name) && !own.has(name);
  };
  for (const [name, keeps] of Object.entries({ ".fingerprint": isPublished, build: isPublished, deps: () => true })) {
    putNode(top, segmentsOf(path.join(root, "target", "debug", name)), { ...folderNode(), keeps });
  }
}
