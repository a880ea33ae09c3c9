import { foldName } from "./fields.ts";

/** The candidate that `word` is a slip of the fingers away from: one edit, or two in a long word. */
export function nearMiss(word: string, candidates: readonly string[]): string | undefined {
  return candidates.find((candidate) => within(foldName(word), foldName(candidate), candidate.length > 6 ? 2 : 1));
}

function within(a: string, b: string, edits: number): boolean {
  if (a === b) return true;
  if (edits === 0 || Math.abs(a.length - b.length) > edits) return false;
  if (a[0] === b[0]) return within(a.slice(1), b.slice(1), edits);
  const swapped = a[0] === b[1] && a[1] === b[0];
  return (
    within(a.slice(1), b, edits - 1) ||
    within(a, b.slice(1), edits - 1) ||
    within(a.slice(1), b.slice(1), edits - 1) ||
    (swapped && within(a.slice(2), b.slice(2), edits - 1))
  );
}
