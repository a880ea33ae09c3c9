import path from "node:path";
import type { ChatStore } from "../../chat/chat-store.ts";
import type { DraftEntry } from "../../protocol/changes.ts";
import type { Problem } from "../../protocol/checks.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Job } from "../../protocol/jobs.ts";
import { Journal } from "../../storage/journal.ts";
import { jobFolder, TRANSCRIPT, WORK } from "./places.ts";

/** One of a job's files as it last drafted it, and what that was based on. A merge does not change it. */
export async function keptVersions(
  chat: ChatStore,
  job: Job,
  file: string,
): Promise<{ before: Uint8Array | null; after: Uint8Array | null }> {
  const entry = (await entriesOf(chat, job)).get(file);
  if (!entry) throw new DrydockError("draft.unknown_file", `That subtask did not change ${file}.`);
  const load = (hash: string | null) => (hash ? chat.folder.blobs.get(hash) : null);
  return { before: await load(entry.base), after: await load(entry.content) };
}

/** Merges all of a job's draft into the chat's, or none of it and returns the overlaps. What is kept stays as it is. */
export async function mergeKeptDraft(chat: ChatStore, job: Job): Promise<Problem[]> {
  const entries = await entriesOf(chat, job);
  const set = job.files.flatMap((file) => entries.get(file.path) ?? []);
  if (set.length < job.files.length) {
    throw new DrydockError("storage.damaged", `That subtask's draft is missing from ${jobFolder(chat, job.id)}.`);
  }
  const message = "It has changed in the same place since.";
  return (await chat.mergeEntries(set)).map((path) => ({ path, code: "merge.conflict", message }));
}

/** The latest entry of every file that the job ever drafted. */
async function entriesOf(chat: ChatStore, { id }: Job): Promise<Map<string, DraftEntry>> {
  const journal = new Journal(path.join(jobFolder(chat, id), WORK, TRANSCRIPT), chat.folder.blobs, {
    redact: (text) => text,
    onProblem: () => {},
  });
  const events = await journal.readNew();
  const entries = events.flatMap((event) => (event.type === "draft.changed" ? (event.patch.set ?? []) : []));
  return new Map(entries.map((entry) => [entry.change.path, entry]));
}
