import { createHash } from "node:crypto";
import fs from "node:fs";
import { type Pace, SMALL_FILE_BYTES } from "../../platform/pace.ts";
import { MAX_FILE_BYTES } from "../../workspace/limits.ts";
import { type Ledger, readLedger, writeLedger } from "./ledger.ts";
import type { FileNode, FolderNode } from "./tree.ts";

/** Reading a few files again is cheaper than writing the whole ledger. */
const READS_WORTH_SAVING = 100;
const BYTES_WORTH_SAVING = 8 * 1024 * 1024;

/**
 * Names a tree by its content. A draft therefore has the same name as the workspace once it is committed, and saving
 * a file unchanged keeps a result fresh. A file is read only when its stamp is new.
 */
export class TreeIdentity {
  private known?: Ledger;

  constructor(private readonly file: string) {}

  /** Also sets the `id` of every file in the tree. */
  async of(top: FolderNode, pace: Pace): Promise<string> {
    const known = this.known ?? (await readLedger(this.file, pace));
    const next: Ledger = new Map();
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
        else if (node?.kind === "package") id = "package";
        else if (node?.kind === "bytes") id = contentId(node.bytes) + executable(node.mode);
        else if (node && !node.volatile) {
          const note = known.get(node.source);
          if (note?.startsWith(node.stamp) && note[node.stamp.length] === " ") {
            node.id = note.slice(node.stamp.length + 1);
            next.set(node.source, note);
          } else {
            const settled = isSettled(node);
            node.id = await readId(node);
            if (settled) next.set(node.source, `${node.stamp} ${node.id}`);
            reads++;
            bytes += node.size;
          }
          id = node.id + executable(node.mode);
        }
        if (id) listing += `${name}\0${id}\0`;
      }
      // As in git, an empty folder does not count.
      return listing && `/${contentId(listing)}`;
    };

    const id = createHash("sha256").update(await digest(top));
    this.known = next;
    if (reads >= READS_WORTH_SAVING || bytes >= BYTES_WORTH_SAVING) await writeLedger(this.file, next).catch(() => {});
    return id.digest("hex").slice(0, 32);
  }
}

const executable = (mode = 0) => (mode & 0o100 ? "*" : "");

function contentId(content: Uint8Array | string): string {
  return createHash("sha256").update(content).digest("base64url").slice(0, 22);
}

/** Whether the file's clock has moved on, so that another write could not leave the stamp as it is. */
export function isSettled({ ctimeMs }: { ctimeMs: number }): boolean {
  const wholeSeconds = ctimeMs % 1000 === 0;
  return Date.now() - ctimeMs > (wholeSeconds ? 2100 : 50);
}

/** The stamp stands in for a file that is unreadable, or too large ever to be drafted. */
async function readId({ source, size, stamp }: FileNode): Promise<string> {
  if (size > MAX_FILE_BYTES) return stamp;
  try {
    if (size <= SMALL_FILE_BYTES) return contentId(fs.readFileSync(source));
    const hash = createHash("sha256");
    for await (const chunk of fs.createReadStream(source)) hash.update(chunk);
    return hash.digest("base64url").slice(0, 22);
  } catch {
    return stamp;
  }
}
