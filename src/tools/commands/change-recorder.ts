import fs from "node:fs/promises";
import { mapLimited } from "../../platform/concurrency.ts";
import type { CommitSummary } from "../../protocol/changes.ts";
import { ancestorsOf } from "../../workspace/paths/roots.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { FolderSnapshot } from "./folder-snapshot.ts";

/** Well under the time between a keystroke and a save, by hand or automatic. */
const TYPING_POLL_MS = 50;

export interface Recorded {
  /** Absent if the command changed nothing that can be undone. */
  commit?: CommitSummary;
  /** Files that changed, but that Undo will leave as they are. */
  uncovered: string[];
}

/**
 * Runs `work`, then logs what it did to the workspace's files as a commit. What the user saved from the editor, or
 * another chat committed, in the meantime is left out. If the changes cannot be tracked, `work` still counts.
 */
export async function recordChanges<T>(
  workspace: Workspace,
  commit: { chat: string; message: string },
  work: () => Promise<T>,
): Promise<{ result: T; recorded: Recorded | { error: unknown } }> {
  const startedAt = Date.now();
  const saves = watchSaves(workspace);
  try {
    const snapshots = snapshotAll(workspace);
    await snapshots.catch(() => {});
    const result = await work();
    const recorded = await snapshots
      .then(async (taken): Promise<Recorded> => {
        const changes = (await Promise.all(taken.map((snapshot) => snapshot.changes()))).flat();
        if (changes.length === 0) return { uncovered: [] };
        const commits = (await workspace.commits.list()).filter(({ at }) => at > startedAt);
        const theirs = new Set([...saves.paths(), ...commits.flatMap(({ files }) => files.map(({ path }) => path))]);
        // Keyed by path because one workspace folder may lie inside another.
        const ours = [...new Map(changes.map(({ file, versions }) => [workspace.relative(file), versions]))].flatMap(
          ([path, versions]) => (path === undefined || theirs.has(path) ? [] : [{ path, versions }]),
        );
        const files = ours.flatMap(({ path, versions }) => (versions ? [{ path, ...versions }] : []));
        const added = files.filter(({ before }) => !before).map(({ path }) => path);
        const createdFolders = await foldersMadeSince(startedAt, added, workspace);
        return {
          commit: files.length > 0 ? await workspace.commits.record({ ...commit, files, createdFolders }) : undefined,
          uncovered: ours.filter(({ versions }) => !versions).map(({ path }) => path),
        };
      })
      .catch((error: unknown) => ({ error }));
    return { result, recorded };
  } finally {
    saves.stop();
  }
}

async function snapshotAll(workspace: Workspace): Promise<FolderSnapshot[]> {
  const ripgrep = await workspace.ripgrep();
  return Promise.all(workspace.folders.map(({ path }) => FolderSnapshot.take(path, ripgrep)));
}

async function foldersMadeSince(time: number, files: string[], workspace: Workspace): Promise<string[]> {
  const made = await mapLimited([...new Set(files.flatMap(ancestorsOf))], async (folder) => {
    const stats = await fs.stat(workspace.absolute(folder)).catch(() => undefined);
    return stats && stats.birthtimeMs > time ? [folder] : [];
  });
  return made.flat();
}

/** Notes each document that had unsaved changes and then had none. */
function watchSaves(workspace: Workspace): { paths(): string[]; stop(): void } {
  const saved = new Set<string>();
  let unsaved = workspace.buffers?.unsaved() ?? [];
  const look = () => {
    const now = workspace.buffers?.unsaved() ?? [];
    for (const file of unsaved) if (!now.includes(file)) saved.add(file);
    unsaved = now;
  };
  const timer = workspace.buffers && setInterval(look, TYPING_POLL_MS);
  return {
    paths() {
      look();
      return [...saved].flatMap((file) => workspace.relative(file) ?? []);
    },
    stop: () => clearInterval(timer),
  };
}
