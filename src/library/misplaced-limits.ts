import { stripVTControlCharacters } from "node:util";
import { isRecord } from "../protocol/schema.ts";
import { type Fields, foldName } from "./fields.ts";
import type { MarkdownFile } from "./front-matter.ts";
import { nearMiss } from "./misspellings.ts";
import { FileFault } from "./problems.ts";

// A limit that is passed over leaves a profile wider than its author meant, so each of these is an error.

export const LIMITS = ["tools", "read", "write", "skills", "review", "delegates", "acceptance"];
/** A key made only of these words is an attempt at a limit, in another agent's format or a guessed one. */
const LIMIT_LIKE =
  /^(?!(mode|paths|files)$)(allow(ed)?|den(y|ied)|dis(allow|abl)(ed|e)?|block(ed)?|exclud(e|ed)|tools?|read(able)?|writ(e|e?able)|only|permissions?|approvals?|scopes?|review|skills|delegates|mode|paths|files|globs|list|\.)+$/;
const LIMIT_KEY = `"?(${LIMITS.join("|")}|allow|deny)"?\\s*[:=]`;
/** What follows a key in data, but not in a sentence: a list, a glob, a path, a tool's name or a review mode. */
const DATA = String.raw`\s*([[{]|(- )?["']?[^\s*/_]*[*/_]\S*\s*$|ask\s*$)`;

/** For a key that is not a field: a misspelt limit, another agent's, or a section that holds ours. */
export function refuseLimitLike(fields: Fields, key: string): void {
  // Text pasted from a terminal or typed with an input method only looks like the field's name.
  const letters = stripVTControlCharacters(key)
    .normalize("NFKC")
    .replace(/[^\p{L}.]/gu, "");
  const meant = nearMiss(letters, LIMITS);
  if (meant) throw fields.fault(key, `is not a field. Did you mean \`${meant}\`?`);
  if (LIMIT_LIKE.test(foldName(letters))) {
    throw fields.fault(key, "looks like a limit but is not a field. Use `tools: {allow, deny}`, `read` or `write`.");
  }
  const inner = limitWithin(fields.raw(key));
  if (inner) throw fields.fault(key, `is not a field, so \`${inner}\` in it would be ignored. Move that to the top.`);
}

function limitWithin(value: unknown, seen = new Set<unknown>()): string | undefined {
  // A YAML alias can make a value hold itself.
  if ((!isRecord(value) && !Array.isArray(value)) || seen.has(value)) return undefined;
  seen.add(value);
  for (const [key, inner] of Object.entries(value)) {
    const limit = LIMIT_LIKE.test(foldName(key)) ? key : limitWithin(inner, seen);
    if (limit) return limit;
  }
  return undefined;
}

/** A limit that is indented by mistake becomes part of the text above it. */
export function refuseBuriedLimits(fields: Fields): void {
  const buried = new RegExp(`(^|\\s)${LIMIT_KEY}(${DATA}|\\s*(- |(allow|deny):))`, "m");
  for (const [key, value] of fields.entries) {
    const limit = typeof value === "string" && buried.exec(value)?.[2];
    if (limit) throw fields.fault(key, `runs on into \`${limit}\`. Start that on a line of its own, with no indent.`);
  }
}

/** Limits below a title, between other fences or after an early `---` would otherwise be read as prose. */
export function refuseStrayLimits({ body, bodyLine }: MarkdownFile): void {
  const key = `^[\\s{]*${LIMIT_KEY}`;
  const data = new RegExp(key + DATA, "i");
  // Below real front matter, a line that goes on as a sentence does not count.
  const bare = new RegExp(bodyLine === 1 ? key : `${key}\\s*\\S*\\s*$`);
  let inCode = false;
  for (const [at, line] of body.split("\n").entries()) {
    // A file that opens with a code block has mistaken it for front matter.
    if (/^\s*(```|~~~)/.test(line) && (bodyLine > 1 || !body.trimStart().startsWith(line.trim()))) inCode = !inCode;
    if (!inCode && [data, bare].some((stray) => stray.test(line.slice(0, 500)))) {
      throw new FileFault(
        bodyLine + at,
        "This looks like a limit, but it is outside the front matter. Put it between two `---` lines at the top of the file, or in a code block if it is an example.",
      );
    }
  }
}
