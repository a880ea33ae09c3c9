import fs, { type Stats } from "node:fs";
import { type FileState, sameBytes, sameContent } from "../workspace/file-state.ts";
import { MAX_FILE_BYTES } from "../workspace/limits.ts";
import { ancestorsOf } from "../workspace/paths/roots.ts";
import { Changes, type Layout, type Plan } from "./back-end.ts";
import { ifReachable, lstat, NOT_UTF8, readState } from "./disk.ts";
import { GENERATED_NAME } from "./survey.ts";
import type { Write, Writes } from "./tree.ts";

export const GIT_IS_READ_ONLY =
  "the repository cannot be changed here. Commit the draft, then run git with run_command";

/** Reads the changed files, each with the version that commands saw when they began at `startedAt`. */
export async function readWrites(changes: Changes, plan: Plan, layout: Layout, startedAt: number): Promise<Writes> {
  const writes: Writes = { files: [], dropped: [] };
  if (changes.wroteToGit) writes.dropped.push({ path: ".git", reason: GIT_IS_READ_ONLY, existed: false });
  for (const path of [...changes.paths.keys()].sort()) {
    if (plan.pace.due) await plan.pace.rest();
    const stats = changes.paths.get(path);
    const { before, problem } = versionSeen(path, plan, startedAt);
    const reason =
      !stats && path.includes(NOT_UTF8) ? "its name is not UTF-8" : (problem ?? (stats && whyUnusable(stats)));
    if (reason) {
      writes.dropped.push({ path, reason, existed: Boolean(before || problem) });
      continue;
    }
    const file = layout.fileOf(path);
    if (stats?.isFile() && !(stats.mode & 0o400)) fs.chmodSync(file, stats.mode | 0o400);
    const write = { path, before, after: stats ? readState(file, stats) : null };
    if (write.after) write.after.bytes = layout.original(write.after.bytes);
    if (differs(write)) writes.files.push(write);
  }
  return writes;
}

/** Why these writes cannot be taken, if a file that they delete was moved to an ignored path, where it would be lost. */
export async function movedToScratch({ files }: Writes, layout: Layout, since: number): Promise<string | undefined> {
  const isKept = ({ before }: Write) => files.some(({ after }) => sameBytes(before?.bytes, after?.bytes));
  const deleted = files.filter((write) => !write.after && write.before?.bytes.length && !isKept(write));
  if (deleted.length === 0) return undefined;
  const all = new Changes({ files: Infinity, bytes: Infinity }, false, since);
  await layout.findChanges(all);
  const sizes = new Set(deleted.map(({ before }) => before?.bytes.length));
  for (const [path, stats] of all.paths) {
    if (!stats?.isFile() || !sizes.has(stats.size) || GENERATED_NAME.test(path)) continue;
    const bytes = ifReachable(() => fs.readFileSync(layout.fileOf(path)));
    const source = deleted.find(({ before }) => sameBytes(before?.bytes, bytes));
    if (source)
      return `It moved ${source.path} to ${path}, which git ignores, so the file would be lost. Run that move as a command of its own.`;
  }
  return undefined;
}

function whyUnusable(stats: Stats): string | undefined {
  if (!stats.isFile() && !stats.isSymbolicLink()) return "it is a pipe, socket or device";
  return stats.size > MAX_FILE_BYTES ? `it is over the ${MAX_FILE_BYTES / 2 ** 20} MB limit for one file` : undefined;
}

function versionSeen(path: string, plan: Plan, startedAt: number): { before: FileState | null; problem?: string } {
  const laid = plan.files.get(path);
  if (laid !== undefined) return { before: laid };
  const { workspace, survey } = plan;
  const isBeyondLink = ancestorsOf(path).some((dir) => lstat(workspace.absolute(dir))?.isSymbolicLink());
  if (isBeyondLink || [path, ...ancestorsOf(path)].some((each) => plan.absent.includes(each))) return { before: null };
  const file = workspace.absolute(path);
  const stats = lstat(file);
  if (stats?.isDirectory()) return { before: null };
  // Read first: a write that comes in between then shows in the time.
  const problem = stats && whyUnusable(stats);
  const before = stats && !problem ? readState(file, stats) : null;
  const changedMeanwhile = stats ? (lstat(file)?.ctimeMs ?? Infinity) > startedAt + 1 : survey.had(path);
  return {
    before,
    problem: changedMeanwhile ? "the user changed it while the command ran, and their version stays" : problem,
  };
}

/** A drafted file without a mode of its own has whichever the disk gave it. */
function differs({ before, after }: Write): boolean {
  if (!sameContent(before, after)) return true;
  if (!before || !after || process.platform === "win32") return false;
  return before.mode === undefined ? ((after.mode ?? 0) & 0o111) !== 0 : before.mode !== after.mode;
}
