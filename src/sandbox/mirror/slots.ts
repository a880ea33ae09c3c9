import fs from "node:fs/promises";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { makePrivateDir } from "../../storage/files.ts";
import { tryLock } from "../../storage/lock.ts";
import { removeAll } from "./sync.ts";

/** A terminal keeps its mirror for as long as it is open, so it never takes one that checks could be waiting for. */
export type MirrorUse = "check" | "terminal";

/** Each mirror is a whole copy, and each check a whole test run. Further checks wait their turn. */
const MAX_CHECK_MIRRORS = 4;
const POLL_MS = 100;
const DAY_MS = 24 * 60 * 60 * 1000;
/** The first mirror serves almost every check; the others were for a burst. */
const keepFor = (slot: string) => (slot === "check-0" ? 7 * DAY_MS : DAY_MS);

export interface Slot {
  dir: string;
  release(): Promise<void>;
}

/** Takes the first mirror folder that no process is using. */
export async function takeSlot(mirrors: string, use: MirrorUse, signal?: AbortSignal): Promise<Slot> {
  await makePrivateDir(mirrors);
  for (let index = 0; ; index++) {
    if (use === "check" && index === MAX_CHECK_MIRRORS) {
      await sleep(POLL_MS, undefined, { signal });
      index = 0;
    }
    const dir = path.join(mirrors, `${use}-${index}`);
    const lock = await tryLock(`${dir}.lock`);
    if (!lock) continue;
    return {
      dir,
      async release() {
        await fs.utimes(dir, new Date(), new Date()).catch(() => {});
        await lock.release();
      },
    };
  }
}

/** Deletes the mirrors, of every workspace, that have not been used for a while. What fails is left for next time. */
export async function removeOldMirrors(workspaces: string, signal: AbortSignal): Promise<void> {
  const list = (dir: string) => fs.readdir(dir).catch(() => []);
  for (const workspace of await list(workspaces)) {
    const mirrors = path.join(workspaces, workspace, "mirrors");
    for (const slot of (await list(mirrors)).filter((name) => /^(check|terminal)-\d+$/.test(name))) {
      if (signal.aborted) return;
      await removeIfOld(path.join(mirrors, slot)).catch(() => {});
    }
  }
}

async function removeIfOld(dir: string): Promise<void> {
  const { mtime } = await fs.lstat(dir);
  if (Date.now() - mtime.getTime() < keepFor(path.basename(dir))) return;
  const lock = await tryLock(`${dir}.lock`);
  if (lock) await removeAll(dir).finally(() => lock.release());
}
