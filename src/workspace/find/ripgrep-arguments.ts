import fs from "node:fs/promises";
import path from "node:path";
import { mapLimited } from "../../platform/concurrency.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { View } from "../draft/view.ts";
import { statDisk } from "../file-state.ts";
import type { Place } from "../paths/path-rules.ts";
import { below, type Root } from "../paths/roots.ts";
import { LINE_BREAK } from "../text/lines.ts";
import { escapeRegex } from "../text/regex.ts";
import type { GitIgnores } from "./filters.ts";

/** One run of ripgrep on the disk. `prefix` is the canonical path of `cwd`, unless `file` names the only file. */
export interface Target {
  /** Absent for a mount. */
  root?: Root;
  cwd: string;
  operand: string;
  prefix: string;
  file?: string;
}

/** Below the shortest limit on a command line, which is that of Windows. */
const MAX_QUERY_CHARS = 10_000;
/** An escape, a class, a Hangul syllable in its letters, or a character with its accents. */
const REGEX_PART = /\\.|\[(?:\\.|[^\]\\])*\]|[\u1100-\u115f][\u1160-\u11ff]+|\P{M}\p{M}*/gsu;

export async function targetsOf(view: View, start: Place): Promise<Target[]> {
  const { roots } = view.files;
  if (!start.mounted) {
    const root = roots.rootOf(start.path);
    if (!root) return roots.all.map((each) => ({ root: each, cwd: each.path, operand: "./", prefix: each.prefix }));
    const stats = await statDisk(roots.absolute(start.path));
    const operand = `./${below(root.prefix, start.path)}`;
    return stats?.isFile() || stats?.isDirectory() ? [{ root, cwd: root.path, operand, prefix: root.prefix }] : [];
  }
  const mounts = start.mounted.file
    ? [{ name: start.path, dir: start.mounted.file }]
    : view.rules.mounts.filter(({ name }) => below(start.path, name));
  const targets = await mapLimited(mounts, async ({ name, dir }): Promise<Target[]> => {
    const stats = await fs.stat(dir).catch(() => undefined);
    if (stats?.isDirectory()) return [{ cwd: await fs.realpath(dir), operand: "./", prefix: name }];
    return stats?.isFile()
      ? [{ cwd: path.dirname(dir), operand: `./${path.basename(dir)}`, prefix: "", file: name }]
      : [];
  });
  return targets.flat();
}

export function patternOf({ query, regex }: { query: string; regex?: boolean }): string[] {
  if (query === "" || query.length > MAX_QUERY_CHARS || query.includes("\0")) {
    const fault = query === "" ? "empty" : "too long, or holds a NUL";
    throw new DrydockError("search.bad_query", `The query is ${fault}. Give a word or a line to look for.`);
  }
  const multiline = /[\r\n]/.test(query) || (regex && /(?<!\\)(\\\\)*\\[nr]/.test(query));
  const literal = regex ? query : escapeRegex(query);
  const source = literal.replace(REGEX_PART, inBothForms);
  if (!regex && !multiline && source === literal) return ["--fixed-strings", `--regexp=${query}`];
  const lines = source.replace(LINE_BREAK, "(?:\\r\\n?|\\n)");
  // The "auto" engine falls back to PCRE2 for look-around and backreferences.
  return ["--engine=auto", ...(multiline ? ["--multiline"] : []), `--regexp=${lines}`];
}

/** An accent may be stored with its letter or after it, and the two look the same. */
function inBothForms(part: string): string {
  const [composed, decomposed] = [part.normalize("NFC"), part.normalize("NFD")];
  return /^[\\[]/.test(part) || composed === decomposed ? part : `(?:${composed}|${decomposed})`;
}

/** The filters only spare ripgrep work: every hit is judged again by rules that also know the draft. */
export async function walkArguments(
  { root, operand }: Target,
  ignores: GitIgnores | undefined,
  glob: string | undefined,
): Promise<string[]> {
  const filters = root && ignores?.top === "" ? await ignoreArguments(root, operand, ignores) : ["--no-ignore"];
  return [
    "--hidden",
    "--glob=!.git",
    "--no-ignore-dot",
    "--no-ignore-global",
    ...filters,
    ...nameArguments(glob),
    "--",
    operand,
  ];
}

async function ignoreArguments(root: Root, operand: string, ignores: GitIgnores): Promise<string[]> {
  if (await ignores.followsGit(root)) return [];
  const fromTop = operand !== "./" ? ["--ignore-file=.gitignore"] : [];
  return ["--no-require-git", "--no-ignore-parent", "--no-ignore-exclude", ...fromTop];
}

/** A file type, unlike a glob, does not override .gitignore. Only a plain extension or list of them becomes one. */
function nameArguments(glob: string | undefined): string[] {
  const name = /^(?!!)(?:[^{}()]*\/)?(\*\.(?:[\w.]+|\{\w+(?:,\w+)+\}))$/.exec(glob ?? "")?.[1];
  return name ? [`--type-add=wanted:${name}`, "--type=wanted"] : [];
}
