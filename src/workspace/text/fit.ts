import { diffItems } from "./diff.ts";
import type { Replacement } from "./document.ts";
import { clashesWith, type IndentPair, indentTranslator } from "./indent.ts";
import { indentOf, isBlank, joinLines, LINE_BREAK, type Line, parseLines } from "./lines.ts";
import type { Range } from "./match.ts";
import type { Surroundings } from "./surroundings.ts";

/** No real line is indented further, and the bound keeps many matches on one long line cheap. */
const MAX_INDENT_CHARS = 400;

/** A line of old_text and the file's lines for it: the line, then any blank lines that old_text left out. */
interface Quoted {
  text: string;
  own: Line[];
}

/**
 * The replacement that turns `oldText` into `newText` at a match, which may be a loose one. Lines that the edit leaves
 * alone stay as the file has them. Changed lines take the file's indentation and endings.
 */
export function fitEdit(file: Surroundings, match: Range, oldText: string, newText: string): Replacement {
  const { text } = file;
  const oldLines = oldText.split(LINE_BREAK);
  const newLines = newText.split(LINE_BREAK);
  const margin = marginBefore(text, match.start);
  if (oldLines.length + newLines.length === 2 && text.slice(match.start, match.end) === oldText) {
    return { ...match, text: newText };
  }
  const widen = margin !== undefined && indentsFromMargin(text, match, margin, oldLines, newLines);
  const start = match.start - (widen ? margin.length : 0);
  const fallback = file.endingAt(start);
  const found = parseLines(text.slice(start, match.end));
  const last = found.at(-1);
  if (last?.ending === "") last.ending = file.endingAt(match.end);
  else found.push({ text: "", ending: "" });
  const quoted = align(oldLines, found);
  const atLineStart = widen || margin === "";
  const atLineEnd = found.at(-1) === last && /[\r\n]/.test(text.charAt(match.end));
  const translate = translatorFor(file, match, quoted.slice(atLineStart ? 0 : 1), newLines, margin);

  const rewrite = (line: string, index: number, source: Quoted | undefined): Line => {
    const own = source?.own[0];
    const [indent, body, trail] = partsOf(line);
    if (body === "")
      return { text: index === 0 && !atLineStart ? line : translateBlank(line), ending: own?.ending ?? "" };
    const [oldIndent, oldBody, oldTrail] = partsOf(source?.text ?? "");
    const [ownIndent, , ownTrail] = partsOf(own?.text ?? "");
    const paired = own !== undefined && oldBody !== "";
    const joinsNext = index === newLines.length - 1 && source !== quoted.at(-1) && !atLineEnd;
    const end = paired && trail === oldTrail && !joinsNext ? ownTrail : trail;
    const moved = index === 0 && !atLineStart ? indent : translate(indent);
    return {
      text: (paired && indent === oldIndent ? ownIndent : moved) + body + end,
      ending: own?.ending ?? "",
    };
  };
  const translateBlank = (line: string) => (line === "" ? "" : translate(line));

  // The first and last lines may be parts of lines, which can stand only for each other.
  const marked = (all: string[]) =>
    all.map(
      (line, i) => (i === 0 && !atLineStart ? "\r" : "") + line + (i === all.length - 1 && !atLineEnd ? "\n" : ""),
    );
  const pieces: Line[][] = [];
  let position = 0;
  const keepUntil = (end: number) => {
    for (const { own } of quoted.slice(position, end)) pieces.push(own);
  };
  for (const change of diffItems(marked(oldLines), marked(newLines))) {
    keepUntil(change.oldStart);
    const replaced = quoted.slice(change.oldStart, change.oldEnd);
    const added = newLines.slice(change.newStart, change.newEnd);
    added.forEach((line, index) => {
      const source = replaced[index];
      pieces.push([rewrite(line, change.newStart + index, source)]);
      if (added.length === replaced.length) pieces.push(source?.own.slice(1) ?? []);
    });
    if (added.length !== replaced.length) pieces.push(replaced.at(-1)?.own.slice(1) ?? []);
    position = change.oldEnd;
  }
  keepUntil(quoted.length);
  return { start, end: match.end, text: joinLines(pieces.flat(), { fallback, finalNewline: false }) };
}

/** The indentation before `offset`, or undefined if there is more than that before it on its line. */
function marginBefore(text: string, offset: number): string | undefined {
  let start = offset;
  while (offset - start < MAX_INDENT_CHARS && (text[start - 1] === " " || text[start - 1] === "\t")) start--;
  return start === 0 || text[start - 1] === "\n" || text[start - 1] === "\r" ? text.slice(start, offset) : undefined;
}

/**
 * Whether the first line's indent in old_text is measured like those of the lines after it. Models often begin quoting
 * at the first word and give every later line its full indentation; then the margin is simply outside the edit.
 */
function indentsFromMargin(text: string, match: Range, margin: string, oldLines: string[], newLines: string[]) {
  const found = text.slice(match.start, match.end).split(LINE_BREAK);
  const laterIndents = (lines: string[]) => lines.slice(1).flatMap((line) => (isBlank(line) ? [] : [indentOf(line)]));
  const [quoted, actual] = [laterIndents(oldLines), laterIndents(found)];
  const first = oldLines[0] ?? "";
  if (isBlank(first)) return false;
  if (found[0] === first && quoted.every((indent, index) => indent === actual[index])) {
    return quoted.length === 0 && indentOf(first) !== "";
  }
  if (indentOf(first) !== "") return true;
  const fallsShort = (indent: string) => indent.length < margin.length;
  if (quoted.length === 0) return laterIndents(newLines).some(fallsShort);
  return quoted.some((indent, index) => indent !== actual[index]);
}

/** Pairs the lines of old_text with those found, which are the same but for blank ones. */
function align(oldLines: string[], lines: Line[]): Quoted[] {
  const quoted: Quoted[] = [];
  let next = 0;
  // The last line found belongs to the last line quoted.
  const blankIsNext = () => next < lines.length - 1 && isBlank(lines[next]?.text ?? "");
  for (const [index, text] of oldLines.entries()) {
    const needsLine = !isBlank(text) || index === oldLines.length - 1;
    while (needsLine && blankIsNext()) {
      const blank = lines[next++] as Line;
      quoted.at(-1)?.own.push(blank);
    }
    const own = needsLine || blankIsNext() ? lines.slice(next, ++next) : [];
    quoted.push({ text, own });
  }
  return quoted;
}

/** Where the model quoted the file's indentation correctly, its new lines are taken at their word. */
function translatorFor(file: Surroundings, match: Range, quoted: Quoted[], newLines: string[], margin = "") {
  const pairs: IndentPair[] = quoted.flatMap(({ text: line, own }) =>
    isBlank(line) ? [] : [{ quoted: indentOf(line), actual: indentOf(own[0]?.text ?? "") }],
  );
  const { style, onlyTabs } = file.indentationAt(match.start);
  if (pairs.some((pair) => pair.quoted !== pair.actual)) return indentTranslator(pairs, newLines, style);
  // Under an unindented line, only spaces are corrected: a model that writes tabs there, as for make, means them.
  if (pairs.every((pair) => pair.quoted === "") && clashesWith(margin || (onlyTabs ? "\t" : ""), newLines)) {
    return indentTranslator([{ quoted: "", actual: "" }], newLines, style);
  }
  return (indent: string) => indent;
}

function partsOf(line: string): [indent: string, body: string, trail: string] {
  const indent = indentOf(line);
  let end = line.length;
  while (end > indent.length && (line[end - 1] === " " || line[end - 1] === "\t")) end--;
  return [indent, line.slice(indent.length, end), line.slice(end)];
}
