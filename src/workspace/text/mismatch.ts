import { isBlank, LINE_BREAK, lineStart } from "./lines.ts";
import type { Range } from "./match.ts";

/** Enough for the model to correct its quote, and small beside an 8k window. */
const MAX_SHOWN_LINES = 20;
const MAX_SHOWN_PLACES = 10;
const MAX_SHOWN_LINE_CHARS = 200;

/** Of a long line, the part that begins at `from`. */
function numbered(number: number, line: string, from: number): string {
  const end = from + MAX_SHOWN_LINE_CHARS;
  const [before, after] = [from > 0 ? "[line cut] …" : "", end < line.length ? "… [line cut]" : ""];
  return `${number}: ${before}${line.slice(from, end).toWellFormed()}${after}`;
}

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
  // For each trigram of the quote, the last part in which it was counted.
  const countedIn = new Uint32Array(0x10000);
  let part = 1;
  for (const line of quoted) eachTrigram(line, (hash) => countedIn.fill(part, hash, hash + 1));
  const likestPart = (line: string) => {
    let likest = { from: 0, score: 0 };
    for (let from = 0; from === 0 || from + MAX_SHOWN_LINE_CHARS / 2 < line.length; from += MAX_SHOWN_LINE_CHARS / 2) {
      const piece = line.slice(from, from + MAX_SHOWN_LINE_CHARS);
      let shared = 0;
      part++;
      eachTrigram(piece, (hash) => {
        if (!countedIn[hash] || countedIn[hash] === part) return;
        countedIn[hash] = part;
        shared++;
      });
      const score = shared && (shared * shared) / piece.trim().length;
      if (score > likest.score) likest = { from, score };
    }
    return likest;
  };
  const lines = text.split(LINE_BREAK);
  if (lines.at(-1) === "") lines.pop();
  const scores = lines.map((line) => likestPart(line).score);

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
  return shown.map((line, index) => numbered(first + index + 1, line, likestPart(line).from)).join("\n");
}

/** The line that each match begins on, with its number. */
export function listPlaces(text: string, matches: readonly Range[]): string {
  let number = 1;
  let position = 0;
  const places = matches.slice(0, MAX_SHOWN_PLACES).map(({ start, end }) => {
    const at = start + Math.max(0, text.slice(start, end).search(/\S/));
    const from = lineStart(text, at);
    number += text.slice(position, from).match(LINE_BREAK)?.length ?? 0;
    position = from;
    const [line = ""] = text.slice(from, at + MAX_SHOWN_LINE_CHARS + 1).split(LINE_BREAK);
    return numbered(number, line, Math.max(0, at - from - MAX_SHOWN_LINE_CHARS / 2));
  });
  return [...places, ...(matches.length > places.length ? ["and more"] : [])].join("\n");
}
