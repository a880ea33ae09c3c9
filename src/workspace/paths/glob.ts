import { DrydockError } from "../../protocol/errors.ts";

// The one glob matcher. Libraries compile a glob to a regular expression, which can backtrack for hours on one that a
// model wrote, and they read the folders `(admin)` and `[id]` as syntax. Here a name is matched by carrying the set of
// reachable offsets through the pattern, so nothing is tried twice.

/** All far beyond any real glob. Together they bound the work for one path. */
export const MAX_GLOB_CHARS = 1000;
const MAX_ALTERNATIVES = 256;
const MAX_GROUPS = 16;

type Token =
  | { kind: "star" }
  | { kind: "char"; accepts(char: string): boolean }
  | { kind: "group"; operator: string; options: Token[][] };

/** Matches one name of a path, or with "**" any number of names. */
type Segment = "**" | ((name: string) => boolean);

const STAR: Token = { kind: "star" };
const ANY_CHAR: Token = { kind: "char", accepts: () => true };
const BRACKETS = /^\[([!^]?)(\]?(?:\[:\w+:\]|[^\]])*)\]/u;
const NAMED_CLASSES: Record<string, string> = {
  alpha: "a-zA-Z",
  alnum: "a-zA-Z0-9",
  digit: "0-9",
  lower: "a-z",
  upper: "A-Z",
  xdigit: "0-9a-fA-F",
  space: " \t",
};

/**
 * A pattern for paths with forward slashes: `*`, `**`, `?`, `[a-z]`, `{a,b}`, `(a|b)`, and bash's `@(…)`, `?(…)`,
 * `*(…)`, `+(…)` and `!(…)`. Brackets, braces and parentheses also match themselves, so a pattern that spells a real
 * name matches it. Wildcards match a leading dot. A leading `!` is the caller's to interpret.
 */
export class Glob {
  private readonly alternatives: Segment[][];

  /** Throws `glob.invalid` for a pattern beyond the limits. */
  constructor(
    pattern: string,
    private readonly options: { nocase?: boolean } = {},
  ) {
    if (pattern.length > MAX_GLOB_CHARS) throw invalid("is too long");
    const folded = this.fold(pattern).replace(/^(\.\/)+/, "");
    const groups = { left: MAX_GROUPS };
    const compiled = new Map<string, Segment>();
    this.alternatives = [...new Set([folded, ...expandBraces(folded)])].map((alternative) =>
      alternative
        .replace(/^\*\*\./, "**/*.")
        .split("/")
        .map((text) => {
          const segment = compiled.get(text) ?? compileSegment(text, groups);
          compiled.set(text, segment);
          return segment;
        }),
    );
  }

  matches(path: string): boolean {
    const names = this.fold(path).split("/");
    return path !== "" && this.alternatives.some((segments) => walk(segments, names).has(segments.length));
  }

  /** Whether something inside the folder could match. */
  mayMatchInside(folder: string): boolean {
    const names = folder ? this.fold(folder).split("/") : [];
    return this.alternatives.some((segments) => [...walk(segments, names)].some((at) => at < segments.length));
  }

  private fold(text: string): string {
    return this.options.nocase ? text.normalize("NFC").toLowerCase() : text.normalize("NFC");
  }
}

/** A pattern that matches only this path. */
export function escapeGlob(path: string): string {
  return path.replace(/[\\*?[\]{}()!]/g, "\\$&");
}

