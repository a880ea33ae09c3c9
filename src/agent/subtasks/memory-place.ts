import fs from "node:fs/promises";
import path from "node:path";
import type { Settings } from "../../protocol/settings.ts";
import type { Mount } from "../../workspace/draft.ts";

/** Where a workspace keeps its acceptance memory. Models see only what is in `shown`. */
export function memoryPlace(storageDir: string): { dir: string; shown: string } {
  const dir = path.join(storageDir, "acceptance");
  return { dir, shown: path.join(dir, "shown") };
}

export function memoryMounts(storageDir: string, settings: Settings): Mount[] {
  return settings.acceptanceMemory === false ? [] : [{ name: "@rules/acceptance", dir: memoryPlace(storageDir).shown }];
}

export function clearMemory(storageDir: string): Promise<void> {
  return fs.rm(memoryPlace(storageDir).dir, { recursive: true, force: true });
}
