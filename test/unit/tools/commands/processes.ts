import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { expect, vi } from "vitest";

export const eventually = (assertion) => vi.waitFor(assertion, { timeout: 60_000, interval: 20 });

/** A zombie has ended, though a container without an init process never clears it away. */
export function isRunning(pid) {
  if (process.platform !== "linux") return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "state=", "-p", pid]).stdout);
  try {
    return !/\) [ZX] /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** The ids that a command writes to the file `pids`, once it has. */
export async function pidsIn(folder) {
  await eventually(() => expect(folder.read("pids")).toMatch(/\n$/));
  return folder.read("pids").trim().split(" ").map(Number);
}
