import type { Problem } from "../../protocol/checks.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { HostRule } from "../checks/check.ts";
import { pdfPages } from "../media/pdf.ts";
import { proseOf } from "./prose.ts";

/** A PDF's name, or "p. 3", "pp. 3-5, 9", "page 3". */
const MENTION =
  /`(?<quoted>[^`\n]{1,300}\.pdf)`|(?<![^\s([*"'`])(?<bare>[^\s([*"'`]{1,300}\.pdf)\b|\b(?:p\.|page[ =])\s*(?<one>\d+(?:[-–]\d+)?)|\b(?:pp\.|pages)\s*(?<many>\d+(?:\s*(?:[-–,]|and|to)\s*\d+)*)/gi;

/** Every cited page exists in the PDF that was last named before it, or else in the one that was last read. */
export const citedPages: HostRule = async ({ draft, submission, signal }) => {
  if (!submission?.summary.trim()) return [];
  const opened = submission.calls.flatMap(({ name, args: { path }, result }) =>
    !result.code &&
    typeof path === "string" &&
    (name.startsWith("pdf_") || (name === "read_file" && /\.pdf$/i.test(path)))
      ? path
      : [],
  );
  const cited = new Map<string, number[]>();
  let file = opened.at(-1);
  for (const { groups: { quoted, bare, one, many } = {} } of proseOf(submission).matchAll(MENTION)) {
    const named = quoted ?? bare;
    if (named) file = opened.find((path) => path.endsWith(named)) ?? named;
    else if (file) cited.set(file, [...(cited.get(file) ?? []), ...((one ?? many)?.match(/\d+/g) ?? []).map(Number)]);
  }
  if (cited.size === 0 && opened.length > 0) {
    const message = "The answer cites no page. After each claim, give its place like this: (manual.pdf p. 3)";
    return [{ path: "", code: "citation.missing", message }];
  }
  const problems: Problem[] = [];
  for (const [path, pages] of cited) {
    const message = await faultOf(path, pages, draft, signal);
    if (message) problems.push({ path, code: "citation.wrong", message });
  }
  return problems;
};

async function faultOf(path: string, pages: number[], draft: Draft, signal: AbortSignal): Promise<string | undefined> {
  try {
    const { totalPages } = await pdfPages((await draft.readBytes(path)).bytes, { last: 0 }, signal);
    const absent = [...new Set(pages)].filter((page) => page < 1 || page > totalPages);
    if (absent.length === 0) return undefined;
    return `It has pages 1 to ${totalPages}, and no page ${absent.join(", ")}. Cite the numbers that the tools give, not printed ones.`;
  } catch (error) {
    if (error instanceof DrydockError) return error.message;
    throw error;
  }
}
