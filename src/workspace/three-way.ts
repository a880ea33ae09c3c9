import type { FileChange, Hunk } from "../protocol/changes.ts";
import { type FileState, isLink, sameContent } from "./file-state.ts";
import { countChanges, diffHunks, merge } from "./text-work.ts";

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
