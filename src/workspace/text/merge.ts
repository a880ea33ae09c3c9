import type { Hunk } from "../../protocol/changes.ts";
import { sameBytes } from "../file-state.ts";
import { parseNotebook } from "../notebook/notebook.ts";
import { type Change, diffItems, firstIndex, originsOf, slack } from "./diff.ts";
import { bytesOf, frameOf, isBinary } from "./frame.ts";
import { describeChanges, diffHunks } from "./hunks.ts";
import { joinLines, type Line, parseLines } from "./lines.ts";
import { inTheirEncoding } from "./transcode.ts";

/** `rebased` is the user's version with those of our hunks that do not overlap their changes. */
export type MergeResult =
  { kind: "clean"; bytes: Uint8Array } | { kind: "conflict"; rebased: Uint8Array; dropped: Hunk[] };

/** A change, and the lines of the base that it might equally be said to touch, given repeated lines around it. */
interface Placed extends Change {
  from: number;
  to: number;
}

/** One descendant of the base. Lines are compared without their endings, which merge separately. */
interface Side {
  lines: Line[];
  texts: string[];
  changes: Placed[];
}

/** Merges our changes to `base` into `theirs`, the user's version, line by line and without decoding. */
export async function merge(
  base: Uint8Array,
  ours: Uint8Array,
  theirs: Uint8Array,
  hint?: string,
): Promise<MergeResult> {
  if (sameBytes(base, theirs)) return { kind: "clean", bytes: ours };
  if (sameBytes(base, ours) || sameBytes(ours, theirs)) return { kind: "clean", bytes: theirs };
  const binary = [base, ours, theirs].some((bytes) => isBinary(bytes));
  const aligned = binary ? undefined : await inTheirEncoding(base, ours, theirs, hint);
  if (!aligned) return { kind: "conflict", rebased: theirs, dropped: await diffHunks(base, ours, hint) };

  const [baseFrame, ourFrame, theirFrame] = [frameOf(aligned.base), frameOf(aligned.ours), frameOf(theirs)];
  const baseLines = parseLines(baseFrame.raw);
  const baseTexts = baseLines.map((line) => line.text);
  const [our, their] = [sideOf(baseTexts, ourFrame.raw), sideOf(baseTexts, theirFrame.raw)];
  const outcomes = our.changes.map((change) => remainderOf(change, our, their));
  const accepted = outcomes.flatMap((outcome) => outcome ?? []);
  const raw = assemble(baseLines, our, their, accepted);
  const bom = sameBytes(baseFrame.bom, theirFrame.bom) ? ourFrame.bom : theirFrame.bom;
  const bytes = bytesOf({ ...theirFrame, bom, raw });
  // Changes to different lines of a notebook can still break its JSON between them.
  if (parseNotebook(theirs) && parseNotebook(ours) && !parseNotebook(bytes)) {
    return { kind: "conflict", rebased: theirs, dropped: await diffHunks(base, ours, hint) };
  }
  if (!outcomes.includes(undefined)) return { kind: "clean", bytes };

  const hunks = await describeChanges({ before: baseTexts, after: our.texts, changes: our.changes }, base, ours, hint);
  return { kind: "conflict", rebased: bytes, dropped: hunks.filter((_, index) => !outcomes[index]) };
}

function sideOf(base: string[], raw: string): Side {
  const lines = parseLines(raw);
  const texts = lines.map((line) => line.text);
  const changes = diffItems(base, texts).map((change, index, all) => {
    const { up, down } = slack(base, texts, change, {
      up: change.oldStart - (all[index - 1]?.oldEnd ?? 0),
      down: (all[index + 1]?.oldStart ?? base.length) - change.oldEnd,
    });
    return { ...change, from: change.oldStart - up, to: change.oldEnd + down };
  });
  return { lines, texts, changes };
}

const isInsertion = (change: Change) => change.oldStart === change.oldEnd;
const keepsLength = (change: Change) => change.oldEnd - change.oldStart === change.newEnd - change.newStart;
const addedBy = (change: Change, side: Side) => side.texts.slice(change.newStart, change.newEnd);
const sameTexts = (a: string[], b: string[]) => a.length === b.length && a.every((text, index) => text === b[index]);

