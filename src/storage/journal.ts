import nodeFs from "node:fs";
import fs, { type FileHandle } from "node:fs/promises";
import path from "node:path";
import { Mutex } from "../platform/concurrency.ts";
import { logged } from "../platform/log.ts";
import { Pace, SMALL_FILE_BYTES } from "../platform/pace.ts";
import { DrydockError, messageOf } from "../protocol/errors.ts";
import type { ChatEvent } from "../protocol/events.ts";
import { isRecord, parseJson } from "../protocol/schema.ts";
import type { BlobStore } from "./blobs.ts";
import { verifyChecksum, withChecksum } from "./checksum.ts";
import { ifExists, makePrivateDir } from "./files.ts";
import { type Lock, tryLock } from "./lock.ts";

export const JOURNAL_FORMAT = 1;
/** A longer event is stored as a blob, so that a journal stays quick to list and to open in an editor. */
const MAX_LINE_CHARS = 64_000;
const NEWLINE = 0x0a;

export interface JournalOptions {
  /** Removes keys from a text. */
  redact(text: string): string;
  /** Told why the journal cannot be written, and undefined once it can again. */
  onProblem(problem: string | undefined): void;
}

/** Undefined for a line that is damaged. Throws `storage.newer` for the first line of a later format. */
export async function decodeLine(line: string, blobs: BlobStore): Promise<ChatEvent | undefined> {
  const event = parseEvent(line);
  if (!event || !("blob" in event)) return event;
  const bytes = await blobs.get(String(event.blob)).catch(logged("Reading a large event"));
  return bytes && parseEvent(new TextDecoder().decode(bytes));
}

function parseEvent(line: string): ChatEvent | undefined {
  const event = parseJson(line);
  if (!isRecord(event)) return undefined;
  if (typeof event.format === "number" && event.format > JOURNAL_FORMAT) {
    throw new DrydockError(
      "storage.newer",
      `This chat was stored by a newer version of Drydock (format ${event.format}), and is left as it is. Update Drydock to open it.`,
    );
  }
  if (verifyChecksum(line, event) === "bad") return undefined;
  return Number.isSafeInteger(event.seq) && typeof event.type === "string" ? (event as ChatEvent) : undefined;
}

/** An append-only file of events. Lines that cannot be written wait in memory, in order, until they can. */
export class Journal {
  /** The length of the whole lines that this process has read or written. */
  private size = 0;
  private lastSeq = 0;
  private readonly waiting: ChatEvent[] = [];
  private readonly mutex = new Mutex();
  private lock?: Lock;
  private handle?: FileHandle;
  private problem?: string;

  constructor(
    readonly file: string,
    private readonly blobs: BlobStore,
    private readonly options: JournalOptions,
  ) {}

  /** The events that are on disk and have not been seen yet. A torn last line is left out. */
  readNew(): Promise<ChatEvent[]> {
    return this.mutex.run(async () => {
      const stats = await ifExists(fs.stat(this.file)).catch(logged(`Reading ${this.file}`));
      if (!stats?.isFile() || stats.size <= this.size || this.waiting.length > 0) return [];
      const bytes = (await fs.readFile(this.file)).subarray(this.size);
      const whole = bytes.lastIndexOf(NEWLINE) + 1;
      const events: ChatEvent[] = [];
      const pace = new Pace();
      let skipped = 0;
      for (const line of bytes.toString("utf8", 0, whole).split("\n").filter(Boolean)) {
        if (pace.due) await pace.rest();
        // An await for each line would be a good part of the time that a long chat takes to open.
        const parsed = parseEvent(line);
        const event = parsed && "blob" in parsed ? await decodeLine(line, this.blobs) : parsed;
        if (!event) {
          skipped += line.length;
          continue;
        }
        // Damage may join lines or split them, so the next good one says how many events were lost.
        for (; skipped > 0 && this.lastSeq + 1 < event.seq; skipped--) events.push(damaged(++this.lastSeq));
        skipped = 0;
        this.lastSeq = event.seq;
        events.push(event);
      }
      if (skipped > 0) events.push(damaged(++this.lastSeq));
      this.size += whole;
      return events;
    });
  }

  /** False while another process is the writer. A disk that cannot hold the lock shows up later, as a problem. */
  acquire(): Promise<boolean> {
    return this.mutex.run(async () => (await this.takeLock().catch(logged("Locking the chat"))) ?? true);
  }

