const STRAY = /[\s"'`:“”‘’]/;

/** The one member of `known` that `value` names, despite stray quotes, colons and backticks, or another case. */
export function matchKnown(value: string, known: readonly string[]): string | undefined {
  // Exact match first: an option may really end in a colon.
  if (known.includes(value)) return value;
  const bare = withoutStrays(value);
  if (bare === "") return undefined;
  const same = known.filter((candidate) => withoutStrays(candidate) === bare);
  if (same.length > 0) return only(same);
  return only(known.filter((candidate) => withoutStrays(candidate).toLowerCase() === bare.toLowerCase()));
}

/** As `matchKnown`, for identifiers, where `startLine`, `start-line` and `start_line` are one name. */
export function matchName(name: string, known: readonly string[]): string | undefined {
  return matchKnown(name, known) ?? only(known.filter((candidate) => foldName(candidate) === foldName(name)));
}

export function foldName(name: string): string {
  return withoutStrays(name)
    .toLowerCase()
    .replace(/[\s_.\\-]/g, "");
}

export function only<T>(candidates: readonly T[]): T | undefined {
  return new Set(candidates).size === 1 ? candidates[0] : undefined;
}

function withoutStrays(value: string): string {
  let start = 0;
  let end = value.length;
  while (start < end && STRAY.test(value.charAt(start))) start++;
  while (end > start && STRAY.test(value.charAt(end - 1))) end--;
  return value.slice(start, end);
}
