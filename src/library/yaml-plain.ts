import type { YamlFields } from "./yaml-reader.ts";

const LINE = /^([a-z][\w-]{0,99}):(?: +([^\p{C}\p{Zl}\p{Zp}]*))?$/u;
/** Words that start with a letter and hold nothing that YAML gives a meaning to. */
const WORDS = /^\p{L}(?:(?!:(?: |$)| #).)*(?<!\s)$/u;
const QUOTED = /^(?:"([^"\\]*)"|'([^']*)')$/;
const KEYWORD = /^(true|false|null)$/i;

/**
 * Reads the two commonest kinds of front matter exactly as the YAML library would, and gives undefined for any other.
 * Loading that library takes longer than all the rest of a start, and most projects then need it for no file.
 */
export function readPlain(source: string, firstLine: number): YamlFields | undefined {
  return source.startsWith("{") ? readJson(source, firstLine) : readLines(source, firstLine);
}

function readLines(source: string, firstLine: number): YamlFields | undefined {
  const entries: [string, unknown][] = [];
  for (const line of source.split("\n")) {
    const [, key, text = ""] = LINE.exec(line) ?? [];
    const value = scalarOf(text);
    if (!key || value === undefined || KEYWORD.test(key) || entries.some(([other]) => other === key)) return undefined;
    entries.push([key, value]);
  }
  const indexOf = (name?: string) => entries.findIndex(([key]) => key === name);
  return { values: Object.fromEntries(entries), lineOf: ([name]) => firstLine + Math.max(0, indexOf(name)) };
}

function scalarOf(text: string): string | boolean | null | undefined {
  if (text === "") return null;
  if (text === "true" || text === "false") return text === "true";
  const [, double, single] = QUOTED.exec(text) ?? [];
  return double ?? single ?? (WORDS.test(text) && !KEYWORD.test(text) ? text : undefined);
}

/** JSON is YAML too, and the built-in files use it. */
function readJson(source: string, firstLine: number): YamlFields | undefined {
  try {
    const values: Record<string, unknown> = JSON.parse(source);
    // JSON.parse keeps the last of two equal keys, where YAML reports them.
    if (JSON.stringify(values).replace(/\s/g, "") !== source.replace(/\s/g, "")) return undefined;
    const lineOf = (path: string[]) => {
      const offset = path.reduce((from, key) => Math.max(from, source.indexOf(JSON.stringify(key), from)), 0);
      return firstLine + source.slice(0, offset).split("\n").length - 1;
    };
    return { values, lineOf };
  } catch {
    return undefined;
  }
}
