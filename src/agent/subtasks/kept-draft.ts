import path from "node:path";
import type { DraftEntry } from "../../protocol/changes.ts";
import type { Problem } from "../../protocol/checks.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Job } from "../../protocol/jobs.ts";
import { Journal } from "../../storage/journal.ts";
import type { JobHost } from "./job-host.ts";

/** The folder, in a job's own, of the agent that does the work. Its transcript holds the job's draft. */
export const WORK = "work";
export const TRANSCRIPT = "transcript.jsonl";

/** One of a job's files as it last drafted it, and what that was based on. A merge does not change it. */
export async function keptVersions(
  host: JobHost,
  job: Job,
  file: string,
): Promise<{ before: Uint8Array | null; after: Uint8Array | null }> {
  const entry = (await entriesOf(host, job)).get(file);
  if (!entry) throw new DrydockError("draft.unknown_file", `That subtask did not change ${file}.`);
  const load = (hash: string | null) => (hash ? host.blobs.get(hash) : null);
  return { before: await load(entry.base), after: await load(entry.content) };
}

/** Merges all of a job's draft into the chat's, or none of it and returns the overlaps. What is kept stays as it is. */
export async function mergeKeptDraft(host: JobHost, job: Job): Promise<Problem[]> {
  const entries = await entriesOf(host, job);
  const set = job.files.flatMap((file) => entries.get(file.path) ?? []);
  if (set.length < job.files.length) {
    throw new DrydockError("storage.damaged", `That subtask's draft is missing from ${path.join(host.dir, job.id)}.`);
  }
  const parent = host.draft();
  const merged = await parent.absorb(parent.child({ scopes: [], patches: [{ set }], onPatch: () => {} }));
  if (merged.kind === "merged") return [];
  const message = "It has changed in the same place since.";
  return merged.files.map(({ path }) => ({ path, code: "merge.conflict", message }));
}

/** The latest entry of every file that the job ever drafted. */
async function entriesOf({ dir, blobs, redact }: JobHost, { id }: Job): Promise<Map<string, DraftEntry>> {
  const journal = new Journal(path.join(dir, id, WORK, TRANSCRIPT), blobs, { redact, onProblem: () => {} });
  const events = await journal.readNew();
  const entries = events.flatMap((event) => (event.type === "draft.changed" ? (event.patch.set ?? []) : []));
  return new Map(entries.map((entry) => [entry.change.path, entry]));
}
