import { createHash } from "node:crypto";
import type { Hunk } from "../../protocol/changes.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { sameBytes } from "../file-state.ts";
import { cellHunks, withoutCellHunks } from "../notebook/cell-hunks.ts";
import { type ChangedPart, changedPart } from "./changed-part.ts";
import { type Change, diffItems } from "./diff.ts";
import { openDocument } from "./document.ts";
import { bytesOf, frameOf, isBinary } from "./frame.ts";
import { clip, lineSlicer, splitLines, withoutEnding } from "./lines.ts";

const CONTEXT_LINES = 3;
/** What the model is shown of a diff: enough to see that an edit landed, and small beside an 8k window. */
const MAX_FORMATTED_CHARS = 6000;
const MAX_FORMATTED_LINE_CHARS = 400;

const LARGE_BYTES = 256 * 1024;

const EMPTY = new Uint8Array();

/** Two versions of a file as undecoded lines, and how they differ. */
export interface Comparison {
  before: readonly string[];
  after: readonly string[];
  changes: readonly Change[];
}

/** `whole`: the versions differ in BOM or code unit, so that lines of one cannot be put into the other. */
function compare(beforeBytes: Uint8Array | null, afterBytes: Uint8Array | null): Comparison & { whole: boolean } {
  const [old, next] = [frameOf(beforeBytes ?? EMPTY), frameOf(afterBytes ?? EMPTY)];
  const [before, after] = [splitLines(old.raw), splitLines(next.raw)];
  const whole = old.unit !== next.unit || !sameBytes(old.bom, next.bom) || !sameBytes(old.tail, next.tail);
  const everything = { oldStart: 0, oldEnd: before.length, newStart: 0, newEnd: after.length };
  return { before, after, whole, changes: whole ? [everything] : diffItems(before, after) };
}

function eitherIsBinary(before: Uint8Array | null, after: Uint8Array | null): boolean {
  return isBinary(before ?? EMPTY) || isBinary(after ?? EMPTY);
}

export function countChanges(
  before: Uint8Array | null,
  after: Uint8Array | null,
): { added: number; removed: number; binary?: true } {
  if (eitherIsBinary(before, after)) return { added: 0, removed: 0, binary: true };
  const cells = cellHunks(before, after)?.flatMap(({ lines }) => lines);
  const signed = (sign: string) => cells?.filter((line) => line.startsWith(sign)).length ?? 0;
  const count = { added: signed("+"), removed: signed("-") };
  if (cells) return count;
  const part = largePart(before, after) ?? { before, after };
  for (const change of compare(part.before, part.after).changes) {
    count.added += change.newEnd - change.newStart;
    count.removed += change.oldEnd - change.oldStart;
  }
  return count;
}

/** One hunk for each run of changed lines, or for each changed cell of a notebook; none for a binary file. */
export async function diffHunks(before: Uint8Array | null, after: Uint8Array | null, hint?: string): Promise<Hunk[]> {
  if (eitherIsBinary(before, after)) return [];
  const cells = cellHunks(before, after);
  if (cells) return cells;
  const describe = (old: Uint8Array | null, next: Uint8Array | null) =>
    describeChanges(compare(old, next), old, next, hint);
  const part = hint && !hint.startsWith("utf8") ? undefined : largePart(before, after);
  return part?.place(await describe(part.before, part.after)) ?? describe(before, after);
}

function largePart(before: Uint8Array | null, after: Uint8Array | null): ChangedPart | undefined {
  return before && after && before.length > LARGE_BYTES ? changedPart(before, after) : undefined;
}

/** The hunk of each of the comparison's changes. The bytes give the text to show. */
export async function describeChanges(
  comparison: Comparison,
  beforeBytes: Uint8Array | null,
  afterBytes: Uint8Array | null,
  hint?: string,
): Promise<Hunk[]> {
  const { changes } = comparison;
  if (changes.length === 0) return [];
  const before = lineSlicer((await openDocument(beforeBytes, hint)).text);
  const after = lineSlicer((await openDocument(afterBytes, hint)).text);
  const show = (sign: string, lines: string[]) => lines.map((line) => sign + withoutEnding(line));
  return identify(comparison).map(({ change, id }, index) => {
    const start = Math.max(change.oldStart - CONTEXT_LINES, changes[index - 1]?.oldEnd ?? 0);
    const end = Math.min(change.oldEnd + CONTEXT_LINES, changes[index + 1]?.oldStart ?? comparison.before.length);
    return {
      id,
      oldStart: start + 1,
      newStart: change.newStart - (change.oldStart - start) + 1,
      lines: [
        ...show(" ", before(start, change.oldStart)),
        ...show("-", before(change.oldStart, change.oldEnd)),
        ...show("+", after(change.newStart, change.newEnd)),
        ...show(" ", before(change.oldEnd, end)),
      ],
    };
  });
}