/** Whether a pattern can match anything but its own text. */
export function isGlob(pattern: string): boolean {
  return /[*?{[|]|[@+!]\(/.test(pattern);
}

/** The places in `segments` that can be reached by matching all of `names`. */
function walk(segments: Segment[], names: string[]): Set<number> {
  const skipGlobstars = (places: Set<number>) => {
    for (const at of places) if (segments[at] === "**") places.add(at + 1);
    return places;
  };
  let places = skipGlobstars(new Set([0]));
  for (const name of names) {
    if (places.size === 0) break;
    const next = new Set<number>();
    for (const at of places) {
      const segment = segments[at];
      if (segment === "**") next.add(at);
      else if (segment?.(name)) next.add(at + 1);
    }
    places = skipGlobstars(next);
  }
  return places;
}

function expandBraces(pattern: string): string[] {
  const done: string[] = [];
  const pending = [pattern];
  for (let text = pending.pop(); text !== undefined; text = pending.pop()) {
    const expanded = expandFirstBraces(text);
    if (expanded) pending.push(...expanded);
    else done.push(text);
    if (done.length + pending.length > MAX_ALTERNATIVES) throw invalid("has too many alternatives in braces");
  }
  return done;
}

function expandFirstBraces(text: string): string[] | undefined {
  for (let at = 0; at < text.length; at += text[at] === "\\" ? 2 : 1) {
    const braces = text[at] === "{" ? enclosed(text, at, "}", ",") : undefined;
    const options = braces && (braces.parts.length > 1 ? braces.parts : rangeOf(braces.parts[0] ?? ""));
    if (braces && options) return options.map((option) => text.slice(0, at) + option + text.slice(braces.end));
  }
  return undefined;
}

/** `1..12` or `a..f`. One that is too long is cut just past the limit, which then refuses it. */
function rangeOf(text: string): string[] | undefined {
  const [, from, to] = /^(\d+)\.\.(\d+)$/.exec(text) ?? [];
  if (!from || !to) return /^[a-z]\.\.[a-z]$/i.test(text) ? [`[${text.replace("..", "-")}]`] : undefined;
  const length = Math.min(Math.abs(Number(to) - Number(from)), MAX_ALTERNATIVES) + 1;
  const width = from.startsWith("0") ? from.length : 0;
  return Array.from({ length }, (_, step) => String(Math.min(Number(from), Number(to)) + step).padStart(width, "0"));
}

/** The separated parts between the opening character at `start` and its partner, and the offset after that. */
function enclosed(text: string, start: number, close: string, separator: string) {
  const parts: string[] = [];
  let [depth, from] = [0, start + 1];
  for (let at = start; at < text.length; at += text[at] === "\\" ? 2 : 1) {
    if (text[at] === text[start]) depth++;
    else if (text[at] === close && --depth === 0) return { parts: [...parts, text.slice(from, at)], end: at + 1 };
    else if (text[at] === separator && depth === 1) {
      parts.push(text.slice(from, at));
      from = at + 1;
    }
  }
  return undefined;
}

function compileSegment(text: string, groups: { left: number }): Segment {
  if (text === "**") return text;
  if (!/[*?[(\\]/.test(text)) return (name) => name === text;
  const readings = /[[(]/.test(text) ? [tokenize(text), tokenize(text, groups)] : [tokenize(text)];
  return (name) => {
    const chars = [...name];
    return name === text || readings.some((tokens) => advance(tokens, [0], chars, new Map()).includes(chars.length));
  };
}

/** Without `groups`, the count of those still allowed, brackets and parentheses are ordinary characters. */
function tokenize(text: string, groups?: { left: number }): Token[] {
  const tokens: Token[] = [];
  for (let rest = text; rest; ) {
    const [token, length] = (groups && (groupAt(rest, groups) ?? bracketsAt(rest))) ?? plainAt(rest);
    if (token !== STAR || tokens.at(-1) !== STAR) tokens.push(token);
    rest = rest.slice(length);
  }
  return tokens;
}

function plainAt(text: string): [Token, number] {
  if (text[0] === "*" || text[0] === "?") return [text[0] === "*" ? STAR : ANY_CHAR, 1];
  const [spelling = "", own] = /^\\?(.)/su.exec(text) ?? [];
  return [{ kind: "char", accepts: (char) => char === own }, spelling.length];
}

function groupAt(text: string, groups: { left: number }): [Token, number] | undefined {
  const operator = /^([?*+@!]?)\(/.exec(text)?.[1];
  const group = operator === undefined ? undefined : enclosed(text, operator.length, ")", "|");
  // Bare parentheses with nothing to choose between are part of a name.
  if (!group || (!operator && group.parts.length === 1)) return undefined;
  if (groups.left-- === 0) throw invalid("has too many groups in parentheses");
  const options = group.parts.map((part) => tokenize(part, groups));
  return [{ kind: "group", operator: operator || "@", options }, group.end];
}

function bracketsAt(text: string): [Token, number] | undefined {
  const [spelling, negated, members] = BRACKETS.exec(text) ?? [];
  if (!spelling || !members) return undefined;
  const spelled = members.replace(/\[:(\w+):\]/g, (whole, name: string) => NAMED_CLASSES[name] ?? whole);
  const ranges = [...spelled.matchAll(/\\?(.)(?:-\\?(.))?/gsu)];
  const holds = (char: string) => ranges.some(([, low = "", high = low]) => low <= char && char <= high);
  return [{ kind: "char", accepts: (char) => holds(char) === !negated }, spelling.length];
}

/** For each group, where it can end from each offset. */
type GroupEnds = Map<Token, number[][]>;

/** The offsets in `chars` that `tokens` can reach from any of `starts`. */
function advance(tokens: Token[], starts: number[], chars: string[], known: GroupEnds): number[] {
  let offsets = starts;
  for (const token of tokens) {
    if (offsets.length === 0) break;
    if (token.kind === "star") offsets = offsetsFrom(Math.min(...offsets), chars);
    else if (token.kind === "group") offsets = afterGroup(token, offsets, chars, known);
    else offsets = offsets.filter((at) => at < chars.length && token.accepts(chars[at] ?? "")).map((at) => at + 1);
  }
  return offsets;
}

function afterGroup(group: Token & { kind: "group" }, starts: number[], chars: string[], known: GroupEnds): number[] {
  const { operator, options } = group;
  const ends = known.get(group) ?? [];
  known.set(group, ends);
  const once = (start: number) => {
    ends[start] ??= options.flatMap((option) => advance(option, [start], chars, known));
    return ends[start];
  };
  const allBut = (start: number) => {
    const matched = new Set(once(start));
    return offsetsFrom(start, chars).filter((end) => !matched.has(end));
  };
  const reached = new Set("?*".includes(operator) ? starts : []);
  for (const start of starts) for (const end of operator === "!" ? allBut(start) : once(start)) reached.add(end);
  if ("*+".includes(operator)) for (const start of reached) for (const end of once(start)) reached.add(end);
  return [...reached];
}

function offsetsFrom(start: number, chars: string[]): number[] {
  const offsets: number[] = [];
  for (let at = start; at <= chars.length; at++) offsets.push(at);
  return offsets;
}

function invalid(fault: string): DrydockError {
  return new DrydockError("glob.invalid", `The glob ${fault}. Use a simpler one, such as src/**/*.ts.`);
}
