import type { CommandNode, SimpleCommandNode, WordNode } from "just-bash";
import { logError } from "../../platform/log.ts";
import type { Dialect } from "../../sandbox/processes/user-shell.ts";

/** The words of one simple command. A glob is undefined: it is some arguments, but nobody knows which. */
export type Words = (string | undefined)[];

/** Longer than any command worth a rule, and short enough to parse without a pause. */
const MAX_COMMAND_CHARS = 4_000;

/** Words and spaces that mean the same in every shell. */
const PLAINLY_SIMPLE = /^[\w./][\w./:-]*( +[\w./:=+-]+)*$/;

/**
 * Expansions, escapes, comments and control characters are where the parser and the user's shell could disagree about
 * where a command ends, so a command with one anywhere is never matched.
 */
const DISPUTED = /[$`\\#]|[^\P{C}\n\t]/u;
const BARE_TEXT = /^[\p{L}\p{N}_@%+=:,./-]+$/u;
const PLAIN_GLOB = /^[\w*?[\]-]+$/;

/** Redirections that only merge or drop output, for the shells that have no parser here. */
const HARMLESS_ENDING = {
  fish: /( +(2>&1|[2&]?> ?\/dev\/null))+$/,
  powershell: /( +(2>&1|[2*]?> ?\$null))+$/,
};

/** Variables that choose which program runs, what it loads, or where it looks. */
const STEERING_VARIABLE =
  /^(LD|DYLD|GIT|GH|BASH|SSH|NPM_CONFIG|PNPM|YARN|PIP|UV|XDG|PERL5?|DOCKER|AWS|KUBE)_|^(ENV|IFS|CC|CXX|LD|AR|RUSTC|VISUAL|BROWSER|MAKE\w*|PS4)$|(PATH|HOME|DIR|FILES?|SHELL|PAGER|EDITOR|OPT(S|IONS)?|FLAGS|WRAPPER|RUNNER|COMMAND|CMD|PROG|STARTUP|CONFIG|PLUGINS|PROXY|OPEN)$/i;
/** A switch, a number or a name: no path, address or option. */
const PLAIN_VALUE = /^(?!-)[\w.,:*-]*$/;

/**
 * The simple commands that a chain or pipeline consists of. Undefined if it does anything else (redirects to a
 * file, sets more than a plain variable, substitutes, backgrounds, groups, loops) or cannot be parsed.
 */
export async function commandParts(command: string, dialect: Dialect): Promise<Words[] | undefined> {
  if (command.length > MAX_COMMAND_CHARS) return undefined;
  const bare = dialect === "posix" ? command : command.replace(HARMLESS_ENDING[dialect], "");
  if (PLAINLY_SIMPLE.test(bare)) return [bare.split(/ +/)];
  if (dialect !== "posix" || DISPUTED.test(command)) return undefined;
  const { parse } = await import("just-bash");
  let statements: ReturnType<typeof parse>["statements"];
  try {
    statements = parse(command).statements;
  } catch (error) {
    logError("Parsing a command, which therefore asks", error);
    return undefined;
  }
  if (statements.some((statement) => statement.background || statement.deferredError)) return undefined;
  const pipelines = statements.flatMap((statement) => statement.pipelines);
  if (pipelines.some((pipeline) => pipeline.negated || pipeline.timed)) return undefined;
  const parts = pipelines.flatMap((pipeline) => pipeline.commands).map(wordsOf);
  return parts.length > 0 && parts.every((part) => part !== undefined) ? parts : undefined;
}

function wordsOf(node: CommandNode): Words | undefined {
  if (node.type !== "SimpleCommand" || !node.name) return undefined;
  if (!node.assignments.every(isPlainVariable) || !node.redirections.every(isHarmlessRedirection)) return undefined;
  const words: Words = [];
  for (const { parts } of [node.name, ...node.args]) {
    const pieces = parts.filter((part) => part.type !== "Glob" || !PLAIN_GLOB.test(part.pattern)).map(textOf);
    if (pieces.includes(undefined)) return undefined;
    words.push(pieces.length === parts.length ? pieces.join("") : undefined);
  }
  return words;
}

function isPlainVariable({ name, value, append, array }: SimpleCommandNode["assignments"][number]): boolean {
  const text = literalText(value?.parts ?? []);
  return !append && !array && !STEERING_VARIABLE.test(name) && text !== undefined && PLAIN_VALUE.test(text);
}

function isHarmlessRedirection({ operator, target, fdVariable }: SimpleCommandNode["redirections"][number]): boolean {
  if (fdVariable || target.type !== "Word") return false;
  const text = literalText(target.parts);
  if (operator === ">&" && (text === "1" || text === "2")) return true;
  return text === "/dev/null" && [">", ">>", "&>", "&>>", ">&", "<"].includes(operator);
}

function literalText(parts: WordNode["parts"]): string | undefined {
  const pieces = parts.map(textOf);
  return pieces.includes(undefined) ? undefined : pieces.join("");
}

function textOf(part: WordNode["parts"][number]): string | undefined {
  switch (part.type) {
    case "Literal":
      return BARE_TEXT.test(part.value) ? part.value : undefined;
    case "SingleQuoted":
      return part.value;
    case "DoubleQuoted": {
      const literals = part.parts.filter((inner) => inner.type === "Literal");
      return literals.length === part.parts.length ? literals.map(({ value }) => value).join("") : undefined;
    }
    default:
      return undefined;
  }
}
