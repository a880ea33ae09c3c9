import { isUtf8 } from "node:buffer";
import type { Hunk } from "../../protocol/changes.ts";
import { hasBom } from "./frame.ts";

const [CR, LF] = [0x0d, 0x0a];
const BLOCK_BYTES = 4096;
/** Unchanged lines on each side of the changes: for their context, and for an insertion to slide over. */
const MARGIN_LINES = 50;

/** The part of two versions of a large file in which they differ. Comparing only that spares a string for each line. */
export interface ChangedPart {
  before: Uint8Array;
  after: Uint8Array;
  /** The part's hunks as those of the whole file. Undefined if only comparing the whole file can tell. */
  place(hunks: Hunk[]): Hunk[] | undefined;
}

/** Undefined unless both are UTF-8, since any other encoding is guessed from the whole file. */
export function changedPart(before: Uint8Array, after: Uint8Array): ChangedPart | undefined {
  if (![before, after].every((bytes) => isUtf8(bytes) && !bytes.includes(0))) return undefined;
  if (hasBom(before, "byte") !== hasBom(after, "byte")) return undefined;
  const shortest = Math.min(before.length, after.length);
  const head = commonLength(shortest, (from, to) => [before.subarray(from, to), after.subarray(from, to)]);
  const fromEnd = (bytes: Uint8Array, from: number, to: number) =>
    bytes.subarray(bytes.length - to, bytes.length - from);
  const tail = commonLength(shortest - head, (from, to) => [fromEnd(before, from, to), fromEnd(after, from, to)]);

  let [start, end] = [head, before.length - tail];
  for (let line = 0; line < MARGIN_LINES; line++) {
    start = start < 2 ? 0 : before.lastIndexOf(LF, start - 2) + 1;
    end = before.indexOf(LF, end) + 1 || before.length;
  }
  if (start > 0 && hasBom(before.subarray(start), "byte")) return undefined;
  const part = {
    before: before.subarray(start, end),
    after: after.subarray(start, after.length - before.length + end),
  };
  return {
    ...part,
    place(hunks) {
      const last = hunks.at(-1);
      const lastLine = last ? last.oldStart + last.lines.filter((line) => !line.startsWith("+")).length : 0;
      const maySlideOn = end < before.length && lastLine >= countLineBreaks(part.before);
      // The ids of identical changes count the like places before them.
      if (maySlideOn || hunks.some(({ id }) => id.includes("-"))) return undefined;
      const skipped = countLineBreaks(before.subarray(0, start));
      return hunks.map((hunk) => ({ ...hunk, oldStart: hunk.oldStart + skipped, newStart: hunk.newStart + skipped }));
    },
  };
}

/** For how many bytes, up to `limit`, the two runs that `runs` gives are equal. */
function commonLength(limit: number, runs: (from: number, to: number) => [Uint8Array, Uint8Array]): number {
  let length = 0;
  for (let step = BLOCK_BYTES; step >= 1; step /= 2) {
    while (length + step <= limit && Buffer.compare(...runs(length, length + step)) === 0) length += step;
  }
  return length;
}

function countLineBreaks(bytes: Uint8Array): number {
  let count = 0;
  for (let at = 0; at < bytes.length; at++) if (bytes[at] === LF || (bytes[at] === CR && bytes[at + 1] !== LF)) count++;
  return count;
}
