import { existsSync } from "node:fs";
import fs from "node:fs/promises";
import { resolve } from "node:path";
import { mapLimited } from "../../platform/concurrency.ts";
import { logged } from "../../platform/log.ts";
import type { CommitSummary } from "../../protocol/changes.ts";
import { messageOf } from "../../protocol/errors.ts";
import { named } from "../../publish/publish.ts";
import { ifExists } from "../../storage/files.ts";
import { ancestorsOf } from "../../workspace/paths/roots.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { FolderSnapshot } from "./folder-snapshot.ts";
import { abandonedCommands, type CommandFacts, storePending } from "./pending-commands.ts";

/** Well under the time between a keystroke and a save, by hand or automatic. */
const TYPING_POLL_MS = 50;
const MAX_PATHS_NAMED = 200;
const MOVES_FILES = /\b(mv|move|rsync)\b/i;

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
  { chat, message, command, cwd }: { chat: string; message: string; command: string; cwd: string },
  work: () => Promise<T>,
): Promise<{ result: T; recorded: Recorded | { error: unknown } }> {
  const about = { chat, startedAt: Date.now(), moves: MOVES_FILES.test(command) };
  const saves = watchSaves(workspace);
  const snapshots = snapshotAll(workspace, pathsNamed(command, cwd));
  const pending = await snapshots
    .then((taken) => storePending(workspace, about, taken))
    .catch(logged("Storing what a crash would need to undo a command"));
  try {
    const result = await work();
    const recorded = await snapshots
      .then((taken) => logChanges(workspace, { ...about, message }, taken, saves.paths))
      .catch((error: unknown) => ({ error }));
    return { result, recorded };
  } finally {
    saves.stop();
    await pending?.remove().catch(logged("Removing a command's snapshot"));
  }
}

/** Logs the changes of commands that were running when their Drydock died, and says so in `workspace.recovered`. */
export async function recordAbandoned(workspace: Workspace): Promise<void> {
  for await (const abandoned of abandonedCommands(workspace)) {
    try {
      const { about, snapshots, until } = await abandoned.read();
      const message = "Changed by a command that was interrupted";
      const { commit, uncovered } = await logChanges(workspace, { ...about, message, until }, snapshots, () => []);
      const effects = [
        commit && `Undo takes back its changes to ${named(commit.files.map(({ path }) => path))}.`,
        uncovered.length > 0 && `It changed ${named(uncovered)} beyond Undo.`,
      ].filter(Boolean);
      if (effects.length > 0) workspace.recovered.push(`A command was interrupted. ${effects.join(" ")}`);
    } catch (error) {
      workspace.recovered.push(`A command was interrupted, and what it changed cannot be undone: ${messageOf(error)}`);
    }
    await abandoned.remove();
  }
}

async function logChanges(
  workspace: Workspace,
  { chat, message, startedAt, moves, until }: CommandFacts & { message: string; until?: number },
  snapshots: FolderSnapshot[],
  savedByUser: () => string[],
): Promise<Recorded> {
  const changes = (await Promise.all(snapshots.map((snapshot) => snapshot.changes({ moves, until })))).flat();
  if (changes.length === 0) return { uncovered: [] };
  const commits = (await workspace.commits.list()).filter(({ at }) => at > startedAt);
  const theirs = new Set([...savedByUser(), ...commits.flatMap(({ files }) => files.map(({ path }) => path))]);
  // Keyed by path because one workspace folder may lie inside another.
  const ours = [...new Map(changes.map(({ file, versions }) => [workspace.relative(file), versions]))].flatMap(
    ([path, versions]) => (path === undefined || theirs.has(path) ? [] : [{ path, versions }]),
  );
  const files = ours.flatMap(({ path, versions }) => (versions ? [{ path, ...versions }] : []));
  const added = files.filter(({ before }) => !before).map(({ path }) => path);
  const createdFolders = await foldersMadeSince(startedAt, added, workspace);
  return {
    commit: files.length > 0 ? await workspace.commits.record({ chat, message, files, createdFolders }) : undefined,
    uncovered: ours.filter(({ versions }) => !versions).map(({ path }) => path),
  };
}

async function snapshotAll(workspace: Workspace, named: string[]): Promise<FolderSnapshot[]> {
  const ripgrep = await workspace.ripgrep();
  return Promise.all(workspace.folders.map(({ path }) => FolderSnapshot.take(path, ripgrep, named)));
}

/** Each word of a command as an absolute path. */
function pathsNamed(command: string, cwd: string): string[] {
  const words = [...command.matchAll(/'([^']+)'|"([^"]+)"|([^\s'";&|<>()]+)/g)].map((match) => match.slice(1).join(""));
  const paths = [...new Set(words)].filter((word) => !word.startsWith("-")).map((word) => resolve(cwd, word));
  return paths.filter((file) => !file.startsWith("\\\\") && existsSync(file)).slice(0, MAX_PATHS_NAMED);
}

async function foldersMadeSince(time: number, files: string[], workspace: Workspace): Promise<string[]> {
  const made = await mapLimited([...new Set(files.flatMap(ancestorsOf))], async (folder) => {
    const stats = await ifExists(fs.stat(workspace.absolute(folder)));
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
