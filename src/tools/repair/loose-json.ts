import { isDeepStrictEqual } from "node:util";

export type JsonFault = { kind: "cut_off" | "invalid" | "ambiguous"; reason: string };
export type JsonResult = { kind: "value"; value: unknown; end: number; slips: string[] } | JsonFault;

/** Far deeper than any tool's arguments, and far short of the call stack. */
const MAX_DEPTH = 100;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", b: "\b", f: "\f", "/": "/", "\\": "\\" };
const WORDS = new Map([
  ["true", true],
  ["false", false],
  ["null", null],
  ["none", null],
]);

/** Reads one value from `start`, accepting the departures from JSON that have one meaning. It never closes anything. */
export function readJson(text: string, start = 0): JsonResult {
  const reader = new Reader(text, start);
  try {
    return { kind: "value", value: reader.value(0), end: reader.at, slips: [...reader.slips] };
  } catch (error) {
    if (error instanceof Unreadable) return { kind: error.kind, reason: error.message };
    throw error;
  }
}

/** As `readJson`, for a text that should hold one value and nothing else. */
export function parseJson(text: string): JsonResult {
  const body = unfenced(text);
  let result = readJson(body);
  if (result.kind === "value" && body !== text.trim()) result.slips.push("removed a code fence");
  while (result.kind === "value" && result.end < body.length) {
    const rest = body.slice(result.end).trim();
    const slips = [...result.slips, "ignored surplus text after the JSON"];
    if (/^(?:[\s}\];,]|<\/\w+>|<\|\w+\|>)*$/.test(rest)) return { ...result, end: body.length, slips };
    const next = rest.startsWith("{") ? readJson(body, result.end) : undefined;
    if (!next) return { kind: "invalid", reason: `unexpected text after the JSON: ${rest.slice(0, 30)}` };
    if (next.kind !== "value") return next;
    // Some servers send `{}` before the real arguments, or send them twice.
    const filled = [result.value, next.value].filter((value) => !isDeepStrictEqual(value, {}));
    if (filled.length === 2 && !isDeepStrictEqual(filled[0], filled[1])) {
      return { kind: "ambiguous", reason: "there are several JSON objects, and a call takes one" };
    }
    result = { kind: "value", value: filled.length > 0 ? filled[0] : {}, end: next.end, slips: [...new Set(slips)] };
  }
  return result;
}

/** The text, trimmed, without a code fence that encloses all of it. */
export function unfenced(text: string): string {
  const trimmed = text.trim();
  const opening = /^```\w*\s/.exec(trimmed);
  if (!opening || !trimmed.endsWith("```")) return trimmed;
  const body = trimmed.slice(opening[0].length, -3);
  return /^[ \t]*```/m.test(body) ? trimmed : body.trim();
}

class Unreadable extends Error {
  constructor(
    readonly kind: JsonFault["kind"],
    reason: string,
  ) {
    super(reason);
  }
}

class Reader {
  readonly slips = new Set<string>();

  constructor(
    private readonly text: string,
    public at: number,
  ) {}

  value(depth: number): unknown {
    if (depth > MAX_DEPTH) throw new Unreadable("invalid", `the JSON is nested over ${MAX_DEPTH} deep`);
    const first = this.peek();
    if (first === "{") return this.object(depth);
    if (first === '"' || first === "'") return this.string(first);
    if (first === "[") {
      const items: unknown[] = [];
      this.list("]", () => items.push(this.value(depth + 1)));
      return items;
    }
    const start = this.at;
    const word = this.take(/[\w.+-]+/y) ?? "";
    if (/^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(word) && Number.isFinite(Number(word))) return Number(word);
    const known = WORDS.get(word.toLowerCase());
    if (known === undefined) {
      if (depth > 0) this.peek();
      this.at = start;
      throw this.expected("a value");
    }
    if (word !== String(known)) this.slips.add(`read ${word} as ${known}`);
    return known;
  }

  private object(depth: number): unknown {
    const fields = new Map<string, unknown>();
    this.list("}", () => {
      const key = this.key();
      if (this.peek() !== ":") throw this.expected("a colon");
      this.at++;
      const value = this.value(depth + 1);
      if (fields.has(key) && !isDeepStrictEqual(fields.get(key), value)) {
        throw new Unreadable("ambiguous", `${key} is given twice, with different values`);
      }
      fields.set(key, value);
    });
    return Object.fromEntries(fields);
  }

  private key(): string {
    const first = this.peek();
    if (first === '"' || first === "'") return this.string(first);
    const bare = this.take(/[A-Za-z_$][\w$]*/y);
    if (bare === undefined) throw this.expected("a field name");
    this.slips.add("quoted a field name");
    return bare;
  }

  private list(close: string, member: () => void): void {
    this.at++;
    while (this.peek() !== close) {
      member();
      if (this.peek() === close) break;
      if (this.peek() !== ",") throw this.expected(`a comma or ${close} (a quote inside a string needs a backslash)`);
      this.at++;
      if (this.peek() === close) this.slips.add("removed a trailing comma");
    }
    this.at++;
  }

  private string(quote: string): string {
    if (quote === "'") this.slips.add("read single quotes as double");
    const plain = quote === '"' ? /[^"\\]+/y : /[^'\\]+/y;
    let [result, escaped, stray] = ["", false, ""];
    for (this.at++; ; ) {
      const run = this.take(plain) ?? "";
      if (/[\n\r\t]/.test(run)) this.slips.add("escaped a raw line break or tab");
      result += run;
      if (this.take(quote === '"' ? /"/y : /'/y)) break;
      const sequence = this.take(/\\(u[\da-fA-F]{4}|.)/sy)?.slice(1);
      if (sequence === undefined) throw new Unreadable("cut_off", "the JSON ends inside a string");
      const meaning =
        sequence.length > 1 ? String.fromCharCode(Number.parseInt(sequence.slice(1), 16)) : ESCAPES[sequence];
      const isQuote = sequence === quote || sequence === '"';
      result += isQuote ? sequence : (meaning ?? `\\${sequence}`);
      if (meaning !== undefined) escaped = true;
      else if (!isQuote && stray !== "'") stray = sequence;
    }
    // In `\d+` the backslash can only be itself. In `C:\new\dir` nobody can say whether `\n` is a line break.
    if (stray && (escaped || stray === "'")) {
      throw new Unreadable("ambiguous", `\\${stray} is not a JSON escape; write each backslash of the text as \\\\`);
    }
    if (stray) this.slips.add("escaped a backslash");
    return result;
  }

  /** The next character that is neither space nor comment. */
  private peek(): string {
    this.take(/\s+/y);
    while (this.take(/\/\/.*\s*|\/\*[\s\S]*?\*\/\s*/y)) this.slips.add("removed a comment");
    const next = this.text[this.at];
    if (next === undefined) throw new Unreadable("cut_off", "the JSON ends before its brackets close");
    return next;
  }

  private take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text)?.[0];
    this.at += found?.length ?? 0;
    return found;
  }

  private expected(what: string): Unreadable {
    return new Unreadable("invalid", `expected ${what} at: ${this.text.slice(this.at, this.at + 30)}`);
  }
}
