import { type ParseError, parse as parseJson } from "jsonc-parser";

interface Parser {
  parse(text: string): { iterate(visitor: { enter(node: { type: { isError: boolean }; from: number }): void }): void };
}

/** Parsing holds up the editor's thread for about a millisecond for each kilobyte. */
const MAX_CHARS = 300_000;

const script = async (dialect: string) => (await import("@lezer/javascript")).parser.configure({ dialect });
const PARSERS: [RegExp, () => Promise<Parser>][] = [
  [/\.([cm]?js|jsx)$/, () => script("jsx")],
  [/\.[cm]?ts$/, () => script("ts")],
  [/\.tsx$/, () => script("ts jsx")],
  [/\.pyi?$/, async () => (await import("@lezer/python")).parser],
  [/\.go$/, async () => (await import("@lezer/go")).parser],
  [/\.rs$/, async () => (await import("@lezer/rust")).parser],
  [/\.java$/, async () => (await import("@lezer/java")).parser],
];

/**
 * The line at which `after` stops parsing, if it has more errors than `before`. Comparing the two forgives what was
 * broken already, and any syntax that is newer than the parser.
 */
export async function newSyntaxError(path: string, before: string, after: string): Promise<string | undefined> {
  if (after.length > MAX_CHARS) return undefined;
  const errors = await errorOffsets(path, after);
  if (errors.length === 0 || errors.length <= (before ? await errorOffsets(path, before) : []).length) return undefined;
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  const offset = errors.find((at) => at >= same) ?? errors[0] ?? 0;
  const lines = after
    .slice(0, offset + 1)
    .trimEnd()
    .split("\n");
  return after.split("\n")[lines.length - 1]?.trim() ?? "";
}

async function errorOffsets(path: string, text: string): Promise<number[]> {
  if (/\.jsonc?$/.test(path)) {
    const errors: ParseError[] = [];
    parseJson(text, errors, { disallowComments: true });
    return errors.map(({ offset }) => offset);
  }
  if (/\.ya?ml$/.test(path)) {
    const { parseAllDocuments } = await import("yaml");
    return parseAllDocuments(text).flatMap(({ errors }) => errors.map(({ pos }) => pos[0]));
  }
  const parser = await PARSERS.find(([pattern]) => pattern.test(path))?.[1]();
  const offsets: number[] = [];
  parser?.parse(text).iterate({ enter: ({ type, from }) => void (type.isError && offsets.push(from)) });
  return offsets;
}
