import type { Selection } from "../../protocol/changes.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { BlobStore } from "../../storage/blobs.ts";
import { type FileState, isLink } from "../file-state.ts";
import { findObstacle } from "../layer.ts";
import type { LiveFiles } from "../live-files.ts";
import { ancestorsOf } from "../paths/roots.ts";
import { diffHunks, withoutHunks } from "../text-work.ts";
import { differs, mergeFiles } from "../three-way.ts";
import type { Commit } from "./history.ts";
import { loadFile } from "./intent.ts";
import type { LoggedFile, Undone, UndoRecord } from "./log-file.ts";
import type { Update } from "./prepare.ts";
import type { Transaction } from "./transactions.ts";

export type UndoPlan =
  { kind: "ready"; transaction: Transaction } | { kind: "conflict"; paths: string[] } | { kind: "nothing" };

interface Versions {
  before: FileState | null;
  after: FileState | null;
}

export function loggedFile(commit: Commit, path: string): LoggedFile {
  const file = commit.files.find(({ change }) => change.path === path);
  if (file) return file;
  throw new DrydockError("commit.unknown_file", `${path} is not part of that commit. Choose one of its files.`);
}

/**
 * Each state of a committed file (applied, some hunks undone, undone) has one content. An undo or a redo merges the
 * step from one such content to another into the file as it is now. `commits` are taken in the order given.
 */
export async function planUndo(
  type: UndoRecord["type"],
  commits: Commit[],
  selection: Selection | undefined,
  { files, blobs }: { files: LiveFiles; blobs: BlobStore },
): Promise<UndoPlan> {
  const updates = new Map<string, Update>();
  const moves: UndoRecord["files"] = [];
  const conflicts = new Set<string>();
  for (const commit of commits) {
    const undone = new Map(commit.undone);
    for (const { path, hunks } of selection ??
      commit.files.map(({ change }) => ({ path: change.path, hunks: undefined }))) {
      const logged = loggedFile(commit, path);
      const versions = { before: await loadFile(blobs, logged.before), after: await loadFile(blobs, logged.after) };
      const from = undone.get(path) ?? [];
      const to = await nextState(type, from, hunks, versions, files.hint(path));
      if (String(from) === String(to)) continue;
      undone.set(path, to);
      moves.push({ commit: commit.id, path, undone: to });

      const current = updates.get(path) ?? (await unchanged(files, path));
      const [base, next] = [await contentAt(from, versions), await contentAt(to, versions)];
      const merged = current && (await mergeFiles(base, next, current.after, files.hint(path)));
      if (merged?.kind !== "clean") conflicts.add(path);
      else
        updates.set(path, {
          ...current,
          path,
          before: current?.before ?? null,
          after: merged.file,
          unlocked: base?.mode === current?.before?.mode,
        });
    }
  }
  if (moves.length === 0) return { kind: "nothing" };

  const changed = [...updates.values()].filter(({ before, after }) => differs(before, after));
  const deleted = new Set(changed.filter(({ after }) => !after).map(({ path }) => path));
  for (const { path, before, after } of changed) {
    const losesTyping = before?.buffer && (!after || isLink(after));
    if (losesTyping || (!before && (await findObstacle(files, path, deleted)))) conflicts.add(path);
  }
  if (conflicts.size > 0) return { kind: "conflict", paths: [...conflicts] };

  const above = foldersAbove(files, deleted);
  const created = new Set(commits.flatMap((commit) => commit.createdFolders));
  const transaction: Transaction = {
    label: `the ${type} of ${commits.map(({ message }) => JSON.stringify(message)).join(", ")}`,
    updates: changed,
    prune: type === "undo" ? above.filter((folder) => created.has(folder)) : above,
    folderModes: Object.assign({}, ...commits.map((commit) => commit.folderModes)),
    record: (id) => ({ type, id, at: Date.now(), files: moves }),
  };
  return { kind: "ready", transaction };
}

/** The folders that hold these files, short of the workspace's own. */
export function foldersAbove({ roots }: LiveFiles, paths: Iterable<string>): string[] {
  const folders = new Set([...paths].flatMap(ancestorsOf));
  return [...folders].filter((folder) => !roots.all.some((root) => root.path === roots.absolute(folder)));
}

/** Undefined if what is there now is too large, or not a file at all. */
async function unchanged(files: LiveFiles, path: string): Promise<Update | undefined> {
  try {
    const file = await files.file(path);
    return { path, before: file, after: file };
  } catch (error) {
    if (error instanceof DrydockError && error.code !== "file.unreadable") return undefined;
    throw error;
  }
}

async function nextState(
  type: UndoRecord["type"],
  from: Undone,
  hunks: string[] | undefined,
  { before, after }: Versions,
  hint: string | undefined,
): Promise<Undone> {
  if (!hunks) return type === "undo" ? "all" : [];
  if (hunks.length === 0) return from;
  const all = (await diffHunks(before?.bytes ?? null, after?.bytes ?? null, hint)).map(({ id }) => id);
  if (hunks.some((id) => !all.includes(id))) {
    throw new DrydockError("hunk.unknown", "That hunk is not part of the commit. Open the commit's changes again.");
  }
  const to = all.filter((id) => (hunks.includes(id) ? type === "undo" : from === "all" || from.includes(id)));
  return to.length === all.length ? "all" : to;
}

async function contentAt(undone: Undone, { before, after }: Versions): Promise<FileState | null> {
  if (undone === "all") return before;
  if (undone.length === 0 || !before || !after) return after;
  return { bytes: await withoutHunks(before.bytes, after.bytes, undone), mode: after.mode };
}
