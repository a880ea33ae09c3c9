import { randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import type { FileChange } from "../../protocol/changes.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { ifExists, syncDir, writeAtomic } from "../../storage/files.ts";

export const FORMAT_VERSION = 1;
const FORMAT = "drydock-commits";
/** More than a header takes. */
const HEADER_BYTES = 512;

export interface StoredFile {
  hash: string;
  mode?: number;
}

export interface LoggedFile {
  change: FileChange;
  before: StoredFile | null;
  after: StoredFile | null;
  /** Of the draft's entry. */
  stamp?: string;
}

export interface CommitRecord {
  type: "commit";
  id: string;
  at: number;
  chat: string;
  message: string;
  files: LoggedFile[];
  createdFolders: string[];
  /** Of the folders above deleted files, for an undo that has to make them again. */
  folderModes: Record<string, number>;
}

/** How much of a committed file is undone: all of it, or these hunks. */
export type Undone = "all" | string[];

export interface UndoRecord {
  type: "undo" | "redo";
  id: string;
  at: number;
  files: { commit: string; path: string; undone: Undone }[];
}

export type LogRecord = CommitRecord | UndoRecord;

export function newerFormat(file: string): DrydockError {
  return new DrydockError(
    "storage.newer_version",
    `${file} was written by a newer version of Drydock and is left alone. Update Drydock to commit or undo here.`,
  );
}

/** The append-only record of commits and undos. Anyone may read it; writers hold the workspace's commit lock. */
export class LogFile {
  private loaded = { header: "", end: 0, records: [] as LogRecord[] };

  constructor(private readonly file: string) {}

  /** As of the last `load`. */
  get records(): readonly LogRecord[] {
    return this.loaded.records;
  }

  /** Reads what was added since the last time. A last line without its newline is torn, and does not count. */
  async load(): Promise<readonly LogRecord[]> {
    const handle = await ifExists(fs.open(this.file, "r"));
    try {
      const read = async (start: number, end: number) => {
        const buffer = Buffer.alloc(Math.max(end - start, 0));
        const { bytesRead = 0 } = (await handle?.read(buffer, 0, buffer.length, start)) ?? {};
        return buffer.subarray(0, buffer.subarray(0, bytesRead).lastIndexOf("\n") + 1);
      };
      const known = this.loaded;
      const size = (await handle?.stat())?.size ?? 0;
      const header = (await read(0, HEADER_BYTES)).toString().split("\n", 1)[0] ?? "";
      if (size > 0) this.checkHeader(header);
      // A rewritten log has another header.
      const from = header === known.header && size >= known.end ? known : { end: 0, records: [] as LogRecord[] };
      const added = await read(from.end, size);
      const records = added.length > 0 ? from.records.concat(parseRecords(added.toString())) : from.records;
      this.loaded = { header, end: from.end + added.length, records };
      return records;
    } finally {
      await handle?.close();
    }
  }

  /** Returns once the record is on the disk. */
  async append(record: LogRecord): Promise<void> {
    await this.load();
    const { end } = this.loaded;
    if (end === 0) return this.rewrite([record]);
    const handle = await fs.open(this.file, "a");
    try {
      await fs.truncate(this.file, end);
      await handle.appendFile(`${JSON.stringify(record)}\n`);
      await handle.sync();
    } finally {
      await handle.close();
    }
  }

  async rewrite(records: readonly LogRecord[]): Promise<void> {
    const header = { format: FORMAT, version: FORMAT_VERSION, generation: randomUUID() };
    await writeAtomic(this.file, [header, ...records].map((line) => `${JSON.stringify(line)}\n`).join(""));
    await syncDir(path.dirname(this.file));
  }

  private checkHeader(line: string): void {
    const version = parseLine(line)?.version;
    if (typeof version === "number" && version > FORMAT_VERSION) throw newerFormat(this.file);
    if (version === FORMAT_VERSION) return;
    throw new DrydockError(
      "storage.damaged",
      `${this.file} is damaged and is left alone. Move it away to commit again; earlier commits then cannot be undone.`,
    );
  }
}

/** A damaged line costs that one record, not the ones after it. */
function parseRecords(text: string): LogRecord[] {
  return text.split("\n").flatMap((line) => {
    const value = parseLine(line);
    return typeof value?.id === "string" && Array.isArray(value.files) ? [value as unknown as LogRecord] : [];
  });
}

function parseLine(line: string): Record<string, unknown> | undefined {
  try {
    return JSON.parse(line) ?? undefined;
  } catch {
    return undefined;
  }
}
