import type { Problem } from "../../protocol/checks.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { HostRule, Submission } from "../../publish/checks/check.ts";
import { proseOf } from "../../publish/checks/prose.ts";
import type { Draft } from "../../workspace/draft.ts";
import { type Citation, citationsIn } from "./citations.ts";

const EXCERPT_CHARS = 600;

/** Every `path:line` in the answer exists. An answer that rests on lines of code has at least one. */
export const citedLines: HostRule = async ({ draft, submission, signal }) => {
  if (!submission?.summary.trim()) return [];
  const problems: Problem[] = [];
  const citations = await citationsIn(proseOf(submission), draft, signal);
  for (const citation of citations) {
    signal.throwIfAborted();
    const found = await lookUp(citation, draft);
    if ("fault" in found) problems.push({ path: citation.path, code: "citation.wrong", message: found.fault });
  }
  const message = citations.length === 0 && whyCite(submission);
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
