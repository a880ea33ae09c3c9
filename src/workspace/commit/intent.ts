import fs from "node:fs/promises";
import path from "node:path";
import { mapLimited } from "../../platform/concurrency.ts";
import type { BlobStore } from "../../storage/blobs.ts";
import { ifExists, syncDir, writeAtomic } from "../../storage/files.ts";
import type { FileState } from "../file-state.ts";
import { FORMAT_VERSION, newerFormat, type StoredFile } from "./log-file.ts";

/** The change to one file on the disk. Paths are absolute, except `path`. */
export interface Step {
  path: string;
  file: string;
  before: StoredFile | null;
  after: StoredFile | null;
  /** The stem of the step's temporary files. */
  temp: string;
  /** The file has other hard links, or an owner that a new file could not be given. */
  inPlace?: boolean;
}

/** Everything that a transaction is about to do, written down before it does any of it. */
export interface Intent {
  version: number;
  /** The transaction has happened exactly if the log has a record with this id. */
  id: string;
  /** What to call it in a message. */
  label: string;
  steps: Step[];
  /** Folders to create, outermost first. */
  make: string[];
  /** Folders to remove afterwards if they are empty. */
  prune: string[];
}

/** `next` is the staged version and `old` the displaced one. `back` and `out` are the same for a rollback. */
export function tempsOf({ temp }: Step): { next: string; old: string; back: string; out: string } {
  return { next: `${temp}.new`, old: `${temp}.old`, back: `${temp}.back`, out: `${temp}.out` };
}

export async function loadFile(blobs: BlobStore, stored: StoredFile | null): Promise<FileState | null> {
  return stored && { bytes: await blobs.get(stored.hash), mode: stored.mode };
}

export async function storeVersions(
  blobs: BlobStore,
  versions: { before: FileState | null; after: FileState | null },
): Promise<{ before: StoredFile | null; after: StoredFile | null }> {
  const store = async (file: FileState | null) => file && { hash: await blobs.put(file.bytes), mode: file.mode };
  const [before = null, after = null] = await mapLimited([versions.before, versions.after], store);
  return { before, after };
}

/** Where the intent of the one transaction in flight is kept. */
export class IntentFile {
  constructor(private readonly file: string) {}

  async read(): Promise<Intent | undefined> {
    const text = await ifExists(fs.readFile(this.file, "utf8"));
    if (text === undefined) return undefined;
    let intent: Intent;
    try {
      intent = JSON.parse(text);
    } catch {
      throw new Error(`${this.file} is damaged, and has to be moved away`);
    }
    if (intent.version > FORMAT_VERSION) throw newerFormat(this.file);
    return intent;
  }

  async write(intent: Intent): Promise<void> {
    await writeAtomic(this.file, JSON.stringify(intent));
    await syncDir(path.dirname(this.file));
  }

  /** Not waited onto the disk: if a power cut brings the intent back, it is settled again to the same end. */
  async clear(): Promise<void> {
    await ifExists(fs.unlink(this.file));
  }
}
