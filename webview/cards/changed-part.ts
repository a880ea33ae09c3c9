/**
 * For each line of a hunk, the stretch of it that differs from its counterpart, where as many lines were added as were
 * removed and most of the line stayed. The offsets do not count the leading sign.
 */
export function changedParts(lines: string[]): Map<number, [start: number, end: number]> {
  const parts = new Map<number, [number, number]>();
  const signs = lines.map((line) => line[0] ?? " ").join("");
  for (const { 1: removed = "", 2: added = "", index } of signs.matchAll(/(-+)(\++)/g)) {
    if (removed.length !== added.length) continue;
    for (let from = index, to = index + removed.length; from < index + removed.length; from++, to++) {
      const [before = "", after = ""] = [lines[from]?.slice(1), lines[to]?.slice(1)];
      const [head, tail] = commonEnds(wordsOf(before), wordsOf(after));
      if (2 * (head + tail) < Math.min(before.length, after.length) || head + tail === 0) continue;
      parts.set(from, [head, before.length - tail]).set(to, [head, after.length - tail]);
    }
  }
  return parts;
}

const wordsOf = (line: string): string[] => line.match(/[\p{L}\p{M}\p{N}_]+|./gsu) ?? [];

/** How many characters two lines share at their start and at their end. */
function commonEnds(a: string[], b: string[]): [head: number, tail: number] {
  const shorter = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shorter && a[head] === b[head]) head++;
  while (head + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return [a.slice(0, head).join("").length, a.slice(a.length - tail).join("").length];
}
