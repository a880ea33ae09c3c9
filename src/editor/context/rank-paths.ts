/** The entries whose path matches what was typed, best first: by name, then anywhere, then as scattered letters. */
export function rankPaths<T extends { path: string }>(entries: readonly T[], typed: string, limit: number): T[] {
  const query = typed.toLowerCase().replaceAll("\\", "/");
  const scored: { entry: T; score: number }[] = [];
  for (const entry of entries) {
    const tier = tierOf(entry.path.toLowerCase(), query);
    if (tier >= 0) scored.push({ entry, score: tier * 10_000 + entry.path.length });
  }
  return scored
    .sort((a, b) => a.score - b.score)
    .slice(0, limit)
    .map(({ entry }) => entry);
}

function tierOf(path: string, query: string): number {
  const name = path.slice(path.lastIndexOf("/") + 1);
  if (name.startsWith(query)) return 0;
  if (name.includes(query)) return 1;
  if (path.includes(query)) return 2;
  let at = 0;
  for (const letter of query) {
    at = path.indexOf(letter, at) + 1;
    if (at === 0) return -1;
  }
  return 3;
}

/** The words after an `@`, outside code, that may be paths. One with spaces goes in double quotes. */
export function typedPaths(text: string): string[] {
  const prose = text.replace(/```[\s\S]*?```/g, "");
  const words = [...prose.matchAll(/(?<![^\s(])@(?:"([^"\n]+)"|(\S+))/g)];
  return [...new Set(words.map(([, quoted, bare = ""]) => quoted ?? bare.replace(/(?:[.,;:!?)'"]|'s)+$/, "")))].filter(
    Boolean,
  );
}