/**
 * An id is a hash of what changed. Identical changes are told apart by `longId`, which counts the like places
 * before theirs in the old version. A hunk always answers to its long id, so that still works once a twin is rejected.
 */
function identify({ before, after, changes }: Comparison): { change: Change; id: string; longId: string }[] {
  const seen = new Map<string, number>();
  const count = (key: string) => seen.set(key, (seen.get(key) ?? 0) + 1).get(key);
  const placeAt = (line: number) => `\n${withoutEnding(before[line - 1] ?? "")}\n${withoutEnding(before[line] ?? "")}`;
  const places = new Set(changes.map(({ oldStart }) => placeAt(oldStart)));
  let line = 0;
  const named = changes.map((change) => {
    for (; line < change.oldStart; line++) if (places.has(placeAt(line))) count(placeAt(line));
    const content = digest(before.slice(change.oldStart, change.oldEnd), after.slice(change.newStart, change.newEnd));
    const place = placeAt(line++);
    count(content);
    return { change, content, longId: `${content}-${digest([place])}-${count(place)}` };
  });
  return named.map(({ change, content, longId }) => ({
    change,
    longId,
    id: seen.get(content) === 1 ? content : longId,
  }));
}

/** Line endings are left out, so that an id survives the user converting them. */
function digest(...groups: string[][]): string {
  const text = groups.map((lines) => lines.map((line) => `${withoutEnding(line)}\n`).join("")).join("\r");
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}

/** `after` with those hunks taken back. Throws `hunk.unknown`. */
export function withoutHunks(before: Uint8Array, after: Uint8Array, ids: readonly string[]): Uint8Array {
  if (ids.length === 0) return after;
  const notebook = withoutCellHunks(before, after, ids);
  if (notebook) return notebook;
  const comparison = compare(before, after);
  const byId = new Map<string, Change>();
  for (const { change, id, longId } of identify(comparison)) byId.set(id, change).set(longId, change);
  const unknown = ids.find((id) => !byId.has(id));
  if (unknown !== undefined) {
    throw new DrydockError("hunk.unknown", `The change ${unknown} is no longer in the file. Review the file again.`);
  }
  if (comparison.whole) return before;
  const chosen = new Set(ids.map((id) => byId.get(id)));
  let raw = "";
  let position = 0;
  for (const change of comparison.changes.filter((candidate) => chosen.has(candidate))) {
    raw += comparison.after.slice(position, change.newStart).join("");
    raw += comparison.before.slice(change.oldStart, change.oldEnd).join("");
    position = change.newEnd;
  }
  return bytesOf({ ...frameOf(after), raw: raw + comparison.after.slice(position).join("") });
}

/** Unified-diff text for the model, cut off with a count of what is left out. */
export function formatHunks(hunks: Hunk[]): string {
  const lines = hunks.flatMap((hunk) => {
    const range = (start: number, otherSign: string) => {
      const size = hunk.lines.filter((line) => !line.startsWith(otherSign)).length;
      return `${size === 0 ? start - 1 : start},${size}`;
    };
    return [`@@ -${range(hunk.oldStart, "+")} +${range(hunk.newStart, "-")} @@`, ...hunk.lines];
  });
  const shown: string[] = [];
  let size = 0;
  for (const line of lines) {
    const clipped = clip(line, MAX_FORMATTED_LINE_CHARS);
    size += clipped.length + 1;
    if (size > MAX_FORMATTED_CHARS) return `${shown.join("\n")}\n[${lines.length - shown.length} more lines of diff]`;
    shown.push(clipped);
  }
  return shown.join("\n");
}
