import fs, { type Stats } from "node:fs";
import { DrydockError } from "../protocol/errors.ts";
import { type FileState, isLink, sameContent } from "../workspace/file-state.ts";
import { MAX_FILE_BYTES } from "../workspace/limits.ts";
import { ancestorsOf } from "../workspace/paths/roots.ts";
import type { Layout, Plan } from "./back-end.ts";
import { lstat, readState } from "./disk.ts";
import type { Write, Writes } from "./tree.ts";

export const GIT_IS_READ_ONLY =
  "the repository cannot be changed here. Commit the draft, then run git with run_command";
export const TOO_MUCH = "shell.too_much";

/** The paths that commands may have changed, each with what is there now. Throws `shell.too_much` past its limit. */
export class Changes {
  readonly paths = new Map<string, Stats | null>();
  /** A command changed the copy's own repository, which is not kept. */
  wroteToGit = false;
  private bytes = 0;

  constructor(
    private readonly limit: { files: number; bytes: number },
    /** No command is running any more. */
    readonly isFinal: boolean,
    /** Ignored files count too if they were written since this time. */
    readonly ignoredSince?: number,
  ) {}

  add(path: string, stats: Stats | null): void {
    this.paths.set(path, stats);
    this.bytes += stats?.size ?? 0;
    const { files, bytes } = this.limit;
    if (this.paths.size <= files && this.bytes <= bytes) return;
    const amount = this.bytes > bytes ? `${bytes / 2 ** 20} MB` : `${files} files`;
    throw new DrydockError(
      TOO_MUCH,
      `It changed more than ${amount} that git does not ignore (such as ${path}), which is too much for a draft. Change fewer at a time, or write output to /tmp or to a folder that .gitignore names.`,
    );
  }
}

/** Reads the changed files, each with the version that commands saw when they began at `startedAt`. */
export async function readWrites(changes: Changes, plan: Plan, layout: Layout, startedAt: number): Promise<Writes> {
  const writes: Writes = { files: [], dropped: [] };
  if (changes.wroteToGit) writes.dropped.push({ path: ".git", reason: GIT_IS_READ_ONLY, existed: false });
  for (const path of [...changes.paths.keys()].sort()) {
    if (plan.pace.due) await plan.pace.rest();
    const stats = changes.paths.get(path);
    const { before, problem } = versionSeen(path, plan, startedAt);
    const reason = problem ?? (stats && whyUnusable(stats));
    if (reason) {
      writes.dropped.push({ path, reason, existed: Boolean(before || problem) });
      continue;
    }
    const file = layout.fileOf(path);
    if (stats?.isFile() && !(stats.mode & 0o400)) fs.chmodSync(file, stats.mode | 0o400);
    const write = { path, before, after: stats ? readState(file, stats) : null };
    if (isLink(write.after) && write.after)
      write.after.bytes = Buffer.from(layout.readableLink(write.after.bytes.toString()));
    if (differs(write)) writes.files.push(write);
  }
  return writes;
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
