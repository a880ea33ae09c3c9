import { DrydockError } from "../../protocol/errors.ts";
import type { Write, Writes } from "../../sandbox/tree.ts";
import type { Draft } from "../../workspace/draft.ts";
import { isLink, sameBytes } from "../../workspace/file-state.ts";
import { nameOf } from "../../workspace/paths/roots.ts";

/** What a redirection and mktemp give a new file. */
const DEFAULT_MODES = [0o600, 0o644, 0o664];

/** A write that did not reach the draft. */
export interface Dropped extends Partial<Write> {
  path: string;
  code: string;
  reason: string;
}

export interface Taken {
  paths: string[];
  dropped: Dropped[];
}

/**
 * Puts a command's writes into the draft in one step, under the path rules. Throws `shell.half_moved`, with nothing
 * changed, if that would take only one end of a move.
 */
export function takeWrites(draft: Draft, writes: Writes, how: { command: string; cutShort: boolean }): Promise<Taken> {
  const dropped: Dropped[] = writes.dropped.map(({ path, reason }) => ({
    path,
    code: "shell.dropped",
    reason: `${path}: ${reason}.`,
  }));
  // A redirection empties its file before the program has written anything.
  const isUnwritten = ({ after }: Write) => how.cutShort && after?.bytes.length === 0;
  const files = writes.files.filter((write) => !isUnwritten(write)).map((write) => withModeKept(write, how.command));
  if (files.length === 0) return Promise.resolve({ paths: [], dropped });

  return draft.atomically(async (child) => {
    const taken: Write[] = [];
    // Deletions come first, since a file and a folder may have taken each other's place.
    for (const write of [...files.filter(({ after }) => !after), ...files.filter(({ after }) => after)]) {
      try {
        await child.replace(write.path, write.before, write.after);
        taken.push(write);
      } catch (error) {
        if (!(error instanceof DrydockError)) throw error;
        dropped.push({ ...write, code: error.code, reason: error.message });
      }
    }
    for (const lost of dropped) {
      const other = taken.find((write) => isMove(write, lost) || isMove(lost, write));
      if (!other) continue;
      const message = `None of its changes were kept, because ${other.path} is one end of a move whose other end is refused. ${lost.reason}`;
      throw new DrydockError("shell.half_moved", message);
    }
    return { paths: taken.map(({ path }) => path), dropped };
  });
}

/** A version that is undefined is not known. */
function isMove(from: Dropped | Write, to: Dropped | Write): boolean {
  if (from.after || to.after === null) return false;
  return (
    nameOf(from.path) === nameOf(to.path) ||
    Boolean(from.before?.bytes.length && sameBytes(from.before.bytes, to.after?.bytes))
  );
}

/** `sed … f > t && mv t f` is an edit, and nobody means it to take away f's permissions. */
function withModeKept(write: Write, command: string): Write {
  const { before, after } = write;
  if (!after || isLink(after)) return write;
  // A review shows no setuid bit.
  if (after.mode !== before?.mode) after.mode &&= after.mode & 0o777;
  const isReplaced = before && !isLink(before) && /\bmv\b/.test(command) && !command.includes("chmod");
  const hasNoMode = process.platform === "win32" || (isReplaced && DEFAULT_MODES.includes(after.mode ?? 0));
  return hasNoMode ? { ...write, after: { bytes: after.bytes } } : write;
}
