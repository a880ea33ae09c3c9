import { firstIndex } from "./diff.ts";
import { isBlank } from "./lines.ts";

export interface Range {
  start: number;
  end: number;
}

/** A text with some differences evened out. */
interface Folded {
  text: string;
  /** The original's range, without what was folded away around it. Undefined if it splits what one character became. */
  origin(range: Range): Range | undefined;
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

/** Characters compared in one search, after which it stops looking for places that overlap. */
const MAX_OVERLAP_WORK = 20_000_000;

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
    // The stretches that changed length, and how much further along the source is after each.
    const spans: (Range & { shift: number })[] = [];
    let shift = 0;
    const text = source.text.replace(pattern, (found: string, at: number) => {
      const folded = replace(found);
      if (folded.length !== found.length) {
        const start = at - shift;
        shift += found.length - folded.length;
        spans.push({ start, end: start + folded.length, shift });
      }
      return folded;
    });
    const origin = ({ start, end }: Range) => {
      const first = firstIndex(spans, (span) => span.end > start);
      const last = spans[firstIndex(spans, (span) => span.start >= end) - 1];
      if ((spans[first]?.start ?? start) < start || (last?.end ?? end) > end) return undefined;
      return source.origin({ start: start + (spans[first - 1]?.shift ?? 0), end: end + (last?.shift ?? 0) });
    };
    return { text, origin };
  };
}

const lineEndings = [fold(/\r\n?/g, () => "\n")];
const lineEdges = [...lineEndings, fold(/[ \t\n]{2,}/g, (run) => run.replace(/[ \t]/g, "") || run)];
const spacing = [fold(/[ \t\r\n]{2,}|[\t\r]/g, (run) => (/[\r\n]/.test(run) ? "\n" : " ")), fold(IDLE_SPACE, () => "")];
const accents = fold(/\P{M}\p{M}+/gu, (letter) => letter.normalize("NFC"));
const punctuation = [accents, ...LOOK_ALIKES.map(([pattern, plain]) => fold(pattern, () => plain)), ...spacing];

function applyFolds(text: string, folds: Fold[]): Folded {
  return folds.reduce<Folded>((folded, step) => step(folded), { text, origin: (range) => range });
}

function* rangesOf(text: string, needle: string): Iterable<Range> {
  let work = 0;
  for (let start = text.indexOf(needle); start >= 0; ) {
    yield { start, end: start + needle.length };
    work += needle.length;
    start = text.indexOf(needle, start + (work < MAX_OVERLAP_WORK ? 1 : needle.length));
  }
}

function* occurrences(text: string, wanted: string, folds: Fold[]): Iterable<Range> {
  const needle = applyFolds(wanted, folds).text;
  if (needle === "") return;
  const haystack = applyFolds(text, folds);
  for (const found of rangesOf(haystack.text, needle)) {
    const range = haystack.origin(found);
    if (range) yield range;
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
  for (const range of rangesOf(text, wanted)) if (!splitsCrlf(range.start) && !splitsCrlf(range.end)) yield range;
}

const ignoringLineEndings: Matcher = (text, wanted) => occurrences(text, wanted, lineEndings);
const ignoringIndentation: Matcher = (text, wanted) => looseOccurrences(text, wanted, lineEdges);
const ignoringSpacing: Matcher = (text, wanted) => looseOccurrences(text, wanted, spacing);
const ignoringLookAlikes: Matcher = (text, wanted) => looseOccurrences(text, wanted, punctuation);

/**
 * Up to `limit` places where `wanted` is, by the strictest comparison that finds any. They may overlap.
 * `closed` is `text` with a final newline, which every comparison but the exact one takes for granted.
 * When `all` places are wanted, line endings never count: the model cannot see them.
 */
export function findMatches(
  text: string,
  closed: string,
  wanted: string,
  limit: number,
  all = false,
  accept = (_match: Range) => true,
): Range[] {
  const loose = isBlank(wanted) ? [] : [ignoringIndentation, ignoringSpacing, ignoringLookAlikes];
  for (const matcher of [...(all ? [] : [exactly]), ignoringLineEndings, ...loose]) {
    const matches: Range[] = [];
    for (const match of matcher(matcher === exactly ? text : closed, wanted)) {
      if (accept(match) && matches.push(match) === limit) break;
    }
    if (matches.length > 0) return matches;
  }
  return [];
}
