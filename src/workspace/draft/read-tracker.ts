import { logged } from "../../platform/log.ts";
import type { DraftEntry, DraftPatch } from "../../protocol/changes.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { type BlobStore, hashOf } from "../../storage/blobs.ts";
import { sameBytes } from "../file-state.ts";
import { decodeText, isBinary } from "../text/codec.ts";
import { refusePlaceholders } from "../text/placeholder.ts";
import { encodeExactly, encodeLike, merge } from "../text-work.ts";
import type { DraftState } from "./draft-state.ts";
import { withAskedBreaks } from "./file-format.ts";
import type { TextWindow } from "./text-window.ts";

/**
 * What the model believes each file to hold. A whole-file write is its change to that version, merged into the file as
 * it is now, so it cannot erase what the model never saw.
 */
export class ReadTracker {
  /** The character ranges read so far of a file's latest version. */
  private readonly partial = new Map<string, { hash: string; length: number; ranges: [number, number][] }>();

  constructor(
    private readonly state: DraftState,
    private readonly blobs: BlobStore,
  ) {}

  async afterRead(path: string, bytes: Uint8Array, window: TextWindow, length: number): Promise<DraftPatch> {
    const hash = hashOf(bytes);
    if (this.state.seen.get(path) === hash) return {};
    const earlier = this.partial.get(path);
    // A notebook can be read as cells or as JSON, and the offsets of one mean nothing in the other.
    const ranges = earlier?.hash === hash && earlier.length === length ? earlier.ranges : [];
    ranges.push([window.startChar, window.endChar]);
    this.partial.set(path, { hash, length, ranges });
    const covered = ranges
      .sort((a, b) => a[0] - b[0])
      .reduce((end, [from, to]) => (from <= end ? Math.max(end, to) : end), 0);
    if (covered < length) return {};
    this.partial.delete(path);
    return this.remember(path, bytes);
  }

  /** The model knows of its own edit, but not of what others changed around it. */
  async afterEdit(path: string, before: Uint8Array, after: Uint8Array, hint: string | undefined): Promise<DraftPatch> {
    const seen = await this.lastSeen(path);
    const merged = seen && (await merge(before, after, seen, hint));
    return this.remember(path, merged?.kind === "clean" ? merged.bytes : null);
  }

  /** The model is told of a discard or a rejection, so it knows the reverted file if it knew the drafted one. */
  afterRevert(entry: DraftEntry, content: string | null): DraftPatch {
    const { path } = entry.change;
    return { seen: [{ path, hash: this.state.seen.get(path) === entry.content ? content : null }] };
  }

  /** Where the bytes cannot be stored, as on a full disk, reading still works and replacing asks for another read. */
  async remember(path: string, bytes: Uint8Array | null): Promise<DraftPatch> {
    const hash = bytes && (await this.blobs.put(bytes).catch(logged(`Storing what was read of ${path}`)));
    return { seen: [{ path, hash: hash ?? null }] };
  }

  /** `written` is the content as the model meant it; `bytes` also has what others changed since it was read. */
  async replace(
    path: string,
    current: Uint8Array | null,
    content: string,
    hint: string | undefined,
  ): Promise<{ written: Uint8Array; bytes: Uint8Array }> {
    const seen = await this.lastSeen(path);
    if (seen && !current) {
      this.state.apply(await this.remember(path, null));
      throw staleWrite(
        `${path} was deleted or renamed after you read it. Look for it, or write it again to create it anew.`,
      );
    }
    if (current && isBinary(current, hint)) {
      throw new DrydockError("file.binary", `${path} is a binary file. To put text in its place, delete it first.`);
    }
    const direct = await encodeLike(current, content, hint);
    if (current && sameBytes(direct, current)) {
      const bytes = await encodeExactly(
        current,
        withAskedBreaks((await decodeText(current, hint)).text, content),
        hint,
      );
      return { written: bytes, bytes };
    }
    const base = current?.length ? seen : current;
    if (base === undefined) {
      throw new DrydockError(
        "write.unread",
        `${path} exists, and you have not read all of it. Read the whole file before replacing it, or edit only the lines that change.`,
      );
    }
    refusePlaceholders(base ? (await decodeText(base, hint)).text : "", content);
    if (!base || !current || sameBytes(base, current)) return { written: direct, bytes: direct };
    const written = await encodeLike(base, content, hint);
    const merged = await merge(base, written, current, hint);
    if (merged.kind === "clean" && !sameBytes(merged.bytes, current)) return { written, bytes: merged.bytes };
    throw staleWrite(
      `${path} has changed since you read it, and this would overwrite that. Read it again, then write it.`,
    );
  }

  private async lastSeen(path: string): Promise<Uint8Array | undefined> {
    const hash = this.state.seen.get(path);
    return hash ? this.blobs.get(hash).catch(logged(`Loading what was read of ${path}`)) : undefined;
  }
}

export function staleWrite(message: string): DrydockError {
  return new DrydockError("write.stale", message);
}
