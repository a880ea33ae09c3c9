import type { Parser, SyntaxNode, Tree } from "@lezer/common";
import { Pace } from "../../platform/pace.ts";
import { type Language, languageOf, type Skip, type Strength } from "./languages.ts";

/** A larger file is data, and is compared by its lines. */
const MAX_PARSED_CHARS = 500_000;

/** An assertion, or a row of a table of cases. */
export interface Assertion {
  text: string;
  /** The same for two assertions that differ only in their numbers and strings. */
  shape: string;
  strength: Strength;
}

export interface TestCase {
  /** Its groups and its own name, joined by " > ". */
  name: string;
  title: string;
  path: string;
  line: number;
  /** What keeps it from running, its groups' and its file's included. */
  skips: Skip[];
  /** It, or its group, asks the runner to leave the other tests out. */
  focused: boolean;
  assertions: Assertion[];
  /** Without comments. */
  source: string;
  /** Without layout either, for telling how alike two tests are. */
  text: string;
}

/** What a source file holds, as far as tests go. */
export interface Outline {
  tests: TestCase[];
  /** What is outside every test, such as helpers and shared tables, as if it were one more. */
  shared: TestCase;
  /** The file without its tests and comments. */
  code: string;
  /** The whole file without its comments, if the parser lost its way in it. Tests may then be missing or cut short. */
  misparsed?: string;
}

interface Scope {
  groups: string[];
  skips: Skip[];
  focused: boolean;
  test: TestCase;
  /** An assertion here cannot fail the test. */
  dead: boolean;
}

/** Undefined for a language that has no parser here. Without `holdsTests`, a function named test is just a function. */
export async function outlineOf(
  path: string,
  source: string,
  holdsTests: boolean,
  signal?: AbortSignal,
): Promise<Outline | undefined> {
  const language = languageOf(path);
  if (!language || source.length > MAX_PARSED_CHARS) return undefined;
  const tree = await parse(await language.parser(path), source, signal);
  const text = blank(source, commentsOf(tree));
  const textOf = (node: SyntaxNode) => text.slice(node.from, node.to);
  const newTest = (title: string, scope: Omit<Scope, "test" | "dead">, from: number, body: string): TestCase => ({
    ...{ name: [...scope.groups, title].join(" > "), title, path, line: lineAt(from) },
    ...{
      skips: [...scope.skips],
      focused: scope.focused,
      assertions: [],
      source: withoutGaps(body),
      text: compact(body),
    },
  });
  const lineAt = lineCounter(source);
  const top = { groups: [], skips: language.fileSkips?.(source) ?? [], focused: false };
  const shared = newTest(path, { ...top, skips: [] }, 0, "");
  const tests: TestCase[] = [];
  const testRanges: SyntaxNode[] = [];

  const visit = (node: SyntaxNode, outer: Scope): void => {
    let scope = outer;
    const declared = language.declaration(node, textOf);
    if (declared) {
      const skips = [...scope.skips, ...declared.skips];
      scope = { ...scope, skips, focused: scope.focused || declared.focused === true };
      if (declared.kind === "test" && !scope.dead) {
        scope.test = newTest(declared.title, scope, node.from, textOf(node));
        tests.push(scope.test);
      }
      scope.groups = [...scope.groups, declared.title];
      if (outer.groups.length === 0) testRanges.push(node);
    } else if (read(node, scope, language, textOf, scope.test !== shared)) return;
    let dead = scope.dead;
    for (let child = node.firstChild; child; child = child.nextSibling) {
      visit(child, { ...scope, dead: dead || isNeutralised(child, textOf) });
      dead ||=
        ENDS_BLOCK.test(textOf(child)) && /Statement$/.test(child.name) && /^(Block|Body|Script)$/.test(node.name);
    }
  };
  if (holdsTests) visit(tree.topNode, { ...top, test: shared, dead: false });
  const code = withoutGaps(blank(text, testRanges));
  return {
    tests,
    shared: { ...shared, source: code, text: compact(code) },
    code,
    misparsed: hasErrors(tree) ? withoutGaps(text) : undefined,
  };
}

/** Notes what the node means for its test. Returns true if there is nothing more to find inside it. */
function read(
  node: SyntaxNode,
  { test, dead }: Scope,
  language: Language,
  textOf: (node: SyntaxNode) => string,
  inTest: boolean,
): boolean {
  if (/Statement$/.test(node.name) && inTest) {
    const text = textOf(node);
    if (language.skipCall?.test(text)) test.skips.push(isConditional(node) ? "sometimes" : "always");
    else if (EARLY_RETURN.test(text) && test.assertions.length === 0) test.skips.push("sometimes");
  }
  const found = language.assertion(node, textOf);
  if (found === undefined) return false;
  const text = compact(found.text);
  const shape = compact(found.text.replace(LITERAL, "0"));
  test.assertions.push({ text, shape, strength: dead || cannotFail(found.text) ? "void" : found.strength });
  return !/^If/.test(node.name);
}

