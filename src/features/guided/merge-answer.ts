import { diffItems } from "../../workspace/text/diff.ts";
import { indentOf, isBlank } from "../../workspace/text/lines.ts";
import { placeForImport } from "./imports.ts";
import {
  blocksOf,
  commonIndent,
  declaredName,
  definedName,
  type FileKind,
  headOf,
  isComment,
  isImport,
  isTest,
  kindOf,
  type Span,
  type TextFile,
} from "./outline.ts";
import { holds } from "./scoring.ts";
import { adds, fixesTests, mentions, removes, replaces, type Task } from "./task.ts";

// A small model rarely copies a region exactly. It gives only the function that it changed, drops comments, adds
// examples, and closes brackets that the region left open. This keeps its change and undoes the rest.

/** Two lines or blocks that share this much of their words are versions of one another. */
const SIMILAR = 0.5;
const EXAMPLE = /^\W*(?:example|usage|test(?:ing)? (?:the|cases?)|for example)\b/i;
const DEMONSTRATION = /^(?:console\.log\(|print\(|if __name__\b)/;
const CHANGE_REMARK = /\s(?:\/\/|#) (?:Changed|Updated|Fixed|Added|Modified|Corrected)\b/;
const TEST_CASE = /^(?:(?:test|it|describe)\(|def test_|class \w+\((?:unittest\.)?TestCase\))/;

/** A block with the blank lines above it. */
interface Block {
  gap: string[];
  lines: string[];
  head: string;
  /** What it declares, or else its first line. */
  key: string;
}

export type Merged = { lines: string[] } | { problem: string };

/** A region as the model is shown it: flush left. */
export function shownLines(lines: string[], { start, end }: Span): string[] {
  return dedent(lines.slice(start, end));
}

/** The file with the model's new text for a region in it, or what the model must be told is wrong with that text. */
export function mergeAnswer({ path, lines }: TextFile, region: Span, answer: string[], task: Task): Merged {
  const kind = kindOf(path);
  const old = shownLines(lines, region);
  const [above, below] = [lines.slice(0, region.start), lines.slice(region.end)];
  const indent = commonIndent(lines.slice(region.start, region.end));
  let given = dedent(indent ? withoutEnclosure(dedent(answer), old, above) : answer);
  if (kind === "code" && above.some((line) => !isBlank(line))) {
    const imports = given.filter((line) => isImport(line) && !/[{(]$/.test(line) && !old.includes(line));
    given = given.filter((line) => !imports.includes(line));
    const missing = imports.filter((line) => !lines.some((other) => bare(other) === bare(line)));
    above.splice(placeForImport(above), 0, ...missing);
  }
  // What is declared elsewhere in the file, the model has made up to complete the picture.
  const elsewhere =
    kind === "code"
      ? new Set(
          [...above, ...below].filter((line) => indentOf(line) === indent).flatMap((line) => declaredName(line) ?? []),
        )
      : new Set<string>();
  const isUnasked = (block: Block) =>
    elsewhere.has(block.key) ||
    (kind === "code" && isExample(block, task)) ||
    // It has copied the failing test that it was shown.
    (TEST_CASE.test(block.head) && !isTest(path) && fixesTests(task));
  const merged = keepLayout(old, mergeBlocks(old, given, { task, kind, isUnasked }), task, kind);
  const lost = lostNames(old, merged, kind).filter((name) => !isLicensed(name, task, kind));
  if (lost.length > 0) return { problem: `Keep ${lost.join(", ")}.` };
  if (/\.jsonc?$/.test(path) && indent) fixCommas(merged, old);
  const original = new Map(old.map((line, index) => [line, lines[region.start + index]]));
  return { lines: [...above, ...merged.map((line) => original.get(line) ?? (line && indent + line)), ...below] };
}

function mergeBlocks(
  old: string[],
  given: string[],
  context: { task: Task; kind: FileKind; isUnasked(block: Block): boolean },
): string[] {
  const { task, kind, isUnasked } = context;
  const before = split(old, kind);
  const isKnown = (block: Block) => before.some(({ key }) => key === block.key);
  const after = split(given, kind).filter((block) => isKnown(block) || !isUnasked(block));
  const result: Block[] = [];
  const keys = (blocks: Block[]) => blocks.map(({ key }) => key);
  const end = { oldStart: before.length, oldEnd: before.length, newStart: after.length, newEnd: after.length };
  let [inOld, inNew] = [0, 0];
  for (const { oldStart, oldEnd, newStart, newEnd } of [...diffItems(keys(before), keys(after)), end]) {
    for (; inNew < newStart; inOld++, inNew++) {
      result.push({ ...(after[inNew] as Block), gap: (inOld > 0 ? before[inOld] : after[inNew])?.gap ?? [] });
    }
    const added = after.slice(newStart, newEnd);
    const gone = before.slice(oldStart, oldEnd);
    for (const block of gone) {
      const moved =
        after.some(({ key }) => key === block.key) && before.filter(({ key }) => key === block.key).length === 1;
      const version = moved ? -1 : added.findIndex((other) => isVersionOf(block, other, task, kind));
      if (version >= 0) result.push(...added.splice(0, version), { ...(added.shift() as Block), gap: block.gap });
      else if (!moved && !mayGo(block, task, kind, added.length === gone.length)) result.push(block);
    }
    result.push(
      ...added.map((block) => (block.gap.length === 0 && block === after[0] ? spaced(block, before) : block)),
    );
    [inOld, inNew] = [oldEnd, newEnd];
  }
  const margin = (lines: string[]) =>
    lines.slice(
      0,
      Math.max(
        0,
        lines.findIndex((line) => !isBlank(line)),
      ),
    );
  const body = result.flatMap(({ gap, lines }, index) => (index === 0 ? lines : [...gap, ...lines]));
  return [...margin(old), ...body, ...margin(old.toReversed())];
}

function split(lines: string[], kind: FileKind): Block[] {
  // In prose and settings a heading or a comment is no part of the line below it.
  const spans = blocksOf(lines).flatMap((span) => {
    const head = kind === "code" ? span.start : headOf(lines, span);
    return head > span.start
      ? [
          { start: span.start, end: head },
          { start: head, end: span.end },
        ]
      : [span];
  });
  return spans.map((span, index) => {
    const head = lines[headOf(lines, span)] ?? "";
    const key = (kind !== "prose" && declaredName(head)) || bare(head);
    return {
      gap: lines.slice(spans[index - 1]?.end ?? 0, span.start),
      lines: lines.slice(span.start, span.end),
      head,
      key,
    };
  });
}

/** An answer that is only the new block does not say how far below the others it goes. */
function spaced(block: Block, others: Block[]): Block {
  const last = others.at(-1);
  return { ...block, gap: block.lines.length > 1 && !last?.gap.length ? [""] : (last?.gap ?? []) };
}

function isVersionOf(block: Block, other: Block, task: Task, kind: FileKind): boolean {
  const name = kind !== "prose" && declaredName(block.head);
  if (name) return !adds(task) && mentions(task, name) && similarity(block.lines, other.lines) >= SIMILAR;
  // "Add a line" with an answer of one similar line is an addition, unless that line holds all of the old one.
  const needed = adds(task) && kind !== "code" ? 0.9 : SIMILAR;
  return overlap(block.lines, other.lines) >= needed;
}

/** Whether the task accounts for a block that the answer lacks. `isReplaced`: as many new blocks stand in its place. */
function mayGo(block: Block, task: Task, kind: FileKind, isReplaced: boolean): boolean {
  const name = kind !== "prose" && !isImport(block.head) && declaredName(block.head);
  if (name && (kind === "data" || definedName(block.head))) return isLicensed(name, task, kind);
  const isMeant = task.terms.some((term) => holds(block.lines.join("\n"), term));
  if (removes(task)) return isMeant;
  return !adds(task) && (isReplaced || (isMeant && replaces(task)));
}

function isLicensed(name: string, task: Task, kind: FileKind): boolean {
  const isNamed = mentions(task, name) || (kind === "data" && task.terms.some((term) => holds(name, term)));
  return isNamed && (removes(task) || replaces(task) || /\b(?:typo|misspel)/i.test(task.text));
}

function isExample({ lines, head }: Block, { text }: Task): boolean {
  if (/\b(?:print|log|example|main|test|output)/i.test(text)) return false;
  return DEMONSTRATION.test(head) || (isComment(lines[0] ?? "") && EXAMPLE.test(lines[0] ?? "") && !definedName(head));
}

/** The functions, or in settings the keys, that went without the block that held them going too. */
function lostNames(old: string[], merged: string[], kind: FileKind): string[] {
  if (kind === "prose") return [];
  const nameIn = (line: string) => (isComment(line) ? undefined : (kind === "data" ? declaredName : definedName)(line));
  const left = new Set(merged.map(nameIn));
  const lost: string[] = [];
  let depth = Number.POSITIVE_INFINITY;
  for (const line of old) {
    if (isBlank(line) || indentOf(line).length > depth) continue;
    const name = nameIn(line);
    depth = name && !left.has(name) ? indentOf(line).length : Number.POSITIVE_INFINITY;
    if (name && !left.has(name)) lost.push(name);
  }
  return lost;
}

/** Takes back what only differs in blank lines or trailing space, and comments that were dropped or tacked on. */
function keepLayout(old: string[], merged: string[], { text }: Task, kind: FileKind): string[] {
  if (/\b(?:blank|empty|white ?space|trailing|format|comment|docstring|jsdoc|todo)/i.test(text)) return merged;
  const isAside = (line: string) =>
    isBlank(line) || (kind !== "prose" && (isComment(line) || /^\s*""".*"""$/.test(line)));
  const code = (line: string) =>
    (kind === "prose" ? line : line.replace(/(?<=\S)\s+(?:\/\/|#) [^"'`]*$/, "")).trimEnd();
  const result: string[] = [];
  let next = 0;
  for (const { oldStart, oldEnd, newStart, newEnd } of diffItems(old.map(code), merged.map(code))) {
    const gone = old.slice(oldStart, oldEnd);
    const added = merged.slice(newStart, newEnd).map((line) => (CHANGE_REMARK.test(line) ? code(line) : line));
    const isLayout = gone.every(isAside) && added.every(isBlank);
    const dropped =
      added.some(isAside) || added.length === 0
        ? []
        : gone.slice(
            0,
            Math.max(
              0,
              gone.findIndex((line) => !isAside(line)),
            ),
          );
    result.push(...old.slice(next, oldStart), ...(isLayout ? gone : [...dropped, ...added]));
    next = oldEnd;
  }
  return [...result, ...old.slice(next)];
}

/** Without the braces, or the class or key, that the model put around a region from inside them. */
function withoutEnclosure(given: string[], old: string[], above: string[]): string[] {
  const [only, ...others] = blocksOf(given);
  const head = given[only?.start ?? 0]?.trim() ?? "";
  const isOuter = head === "{" || above.some((line) => line.trim() === head);
  if (!only || others.length > 0 || only.end - only.start < 2 || !isOuter || head === old[0]?.trim()) return given;
  const closes = indentOf(given[only.end - 1] ?? "") === "";
  return withoutEnclosure(dedent(given.slice(only.start + 1, only.end - Number(closes))), old, above);
}

/** Entries of a JSON object or array are joined by commas, and the last has one only if more follow the region. */
function fixCommas(merged: string[], old: string[]): void {
  const blocks = blocksOf(merged);
  for (const { end } of blocks) {
    const line = merged[end - 1] ?? "";
    const needsComma = end !== blocks.at(-1)?.end || /,\s*$/.test(old.at(-1) ?? "");
    if (!isComment(line) && !/[{[]\s*$|\s\/\//.test(line))
      merged[end - 1] = line.replace(/,?\s*$/, needsComma ? "," : "");
  }
}

function dedent(lines: string[]): string[] {
  const { length } = commonIndent(lines);
  return lines.map((line) => line.slice(length));
}

/** Without the differences that a model makes in passing. */
const bare = (line: string) => line.replace(/[\s;,]+/g, "").replaceAll("'", '"');

const wordsOf = (lines: string[]) => new Set(lines.join(" ").match(/[\p{L}\p{N}_]+/gu));

/** The share of the old words that the new lines have too. */
function overlap(old: string[], lines: string[]): number {
  const [words, others] = [wordsOf(old), wordsOf(lines)];
  return [...words].filter((word) => others.has(word)).length / Math.max(words.size, 1);
}

const similarity = (one: string[], other: string[]) => Math.min(overlap(one, other), overlap(other, one));
