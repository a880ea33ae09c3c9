import path from "node:path";
import type { ChatStore } from "../../chat/chat-store.ts";

/** The folder, in a job's own, of the agent that does the work. Its transcript holds the job's draft. */
export const WORK = "work";
export const TRANSCRIPT = "transcript.jsonl";

export function jobFolder({ folder }: ChatStore, jobId: string): string {
  return path.join(folder.dir, "jobs", jobId);
}

/** Where a workspace keeps its acceptance memory. Models see only what is in `shown`. */
export function memoryPlace(storageDir: string): { dir: string; shown: string } {
  const dir = path.join(storageDir, "acceptance");
  return { dir, shown: path.join(dir, "shown") };
}
