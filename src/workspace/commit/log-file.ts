import { randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import { type Static, Type } from "@sinclair/typebox";
import { isValid } from "../../platform/validate.ts";
import { FileChange } from "../../protocol/changes.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { isRecord, nullable, oneOf, parseJson } from "../../protocol/schema.ts";
import { verifyChecksum, withChecksum } from "../../storage/checksum.ts";
import { ifExists, syncDir, syncOpenFile, writeAtomic } from "../../storage/files.ts";

export const FORMAT_VERSION = 1;
const FORMAT = "drydock-commits";
/** More than a header takes. */
const HEADER_BYTES = 512;
const CLOSED = { additionalProperties: false };

export const StoredFile = Type.Object({ hash: Type.String(), mode: Type.Optional(Type.Integer()) }, CLOSED);
export type StoredFile = Static<typeof StoredFile>;

const LoggedFile = Type.Object({
  change: FileChange,
  before: nullable(StoredFile),
  after: nullable(StoredFile),
  /** Of the draft's entry. */
  stamp: Type.Optional(Type.String()),
});
export type LoggedFile = Static<typeof LoggedFile>;

const CommitRecord = Type.Object({
  type: Type.Literal("commit"),
  id: Type.String(),
  at: Type.Number(),
  chat: Type.String(),
  message: Type.String(),
  files: Type.Array(LoggedFile),
  createdFolders: Type.Array(Type.String()),
  /** Of the folders above deleted files, for an undo that has to make them again. */
  folderModes: Type.Record(Type.String(), Type.Integer()),
});
export type CommitRecord = Static<typeof CommitRecord>;

/** How much of a committed file is undone: all of it, or these hunks. */
const Undone = Type.Union([Type.Literal("all"), Type.Array(Type.String())]);
export type Undone = Static<typeof Undone>;

const UndoRecord = Type.Object({
  type: oneOf("undo", "redo"),
  id: Type.String(),
  at: Type.Number(),
  files: Type.Array(Type.Object({ commit: Type.String(), path: Type.String(), undone: Undone })),
});
export type UndoRecord = Static<typeof UndoRecord>;

export type LogRecord = CommitRecord | UndoRecord;

/** What has been read of one generation of the log. */
interface Loaded {
  header: string;
  /** The offset after the last whole line. */
  end: number;
  records: LogRecord[];
  /** For each damaged line, its number and how many good records lie before it. */
  damage: { line: number; position: number }[];
}

const NOTHING: Loaded = { header: "", end: 0, records: [], damage: [] };

export function newerFormat(file: string): DrydockError {
  return new DrydockError(
    "storage.newer_version",
    `${file} was written by a newer version of Drydock and is left alone. Update Drydock to commit or undo here.`,
  );
}

/** The append-only record of commits and undos. Anyone may read it; writers hold the workspace's commit lock. */
export class LogFile {
  private loaded = NOTHING;

  constructor(private readonly file: string) {}

  /** As of the last `load`. */
  get records(): readonly LogRecord[] {
    return this.loaded.records;
  }

  get isDamaged(): boolean {
    return this.loaded.damage.length > 0;
  }

  /** Throws if a damaged line follows the record at `position`, which then may not be the latest of its kind. */
  refuseDamageAfter(position: number): void {
    const damage = this.loaded.damage.findLast((other) => other.position > position);
    if (!damage) return;
    throw new DrydockError(
      "storage.damaged",
      `Line ${damage.line} of ${this.file} is damaged, so Drydock cannot tell which commit is meant, and changed nothing. Use a commit's own card, or delete that line to go on without it.`,
    );
  }

  /** Reads what was added since the last time. A last line without its newline is torn, and does not count. */
  async load(): Promise<readonly LogRecord[]> {
    const handle = await ifExists(fs.open(this.file, "r"));
    try {
      const read = async (start: number, end: number) => {
        const buffer = Buffer.alloc(Math.max(end - start, 0));
        const { bytesRead = 0 } = (await handle?.read(buffer, 0, buffer.length, start)) ?? {};
        return buffer.subarray(0, bytesRead);
      };
      const known = this.loaded;
      const size = (await handle?.stat())?.size ?? 0;
      const header = (await read(0, HEADER_BYTES)).toString().split("\n", 1)[0] ?? "";
      if (size > 0) this.checkHeader(header);
      // A rewritten log has another header.
      const from = header === known.header && size >= known.end ? known : { ...NOTHING, header };
      this.loaded = withLines(from, await read(from.end, size));
      return this.loaded.records;
    } finally {
      await handle?.close();
    }
  }

  /** Returns once the record is on the disk. */
  async append(record: LogRecord): Promise<void> {
    await this.load();
    const { end } = this.loaded;
    if (end === 0) return this.rewrite([record]);
    const handle = await fs.open(this.file, "r+");
    try {
      await handle.truncate(end);
      // The newline before it is written again, which repairs a damaged one.
      const bytes = Buffer.from(`\n${encode(record)}`);
      for (let done = 0; done < bytes.length; ) {
        done += (await handle.write(bytes, done, bytes.length - done, end - 1 + done)).bytesWritten;
      }
      await syncOpenFile(handle.fd);
    } finally {
      await handle.close();
    }
  }

  async rewrite(records: readonly LogRecord[]): Promise<void> {
    const header = { format: FORMAT, version: FORMAT_VERSION, generation: randomUUID() };
    await writeAtomic(this.file, `${JSON.stringify(header)}\n${records.map(encode).join("")}`);
    await syncDir(path.dirname(this.file));
  }

  private checkHeader(line: string): void {
    const header = parseJson(line);
    const version = isRecord(header) ? header.version : undefined;
    if (typeof version === "number" && version > FORMAT_VERSION) throw newerFormat(this.file);
    if (version === FORMAT_VERSION) return;
    throw new DrydockError(
      "storage.damaged",
      `${this.file} is damaged and is left alone. Move it away to commit again; earlier commits then cannot be undone.`,
    );
  }
}

const encode = (record: LogRecord) => `${withChecksum(JSON.stringify(record))}\n`;

/** A damaged line costs that one record, not the ones after it. */
function withLines(known: Loaded, added: Buffer): Loaded {
  let whole = added.lastIndexOf("\n") + 1;
  const lines = added.toString("utf8", 0, whole).split("\n").slice(0, -1);
  // A whole record and one more byte is no torn line: its newline is damaged.
  const last = added.toString("utf8", whole, Math.max(whole, added.length - 1));
  if (decode(last)) {
    lines.push(last);
    whole = added.length;
  }
  if (lines.length === 0) return known;
  const [records, damage] = [[...known.records], [...known.damage]];
  for (const line of known.end === 0 ? lines.slice(1) : lines) {
    const record = decode(line);
    if (record) records.push(record);
    else damage.push({ line: 2 + records.length + damage.length, position: records.length });
  }
  return { header: known.header, end: known.end + whole, records, damage };
}

function decode(line: string): LogRecord | undefined {
  const value = parseJson(line);
  if (!isRecord(value) || verifyChecksum(line, value) === "bad") return undefined;
  if (isValid(UndoRecord, value)) return value;
  const leavesWorkspace = ({ change }: LoggedFile) => /(^|\/)\.{0,2}(\/|$)|\0/.test(change.path);
  return isValid(CommitRecord, value) && !value.files.some(leavesWorkspace) ? value : undefined;
}
