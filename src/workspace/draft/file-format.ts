// The line endings, final newline and encoding of a file that is written whole.

import ignore from "ignore";
import type { Layer } from "../layer.ts";
import { Glob } from "../paths/glob.ts";
import { ancestorsOf, below, joinPath, nameOf, type Roots } from "../paths/roots.ts";
import { endingOf, LINE_BREAK, withoutEnding } from "../text/lines.ts";
import { unlessRefused } from "./view.ts";

const ENDINGS: Record<string, string> = { lf: "\n", crlf: "\r\n", cr: "\r" };
const ENCODINGS: Record<string, string> = { "utf-8-bom": "utf8bom", "utf-16le": "utf16le", "utf-16be": "utf16be" };

/** A file of settings in a folder above the new file, and the way from there down to it. */
interface SettingsFile {
  text: string;
  rest: string;
}

/** A new file's text and encoding as .gitattributes and .editorconfig want them. Drafted settings count. */
export async function inProjectFormat(
  { layer, roots }: { layer: Layer; roots: Roots },
  path: string,
  content: string,
): Promise<{ content: string; encoding?: string }> {
  const read = async (name: string) => {
    const files: SettingsFile[] = [];
    for (const dir of [...ancestorsOf(path), ""].filter((dir) => roots.rootOf(dir))) {
      const file = await layer.file(joinPath(dir, name)).catch(unlessRefused);
      if (file) files.unshift({ text: new TextDecoder().decode(file.bytes), rest: below(dir, path) ?? "" });
    }
    return files;
  };
  const [config, attributes] = await Promise.all([read(".editorconfig"), read(".gitattributes")]);
  const settings = editorConfig(config);
  const ending = ENDINGS[gitEnding(attributes) ?? settings.get("end_of_line") ?? ""] ?? "\n";
  const closed = settings.get("insert_final_newline") === "true" && content && !endingOf(content) ? "\n" : "";
  // A CR or a byte order mark would stop a script from starting, and a model writes a CR only on purpose.
  if (content.startsWith("#!")) return { content: content + closed };
  const text = content.includes("\r") ? content : (content + closed).replaceAll("\n", ending);
  return { content: text, encoding: ENCODINGS[settings.get("charset") ?? ""] };
}

/**
 * Whether `content`, which differs from the file only in its line breaks, plainly asks for them. A model writes LF
 * whatever it has read, so that alone does not.
 */
export function withAskedBreaks(current: string, content: string): string {
  if (content.includes("\r") && !current.includes("\r")) return content;
  const ending = endingOf(current) || (current.match(LINE_BREAK)?.at(-1) ?? endingOf(content));
  return withoutEnding(current) + (endingOf(content) && ending);
}

/** What a write did not take from `content`, in words for the model. */
export function describeKept(written: string, content: string): string | undefined {
  const kinds = (text: string) =>
    Object.keys(ENDINGS)
      .filter((name) => text.match(LINE_BREAK)?.includes(ENDINGS[name] ?? ""))
      .join(" and ")
      .toUpperCase();
  const [has, asked] = [kinds(written), kinds(content)];
  const kept = [
    has && asked && has !== asked && `keeps its ${has} line endings`,
    !endingOf(written) && endingOf(content) && "still has no final newline",
    endingOf(written) && !endingOf(content) && "keeps its final newline",
  ].filter(Boolean);
  return kept.length > 0 ? `The file ${kept.join(" and ")}. If that should change, use the shell.` : undefined;
}

/** Outermost file first. The last section that matches wins. */
function editorConfig(files: SettingsFile[]): Map<string, string> {
  const settings = new Map<string, string>();
  for (const { text, rest } of files) {
    let applies: boolean | undefined;
    for (const line of text.split(LINE_BREAK).map((whole) => whole.trim())) {
      const section = /^\[(.+)\]$/.exec(line)?.[1];
      const [, key, value = ""] = /^(\w+)\s*=\s*([\w-]+)/.exec(line.toLowerCase()) ?? [];
      if (section) applies = sectionMatches(section, rest);
      else if (key === "root" && value === "true" && applies === undefined) settings.clear();
      else if (key && applies) settings.set(key, value);
    }
  }
  return settings;
}

function sectionMatches(section: string, file: string): boolean {
  try {
    const glob = new Glob(section.replace(/^\//, "").replace(/\/\*\*(?=[^/])/, "/**/*"));
    return glob.matches(section.includes("/") ? file : nameOf(file));
  } catch (error) {
    return unlessRefused(error) ?? false;
  }
}

/** A file that git takes for binary is written as it is given. */
function gitEnding(files: SettingsFile[]): string | undefined {
  let ending: string | undefined;
  for (const { text, rest } of files) {
    for (const line of text.split(LINE_BREAK)) {
      const [pattern = "", ...attributes] = line.trim().split(/\s+/);
      const said = attributes.findLast((attribute) => /^(eol=(lf|crlf)|-text|binary)$/.test(attribute));
      if (said && ignore({ allowRelativePaths: true, ignorecase: false }).add(pattern).ignores(rest)) {
        ending = said === "eol=crlf" ? "crlf" : "lf";
      }
    }
  }
  return ending;
}
