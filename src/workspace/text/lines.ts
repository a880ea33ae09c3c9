export const LINE_BREAK = /\r\n|\r|\n/g;

/** Each line with its ending, so that joining them gives the text back. */
export function splitLines(text: string): string[] {
  return text.match(/[^\r\n]*(?:\r\n?|\n|$)/g)?.slice(0, -1) ?? [];
}

/** Gives runs of the lines that `splitLines` would, without making a string of every line of a large text. */
export function lineSlicer(text: string): (from: number, to: number) => string[] {
  const starts = [0];
  const lineBreak = new RegExp(LINE_BREAK);
  return (from, to) => {
    while (starts.length <= to) {
      lineBreak.lastIndex = starts.at(-1) ?? 0;
      starts.push(lineBreak.test(text) ? lineBreak.lastIndex : text.length);
    }
    return splitLines(text.slice(starts[from], starts[to]));
  };
}

/** The line break that `text` ends in, or "". */
export function endingOf(text: string): string {
  if (text.endsWith("\n")) return text.endsWith("\r\n") ? "\r\n" : "\n";
  return text.endsWith("\r") ? "\r" : "";
}

export function withoutEnding(text: string): string {
  return text.slice(0, text.length - endingOf(text).length);
}

export function lacksFinalNewline(text: string): boolean {
  return text !== "" && endingOf(text) === "";
}

export function lineStart(text: string, offset: number): number {
  let start = offset;
  while (start > 0 && text[start - 1] !== "\n" && text[start - 1] !== "\r") start--;
  return start;
}

/** The ending of the line at `offset`, else of the line before it. Undefined for a text without line breaks. */
export function endingNear(text: string, offset: number): string | undefined {
  const next = new RegExp(LINE_BREAK);
  next.lastIndex = offset;
  return next.exec(text)?.[0] ?? (endingOf(text.slice(0, lineStart(text, offset))) || undefined);
}

/** A line's text and its ending. The ending is "" where it is yet to be taken from a neighbour. */
export interface Line {
  text: string;
  ending: string;
}

export function parseLines(text: string): Line[] {
  return splitLines(text).map((line) => ({ text: withoutEnding(line), ending: endingOf(line) }));
}

/** A line without an ending takes that of the line before it, or at the top, of the first line that has one. */
export function joinLines(lines: readonly Line[], options: { fallback: string; finalNewline: boolean }): string {
  let ending = lines.find((line) => line.ending)?.ending ?? options.fallback;
  return lines
    .map((line, index) => {
      // A bare CR and the LF of an empty line after it would read as one line break.
      if (line.ending && !(ending === "\r" && index > 0 && line.text === "" && line.ending === "\n")) {
        ending = line.ending;
      }
      return index < lines.length - 1 || options.finalNewline ? line.text + ending : line.text;
    })
    .join("");
}

export function indentOf(line: string): string {
  return /^[ \t]*/.exec(line)?.[0] ?? "";
}

/** Zero-width characters count as space, as they do when edits are matched. */
export function isBlank(line: string): boolean {
  return !/[^\s\u200b\u2060]/.test(line);
}

/** A line cut to a length fit for a message. */
export function clip(line: string, maxChars: number): string {
  return line.length > maxChars ? `${line.slice(0, maxChars).toWellFormed()}… [line cut]` : line;
}
