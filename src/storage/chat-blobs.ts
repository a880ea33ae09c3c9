import fs from "node:fs/promises";
import path from "node:path";
import { breathe } from "../platform/pace.ts";
import type { DraftPatch } from "../protocol/changes.ts";
import type { BlobStore } from "./blobs.ts";
import { ifExists } from "./files.ts";
import { decodeLine } from "./journal.ts";

const HASHES = /\b[0-9a-f]{64}\b/g;
/** A blob that nothing names may belong to a draft that is only in memory so far. */
const UNNAMED_GRACE_MS = 24 * 60 * 60 * 1000;

/**
 * Deletes the versions of files that a chat's draft only passed through. It keeps the draft as it is now, and as it was
 * at each point that the user can go back to: a message, the end of a run, and a discard. It also keeps whatever any
 * other event or any JSON file of the chat names, so a feature that stores a hash needs no code here. The caller holds
 * the chat, and none of its subtasks is running.
 */
export async function collectChatBlobs(chat: { dir: string; journal: string; blobs: BlobStore }): Promise<void> {
  const references = new References(chat.blobs);
  await references.readJournal(chat.journal, { keepsDropped: false });
  const jobs = path.join(chat.dir, "jobs");
  for (const name of (await ifExists(fs.readdir(jobs, { recursive: true }))) ?? []) {
    // A subtask's files can be shown and adopted after they have left its draft.
    if (name.endsWith(".jsonl")) await references.readJournal(path.join(jobs, name), { keepsDropped: true });
  }
  for (const name of await fs.readdir(chat.dir)) {
    if (name.endsWith(".json")) references.keepAllIn(await fs.readFile(path.join(chat.dir, name), "utf8"));
  }
  await chat.blobs.sweep((name, { mtimeMs }) => references.isGarbage(name, mtimeMs));
}

class References {
  private readonly kept = new Set<string>();
  /** When a draft last took each blob. */
  private readonly draftedAt = new Map<string, number>();

  constructor(private readonly blobs: BlobStore) {}

  /** Storing a blob again renews its time, so a later one than the journal's means that it is about to be used again. */
  isGarbage(hash: string, storedAt: number): boolean {
    if (this.kept.has(hash)) return false;
    return Math.floor(storedAt) <= Math.max(this.draftedAt.get(hash) ?? 0, Date.now() - UNNAMED_GRACE_MS);
  }

  keepAllIn(text: string): void {
    for (const hash of hashesIn(text)) this.kept.add(hash);
  }

  async readJournal(file: string, { keepsDropped }: { keepsDropped: boolean }): Promise<void> {
    // By path: the hashes of its latest entry, and of the version that the model last read.
    const [latest, seen] = [new Map<string, string[]>(), new Map<string, string>()];
    const drafted = new Set<string>();
    const keepDraft = (paths: Iterable<string>) => {
      for (const path of paths) for (const hash of latest.get(path) ?? []) this.kept.add(hash);
    };
    const keepAll = () => {
      keepDraft(keepsDropped ? latest.keys() : drafted);
      for (const hash of seen.values()) this.kept.add(hash);
    };
    const apply = async ({ set = [], drop = [], seen: read = [] }: DraftPatch, at: number) => {
      for (const path of drop) drafted.delete(path);
      for (const entry of set) {
        await breathe();
        const hashes = hashesIn(JSON.stringify(entry));
        latest.set(entry.change.path, hashes);
        drafted.add(entry.change.path);
        for (const hash of hashes) this.draftedAt.set(hash, at);
      }
      for (const { path, hash } of read) {
        if (!hash) seen.delete(path);
        else {
          seen.set(path, hash);
          this.draftedAt.set(hash, at);
        }
      }
    };

    for (const line of (await fs.readFile(file, "utf8")).split("\n")) {
      await breathe();
      const event = await decodeLine(line, this.blobs);
      // The line of a large event names the blob that holds it.
      if (event?.type !== "draft.changed" || !line.includes('"patch":')) this.keepAllIn(line);
      if (event?.type === "draft.changed") await apply(event.patch, event.at);
      else if (event) this.keepAllIn(JSON.stringify(event));
      if (event?.type === "user.message" || event?.type === "run.ended") keepAll();
      if (event?.type === "draft.discarded") keepDraft(event.paths);
    }
    keepAll();
  }
}

const hashesIn = (text: string): string[] => text.match(HASHES) ?? [];
