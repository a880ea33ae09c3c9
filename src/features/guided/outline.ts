import { fencedLines } from "../../workspace/text/fences.ts";
import { indentOf, isBlank } from "../../workspace/text/lines.ts";

// The structure of a file in any language, as far as its indentation shows it.

/** Lines `start` up to `end`, from 0. */
export interface Span {
  start: number;
  end: number;
}

/** A function, a statement, a setting or a line of prose, with the lines that enclose it. */
export interface Part extends Span {
  /** The first lines of the classes, objects or sections that it is in, outermost first. */
  parents: string[];
  /** Set on the opening lines of a block that was split: where that block ends. */
  blockEnd?: number;
}

export interface TextFile {
  path: string;
  /** Without their endings. */
  lines: string[];
}

export type FileKind = "code" | "data" | "prose";

const DATA =
  /\.(jsonc?|ya?ml|toml|ini|cfg|conf|properties|env|csv|tsv|lock)$|(^|\/)(\.[\w.-]+|requirements[\w-]*\.txt)$/i;
const PROSE = /\.(md|mdx|markdown|rst|txt|adoc)$|(^|\/)(README|LICENSE|NOTICE|CHANGELOG)$/i;
const TEST = /(^|\/)(tests?|__tests__|spec)\/|[._-](test|spec)\.\w+$|(^|\/)test(_\w+|s)?\.\w+$/i;
const COMMENT = /^\s*(\/\/|\/\*|\*(\s|\/|$)|#(\s|$)|<!--|--\s|;\s)/;
const DECORATOR = /^\s*(@\w[^;{]*$|#\[)/;
/** Goes on with the statement before it, although it is not indented further. */
const CONTINUATION = /^\s*([)\]}]|\{\s*$|<\/|(end|fi|done|esac|else|elif|except|finally|catch)\b)/;
const SECTION = /^(\[.+\]\s*$|#{1,6} )/;
const IMPORT = /^(import\s.*|from\s+\S+\s+import\s.*|(const|let|var)\s.*=\s*require\(.*|use\s.*;|#include\s.*)$/;
const MODIFIERS = String.raw`(?:(?:export|default|async|pub(?:\(\w+\))?|public|private|protected|static|abstract|final|get|set)\s+)*`;
const DEFINITIONS = [
  String.raw`(?:function\*?|def|class|fn|func(?:\s*\([^)]*\))?|interface|struct|enum|type|trait)\s+([\w$]+)`,
  String.raw`(?:(?:const|let|var)\s+|(?:module\.)?exports\.)([\w$]+)[^=]*=\s*(?:async\s*)?(?:function\b|(?:\([^)]*\)[^=]*|[\w$]+\s*)=>)`,
  String.raw`(?!(?:if|else|for|while|switch|catch|return|with|new|await)\b)(?:[\w<>[\]*]+\s+\*?)?([\w$]+)\s*\([^()"'\x60]*\)[^;=()]*\{`,
].map((source) => new RegExp(`^\\s*${MODIFIERS}${source}`));
const VALUE = new RegExp(
  String.raw`^\s*${MODIFIERS}(?:(?:const|let|var)\s+)?["']?([\w$@][\w$@./:-]*?)["']?\s*(?::(?=\s|$|["\d[{])|=(?!=))`,
);
/** Holds functions that each make sense alone, so it is split sooner than a function is. */
const GROUP = /^\s*(?:\w+ )*(?:class|impl)\b|^\s*(?:describe|suite)\(/;
const MAX_GROUP_CHARS = 200;
/** A longer line is data or minified code, and would be slow to match. */
const MAX_LINE_CHARS = 400;

export function kindOf(path: string): FileKind {
  if (/\.[cm]?js$/.test(path)) return "code";
  return DATA.test(path) ? "data" : PROSE.test(path) ? "prose" : "code";
}

export const isTest = (path: string): boolean => TEST.test(path);
export const isComment = (line: string): boolean => COMMENT.test(line);
export const isImport = (line: string): boolean => IMPORT.test(line);

/** The function, method or type that a line defines. */
export function definedName(line: string): string | undefined {
  const start = line.slice(0, MAX_LINE_CHARS);
  return DEFINITIONS.map((pattern) => pattern.exec(start)?.[1]).find(Boolean);
}

/** As `definedName`, or else the variable or key that the line gives a value. */
export function declaredName(line: string): string | undefined {
  return definedName(line) ?? VALUE.exec(line.slice(0, MAX_LINE_CHARS))?.[1];
}

export function sizeOf(lines: string[], { start, end }: Span = { start: 0, end: lines.length }): number {
  return lines.slice(start, end).reduce((sum, line) => sum + line.length + 1, 0);
}

export function commonIndent(lines: string[]): string {
  const indents = lines.filter((line) => !isBlank(line)).map(indentOf);
  return indents.reduce((least, indent) => (indent.length < least.length ? indent : least), indents[0] ?? "");
}

/** The outermost statements in a span, each with the comments directly above it and without the blank lines after it. */
export function blocksOf(lines: string[], span: Span = { start: 0, end: lines.length }): Span[] {
  const depth = commonIndent(lines.slice(span.start, span.end)).length;
  const blocks: Span[] = [];
  let inDocstring = false;
  for (let index = span.start; index < span.end; index++) {
    const [line = "", above = ""] = [lines[index], lines[index - 1]];
    if (isBlank(line)) continue;
    const last = blocks.at(-1);
    const isIntroduced = indentOf(above).length <= depth + 1 && (isComment(above) || DECORATOR.test(above));
    const goesOn = inDocstring || isIntroduced || indentOf(line).length > depth || CONTINUATION.test(line);
    if (last && goesOn) last.end = index + 1;
    else blocks.push({ start: index, end: index + 1 });
    if (line.split('"""').length === 2) inDocstring = !inDocstring;
  }
  return blocks;
}

/** The index of a block's first line that is not a comment or a decorator. */
export function headOf(lines: string[], { start, end }: Span): number {
  const offset = lines.slice(start, end).findIndex((line) => !isComment(line) && !DECORATOR.test(line));
  return start + Math.max(offset, 0);
}

/** What a block holds between its opening lines, however many its parameters take, and its closing one. */
function bodyOf(lines: string[], block: Span): Span {
  const head = headOf(lines, block);
  const isCloser = (line = "") => CONTINUATION.test(line) && indentOf(line) === indentOf(lines[head] ?? "");
  const parameters = /\(\{?\s*$/.test(lines[head] ?? "") ? lines.slice(head, block.end - 1).findIndex(isCloser) : 0;
  return { start: head + Math.max(parameters, 0) + 1, end: block.end - Number(isCloser(lines[block.end - 1])) };
}

/** The block, at any depth, whose head is this line. */
export function blockAt(lines: string[], index: number, span?: Span): Span | undefined {
  const block = blocksOf(lines, span).find(({ start, end }) => start <= index && index < end);
  return !block || headOf(lines, block) >= index ? block : blockAt(lines, index, bodyOf(lines, block));
}

/** Whether a block is only a comment or a docstring. */
export function isRemark(lines: string[], block: Span): boolean {
  const head = lines[headOf(lines, block)] ?? "";
  return isComment(head) || /^\s*r?"""/.test(head);
}

/** A file's blocks, with those over `maxChars` replaced by their opening lines and the blocks inside them. */
export function partsOf(lines: string[], kind: FileKind, maxChars: number): Part[] {
  const split = (block: Span, parents: string[]): Part[] => {
    const [head, body] = [headOf(lines, block), bodyOf(lines, block)];
    const limit = GROUP.test(lines[head] ?? "") ? Math.min(maxChars, MAX_GROUP_CHARS) : maxChars;
    const isSmall = sizeOf(lines, { start: head, end: block.end }) <= limit;
    if (isSmall || body.start >= body.end || (kind === "code" && isRemark(lines, block)))
      return [{ ...block, parents }];
    const inside = [...parents, lines[head]?.trim() ?? ""];
    const opening = { start: block.start, end: body.start, parents, blockEnd: block.end };
    return [opening, ...blocksOf(lines, body).flatMap((inner) => split(inner, inside))];
  };
  const fenced = kind === "prose" ? fencedLines(lines) : [];
  const heading = kind === "prose" ? SECTION : /^\[.+\]\s*$/;
  let section: string[] = [];
  return blocksOf(lines).flatMap((block) => {
    const title = lines[kind === "prose" ? block.start : headOf(lines, block)] ?? "";
    if (kind !== "code" && heading.test(title) && !fenced[block.start]) section = [title.trim()];
    return split(block, section);
  });
}
