import path from "node:path";
import type { SimpleCommandNode, WordNode } from "just-bash";
import { logError } from "../../platform/log.ts";
import { unlessRefused } from "../../workspace/draft/view.ts";
import type { Draft, Mount } from "../../workspace/draft.ts";
import { Glob, MAX_GLOB_CHARS } from "../../workspace/paths/glob.ts";
import { nameOf } from "../../workspace/paths/roots.ts";
import { escapeRegex } from "../../workspace/text/regex.ts";

const BUILT_INS =
  `: [ [[ test cd export set unset local declare typeset readonly read mapfile readarray shift exit return break
  continue let getopts shopt pushd popd dirs type trap wait`.split(/\s+/);
/** What these run cannot be read from the script. */
const RUNS_SCRIPTS = ["bash", "sh", "source", ".", "eval", "node", "js-exec", "command", "exec", "which"];
/** The interpreter lists these, but cannot run them on a draft. */
const NOT_INTERPRETED = ["sqlite3", "ln"];
const RUNS_ARGUMENTS = ["xargs", "env", "timeout", "time"];
/** Enough for the paths of any command that was typed rather than generated. */
const MAX_WORDS = 200;

/** Whether a script runs programs that the interpreter lacks. It is `maybe` if only running it can tell. */
export async function needsHostPrograms(command: string, draft: Draft): Promise<"yes" | "no" | "maybe"> {
  const { parse, getCommandNames } = await import("just-bash");
  const known = new Set([...getCommandNames().filter((name) => !NOT_INTERPRETED.includes(name)), ...BUILT_INS]);
  const programs: (string | undefined)[] = [];
  let hasBackground = false;
  const visit = (node: unknown): void => {
    if (typeof node !== "object" || node === null) return;
    if ("type" in node && node.type === "FunctionDef" && "name" in node) known.add(String(node.name));
    if ("type" in node && node.type === "SimpleCommand") programs.push(...programsOf(node as SimpleCommandNode, known));
    hasBackground ||= "background" in node && node.background === true;
    for (const child of Object.values(node)) visit(child);
  };
  try {
    visit(parse(command));
  } catch (error) {
    logError("Parsing a script", error);
    return "maybe";
  }
  const isUnclear = (name: string | undefined) =>
    name === undefined || name.includes("/") || RUNS_SCRIPTS.includes(name);
  if (programs.some((name) => !isUnclear(name) && !known.has(name ?? ""))) return "yes";
  for (const name of programs) if (name?.includes("/") && !(await isShellScript(name, draft))) return "yes";
  return hasBackground || programs.some(isUnclear) ? "maybe" : "no";
}

/** The interpreter would read any other file as bash too, be it Python or a binary. */
async function isShellScript(file: string, draft: Draft): Promise<boolean> {
  if (/^(\/usr)?\/bin\/|\.(ba)?sh$/.test(file)) return true;
  const read = file.includes("node_modules/") ? undefined : await draft.readBytes(file).catch(unlessRefused);
  const start = Buffer.from(read?.bytes.subarray(0, 200) ?? "\0").toString();
  return start.startsWith("#!") ? /^#!.*\b(ba)?sh\b/.test(start) && !start.includes("'''exec'") : !start.includes("\0");
}

/** Undefined stands for a program whose name is not known. */
function programsOf({ name, args }: SimpleCommandNode, known: Set<string>): (string | undefined)[] {
  if (!name) return [];
  const [program, words] = [literal(name), args.map(literal)];
  if (program === "find") return [program, ...words.filter((_, index) => /^-(exec|ok)/.test(words[index - 1] ?? ""))];
  if (!RUNS_ARGUMENTS.includes(program ?? "") || words.length === 0) return [program];
  const inner = words.find((word) => word !== undefined && !/^(-|\d|\{\}|\w+=)/.test(word));
  return [program, known.has(inner ?? "") ? inner : undefined];
}

function literal({ parts: [part, more] }: WordNode): string | undefined {
  return part?.type === "Literal" && !more ? part.value : undefined;
}

/** A quick look, which spares most commands the parser and a search of the scratch. */
export function mayWriteFiles(command: string): boolean {
  return />(?!&|\s*\/dev\/null)|\b(cp|mv|rm|tee|touch|chmod|tar|gzip|gunzip|split)\b|\s-(\w*i|-in-?place|delete)\b/.test(
    command,
  );
}

/** The words of a command that could be paths. */
export function wordsOf(command: string): string[] {
  return [...new Set(command.match(/[\p{L}\p{N}_@.+/-]{1,1024}/gu))].slice(0, MAX_WORDS);
}

/** The same as canonical paths, for a command that starts at the top of the workspace. */
export function pathsIn(command: string, { workspace }: Draft): string[] {
  const paths = wordsOf(command).map((word) =>
    path.isAbsolute(word) ? workspace.relative(word) : path.posix.normalize(word),
  );
  return paths.flatMap((file) => {
    const bare = file?.replace(/\/$/, "");
    return bare && !/^\.\.?($|\/)/.test(bare) && workspace.files.roots.rootOf(bare) ? [bare] : [];
  });
}

/** Whether a word of a command names a file, outright or by a pattern such as *.log. */
export function namesFile(command: string, file: string): boolean {
  const words = [...new Set(command.match(/[^\s'";|&()<>]*[*?][^\s'";|&()<>]*/g))].slice(0, MAX_WORDS);
  const matches = (word: string) => word.length < MAX_GLOB_CHARS && new Glob(nameOf(word)).matches(nameOf(file));
  return command.includes(nameOf(file)) || words.some(matches);
}

/** Matches a mount's name where a path starts with it. */
export const mountPattern = ({ name }: Pick<Mount, "name">): RegExp =>
  new RegExp(`(?<![\\w./@-])${escapeRegex(name)}(?![\\w.-])`, "g");
