import { indentOf, isBlank } from "./lines.ts";

/** How the model indented a line that it quoted, and how the file does. */
export interface IndentPair {
  quoted: string;
  actual: string;
}

export interface IndentStyle {
  tabs: boolean;
  /** Columns for each level. */
  step: number;
}

/** Only a unit of account: a tab is one level whatever its width. */
const TAB_WIDTH = 4;

const widthOf = (indent: string) => indent.replaceAll("\t", " ".repeat(TAB_WIDTH)).length;

/** The commonest step between the indents of consecutive lines, leaving out alignment such as a comment's " *". */
export function styleOf(indents: string[]): IndentStyle | undefined {
  const count = (start: string) => indents.filter((indent) => indent.startsWith(start)).length;
  if (count("\t") > count("  ")) return { tabs: true, step: TAB_WIDTH };
  const votes = new Map<number, number>();
  indents.forEach((indent, index) => {
    const step = Math.abs(widthOf(indent) - widthOf(indents[index - 1] ?? indent));
    if (step >= 2 && step <= 4) votes.set(step, (votes.get(step) ?? 0) + 1);
  });
  const step = [...votes].sort((a, b) => b[1] - a[1] || a[0] - b[0])[0]?.[0];
  return step === undefined ? undefined : { tabs: false, step };
}

export const indentsOf = (lines: readonly string[]) => lines.filter((line) => !isBlank(line)).map(indentOf);

/**
 * Returns the translation of the model's indents into the file's. An indent that the model quoted becomes what the file
 * has there; any other lies as many levels from the nearest quoted one, in the file's style.
 */
export function indentTranslator(
  pairs: readonly IndentPair[],
  written: readonly string[],
  around: IndentStyle | undefined,
): (indent: string) => string {
  const given = styleOf(pairs.map(({ quoted }) => quoted)) ?? styleOf(indentsOf(written));
  const actual = pairs.map((pair) => pair.actual);
  const file = styleOf(actual) ?? around ?? given ?? { tabs: false, step: TAB_WIDTH };
  const givenStep = given?.step ?? file.step;
  const anchors = [...new Map(pairs.toReversed().map((pair) => [pair.quoted, pair])).values()];
  return (indent) => {
    const distance = (pair: IndentPair) => Math.abs(widthOf(indent) - widthOf(pair.quoted));
    const anchor = anchors.reduce((best, pair) => (distance(pair) < distance(best) ? pair : best));
    const columns = widthOf(indent) - widthOf(anchor.quoted);
    if (columns === 0) return anchor.actual;
    const shift = Math.trunc(columns / givenStep) * file.step + (columns % givenStep);
    const width = Math.max(0, widthOf(anchor.actual) + shift);
    return file.tabs ? "\t".repeat(Math.floor(width / TAB_WIDTH)) + " ".repeat(width % TAB_WIDTH) : " ".repeat(width);
  };
}

/** Whether the model indented all of `written` with spaces beside a line that has tabs, or the other way round. */
export function clashesWith(neighbour: string, written: readonly string[]): boolean {
  const indents = indentsOf(written).filter((indent) => widthOf(indent) > 1);
  const tabbed = (indent: string) => indent.includes("\t");
  return widthOf(neighbour) > 1 && indents.length > 0 && indents.every((it) => tabbed(it) !== tabbed(neighbour));
}