const LITERAL = /"(?:\\.|[^"\\])*"|-?\b\d[\w.]*|\b(?:true|false)\b/g;
const ENDS_BLOCK = /^(?:return|continue)\b|^(?:process|sys|os)\._?[eE]xit\(0?\)/;
const EARLY_RETURN = /^if\b[^\n]{1,200}\s*(?:return|continue)(?: Ok\(\(\)\))?;?\s*\}?\s*$/;
const NEVER = /^(?:if|while)\s*\(?\s*(?:false|False|0)\s*(?:\)|:|\{|&&|and\b)/;
const RETHROWS = /\b(?:throw|raise|expect|assert\w*|fail|reject|done|t\.\w+)\b/;
const CATCHES_ASSERTIONS = /\bcatch\b|\bexcept\s*(?::|\(?\s*(?:AssertionError|Exception|BaseException))/;

/** Whether the node is a branch that never runs, or a block whose failures are swallowed. */
function isNeutralised(node: SyntaxNode, textOf: (node: SyntaxNode) => string): boolean {
  const { parent, name } = node;
  if (!parent || (name !== "Block" && name !== "Body" && !/Statement$/.test(name))) return false;
  if (/^(?:If|While)/.test(parent.name)) return node.prevSibling?.name !== "else" && NEVER.test(textOf(parent));
  if (parent.name === "WithStatement") return /^with [\w.]*suppress\((?:AssertionError|Exception)/.test(textOf(parent));
  if (parent.name !== "TryStatement" || node.prevSibling?.name !== "try") return false;
  const handlers = textOf(parent).slice(node.to - parent.from);
  return CATCHES_ASSERTIONS.test(handlers) && !RETHROWS.test(handlers);
}

function isConditional(node: SyntaxNode): boolean {
  for (let outer = node.parent; outer; outer = outer.parent) if (/^(?:If|Try|Switch)/.test(outer.name)) return true;
  return false;
}

const CONSTANT = /^[\w.!]+[ (]\s*(?:true|True|1)\s*(?:\)\s*(?:\.toBeTruthy\(\))?;?$|,\s*["'][^"']*["']\)?;?$|$)/;
const ALWAYS = /(?:\bor|\|\|)\s+(?:true|True)\b|&&\s*false\s*$|^false\s*&&/;
/** Both sides are the same text. */
const SELF_COMPARISON = /^[\w.!]+\((?:t,)?(.+?)(?:,|\)\.to\w*(?:Be|Equal)\()\1\);?$|^assert(.+?)==\2$|^(.+?)!=\3$/;

function cannotFail(text: string): boolean {
  if (text.length > 300) return false;
  return CONSTANT.test(text) || ALWAYS.test(text) || SELF_COMPARISON.test(text.replace(/\s+/g, ""));
}

async function parse(parser: Parser, source: string, signal: AbortSignal | undefined): Promise<Tree> {
  const [parsing, pace] = [parser.startParse(source), new Pace(signal)];
  for (;;) {
    const tree = parsing.advance();
    if (tree) return tree;
    if (pace.due) await pace.rest();
  }
}

function hasErrors(tree: Tree): boolean {
  const cursor = tree.cursor();
  while (cursor.next()) if (cursor.type.isError) return true;
  return false;
}

/** Python's docstrings count as comments. */
function commentsOf(tree: Tree): { from: number; to: number }[] {
  const comments: { from: number; to: number }[] = [];
  tree.iterate({
    enter({ name, from, to, node }) {
      const isComment = /Comment$/.test(name) || (name === "String" && node.parent?.name === "ExpressionStatement");
      if (isComment) comments.push({ from, to });
      return !isComment;
    },
  });
  return comments;
}

/** Replaces the ranges, which are in order, with spaces. */
function blank(text: string, ranges: { from: number; to: number }[]): string {
  let result = "";
  for (const { from, to } of ranges) result += text.slice(result.length, from) + " ".repeat(to - from);
  return result + text.slice(result.length);
}

/** Drops the empty lines and the trailing spaces that blanking leaves. */
function withoutGaps(text: string): string {
  return text
    .split("\n")
    .map((line) => line.trimEnd())
    .filter(Boolean)
    .join("\n");
}

/** The same for two texts that differ only as a formatter would make them. */
function compact(text: string): string {
  return (text.match(/[\p{L}\p{N}_]+|[^\s"'`,;()]/gu) ?? []).join(" ");
}

/** The line of an offset. Offsets must not go down. */
function lineCounter(text: string): (offset: number) => number {
  let [line, position] = [1, 0];
  return (offset) => {
    for (; position < offset; position++) if (text[position] === "\n") line++;
    return line;
  };
}
