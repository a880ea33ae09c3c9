import { createHash } from "node:crypto";
import fs from "node:fs";
import { logged } from "../../platform/log.ts";
import { type Pace, SMALL_FILE_BYTES } from "../../platform/pace.ts";
import { MAX_FILE_BYTES } from "../../workspace/limits.ts";
import { ifReachable, isSettled } from "../disk.ts";
import type { FileNode, FolderNode } from "./nodes.ts";
import { readNotes, writeNotes } from "./notes.ts";

/** Reading a few files again is cheaper than writing all the notes. */
const READS_WORTH_SAVING = 100;
const BYTES_WORTH_SAVING = 8 * 1024 * 1024;

/**
 * Names a tree by its content. A draft therefore has the same name as the workspace once it is committed, and saving
 * a file unchanged keeps a result fresh. A file is read only when its stamp is new.
 */
export class TreeIdentity {
  private known?: Map<string, string>;

  constructor(private readonly file: string) {}

  async of(top: FolderNode, pace: Pace): Promise<string> {
    const known = this.known ?? (await readNotes<string>(this.file, pace));
    const next = new Map<string, string>();
    let reads = 0;
    let bytes = 0;

    const digest = async (folder: FolderNode): Promise<string> => {
      let listing = "";
      for (const name of [...folder.children.keys()].sort()) {
        if (pace.due) await pace.rest();
        const node = folder.children.get(name);
        let id = "";
        if (node?.kind === "folder") id = node.volatile ? "" : await digest(node);
        else if (node?.kind === "link") id = `>${node.to}`;
        else if (node?.kind === "package") id = node.id ?? "";
        else if (node?.kind === "bytes") id = contentId(node.bytes) + executable(node.mode);
        else if (node && !node.volatile) {
          const note = known.get(node.source);
          if (note?.startsWith(node.stamp) && note[node.stamp.length] === " ") {
            id = note.slice(node.stamp.length + 1);
            next.set(node.source, note);
          } else {
            const settled = isSettled(node);
            id = await readId(node);
            if (settled) next.set(node.source, `${node.stamp} ${id}`);
            reads++;
            bytes += node.size;
          }
          id += executable(node.mode);
        }
        if (id) listing += `${name}\0${id}\0`;
      }
      // As in git, an empty folder does not count.
      return listing && `/${contentId(listing)}`;
    };

    const id = createHash("sha256").update(await digest(top));
    this.known = next;
    if (reads >= READS_WORTH_SAVING || bytes >= BYTES_WORTH_SAVING)
      await writeNotes(this.file, next).catch(logged("Saving the hashes of files"));
    return id.digest("hex").slice(0, 32);
  }
}

const executable = (mode = 0) => (mode & 0o100 ? "*" : "");

export function contentId(content: Uint8Array | string): string {
  return createHash("sha256").update(content).digest("base64url").slice(0, 22);
}

/** The stamp stands in for a file that is unreadable, or too large ever to be drafted. */
async function readId({ source, size, stamp }: FileNode): Promise<string> {
  if (size > MAX_FILE_BYTES) return stamp;
  if (size <= SMALL_FILE_BYTES) return ifReachable(() => contentId(fs.readFileSync(source))) ?? stamp;
  const bytes = await fs.promises.readFile(source).catch(logged(`Reading ${source}`));
  return bytes ? contentId(bytes) : stamp;
}
