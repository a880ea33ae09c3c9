import type { FileChange, Hunk } from "../protocol/changes.ts";
import { type FileState, isLink, sameBytes, sameContent } from "./file-state.ts";
import { countChanges, diffHunks, merge } from "./text-work.ts";

const NEWLINE = 0x0a;

/** `file` is always safe to use in place of `theirs`: after a conflict it lacks the changes of ours that overlap. */
export type Merged =
  { kind: "clean"; file: FileState | null } | { kind: "conflict"; file: FileState | null; dropped: Hunk[] };

/** Carries the change from `base` to `ours` over to `theirs`, where any of them may be absent, binary or a link. */
export async function mergeFiles(
  base: FileState | null,
  ours: FileState | null,
  theirs: FileState | null,
  hint?: string,
): Promise<Merged> {
  const setsMode = !theirs || isLink(theirs) || isLink(ours) || (ours?.mode !== undefined && ours.mode !== base?.mode);
  const mode = setsMode ? ours?.mode : theirs.mode;
  if (sameContent(base, theirs) || sameContent(ours, theirs)) {
    return { kind: "clean", file: ours && { bytes: ours.bytes, mode } };
  }
  if (sameContent(base, ours) && !isLink(theirs))
    return { kind: "clean", file: theirs && { bytes: theirs.bytes, mode } };
  if (!base || !ours || !theirs || [base, ours, theirs].some(isLink)) {
    const dropped = ours ? await diffHunks(base?.bytes ?? null, ours.bytes, hint) : [];
    return { kind: "conflict", file: theirs, dropped };
  }
  const result = await merge(base.bytes, ours.bytes, theirs.bytes, hint);
  return result.kind === "clean"
    ? { kind: "clean", file: { bytes: result.bytes, mode } }
    : { kind: "conflict", file: { bytes: result.rebased, mode }, dropped: result.dropped };
}

/** As `mergeFiles`, but lines that were appended to `theirs` stay at its end, whatever ours did there. */
export async function mergeAroundAppends(
  base: FileState | null,
  ours: FileState | null,
  theirs: FileState | null,
): Promise<Merged> {
  const tail = sameContent(ours, theirs) ? undefined : appendedTo(base, theirs);
  if (!tail || !base || !ours || !theirs || !takesAppends(ours)) return mergeFiles(base, ours, theirs);
  const mode = ours.mode !== undefined && ours.mode !== base.mode ? ours.mode : theirs.mode;
  return { kind: "clean", file: { bytes: Buffer.concat([ours.bytes, tail]), mode } };
}

/** The bytes that `longer` has after all of `file`, which must end in a whole line. */
export function appendedTo(file: FileState | null, longer: FileState | null): Uint8Array | undefined {
  if (!file || !longer || isLink(longer) || !takesAppends(file)) return undefined;
  const { length } = file.bytes;
  return sameBytes(file.bytes, longer.bytes.subarray(0, length)) ? longer.bytes.subarray(length) : undefined;
}

function takesAppends(file: FileState): boolean {
  return !isLink(file) && (file.bytes.at(-1) ?? NEWLINE) === NEWLINE;
}

/** Whether going from `before` to `after` changes anything. */
export function differs(before: FileState | null, after: FileState | null): boolean {
  return !sameContent(before, after) || (after?.mode !== undefined && after.mode !== before?.mode);
}

export async function describeChange(
  path: string,
  before: Uint8Array | null,
  after: Uint8Array | null,
): Promise<FileChange> {
  const kind = !before ? "added" : after ? "modified" : "deleted";
  return { path, kind, ...(await countChanges(before, after)) };
}