/** The parts of our change that the user has not made too, or undefined if it collides with one of theirs. */
function remainderOf(change: Placed, our: Side, their: Side): Change[] | undefined {
  const near = their.changes.slice(
    firstIndex(their.changes, (other) => other.to >= change.from),
    firstIndex(their.changes, (other) => other.from > change.to),
  );
  const same = (other: Change) =>
    other.oldStart === change.oldStart &&
    other.oldEnd === change.oldEnd &&
    sameTexts(addedBy(other, their), addedBy(change, our));
  if (near.some(same)) return [];
  if (near.some((other) => repeats(change, our, other, their) || repeats(other, their, change, our))) return undefined;
  const overlapping = near.filter(
    (other) =>
      (change.from < other.to && other.from < change.to) ||
      (isInsertion(change) && isInsertion(other) && change.oldStart === other.oldStart),
  );
  if (overlapping.length === 0) return [change];
  if (!keepsLength(change) || !overlapping.every(keepsLength)) return undefined;

  // Both replaced lines one for one, so they agree if the lines that both replaced are the same.
  const remainder: Change[] = [];
  for (let oldStart = change.oldStart; oldStart < change.oldEnd; oldStart++) {
    const newStart = change.newStart + oldStart - change.oldStart;
    const other = overlapping[firstIndex(overlapping, ({ oldEnd }) => oldEnd > oldStart)];
    if (!other || other.oldStart > oldStart) {
      remainder.push({ oldStart, oldEnd: oldStart + 1, newStart, newEnd: newStart + 1 });
    } else if (their.texts[other.newStart + oldStart - other.oldStart] !== our.texts[newStart]) {
      return undefined;
    }
  }
  return remainder;
}

/** Whether `insertion` adds the very lines that `other` adds at the edge where they touch, which would double them. */
function repeats(insertion: Change, side: Side, other: Change, otherSide: Side): boolean {
  const size = insertion.newEnd - insertion.newStart;
  if (!isInsertion(insertion) || other.newEnd - other.newStart < size) return false;
  const addsAt = (start: number) => sameTexts(addedBy(insertion, side), otherSide.texts.slice(start, start + size));
  return (
    (insertion.oldStart === other.oldStart && addsAt(other.newStart)) ||
    (insertion.oldStart === other.oldEnd && addsAt(other.newEnd - size))
  );
}

function assemble(base: Line[], our: Side, their: Side, accepted: Change[]): string {
  const [ourEndings, theirEndings] = [endingsOfBase(base, our), endingsOfBase(base, their)];
  const converted = commonEnding(their.lines) !== commonEnding(base) && commonEnding(their.lines) !== "";
  const steps = [
    ...accepted.map((change) => ({ change, side: our })),
    ...their.changes.map((change) => ({ change, side: their })),
  ].sort((a, b) => a.change.oldStart - b.change.oldStart || a.change.oldEnd - b.change.oldEnd);

  const lines: Line[] = [];
  let position = 0;
  const keepUntil = (end: number) => {
    for (; position < end; position++) {
      const { text, ending } = base[position] as Line;
      const [ours, theirs] = [ourEndings[position] || ending, theirEndings[position] || ending];
      lines.push({ text, ending: theirs === ending ? ours : theirs });
    }
  };
  for (const { change, side } of steps) {
    keepUntil(change.oldStart);
    for (const line of side.lines.slice(change.newStart, change.newEnd)) {
      lines.push(side === our && converted ? { text: line.text, ending: "" } : line);
    }
    position = change.oldEnd;
  }
  keepUntil(base.length);

  const [inBase, inOurs, inTheirs] = [base, our.lines, their.lines].map((version) =>
    version.length === 0 ? undefined : version.at(-1)?.ending !== "",
  );
  const finalNewline = (inTheirs === inBase ? (inOurs ?? inTheirs) : (inTheirs ?? inOurs)) ?? true;
  return joinLines(lines, {
    fallback: commonEnding(their.lines) || commonEnding(our.lines) || "\n",
    finalNewline: finalNewline || lines.at(-1)?.text === "",
  });
}

/** The ending that each line of the base has on this side, if the line is still there. */
function endingsOfBase(base: Line[], side: Side): string[] {
  const endings = new Array<string>(base.length).fill("");
  originsOf(side.changes, side.lines.length).forEach((origin, index) => {
    if (origin >= 0) endings[origin] = side.lines[index]?.ending ?? "";
  });
  return endings;
}

function commonEnding(lines: Line[]): string {
  const counts = new Map<string, number>();
  for (const { ending } of lines) if (ending) counts.set(ending, (counts.get(ending) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0] ?? "";
}
