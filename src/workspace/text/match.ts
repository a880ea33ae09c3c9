import { firstIndex } from "./diff.ts";
import { isBlank } from "./lines.ts";

export interface Range {
  start: number;
  end: number;
}

/** A text with some differences evened out, and the way back from its offsets to the original's. */
interface Folded {
  text: string;
  origin(offset: number): number;
}

type Fold = (source: Folded) => Folded;
type Matcher = (text: string, wanted: string) => Iterable<Range>;

const WORD = "[\\p{L}\\p{N}\\p{M}_$]";
const OPERATOR = "[-+*/%<>=!&|^~?:.]";
/** A space that can go: not one between two words, two operators, or the parts of what would become one number. */
const IDLE_SPACE = new RegExp(
  ` (?!(?<=${WORD} )${WORD}|(?<=${OPERATOR} )${OPERATOR}|(?<=\\d )[.,]\\d|(?<=\\d[.,] )\\d)`,
  "gu",
);
/** Matches at an offset that lies inside a word or a number. */
const INSIDE_WORD = new RegExp(`(?<=${WORD})${WORD}|(?<=\\d)\\.\\d|(?<=\\d\\.)\\d|(?<=(?<!${WORD})[-.])\\d`, "uy");

const LOOK_ALIKES: [RegExp, string][] = [
  [/[\u2018-\u201b\u2032]/g, "'"],
  [/[\u201c-\u201f\u2033]/g, '"'],
  [/[\u2010-\u2015\u2212]/g, "-"],
  [/[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g, " "],
  [/\u2026/g, "..."],
  [/[\u200b\u2060\ufeff]/g, ""],
];

function fold(pattern: RegExp, replace: (found: string) => string): Fold {
  return (source) => {
    // From each of `offsets` on, the source is the matching entry of `shifts` further along.
    const offsets: number[] = [];
    const shifts: number[] = [];
    let shift = 0;
    const text = source.text.replace(pattern, (found: string, at: number) => {
      const folded = replace(found);
      if (folded.length !== found.length) {
        shift += found.length - folded.length;
        offsets.push(at + found.length - shift);
        shifts.push(shift);
      }
      return folded;
    });
    return {
      text,
      origin: (offset) => source.origin(offset + (shifts[firstIndex(offsets, (at) => at > offset) - 1] ?? 0)),
    };
  };
}

const lineEndings = [fold(/\r\n?/g, () => "\n")];
const lineEdges = [...lineEndings, fold(/[ \t\n]{2,}/g, (run) => run.replace(/[ \t]/g, "") || run)];
const spacing = [fold(/[ \t\r\n]{2,}|[\t\r]/g, (run) => (/[\r\n]/.test(run) ? "\n" : " ")), fold(IDLE_SPACE, () => "")];
const punctuation = [...LOOK_ALIKES.map(([pattern, plain]) => fold(pattern, () => plain)), ...spacing];

function applyFolds(text: string, folds: Fold[]): Folded {
  return folds.reduce<Folded>((folded, step) => step(folded), { text, origin: (offset) => offset });
}

function* occurrences(text: string, wanted: string, folds: Fold[]): Iterable<Range> {
  const needle = applyFolds(wanted, folds).text;
  if (needle === "") return;
  const haystack = applyFolds(text, folds);
  for (let at = haystack.text.indexOf(needle); at >= 0; at = haystack.text.indexOf(needle, at + 1)) {
    // The end is found from the last character, so that what was folded away after it stays outside the match.
    const last = haystack.origin(at + needle.length - 1);
    yield { start: haystack.origin(at), end: last + (text.startsWith("\r\n", last) ? 2 : 1) };
  }
}

/** Matches the words of `wanted`, whole, then takes in the line breaks that it begins and ends with. */
function* looseOccurrences(text: string, wanted: string, folds: Fold[]): Iterable<Range> {
  const breaksIn = (space: string) => space.split(/\r\n|\r|\n/).length - 1;
  const leading = breaksIn(wanted.slice(0, wanted.length - wanted.trimStart().length));
  const trailing = breaksIn(wanted.slice(wanted.trimEnd().length));
  const before = new RegExp(`(?<=((?:(?:\\r\\n|\\r|\\n|^)[ \\t]*){1,${leading || 1}}))`, "y");
  const after = new RegExp(`(?:[ \\t]*(?:\\r\\n|\\r|\\n)){1,${trailing || 1}}`, "y");
  const at = (pattern: RegExp, offset: number) => {
    pattern.lastIndex = offset;
    return pattern.exec(text);
  };
  for (const { start, end } of occurrences(text, wanted.trim(), folds)) {
    if (at(INSIDE_WORD, start) || at(INSIDE_WORD, end)) continue;
    const head = leading ? at(before, start)?.[1] : "";
    const tail = trailing ? at(after, end)?.[0] : "";
    if (head !== undefined && tail !== undefined) yield { start: start - head.length, end: end + tail.length };
  }
}

function* exactly(text: string, wanted: string): Iterable<Range> {
  const splitsCrlf = (offset: number) => text[offset - 1] === "\r" && text[offset] === "\n";
  for (let start = text.indexOf(wanted); start >= 0; start = text.indexOf(wanted, start + 1)) {
    const end = start + wanted.length;
    if (!splitsCrlf(start) && !splitsCrlf(end)) yield { start, end };
  }
}

const ignoringLineEndings: Matcher = (text, wanted) => occurrences(text, wanted, lineEndings);
const ignoringIndentation: Matcher = (text, wanted) => looseOccurrences(text, wanted, lineEdges);
const ignoringSpacing: Matcher = (text, wanted) => looseOccurrences(text, wanted, spacing);
const ignoringLookAlikes: Matcher = (text, wanted) => looseOccurrences(text, wanted, punctuation);

/**
 * Up to `limit` places where `wanted` is, by the strictest comparison that finds any. They may overlap.
 * `closed` is `text` with a final newline, which every comparison but the exact one takes for granted.
 */
export function findMatches(text: string, closed: string, wanted: string, limit: number): Range[] {
  const loose = isBlank(wanted) ? [] : [ignoringIndentation, ignoringSpacing, ignoringLookAlikes];
  for (const matcher of [exactly, ignoringLineEndings, ...loose]) {
    const matches: Range[] = [];
    for (const match of matcher(matcher === exactly ? text : closed, wanted)) {
      if (matches.push(match) === limit) break;
    }
    if (matches.length > 0) return matches;
  }
  return [];
}
