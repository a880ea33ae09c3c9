import { type IndentStyle, indentsOf, styleOf } from "./indent.ts";
import { LINE_BREAK } from "./lines.ts";

/** A file's style shows within this many characters of any place in it. */
const STYLE_SAMPLE_CHARS = 4000;

/** What is customary at a place in a text. It remembers, so that asking about thousands of places stays cheap. */
export class Surroundings {
  private readonly styles = new Map<number, { style: IndentStyle | undefined; onlyTabs: boolean }>();
  private line = { from: 0, to: -1, ending: "" };

  constructor(readonly text: string) {}

  /** The ending of the line at `offset`. Past the last line, LF. */
  endingAt(offset: number): string {
    if (offset < this.line.from || offset > this.line.to) {
      const next = new RegExp(LINE_BREAK);
      next.lastIndex = offset;
      const found = next.exec(this.text);
      this.line = { from: offset, to: found?.index ?? this.text.length, ending: found?.[0] ?? "\n" };
    }
    return this.line.ending;
  }

  indentationAt(offset: number): { style: IndentStyle | undefined; onlyTabs: boolean } {
    const centre = Math.round(offset / STYLE_SAMPLE_CHARS) * STYLE_SAMPLE_CHARS;
    let known = this.styles.get(centre);
    if (!known) {
      const start = Math.max(0, centre - STYLE_SAMPLE_CHARS);
      const lines = this.text.slice(start, centre + STYLE_SAMPLE_CHARS).split(LINE_BREAK);
      const indents = indentsOf(start > 0 ? lines.slice(1) : lines);
      const style = styleOf(indents);
      known = { style, onlyTabs: style?.tabs === true && !indents.some((indent) => indent.startsWith("  ")) };
      this.styles.set(centre, known);
    }
    return known;
  }
}
