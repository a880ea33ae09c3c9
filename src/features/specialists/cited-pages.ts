import type { Problem } from "../../protocol/checks.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { HostRule } from "../../publish/checks/check.ts";
import { proseOf } from "../../publish/checks/prose.ts";
import { pdfPages } from "../../tools/media/pdf.ts";
import type { Draft } from "../../workspace/draft.ts";

const NAME = /`([^`\n]{1,300}\.pdf)`|(?<![^\s([*"'`])([^\s([*"'`]{1,300}\.pdf)\b/gi;
const LIST = String.raw`\d+(?:\s*(?:[-–,]|and|to)\s*\d+)*`;
/** "p. 3", "(p. 3, 9)", "pp. 3-5 and 9", "page 3", "#page=3" */
const PAGES = new RegExp(
  String.raw`(?<!(?:printed|numbered|labell?ed)(?: as)? )(?:\b(?:p\.|page )|#page=)\s*(?:${LIST}(?=[);])|\d+(?:[-–]\d+)?)|\b(?:pp\.|pages)\s*${LIST}`,
  "gi",
);

/** Every cited page exists in its PDF. */
export const citedPages: HostRule = async ({ draft, submission, signal }) => {
  if (!submission?.summary.trim()) return [];
  const tries = submission.calls.filter(
    ({ name, args }) => name.startsWith("pdf_") || /\.pdf$/i.test(String(args.path)),
  );
  const opened = tries.flatMap(({ args: { path }, result }) => (!result.code && typeof path === "string" ? path : []));
  const cited = pagesCited(proseOf(submission), opened);
  const missing = (message: string) => [{ path: "", code: "citation.missing", message }];
  if (cited.size === 0 && opened.length > 0)
    return missing("The answer cites no page. After each claim, give its place like this: (manual.pdf p. 3)");
  if (cited.size > 0 && tries.length === 0 && !submission.followsUp)
    return missing("You have opened no PDF. Find the file, and read the pages before you cite them.");
  const problems: Problem[] = [];
  for (const [path, pages] of cited) {
    const message = path && (await faultOf(path, pages, draft, signal));
    if (message) problems.push({ path, code: "citation.wrong", message });
  }
  return problems;
};

/** A page is of the PDF named beside it, or else of the last one cited or both named and read, or else read. */
function pagesCited(prose: string, opened: string[]): Map<string, number[]> {
  const names = [...prose.matchAll(NAME)].map(({ index, 0: whole, 1: quoted, 2: name = quoted ?? "" }) => {
    const read = opened.includes(name) ? name : opened.find((path) => path.endsWith(`/${name}`));
    return { start: index, end: index + whole.length, path: read ?? name, isSource: read !== undefined };
  });
  const cited = new Map<string, number[]>();
  for (const { index, 0: words } of prose.matchAll(PAGES)) {
    const after = names.find(({ start }) => start > index);
    const before = names.findLast(({ end }) => end <= index);
    const beside =
      (after && /^ (of|in) \**$/.test(prose.slice(index + words.length, after.start)) && after) ||
      (before && /^[ ,:(*]*((on|at) )?$/.test(prose.slice(before.end, index)) && before);
    if (beside) beside.isSource = true;
    const source = beside || names.findLast(({ end, isSource }) => isSource && end <= index);
    const path = source?.path ?? opened.at(-1) ?? "";
    cited.set(path, [...(cited.get(path) ?? []), ...(words.match(/\d+/g) ?? []).map(Number)]);
  }
  return cited;
}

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
