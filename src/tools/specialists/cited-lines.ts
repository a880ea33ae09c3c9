import type { Problem } from "../../protocol/checks.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { HostRule, Submission } from "../checks/check.ts";
import { proseOf } from "./prose.ts";

/** `path:3`, `path:3:7`, `path:3-9`, `path#L3-L9` */
const PLACE = /^(.+?)(?::|#L)(\d+)(?::\d+)?(?:[-–]L?(\d+))?(?![\p{L}\d]|\.\d)/u;
const WORD = String.raw`\x60?(?<path>(?<![^\s\x60(*])[^\s\x60(*]{1,300}\.[a-z]\w{0,9})\x60?`;
const LINES = String.raw`lines? (?<first>\d+)(?:(?: ?[-–] ?| to )(?<last>\d+))?`;
/** "`a.js` at line 3", "a.js (lines 3 to 9)", "line 3 of a.js" */
const IN_WORDS = [`${WORD},? (?:at |on |\\()?${LINES}`, `\\b${LINES} (?:of|in) ${WORD}`].map(
  (form) => new RegExp(form, "gi"),
);
const HOST = /^(\w+:\/\/|www\.)|^[\w.-]+\.(com|org|net|io|dev|local)$/i;
const FILE_LIKE = /\.[a-z]\w{0,9}$/i;
const MAX_PATH_CHARS = 300;
const EXCERPT_CHARS = 600;

export interface Citation {
  path: string;
  first: number;
  last: number;
}

/** Every `path:line` in the answer exists. An answer that rests on lines of code has at least one. */
export const citedLines: HostRule = async ({ draft, submission, signal }) => {
  if (!submission?.summary.trim()) return [];
  const problems: Problem[] = [];
  let cited = 0;
  for (const citation of await citationsIn(proseOf(submission), draft)) {
    signal.throwIfAborted();
    const found = await lookUp(citation, draft);
    cited++;
    if ("fault" in found) problems.push({ path: citation.path, code: "citation.wrong", message: found.fault });
  }
  const message = cited === 0 && whyCite(submission);
  return message ? [{ path: "", code: "citation.missing", message }] : problems;
};

/** An answer may cite nothing only if a search or a listing found no lines, or if it follows up an earlier one. */
function whyCite({ calls, followsUp }: Submission): string | undefined {
  const done = calls.filter(({ result }) => !result.code);
  const [seen] = done.flatMap(({ name, args, result }) => {
    if (name === "read_file") return `${args.path}:${args.start_line ?? 1}`;
    return (name === "search_files" && /^.+?:\d+(?=:)/m.exec(result.text)?.[0]) || [];
  });
  if (seen)
    return `The answer cites nothing. Add the places that it rests on, or the closest, in this form: \`${seen}\``;
  if (done.length > 0 || (followsUp && calls.length === 0)) return undefined;
  return "You have seen none of the code. Search the whole project for one word of the question, then read what it finds.";
}

export function parseCitation(text: string): Citation | undefined {
  const [, path, first, last = first] = (text.length <= MAX_PATH_CHARS && PLACE.exec(text)) || [];
  return path && !HOST.test(path) ? { path, first: Number(first), last: Number(last) } : undefined;
}

/** The start of the cited lines, or why there are none. A secret file is never opened. */
export async function lookUp(
  { path, first, last }: Citation,
  draft: Draft,
): Promise<{ path: string; excerpt: string } | { fault: string }> {
  if (first < 1 || last < first) return { fault: `${first}-${last} is not a range of lines, which count from 1.` };
  try {
    const place = await draft.locate(path);
    if (place.stat?.kind !== "file") {
      return { fault: "There is no such file. Give the whole path from the project's root, in backticks." };
    }
    if (place.secret) return { fault: "It may hold secrets, so its lines are not checked. Name it without a line." };
    // In a draft of its own, so that this does not count as the model's reading.
    const aside = draft.child({ scopes: [], onPatch: () => {} });
    const end = await aside.readText(path, { startLine: last, lineCount: 1 }, 1);
    if (end.text === "") return { fault: `It has no line ${last}.` };
    const { text } = await aside.readText(path, { startLine: first, lineCount: last - first + 1 }, EXCERPT_CHARS);
    return { path: place.path, excerpt: text };
  } catch (error) {
    if (!(error instanceof DrydockError)) throw error;
    return { fault: error.code === "range.past_end" ? `It has no line ${last}. ${error.message}` : error.message };
  }
}

async function citationsIn(prose: string, draft: Draft): Promise<Citation[]> {
  const isFile = async (citation?: Citation) =>
    citation && (await draft.locate(citation.path).catch(() => undefined))?.stat?.kind === "file";
  const found = new Map<string, Citation>();
  const keep = (citation: Citation) => found.set(JSON.stringify(citation), citation);
  // A link's target says more than its text.
  const text = prose.replace(/\[[^\]\n]{0,300}\]\(([^\s()]{1,300}(?::|#L)\d[^\s()]{0,20})\)/g, " $1 ");

  for (const { groups: { path = "", first, last = first } = {} } of IN_WORDS.flatMap((form) => [
    ...text.matchAll(form),
  ])) {
    // Prose shortens a path that it has given in full, so a bare name is a citation only if it is a file.
    const citation = { path, first: Number(first), last: Number(last) };
    if (!HOST.test(path) && (path.includes("/") || (await isFile(citation)))) keep(citation);
  }

  for (const [index, piece] of text.split(/`([^`\n]+)`/).entries()) {
    // In backticks, a path may hold spaces.
    const whole = index % 2 === 1 ? parseCitation(piece) : undefined;
    const alone = whole && (await isFile(whole)) && PLACE.exec(piece)?.[0] === piece;
    if (whole && alone) keep(whole);
    for (const word of alone ? [] : piece.split(/[\s"'`,;|<>]+/)) {
      // Brackets may be prose, or part of a path such as `(shop)/[id]/page.tsx`.
      const [written, bare] = [
        parseCitation(word),
        parseCitation(word.replace(/^[([{*]+|^[^/]*[([](?=[^)\]]*:\d)/, "")),
      ];
      if (written && (await isFile(written))) keep(written);
      else if (bare && (FILE_LIKE.test(bare.path) || (await isFile(bare)))) keep(bare);
    }
  }
  return [...found.values()];
}
