import { clip, isBlank, LINE_BREAK, lineStart } from "./lines.ts";
import type { Range } from "./match.ts";

/** Enough for the model to correct its quote, and small beside an 8k window. */
const MAX_SHOWN_LINES = 20;
const MAX_SHOWN_PLACES = 10;
const MAX_SHOWN_LINE_CHARS = 200;

const numbered = (number: number, line: string) => `${number}: ${clip(line, MAX_SHOWN_LINE_CHARS)}`;

/** Calls `visit` with a 16-bit hash of each three characters in a row, ignoring case and whitespace. */
function eachTrigram(line: string, visit: (hash: number) => void): void {
  let first = 0;
  let second = 0;
  for (let index = 0; index < line.length; index++) {
    const code = line.charCodeAt(index);
    if (code <= 32) continue;
    const third = code | 32;
    visit((first * 1681 + second * 41 + third) & 0xffff);
    first = second;
    second = third;
  }
}

/** The numbered lines of `text` that are most like `wanted`, or undefined if none is like it at all. */
export function nearestLines(text: string, wanted: string): string | undefined {
  const quoted = wanted.trim().split(LINE_BREAK);
  const known = new Uint8Array(0x10000);
  for (const line of quoted) eachTrigram(line, (hash) => known.fill(1, hash, hash + 1));
  const lines = text.split(LINE_BREAK);
  if (lines.at(-1) === "") lines.pop();
  const scores = lines.map((line) => {
    let shared = 0;
    eachTrigram(line, (hash) => {
      shared += known[hash] ?? 0;
    });
    return shared && (shared * shared) / line.trim().length;
  });

  let best = { score: 0, end: 0 };
  let score = 0;
  scores.forEach((lineScore, index) => {
    score += lineScore - (scores[index - quoted.length] ?? 0);
    if (score > best.score + 1e-6) best = { score, end: index + 1 };
  });
  if (best.end === 0) return undefined;

  // Of a long quote, show the part where it first goes wrong.
  const start = Math.max(0, best.end - quoted.length);
  const trimmed = new Set(quoted.map((line) => line.trim()));
  const wrong = lines.slice(start, best.end).findIndex((line) => !isBlank(line) && !trimmed.has(line.trim()));
  const first = Math.max(0, start - 1, start + wrong - MAX_SHOWN_LINES / 2);
  const shown = lines.slice(first, Math.min(best.end + 1, first + MAX_SHOWN_LINES));
  return shown.map((line, index) => numbered(first + index + 1, line)).join("\n");
}

/** The line that each match begins on, with its number. */
export function listPlaces(text: string, matches: readonly Range[]): string {
  let number = 1;
  let position = 0;
  const places = matches.slice(0, MAX_SHOWN_PLACES).map(({ start, end }) => {
    const from = lineStart(text, start + Math.max(0, text.slice(start, end).search(/\S/)));
    number += text.slice(position, from).match(LINE_BREAK)?.length ?? 0;
    position = from;
    return numbered(number, text.slice(from, from + MAX_SHOWN_LINE_CHARS + 1).split(LINE_BREAK)[0] ?? "");
  });
  return [...places, ...(matches.length > places.length ? ["and more"] : [])].join("\n");
}
