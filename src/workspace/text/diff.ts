import { diffArrays } from "diff";

/** Items `oldStart` up to `oldEnd` became items `newStart` up to `newEnd`. */
export interface Change {
  oldStart: number;
  oldEnd: number;
  newStart: number;
  newEnd: number;
}

/** The exact search costs the square of the edit distance; this keeps one search to a few milliseconds. */
const MAX_EDIT_DISTANCE = 400;
/** Comparisons for all the exact searches of one diff. Counted, not timed, so that a diff is the same every time. */
const MAX_COMPARISONS = 2_000_000;
/** Lines that are not unique in a file often are within a gap. Each level is another pass over the gaps. */
const MAX_ANCHOR_DEPTH = 3;

type Items = readonly string[];

/**
 * The runs of changed items, in order, with at least one unchanged item between two of them. Time is close to linear:
 * where the difference is too large to search, the result is coarser, and still turns `before` into `after`.
 */
export function diffItems(before: Items, after: Items): Change[] {
  const changes: Change[] = [];
  const budget = { comparisons: MAX_COMPARISONS };
  const visit = (whole: Change, depth: number): void => {
    const range = trim(before, after, whole);
    const removed = range.oldEnd - range.oldStart;
    const added = range.newEnd - range.newStart;
    if (removed + added === 0) return;
    const evident =
      removed === 0 || added === 0 || removed + added === 2 || (depth === 0 && areDisjoint(before, after, range));
    const exact = evident ? [range] : search(before, after, range, budget);
    const gaps = exact || depth === MAX_ANCHOR_DEPTH ? undefined : gapsBetweenAnchors(before, after, range);
    if (gaps) for (const gap of gaps) visit(gap, depth + 1);
    else changes.push(...(exact ?? [range]));
  };
  visit({ oldStart: 0, oldEnd: before.length, newStart: 0, newEnd: after.length }, 0);
  return slideChanges(before, after, changes);
}

function trim(before: Items, after: Items, { oldStart, oldEnd, newStart, newEnd }: Change): Change {
  while (oldStart < oldEnd && newStart < newEnd && before[oldStart] === after[newStart]) {
    oldStart++;
    newStart++;
  }
  while (oldStart < oldEnd && newStart < newEnd && before[oldEnd - 1] === after[newEnd - 1]) {
    oldEnd--;
    newEnd--;
  }
  return { oldStart, oldEnd, newStart, newEnd };
}

/** As after a change of indentation or line endings, for which the search is at its slowest. */
function areDisjoint(before: Items, after: Items, { oldStart, oldEnd, newStart, newEnd }: Change): boolean {
  if (oldEnd - oldStart > MAX_EDIT_DISTANCE) return false;
  const old = new Set(before.slice(oldStart, oldEnd));
  return !after.slice(newStart, newEnd).some((item) => old.has(item));
}

/** The shortest diff, unless it is too long or the budget runs out. */
function search(before: Items, after: Items, range: Change, budget: { comparisons: number }): Change[] | undefined {
  if (budget.comparisons <= 0) return undefined;
  const parts = diffArrays(before.slice(range.oldStart, range.oldEnd), after.slice(range.newStart, range.newEnd), {
    maxEditLength: MAX_EDIT_DISTANCE,
    // Once the budget is spent nothing is equal, which runs the search into its distance limit.
    comparator: (a, b) => budget.comparisons-- > 0 && a === b,
  });
  if (!parts) return undefined;
  const changes: Change[] = [];
  let { oldStart, newStart } = range;
  for (const part of parts) {
    const oldEnd = oldStart + (part.added ? 0 : part.count);
    const newEnd = newStart + (part.removed ? 0 : part.count);
    const last = changes.at(-1);
    if (part.added || part.removed) {
      if (last?.oldEnd === oldStart) Object.assign(last, { oldEnd, newEnd });
      else changes.push({ oldStart, oldEnd, newStart, newEnd });
    }
    oldStart = oldEnd;
    newStart = newEnd;
  }
  return changes;
}