  append(event: ChatEvent): void {
    this.lastSeq = event.seq;
    if (this.waiting.push(event) === 1) void this.flush();
  }

  /** Tries to write what is waiting. What it wrote survives the end of the process. */
  flush(): Promise<void> {
    return this.mutex.run(() => this.attempt(() => this.write()));
  }

  /** Resolves once everything would survive a power cut. Throws `storage.unwritable`. */
  async persist(): Promise<void> {
    await this.mutex.run(() =>
      this.attempt(async () => {
        await this.write();
        // An open file still takes lines after it has been deleted or replaced, so it is found by its name again.
        await this.closeFile();
        await Promise.all([(await this.openFile()).datasync(), this.blobs.flush()]);
      }),
    );
    if (this.problem) throw new DrydockError("storage.unwritable", this.problem);
  }

  /** Lets another process write, unless lines are still waiting. */
  release(): Promise<void> {
    return this.mutex.run(async () => {
      await this.attempt(() => this.write());
      await this.closeFile();
      if (this.waiting.length > 0) return;
      await this.lock?.release().catch(logged("Unlocking the chat"));
      this.lock = undefined;
    });
  }

  private async takeLock(): Promise<boolean> {
    if (this.lock) return true;
    await makePrivateDir(path.dirname(this.file));
    this.lock = await tryLock(`${this.file}.lock`);
    return this.lock !== undefined;
  }

  private async attempt(step: () => Promise<void>): Promise<void> {
    let problem: string | undefined;
    try {
      await step();
    } catch (error) {
      await this.closeFile();
      problem = `The chat cannot be saved (${messageOf(error)}). You can go on, but nothing is committed until it can be saved again.`;
    }
    if (problem !== this.problem) this.options.onProblem(problem);
    this.problem = problem;
  }

  private async write(): Promise<void> {
    while (this.waiting.length > 0) {
      const handle = this.handle ?? (await this.openFile());
      const count = this.waiting.length;
      const lines = await Promise.all(this.waiting.map((event) => this.encode(event)));
      const bytes = Buffer.from(lines.join(""));
      // Every round waits for a few lines, and handing them to another thread takes longer than writing them.
      if (bytes.length > SMALL_FILE_BYTES) await handle.appendFile(bytes);
      else nodeFs.appendFileSync(handle.fd, bytes);
      this.size += bytes.length;
      this.waiting.splice(0, count);
    }
  }

  /** Cuts off whatever a crash or a failed write left after the last line that is known to be whole. */
  private async openFile(): Promise<FileHandle> {
    const wasLocked = this.lock !== undefined;
    if (!(await this.takeLock())) throw new Error("another window or command is writing to it");
    const size = (await ifExists(fs.stat(this.file)))?.size ?? 0;
    if (size < this.size) throw new Error(`${this.file} was removed or cut short; put it back, or start a new chat`);
    if (!wasLocked && size > this.size) {
      await this.lock?.release();
      this.lock = undefined;
      throw new Error("another window or command has written to it meanwhile");
    }
    if (size > this.size) await fs.truncate(this.file, this.size);
    this.handle = await fs.open(this.file, "a", 0o600);
    return this.handle;
  }

  private async closeFile(): Promise<void> {
    await this.handle?.close().catch(logged(`Closing ${this.file}`));
    this.handle = undefined;
  }

  private async encode(event: ChatEvent): Promise<string> {
    const line = withoutKeys(event, this.options.redact);
    if (line.length <= MAX_LINE_CHARS) return `${withChecksum(line)}\n`;
    const blob = await this.blobs.put(Buffer.from(line));
    return `${withChecksum(JSON.stringify({ seq: event.seq, at: event.at, type: event.type, blob }))}\n`;
  }
}

/** A key may be a mere word, such as "lm-studio". File names keep it, or the draft would come back under other names. */
function withoutKeys(event: ChatEvent, redact: JournalOptions["redact"]): string {
  const line = JSON.stringify(event);
  if (redact(line) === line) return line;
  const dropped = event.type === "draft.changed" ? event.patch.drop : undefined;
  return JSON.stringify(event, function (this: unknown, name, value: unknown) {
    return typeof value !== "string" || name === "path" || this === dropped ? value : redact(value);
  });
}

function damaged(seq: number): ChatEvent {
  return { seq, at: 0, type: "notice", text: "A damaged entry of this chat was skipped." };
}
