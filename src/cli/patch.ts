import { createHash } from "node:crypto";
import fs from "node:fs/promises";
import { deflateSync } from "node:zlib";
import { formatPatch, type StructuredPatchHunk } from "diff";
import type { Review } from "../app/review/review.ts";
import type { ReviewFile } from "../protocol/review.ts";
import { ifExists } from "../storage/files.ts";
import { LINK_MODE, sameBytes } from "../workspace/file-state.ts";
import { diffItems } from "../workspace/text/diff.ts";

const CONTEXT_LINES = 3;
const BASE_85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const BINARY_LINE_BYTES = 52;
const LINK = "120000";

/** One side of a change, with its mode as git writes it. */
interface Side {
  path: string;
  bytes: Buffer;
  mode: string;
}

/** What accepting would do to a file, as a patch for `git apply`. It holds the file's own bytes, whatever they encode. */
export async function gitPatch(review: Review, { path, from = path }: ReviewFile): Promise<Buffer> {
  const { entries, workspace } = review.chat.draft;
  const versions = await review.accepted(path);
  const stats = versions.before && (await ifExists(fs.lstat(workspace.absolute(from))));
  const oldMode = entries.get(from)?.link ? LINK_MODE : stats?.mode;
  const side = (name: string, bytes: Uint8Array | null, mode = 0): Side | undefined => {
    const gitMode = mode === LINK_MODE ? LINK : mode & 0o100 ? "100755" : "100644";
    return bytes ? { path: name, bytes: Buffer.from(bytes), mode: gitMode } : undefined;
  };
  const before = side(from, versions.before, oldMode);
  const after = side(path, versions.after, entries.get(path)?.mode ?? (from === path ? stats?.mode : undefined));
  // To git, a link that becomes a file is one deletion and one creation.
  const changesType = before && after && (before.mode === LINK) !== (after.mode === LINK);
  const text = changesType ? format(before, undefined) + format(undefined, after) : format(before, after);
  return Buffer.from(text, "latin1");
}

/** The hunks of a unified diff. Only a line feed ends a line, as in git. */
export function unifiedHunks(beforeText: string, afterText: string): StructuredPatchHunk[] {
  const linesOf = (text: string) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const [before, after] = [linesOf(beforeText), linesOf(afterText)];
  const changes = diffItems(before, after);
  const hunks: StructuredPatchHunk[] = [];
  let hunk: StructuredPatchHunk | undefined;
  for (const [index, { oldStart, oldEnd, newStart, newEnd }] of changes.entries()) {
    const lead = hunk ? 0 : Math.min(CONTEXT_LINES, oldStart);
    hunk ??= { oldStart: oldStart - lead + 1, newStart: newStart - lead + 1, oldLines: 0, newLines: 0, lines: [] };
    const next = changes[index + 1]?.oldStart ?? Number.POSITIVE_INFINITY;
    const joinsNext = next - oldEnd <= 2 * CONTEXT_LINES;
    const trailing = before.slice(oldEnd, joinsNext ? next : oldEnd + CONTEXT_LINES);
    for (const [sign, lines] of [
      [" ", before.slice(oldStart - lead, oldStart)],
      ["-", before.slice(oldStart, oldEnd)],
      ["+", after.slice(newStart, newEnd)],
      [" ", trailing],
    ] as const) {
      for (const line of lines) {
        if (line.endsWith("\n")) hunk.lines.push(sign + line.slice(0, -1));
        else hunk.lines.push(sign + line, "\\ No newline at end of file");
      }
      if (sign !== "+") hunk.oldLines += lines.length;
      if (sign !== "-") hunk.newLines += lines.length;
    }
    if (joinsNext) continue;
    hunks.push(hunk);
    hunk = undefined;
  }
  return hunks;
}

/** Each character of the result is one byte. */
function format(before: Side | undefined, after: Side | undefined): string {
  const isRename = before && after && before.path !== after.path;
  const changesMode = before?.mode !== after?.mode;
  const changesBytes = !sameBytes(before?.bytes, after?.bytes);
  if (!isRename && !changesMode && !changesBytes) return "";
  const isBinary = changesBytes && [before, after].some((side) => side?.bytes.includes(0));
  const text = formatPatch({
    isGit: true,
    oldFileName: before ? `a/${before.path}` : "/dev/null",
    newFileName: after ? `b/${after.path}` : "/dev/null",
    ...{ oldHeader: undefined, newHeader: undefined, isRename, isCreate: !before, isDelete: !after },
    ...(changesMode && { oldMode: before?.mode, newMode: after?.mode }),
    hunks: isBinary ? [] : unifiedHunks(before?.bytes.toString("latin1") ?? "", after?.bytes.toString("latin1") ?? ""),
  });
  return isBinary ? text + binaryPatch(before?.bytes, after?.bytes) : text;
}

/** Git's form for binary files: both objects' names, then the new bytes, deflated and in base 85. */
function binaryPatch(before: Buffer | undefined, after: Buffer | undefined): string {
  const name = (bytes: Buffer | undefined) =>
    bytes ? createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex") : "0".repeat(40);
  const lines = [`index ${name(before)}..${name(after)}`, "GIT binary patch", `literal ${after?.length ?? 0}`];
  const deflated = deflateSync(after ?? "");
  for (let start = 0; start < deflated.length; start += BINARY_LINE_BYTES) {
    const part = deflated.subarray(start, start + BINARY_LINE_BYTES);
    const padded = Buffer.concat([part], Math.ceil(part.length / 4) * 4);
    // A to Z, then a to z, count the line's bytes.
    let line = BASE_85.charAt(9 + part.length);
    for (let at = 0; at < padded.length; at += 4) {
      for (let power = 4; power >= 0; power--) line += BASE_85[Math.floor(padded.readUInt32BE(at) / 85 ** power) % 85];
    }
    lines.push(line);
  }
  return `${lines.join("\n")}\n\n`;
}
