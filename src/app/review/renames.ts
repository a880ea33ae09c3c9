import { Pace } from "../../platform/pace.ts";
import type { FileChange } from "../../protocol/changes.ts";
import type { Change } from "../../protocol/review.ts";
import { hashOf } from "../../storage/blobs.ts";
import { nameOf } from "../../workspace/paths/roots.ts";
import { countChanges } from "../../workspace/text-work.ts";

/** The share of their lines that two files must have in common, as in git. */
const MIN_SIMILARITY = 0.5;
/** With more pairs than this, a file that was also edited is compared only with those of its own name. */
const MAX_PAIRS = 40_000;
/** A larger file is a rename only if its bytes are the same. */
const MAX_COMPARED_BYTES = 1024 * 1024;

interface Candidate {
  path: string;
  bytes: Uint8Array;
  hash: string;
  lines: Set<string>;
}

/** The renames among deleted and added files. `read` gives a deleted file's old bytes, or an added file's new ones. */
export async function findRenames(
  files: readonly FileChange[],
  read: (file: FileChange) => Promise<Uint8Array | null>,
): Promise<Change[]> {
  if (!files.some(({ kind }) => kind === "added") || !files.some(({ kind }) => kind === "deleted")) return [];
  const pace = new Pace();
  const sides = { added: [] as Candidate[], deleted: [] as Candidate[] };
  for (const file of files) {
    const bytes = file.kind === "modified" ? null : await read(file);
    if (!bytes || file.kind === "modified") continue;
    const compared = !file.binary && bytes.length <= MAX_COMPARED_BYTES;
    const lines = compared
      ? Buffer.from(bytes)
          .toString("latin1")
          .split(/[\r\n]/)
      : [];
    const distinct = new Set(lines.map((line) => line.trim()).filter(Boolean));
    sides[file.kind].push({ path: file.path, bytes, hash: hashOf(bytes), lines: distinct });
    if (pace.due) await pace.rest();
  }

  const few = sides.added.length * sides.deleted.length <= MAX_PAIRS;
  const byName = Map.groupBy(sides.deleted, ({ path }) => nameOf(path));
  const byHash = Map.groupBy(sides.deleted, ({ hash }) => hash);
  const pairs: { from: Candidate; to: Candidate; score: number }[] = [];
  for (const to of sides.added) {
    const likely = few ? sides.deleted : [...(byName.get(nameOf(to.path)) ?? []), ...(byHash.get(to.hash) ?? [])];
    for (const from of likely) {
      const sameName = nameOf(from.path) === nameOf(to.path);
      // Any two empty files are alike, so only their names can tell.
      const alike = to.bytes.length === 0 && !sameName ? 0 : similarity(from, to);
      if (alike >= MIN_SIMILARITY) pairs.push({ from, to, score: alike + (sameName ? 0.25 : 0) });
      if (pace.due) await pace.rest();
    }
  }

  const renames: Change[] = [];
  const paired = new Set<Candidate>();
  for (const { from, to } of pairs.sort((a, b) => b.score - a.score)) {
    if (paired.has(from) || paired.has(to)) continue;
    paired.add(from).add(to);
    renames.push({ path: to.path, from: from.path, kind: "modified", ...(await countChanges(from.bytes, to.bytes)) });
    if (pace.due) await pace.rest();
  }
  return renames;
}

/** From 0 to 1, or 2 for the same bytes. */
function similarity(a: Candidate, b: Candidate): number {
  if (a.hash === b.hash) return 2;
  const most = Math.max(a.lines.size, b.lines.size, 1);
  if (Math.min(a.lines.size, b.lines.size) < most * MIN_SIMILARITY) return 0;
  let shared = 0;
  for (const line of a.lines) if (b.lines.has(line)) shared++;
  return shared / most;
}
