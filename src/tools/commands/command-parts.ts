import type { CommandNode, WordNode } from "just-bash";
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

/**
 * The simple commands that a chain or pipeline consists of. Undefined if it does anything else (redirects, assigns,
 * substitutes, backgrounds, groups, loops) or cannot be parsed.
 */
export async function commandParts(command: string, dialect: Dialect): Promise<Words[] | undefined> {
  if (command.length > MAX_COMMAND_CHARS) return undefined;
  if (PLAINLY_SIMPLE.test(command)) return [command.split(/ +/)];
  if (dialect !== "posix" || DISPUTED.test(command)) return undefined;
  const { parse } = await import("just-bash");
  let statements: ReturnType<typeof parse>["statements"];
  try {
    statements = parse(command).statements;
  } catch {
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
  if (node.assignments.length > 0 || node.redirections.length > 0) return undefined;
  const words: Words = [];
  for (const { parts } of [node.name, ...node.args]) {
    const pieces = parts.filter((part) => part.type !== "Glob" || !PLAIN_GLOB.test(part.pattern)).map(textOf);
    if (pieces.includes(undefined)) return undefined;
    words.push(pieces.length === parts.length ? pieces.join("") : undefined);
  }
  return words;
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
