import type { Selection } from "../../src/protocol/changes.ts";

/** Returns what is left out of a review after a whole file is ticked or unticked. */
export function withFile(leftOut: Selection, path: string, included: boolean): Selection {
  return [...leftOut.filter((file) => file.path !== path), ...(included ? [] : [{ path }])];
}

export function isIncluded(leftOut: Selection, path: string, hunk: string): boolean {
  const file = leftOut.find((other) => other.path === path);
  return !file || (file.hunks !== undefined && !file.hunks.includes(hunk));
}

/** The same for one hunk; `all` are the ids of the file's hunks as they are now. */
export function withHunk(leftOut: Selection, path: string, all: string[], hunk: string, included: boolean): Selection {
  const hunks = all.filter((id) => (id === hunk ? !included : !isIncluded(leftOut, path, id)));
  if (hunks.length === 0 || hunks.length === all.length) return withFile(leftOut, path, hunks.length === 0);
  return [...withFile(leftOut, path, true), { path, hunks }];
}
