import { DrydockError } from "../../protocol/errors.ts";
import { hashOf } from "../../storage/blobs.ts";
import type { Draft } from "../../workspace/draft.ts";
import { ancestorsOf, nameOf, parentOf } from "../../workspace/paths/roots.ts";
import { MAX_STAGED_BYTES, MAX_STAGED_FILES } from "./limits.ts";

export type Entry =
  /** In pieces, so that a loop of appends copies nothing. Without a mode, the file keeps the one that it has. */
  | { kind: "file"; pieces: Uint8Array[]; size: number; mode?: number }
  /** `replaces` is set where the script has removed what was there. Any other folder gives way to what is. */
  | { kind: "directory"; replaces?: boolean }
  /** `size` is what the draft must store to undo it; a folder has none. */
  | { kind: "removed"; size?: number };

/** What one script leaves for the next and no draft can hold: /tmp, and folders that are still empty. */
export type Scratch = Map<string, Entry>;

/** A key is a canonical path, or the absolute path of a scratch file. */
export const isScratch = (key: string): boolean => key.startsWith("/");

const copyOf = (entry: Entry): Entry =>
  entry.kind === "file" ? { ...entry, pieces: [...entry.pieces] } : { kind: "directory" };
const removes = (entry: Entry | undefined) =>
  entry?.kind === "removed" || (entry?.kind === "directory" && entry.replaces);
const sizeOf = (entry: Entry | undefined) => (entry && "size" in entry ? (entry.size ?? 0) : 0);

/**
 * One script's writes, held back until it ends. So a file that is opened, written and appended to is one step in the
 * journal, and a script that is stopped leaves no file cut short.
 */
export class Stage {
  private readonly entries: Map<string, Entry>;
  private bytes = 0;
  /** Files that a redirection has emptied and nothing has written to yet, with what they were before. */
  private readonly opened = new Map<string, Entry | undefined>();
  /** The hash of each file as the script first read it. */
  private readonly seen = new Map<string, string>();

  constructor(
    private readonly draft: Draft,
    private readonly scratch: Scratch,
  ) {
    this.entries = new Map([...scratch].map(([key, entry]) => [key, copyOf(entry)]));
    for (const entry of scratch.values()) this.bytes += sizeOf(entry);
  }

  get(key: string): Entry | undefined {
    return this.entries.get(key);
  }

  childrenOf(folder: string): [name: string, entry: Entry][] {
    return [...this.entries].flatMap(([key, entry]) => (parentOf(key) === folder ? [[nameOf(key), entry]] : []));
  }

  async read(key: string): Promise<Uint8Array> {
    const entry = this.entries.get(key);
    if (entry?.kind === "file") return new Uint8Array(Buffer.concat(entry.pieces));
    const { bytes } = await this.draft.readBytes(key);
    if (!this.seen.has(key)) this.seen.set(key, hashOf(bytes));
    return bytes;
  }

  /** Throws if that many more files and bytes would pass the limits. */
  checkRoom(files: number, bytes: number): void {
    if (this.entries.size + files <= MAX_STAGED_FILES && this.bytes + bytes <= MAX_STAGED_BYTES) return;
    throw new DrydockError(
      "shell.too_much",
      `One command may change ${MAX_STAGED_FILES} files and ${MAX_STAGED_BYTES / 2 ** 20} MB, /tmp included. Change fewer at a time, empty /tmp, or use run_command.`,
    );
  }

  set(key: string, entry: Entry, { opening = false } = {}): void {
    const old = this.entries.get(key);
    if (!opening) this.opened.delete(key);
    else if (!this.opened.has(key)) this.opened.set(key, old);
    this.bytes += sizeOf(entry) - sizeOf(old);
    if (entry.kind === "removed" && isScratch(key)) this.entries.delete(key);
    else this.entries.set(key, entry.kind === "directory" ? { ...entry, replaces: removes(old) } : entry);
  }

  /** For a script that was cut short: takes back each redirection that got no output. */
  closeUnwritten(): void {
    for (const [key, old] of this.opened) {
      if (old) this.entries.set(key, old);
      else this.entries.delete(key);
    }
  }

  /** Makes the changes in the draft, and returns their paths. */
  async apply(): Promise<string[]> {
    const drafted = [...this.entries].filter(([key]) => !isScratch(key));
    const written = drafted.flatMap(([key, entry]) => (entry.kind === "file" ? [{ key, ...entry }] : []));
    const removed = drafted.flatMap(([key, entry]) => (removes(entry) ? [key] : []));
    const bases = new Map<string, Uint8Array | undefined>();
    for (const [key] of drafted) bases.set(key, await this.baseOf(key));

    // Writes come before deletions where they can, so that a failure half-way through a move loses nothing.
    const paths = new Set(written.map(({ key }) => key));
    const folders = new Set([...paths].flatMap(ancestorsOf));
    const isInTheWay = (key: string) => folders.has(key) || ancestorsOf(key).some((folder) => paths.has(folder));
    const remove = async (key: string) => {
      if ((await this.draft.locate(key)).stat?.kind !== "file") return;
      await this.draft.remove(key, { base: bases.get(key) });
      paths.add(key);
    };
    const [first, last] = [removed.filter(isInTheWay), removed.filter((key) => !isInTheWay(key))];
    for (const key of first) await remove(key);
    for (const { key, pieces, mode } of written) {
      await this.draft.writeBytes(key, Buffer.concat(pieces), { mode, base: bases.get(key) });
    }
    for (const key of last) await remove(key);

    this.scratch.clear();
    for (const [key, entry] of this.entries) {
      if (isScratch(key) || (entry.kind === "directory" && !folders.has(key))) this.scratch.set(key, entry);
    }
    return [...paths];
  }

  /** The file as the script read it, if it did. Throws if it has changed: the result would take back the user's typing. */
  private async baseOf(key: string): Promise<Uint8Array | undefined> {
    const hash = this.seen.get(key);
    if (!hash) return undefined;
    const now = await this.draft.readBytes(key).catch(() => undefined);
    if (now && hashOf(now.bytes) === hash) return now.bytes;
    throw new DrydockError(
      "shell.raced",
      `The user changed ${key} while the command ran, so none of its changes were kept. Run it again.`,
    );
  }
}
