import type { Draft } from "../../workspace/draft.ts";

const MAX_WORDS = 5;
const HITS_PER_WORD = 200;
const MAX_LINES = 8;

/** The lines that hold the rarest of a query's words, in any case and order, as `path:line:text`. */
export async function looseSearch(
  draft: Draft,
  { query, ...where }: { query: string; path?: string; glob?: string; signal: AbortSignal },
): Promise<string[]> {
  const words = [...new Set(query.toLowerCase().match(/[a-z]{3,40}/g))].slice(0, MAX_WORDS);
  const scores = new Map<string, number>();
  for (const word of words) {
    const anyCase = word.replace(/./g, (letter) => `[${letter}${letter.toUpperCase()}]`);
    const { lines } = await draft.search({
      ...where,
      query: anyCase,
      regex: true,
      contextLines: 0,
      limit: HITS_PER_WORD,
    });
    for (const { path, line, text } of lines) {
      const shown = `${path}:${line}:${text}`;
      scores.set(shown, (scores.get(shown) ?? 0) + 1 / lines.length);
    }
  }
  return [...scores]
    .sort(([, a], [, b]) => b - a)
    .slice(0, MAX_LINES)
    .map(([shown]) => shown);
}
