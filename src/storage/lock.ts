import { randomBytes } from "node:crypto";
import fs from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { logError, logged } from "../platform/log.ts";
import { codeOf } from "../protocol/errors.ts";
import { hashOf } from "./blobs.ts";
import { ifExists, makePrivateDir } from "./files.ts";

// A lock is a folder that holds one file, named after its owner. It is taken by renaming a prepared folder into
// place, which fails while the old one has a file in it. A dead owner is cleared by deleting that unique name, so two
// processes that both find it dead cannot clear each other.

export interface Lock {
  release(): Promise<void>;
}

/** Most locks are held for one commit, which takes tens of milliseconds. */
const POLL_MS = 20;
const HEARTBEAT_MS = 5_000;
/** Where an owner cannot be identified for sure (another host, a reused pid), this much silence means it is gone. */
const SILENCE_MS = 120_000;
const UNKNOWN_START = "0";

/** Takes the lock, or returns undefined while a live process (this one included) holds it. */
export async function tryLock(dir: string): Promise<Lock | undefined> {
  const machine = await machineId();
  for (const owner of (await ifExists(fs.readdir(dir))) ?? []) {
    if (await isAlive(path.join(dir, owner), machine)) return undefined;
    await fs.rm(path.join(dir, owner), { force: true });
  }
  const owner = [process.pid, await startOf(process.pid), machine, randomBytes(6).toString("hex")].join("-");
  const prepared = `${dir}.${owner}`;
  try {
    await makePrivateDir(prepared);
    await fs.writeFile(path.join(prepared, owner), "", { mode: 0o600 });
    // Windows will not rename over even an empty folder.
    await removeIfEmpty(dir);
    await fs.rename(prepared, dir);
  } catch (error) {
    await fs.rm(prepared, { recursive: true, force: true });
    const taken = ["ENOTEMPTY", "EEXIST", ...(process.platform === "win32" ? ["EPERM"] : [])];
    if (taken.includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
  return hold(path.join(dir, owner));
}

/** Waits for the lock. */
export async function lock(dir: string, signal?: AbortSignal): Promise<Lock> {
  for (;;) {
    signal?.throwIfAborted();
    const held = await tryLock(dir);
    if (held) return held;
    await sleep(POLL_MS, undefined, { signal });
  }
}

function hold(file: string): Lock {
  const heartbeat = setInterval(
    () => ifExists(fs.utimes(file, new Date(), new Date())).catch(logged(`Renewing ${file}`)),
    HEARTBEAT_MS,
  ).unref();
  return {
    async release() {
      clearInterval(heartbeat);
      await fs.rm(file, { force: true });
      await removeIfEmpty(path.dirname(file));
    },
  };
}

async function removeIfEmpty(dir: string): Promise<void> {
  await fs.rmdir(dir).catch((error: unknown) => {
    if (!["ENOENT", "ENOTEMPTY", "EEXIST"].includes(codeOf(error) ?? "")) logError(`Removing ${dir}`, error);
  });
}

async function isAlive(file: string, machine: string): Promise<boolean> {
  const [pid, start, ownerMachine] = path.basename(file).split("-");
  if (!(Number(pid) > 0)) return false;
  if (ownerMachine === machine) {
    if (!processExists(Number(pid))) return false;
    if (start !== UNKNOWN_START) return start === (await startOf(Number(pid)));
  }
  const stats = await ifExists(fs.stat(file));
  return stats !== undefined && Date.now() - stats.mtimeMs < SILENCE_MS;
}

function processExists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** On Linux, when the process started. That tells it from a later one with its pid, and from its own zombie. */
async function startOf(pid: number): Promise<string> {
  if (process.platform !== "linux") return UNKNOWN_START;
  const stat = await fs.readFile(`/proc/${pid}/stat`, "utf8").catch(() => "");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return (fields[0] !== "Z" && fields[19]) || UNKNOWN_START;
}

/** Pids mean something only within one host and, for containers that share a home, one pid namespace. */
async function machineId(): Promise<string> {
  const namespace = process.platform === "linux" ? await fs.readlink("/proc/self/ns/pid").catch(() => "") : "";
  return hashOf(os.hostname() + namespace).slice(0, 8);
}
