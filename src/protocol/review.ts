import type { ConflictCause, FileChange, Hunk } from "./changes.ts";

/** A change as the user sees it. A rename is one, of kind `modified`, whose counts compare the old file with the new. */
export interface Change extends FileChange {
  from?: string;
}

export interface LineComment {
  id: string;
  /** Of the proposed text, from 1. */
  line: number;
  endLine: number;
  text: string;
}

/** A drafted change, with what the user has made of it so far. */
export interface ReviewFile extends Change {
  /** Differs whenever the file's hunks may. */
  version: string;
  /** The whole change is left out. Otherwise only `droppedHunks` are. */
  dropped: boolean;
  droppedHunks: string[];
  /** Hunks that the user has agreed to. Those with no choice are accepted too. */
  keptHunks: string[];
  viewed: boolean;
  comments: LineComment[];
  conflict?: ConflictCause;
  /** A part that was dropped has changed since, so it is back in. */
  returned?: boolean;
  /** It has changed since the user last asked for changes. */
  revised?: boolean;
}

export interface ReviewHunk extends Hunk {
  /** It would replace what the user wrote, and is left out unless they keep it. */
  conflict?: boolean;
}

/** What the panel, the editor and the terminal all show of a draft. */
export interface ReviewState {
  files: ReviewFile[];
  reason: string;
}

export const EMPTY_REVIEW: ReviewState = { files: [], reason: "" };

export function isDropped(file: ReviewFile, hunk: ReviewHunk): boolean {
  return file.dropped || hunk.conflict === true || file.droppedHunks.includes(hunk.id);
}

/** Whether accepting would leave out any of it. */
export function isPartial({ dropped, droppedHunks, conflict }: ReviewFile): boolean {
  return dropped || droppedHunks.length > 0 || conflict !== undefined;
}

export function describeConflict({ path, conflict, kind }: ReviewFile): string {
  if (conflict === "unusable")
    return `${path} can no longer be written: it grew too large, or something is in its way.`;
  if (conflict === "deleted") return `You deleted or moved ${path} after Drydock changed it.`;
  if (conflict === "created") return `You and Drydock both created ${path}.`;
  if (kind === "deleted") return `You edited ${path}, which Drydock deletes.`;
  return `You and Drydock changed the same lines of ${path}.`;
}

export function describeChangedGates(names: string[]): string {
  const gates = `${names.length > 1 ? "gates" : "gate"} ${names.join(", ")}`;
  return `This changes or removes the ${gates}, which the agent's work must pass. Accept it only if you asked for that.`;
}

/** Such as "12 of 30 viewed · 2 dropped · 1 comment". */
export function describeProgress({ files }: ReviewState): string {
  const sum = (count: (file: ReviewFile) => number | boolean | undefined) =>
    files.reduce((total, file) => total + Number(count(file) ?? 0), 0);
  const counted = (count: number, word: string) => count > 0 && `${count} ${word}${count > 1 ? "s" : ""}`;
  const dropped = sum((file) => file.dropped || file.droppedHunks.length);
  return [
    `${sum((file) => file.viewed)} of ${files.length} viewed`,
    dropped > 0 && `${dropped} dropped`,
    counted(
      sum((file) => file.comments.length),
      "comment",
    ),
    counted(
      sum((file) => file.conflict !== undefined),
      "conflict",
    ),
  ]
    .filter(Boolean)
    .join(" · ");
}

/** The lines that a hunk replaces and those that it proposes, from 0 and with the ends left out. */
export function spanOf({
  oldStart,
  newStart,
  lines,
}: Hunk): Record<"before" | "after", { start: number; end: number }> {
  const lead = lines.findIndex((line) => !line.startsWith(" "));
  const span = (first: number, sign: string) => {
    const start = first - 1 + Math.max(lead, 0);
    return { start, end: start + lines.filter((line) => line.startsWith(sign)).length };
  };
  return { before: span(oldStart, "-"), after: span(newStart, "+") };
}

/** The list with each rename in the place of its two halves. */
export function withRenames<F extends FileChange>(files: readonly F[], renames: readonly Change[]): (F & Change)[] {
  const gone = new Set(renames.map(({ from }) => from));
  const byPath = new Map(renames.map((rename) => [rename.path, rename]));
  return files.flatMap((file) => (gone.has(file.path) ? [] : { ...file, ...byPath.get(file.path) }));
}
