// While a command runs, the snapshot from before it is kept in commands/ID/, under a lock. If Drydock dies, the next
// process finds the folder unlocked and records the command's changes from it.
import { createHash, randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import readline from "node:readline";
import { logged } from "../../platform/log.ts";
import { codeOf } from "../../protocol/errors.ts";
import { ifExists, makePrivateDir } from "../../storage/files.ts";
import { type Lock, tryLock } from "../../storage/lock.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { FolderSnapshot, type StoredEntry } from "./folder-snapshot.ts";

const HEARTBEAT_MS = 1_000;
/** After the last heartbeat: the next one's wait, a busy machine's delay, and the time that a command gets to end. */
const AFTERLIFE_MS = 5_000;
const CHUNK_CHARS = 256 * 1024;
/** A whole snapshot is named by its hash. One that is still being written is not, and its command has not started. */
const WHOLE = /^[0-9a-f]{64}$/;

export interface CommandFacts {
  chat: string;
  startedAt: number;
  /** It may move files here from another disk. */
  moves: boolean;
}

/** The first line. The entries follow, each led by the index of its folder. */
interface Header extends CommandFacts {
  folders: { dir: string; takenAt: number }[];
}

export async function storePending(
  workspace: Workspace,
  about: CommandFacts,
  snapshots: FolderSnapshot[],
): Promise<{ remove(): Promise<void> }> {
  const dir = path.join(workspace.storageDir, "commands", randomBytes(6).toString("hex"));
  const lock = await tryLock(`${dir}.lock`);
  const hash = createHash("sha256");
  function* chunks(): Generator<string> {
    const header: Header = { ...about, folders: snapshots.map(({ dir, takenAt }) => ({ dir, takenAt })) };
    let chunk = `${JSON.stringify(header)}\n`;
    for (const [index, snapshot] of snapshots.entries()) {
      for (const entry of snapshot.stored()) {
        chunk += `${JSON.stringify([index, entry])}\n`;
        if (chunk.length < CHUNK_CHARS) continue;
        hash.update(chunk);
        yield chunk;
        chunk = "";
      }
    }
    hash.update(chunk);
    yield chunk;
  }
  try {
    await makePrivateDir(dir);
    await fs.writeFile(path.join(dir, "partial"), chunks(), { mode: 0o600 });
    await fs.rename(path.join(dir, "partial"), path.join(dir, hash.digest("hex")));
  } catch (error) {
    await remove(dir, lock);
    throw error;
  }
  const beat = () => fs.utimes(dir, new Date(), new Date()).catch(logged("Marking a command as running"));
  const heartbeat = setInterval(beat, HEARTBEAT_MS).unref();
  return {
    remove() {
      clearInterval(heartbeat);
      return remove(dir, lock);
    },
  };
}

/** The commands that no live process is running. The caller holds each one's lock until it removes it. */
export async function* abandonedCommands(workspace: Workspace) {
  const top = path.join(workspace.storageDir, "commands");
  for (const name of (await ifExists(fs.readdir(top)))?.filter((name) => !name.includes(".")) ?? []) {
    const dir = path.join(top, name);
    const lock = await tryLock(`${dir}.lock`);
    if (!lock) continue;
    const file = (await ifExists(fs.readdir(dir)))?.find((name) => WHOLE.test(name));
    if (file) yield { read: () => read(workspace, path.join(dir, file)), remove: () => remove(dir, lock) };
    else await remove(dir, lock);
  }
}

/** `until` is the last moment at which the command can have written. */
async function read(workspace: Workspace, file: string) {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  if (hash.digest("hex") !== path.basename(file)) throw new Error("its snapshot is damaged.");

  let header: Header | undefined;
  const entries: StoredEntry[][] = [];
  for await (const line of readline.createInterface({ input: createReadStream(file) })) {
    if (header) {
      const [index, entry]: [number, StoredEntry] = JSON.parse(line);
      entries[index] ??= [];
      entries[index].push(entry);
    } else header = JSON.parse(line);
  }
  if (!header) throw new Error("its snapshot is empty.");
  const { folders, ...about } = header;
  const ripgrep = await workspace.ripgrep();
  return {
    about,
    snapshots: folders.map(({ dir, takenAt }, index) => {
      // A workspace of one folder may have been moved since.
      const [only, second] = workspace.folders;
      return FolderSnapshot.restore(only && !second ? only.path : dir, ripgrep, takenAt, entries[index] ?? []);
    }),
    until: (await fs.stat(path.dirname(file))).mtimeMs + AFTERLIFE_MS,
  };
}

async function remove(dir: string, lock: Lock | undefined): Promise<void> {
  await fs.rm(dir, { recursive: true, force: true });
  await lock?.release();
  await fs.rmdir(path.dirname(dir)).catch((error: unknown) => {
    if (!["ENOTEMPTY", "ENOENT"].includes(codeOf(error) ?? "")) throw error;
  });
}
