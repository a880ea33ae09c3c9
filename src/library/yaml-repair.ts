import { splitList } from "./lists.ts";

const ENTRY = /^( *(?:- +)?)(?:([\w.-]+|"[^"]*") *:(?: +|$))?(.*)$/;
/** Fields that hold a sentence, in which `#` and further lines are part of the text. */
const PROSE = /^(description|argument-hint|when[-_]to[-_]use|title|summary|compatibility|license)$/i;
/** A limit that is indented by mistake must stay an error, and not be joined to the sentence above it. */
const INDENTED_LIMIT = /\n +(tools|disallowedTools|read|write|skills|review|delegates|acceptance):/;

/**
 * Rewrites the slips that people make in front matter as the YAML that they meant: tabs, a missing space after a
 * key, a colon in a sentence, unquoted globs. Every line keeps its number. An unclosed bracket or quote has no
 * certain meaning, so it is left to fail.
 */
export function repairYaml(source: string, isValid: (yaml: string) => boolean): string {
  const lines = source.split("\n").map(tidy);
  for (let at = 0; at < lines.length; at++) {
    const [, lead = "", key, value = ""] = ENTRY.exec(lines[at] ?? "") ?? [];
    const head = key ? `${lead}${key}: ` : lead;
    const end = blockEnd(lines, at);
    if (/^[|>][\d+-]*\s*(#.*)?$/.test(value)) {
      at = end - 1;
    } else if (key && value && PROSE.test(key)) {
      const text = [value, ...lines.slice(at + 1, end)].join("\n");
      if (!isValid(head + text) && !isUnclosed(text) && !INDENTED_LIMIT.test(text)) {
        lines.fill("", at, end);
        lines[at] =
          head +
          JSON.stringify(
            text
              .replace(/\s+/g, " ")
              .trim()
              .replace(/^(["'])(.*)\1$/, "$2"),
          );
      }
      at = end - 1;
    } else if (key || lead.includes("-")) {
      if (!isValid(`key: ${value}`) && !isUnclosed(value)) lines[at] = head + quoteValue(value, isValid);
    } else {
      lines[at] = lead + quoteFlowGlobs(value);
    }
  }
  return lines.join("\n");
}

/** The number, from 1, of the first line whose value opens a bracket or quote that its block never closes. */
export function unclosedLine(source: string): number | undefined {
  // One mapping in braces need not indent its lines.
  if (source.startsWith("{")) return isUnclosed(source) ? 1 : undefined;
  const lines = source.split("\n");
  const at = lines.findIndex((line, index) =>
    isUnclosed([ENTRY.exec(line)?.[3], ...lines.slice(index + 1, blockEnd(lines, index))].join("\n")),
  );
  return at < 0 ? undefined : at + 1;
}

function tidy(line: string): string {
  return line
    .replace(/^\s+/, (indent) => indent.replaceAll("\t", "    ").replace(/\s/g, " "))
    .replace(/^( *)[*•] +/, "$1- ")
    .replace(/^( *[a-z][\w-]*) *:(?!\/\/)\s*(?=\S)/i, "$1: ")
    .trimEnd();
}

/** The index after the last line that is indented under the line at `start`. */
function blockEnd(lines: string[], start: number): number {
  const depth = lines[start]?.search(/\S/) ?? 0;
  let end = start + 1;
  while (end < lines.length && (/^\s*([\]}]|$)/.test(lines[end] ?? "") || (lines[end] ?? "").search(/\S/) > depth))
    end++;
  return end;
}

function isUnclosed(value: string): boolean {
  const count = (pattern: RegExp) => value.match(pattern)?.length ?? 0;
  if (/^["']/.test(value)) return !value.includes(value.charAt(0), 1);
  return /^[[{]/.test(value) && count(/[[{]/g) !== count(/[\]}]/g);
}

function quoteValue(commented: string, isValid: (yaml: string) => boolean): string {
  const value = commented.replace(/\s+#.*$/, "");
  if (/^\[.*\]$/.test(value)) return JSON.stringify(splitList(value.slice(1, -1)));
  const flow = quoteFlowGlobs(value);
  return value.startsWith("{") && isValid(`key: ${flow}`) ? flow : JSON.stringify(value);
}

function quoteFlowGlobs(text: string): string {
  return text.replace(/(?<=^|[[,] *)[*!@](?:\{[^{}]*\}|[^\s,[\]{}])*/g, (glob) => JSON.stringify(glob));
}
