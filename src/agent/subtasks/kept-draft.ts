import path from "node:path";
import type { DraftPatch } from "../../protocol/changes.ts";
import type { Problem } from "../../protocol/checks.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Job } from "../../protocol/jobs.ts";
import { Journal } from "../../storage/journal.ts";
import type { JobHost } from "./job-host.ts";

/** The folder, in a job's own, of the agent that does the work. Its transcript holds the job's draft. */
export const WORK = "work";
export const TRANSCRIPT = "transcript.jsonl";

/** One of a job's files as it last drafted it, and what it was based on. Merged or not, this never changes again. */
export async function keptVersions(
  host: JobHost,
  job: Job,
  file: string,
): Promise<{ before: Uint8Array | null; after: Uint8Array | null }> {
  const entries = (await patchesOf(host, job)).flatMap(({ set }) => set ?? []);
  const entry = entries.findLast(({ change }) => change.path === file);
  if (!entry) throw new DrydockError("draft.unknown_file", `That subtask did not change ${file}.`);
  const load = (hash: string | null) => (hash ? host.blobs.get(hash) : null);
  return { before: await load(entry.base), after: await load(entry.content) };
}

/** Merges all of a job's draft into the chat's, or none of it and returns the overlaps. What is kept stays as it is. */
export async function mergeKeptDraft(host: JobHost, job: Job): Promise<Problem[]> {
  const patches = (await patchesOf(host, job)).map(({ set, drop }) => ({ set, drop }));
  if (job.files.length > 0 && patches.length === 0) {
    throw new DrydockError(
      "storage.damaged",
      `The draft of that subtask is missing from ${path.join(host.dir, job.id)}.`,
    );
  }
  const parent = host.draft();
  const merged = await parent.absorb(parent.child({ scopes: [], patches, onPatch: () => {} }));
  if (merged.kind === "merged") return [];
  return merged.files.map(({ path }) => ({
    path,
    code: "merge.conflict",
    message: "It has changed in the same place since.",
  }));
}

async function patchesOf({ dir, blobs, redact }: JobHost, { id }: Job): Promise<DraftPatch[]> {
  const journal = new Journal(path.join(dir, id, WORK, TRANSCRIPT), blobs, { redact, onProblem: () => {} });
  return (await journal.readNew()).flatMap((event) => (event.type === "draft.changed" ? event.patch : []));
}