/** Patience diff: items that occur once on each side, in the same order, are taken as unchanged. */
function gapsBetweenAnchors(before: Items, after: Items, range: Change): Change[] | undefined {
  const inAfter = uniquePositions(after, range.newStart, range.newEnd);
  type Anchor = { oldAt: number; newAt: number; previous: Anchor | undefined };
  // piles[n] ends the increasing chain of n + 1 anchors that ends earliest.
  const piles: Anchor[] = [];
  for (const [item, oldAt] of uniquePositions(before, range.oldStart, range.oldEnd)) {
    const newAt = inAfter.get(item) ?? -1;
    if (oldAt < 0 || newAt < 0) continue;
    const pile = firstIndex(piles, (anchor) => anchor.newAt > newAt);
    piles[pile] = { oldAt, newAt, previous: piles[pile - 1] };
  }
  if (piles.length === 0) return undefined;
  const gaps: Change[] = [];
  let { oldEnd, newEnd } = range;
  for (let anchor = piles.at(-1); anchor; anchor = anchor.previous) {
    const gap = { oldStart: anchor.oldAt + 1, oldEnd, newStart: anchor.newAt + 1, newEnd };
    if (gap.oldStart < oldEnd || gap.newStart < newEnd) gaps.push(gap);
    oldEnd = anchor.oldAt;
    newEnd = anchor.newAt;
  }
  gaps.push({ ...range, oldEnd, newEnd });
  return gaps.reverse();
}

/** Where each item is, or -1 for one that repeats. */
function uniquePositions(items: Items, start: number, end: number): Map<string, number> {
  const positions = new Map<string, number>();
  items.slice(start, end).forEach((item, index) => {
    positions.set(item, positions.has(item) ? -1 : start + index);
  });
  return positions;
}

/** Binary search: the first index that passes a test which, once true, stays true. The length if none does. */
export function firstIndex<T>(sorted: readonly T[], test: (item: T) => boolean): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(sorted[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * Among repeated items, the items that a change adds or removes could as well lie further up or down.
 * Returns how far, within the `room` of unchanged items on each side.
 */
export function slack(before: Items, after: Items, change: Change, room: { up: number; down: number }) {
  const growth = change.newEnd - change.newStart - (change.oldEnd - change.oldStart);
  const [items, start, end] =
    growth > 0 ? [after, change.newStart, change.newEnd] : [before, change.oldStart, change.oldEnd];
  const size = Math.abs(growth);
  let up = 0;
  let down = 0;
  while (size > 0 && up < room.up && items[start - 1 - up] === items[start + size - 1 - up]) up++;
  while (size > 0 && down < room.down && items[end + down] === items[end - size + down]) down++;
  return { up, down };
}

/** Gives each insertion or deletion that could slide one place: joined to a neighbour if it can be, else lowest. */
function slideChanges(before: Items, after: Items, changes: Change[]): Change[] {
  const settled: Change[] = [];
  changes.forEach((change, index) => {
    const previous = settled.at(-1);
    const room = {
      up: previous ? change.oldStart - previous.oldEnd : 0,
      down: (changes[index + 1]?.oldStart ?? before.length) - change.oldEnd,
    };
    const slides = change.oldStart === change.oldEnd || change.newStart === change.newEnd;
    const { up, down } = slides ? slack(before, after, change, room) : { up: 0, down: 0 };
    if (previous && up === room.up) {
      previous.oldEnd = change.oldEnd - up;
      previous.newEnd = change.newEnd - up;
    } else {
      settled.push({
        oldStart: change.oldStart + down,
        oldEnd: change.oldEnd + down,
        newStart: change.newStart + down,
        newEnd: change.newEnd + down,
      });
    }
  });
  return settled;
}

/** For each item of `after`, its index in `before`, or -1 if it is new. */
export function originsOf(changes: readonly Change[], afterLength: number): Int32Array {
  const origins = new Int32Array(afterLength).fill(-1);
  let oldAt = 0;
  let newAt = 0;
  for (const change of changes) {
    while (newAt < change.newStart) origins[newAt++] = oldAt++;
    oldAt = change.oldEnd;
    newAt = change.newEnd;
  }
  while (newAt < afterLength) origins[newAt++] = oldAt++;
  return origins;
}
