import fs from "node:fs/promises";
import path from "node:path";
import { type Static, Type } from "@sinclair/typebox";
import { logged } from "../platform/log.ts";
import { isValid } from "../platform/validate.ts";
import { messageOf } from "../protocol/errors.ts";
import { parseJson } from "../protocol/schema.ts";
import { hashOf } from "./blobs.ts";
import { ifExists, lstatIfExists, writeAtomic } from "./files.ts";

/** `workspace.json`: whose storage this is. */
const Owner = Type.Object({
  format: Type.Literal(1),
  folders: Type.Array(Type.String()),
  /** Stays the same when the folders are renamed or moved on their disk. Empty if the disk cannot tell. */
  identity: Type.String(),
});
type Owner = Static<typeof Owner>;

type Folders = { name: string; path: string }[];

/** The folder that holds a workspace's chats and undo history. It is named by the workspace's path, and moves with it. */
export class WorkspaceStorage {
  readonly dir: string;
  private isSigned = false;

  constructor(
    home: string,
    private readonly folders: Folders,
  ) {
    const paths = folders.map((folder) => folder.path).sort();
    this.dir = path.join(home, "workspaces", hashOf(paths.join("\0")).slice(0, 16));
  }

  /** Takes over the storage that the same folders had under another path. Returns what the user should know. */
  async open(): Promise<string[]> {
    const [identity, owner] = await Promise.all([identityOf(this.folders), readOwner(this.dir)]);
    this.isSigned = owner?.identity === identity;
    if (this.isSigned) return [];
    const earlier = identity ? await this.findEarlier(identity) : undefined;
    const note = earlier && (await this.takeOver(earlier));
    // A fresh clone or a restored backup at the same path keeps the chats, but does not hold the interrupted commit.
    const isReplaced = owner?.identity && lstatIfExists(path.join(this.dir, "commits", "pending.json"));
    if (lstatIfExists(this.dir)) await this.sign();
    return [...(note ? [note] : []), ...(isReplaced ? [REPLACED] : [])];
  }

  /** Records whose storage this is, so that it can be found after a move. Call it when something is being stored. */
  async sign(): Promise<void> {
    if (this.isSigned) return;
    this.isSigned = true;
    const folders = this.folders.map((folder) => folder.path);
    const owner: Owner = { format: 1, folders, identity: await identityOf(this.folders) };
    await writeAtomic(ownerFile(this.dir), JSON.stringify(owner), { sync: false }).catch(logged("Signing the storage"));
  }

  /** The storage of all other workspaces. Version 0.1.0 did not record an owner. */
  async others(): Promise<{ dir: string; owner?: Owner }[]> {
    const parent = path.dirname(this.dir);
    const names = (await fs.readdir(parent).catch(unlessMissing)) ?? [];
    const dirs = names.map((name) => path.join(parent, name)).filter((dir) => dir !== this.dir);
    const found = [];
    for (const dir of dirs) found.push({ dir, owner: await readOwner(dir) });
    return found;
  }

  private async findEarlier(identity: string): Promise<{ dir: string; from: string } | undefined> {
    for (const { dir, owner } of await this.others()) {
      if (owner?.identity !== identity) continue;
      // A folder that is also mounted at another path, or a snapshot of one, has not moved.
      const there = owner.folders.map((path, index) => ({ name: this.folders[index]?.name ?? "", path }));
      if ((await identityOf(there)) !== identity) return { dir, from: owner.folders.join(", ") };
    }
    return undefined;
  }

  private async takeOver({ dir, from }: { dir: string; from: string }): Promise<string> {
    const moved = `This workspace was moved from ${from}`;
    let obstacle = "its new path has chats of its own";
    try {
      if (!lstatIfExists(this.dir)) {
        await fs.rename(dir, this.dir);
        return `${moved}. Its chats and undo history have followed it.`;
      }
    } catch (error) {
      obstacle = messageOf(error);
    }
    const pending = lstatIfExists(path.join(dir, "commits", "pending.json")) ? ", and an interrupted commit," : "";
    return `${moved}. Its chats and undo history${pending} could not follow it (${obstacle}). To use them, close Drydock and put ${dir} in the place of ${this.dir}.`;
  }
}

const REPLACED =
  "This folder was replaced after a commit was interrupted. If the earlier folder still exists, it may hold half of that commit: a .drydock-*.old beside a file there is that file's earlier version.";

const ownerFile = (dir: string) => path.join(dir, "workspace.json");

async function readOwner(dir: string): Promise<Owner | undefined> {
  const owner = parseJson((await fs.readFile(ownerFile(dir), "utf8").catch(unlessMissing)) ?? "");
  return isValid(Owner, owner) ? owner : undefined;
}

/** Storage that cannot be read must not stop the workspace from opening. */
function unlessMissing(error: unknown): Promise<undefined> {
  return ifExists(Promise.reject(error)).catch(logged("Reading the workspaces' storage"));
}

/**
 * An inode alone is soon given to another folder, so its time of birth goes with it. A device number may change at a
 * restart. With several folders, stored paths begin with their names, which therefore must not have changed.
 */
async function identityOf(folders: Folders): Promise<string> {
  const parts: string[] = [];
  for (const { name, path } of folders) {
    const stats = await fs.stat(path, { bigint: true }).catch(unlessMissing);
    if (!stats?.ino || !stats.birthtimeNs) return "";
    parts.push(`${folders.length > 1 ? `${name}:` : ""}${stats.ino}-${stats.birthtimeNs}`);
  }
  return parts.sort().join("/");
}
