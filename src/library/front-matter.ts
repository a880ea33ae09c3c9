import { Fields } from "./fields.ts";
import { FileFault } from "./problems.ts";

/** Real front matter is under 2 kB. This much parses, with repairs, without holding up the editor. */
const MAX_FRONT_MATTER_CHARS = 16_000;
/** Repairs compare each line with those under it. */
const MAX_FRONT_MATTER_LINES = 500;
const OPENING = /^\s*-{3,}\s*(ya?ml\s*)?$/;
const CLOSING = /^(-{3,}|\.{3})\s*$/;

export interface MarkdownFile {
  fields: Fields;
  body: string;
  /** The line at which the text after the front matter starts; 1 if there is no front matter. */
  bodyLine: number;
}

/**
 * Splits Markdown with `\n` line endings into its YAML front matter, if any, and its body. Throws `FileFault`.
 * The built-in files keep to JSON, so that a project with no front matter of its own never loads the YAML library.
 */
export async function parseMarkdown(text: string, { builtIn = false } = {}): Promise<MarkdownFile> {
  const lines = text.split("\n");
  const opening = lines.findIndex((line) => line.trim() !== "");
  const fence = lines[opening] ?? "";
  if (!OPENING.test(fence)) return { fields: new Fields({ values: {}, lineOf: () => 1 }), body: text, bodyLine: 1 };

  // An indented `---` is usually part of a multi-line value, so it closes only if no other does.
  const closingBy = (view: (line: string) => string) =>
    lines.findIndex((line, at) => at > opening && CLOSING.test(view(line)));
  const flush = closingBy((line) => line.replace(/^\s?/, ""));
  const closing = flush >= 0 ? flush : closingBy((line) => line.trim());
  if (closing < 0) throw new FileFault(opening + 1, "The front matter is never closed. Add a line `---` after it.");

  const source = lines.slice(opening + 1, closing).join("\n");
  if (source.length > MAX_FRONT_MATTER_CHARS || closing - opening - 1 > MAX_FRONT_MATTER_LINES) {
    const message = "The front matter is over 16,000 characters or 500 lines. Move long text into the body.";
    throw new FileFault(opening + 1, message);
  }
  const firstLine = opening + 2;
  const parsed = builtIn
    ? { values: JSON.parse(source), lineOf: () => firstLine }
    : (await import("./yaml-reader.ts")).readYaml(source, firstLine);
  return { fields: new Fields(parsed), body: lines.slice(closing + 1).join("\n"), bodyLine: closing + 2 };
}

/** The first line of prose, to describe a file that has no description. */
export function firstSentence(body: string): string {
  const lines = body.split("\n", 50).map((line) => line.trim());
  const line = lines.find((candidate) => /^[^#<`-]/.test(candidate)) ?? lines.find(Boolean) ?? "";
  return clip(line.replace(/^#+\s*/, ""), 200);
}

/** One line of at most `limit` characters. */
export function clip(text: string, limit: number): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length > limit ? `${line.slice(0, limit - 1).toWellFormed()}…` : line;
}
