import { DrydockError } from "../../protocol/errors.ts";
import { formatPage, type PdfRange, pdfPages } from "./pdf.ts";

/** Lines and characters count within the text of the chosen pages, headings included. */
export interface PdfRequest {
  pages?: string;
  startLine?: number;
  lineCount?: number;
  startChar?: number;
  maxChars?: number;
}

/** As much of a PDF as fits in `limit` characters, in whole pages where it can, and a line on how to read on. */
export async function readPdf(
  bytes: Uint8Array,
  request: PdfRequest,
  limit: number,
  signal: AbortSignal,
): Promise<string> {
  const { startLine = 1, lineCount, startChar = 0, maxChars = limit } = request;
  const range = parsePages(request.pages);
  const needed = startLine > 1 ? undefined : startChar + limit;
  const { totalPages, pages } = await pdfPages(bytes, { ...range, maxChars: needed }, signal);
  if (pages.every(({ text }) => !text)) {
    const what = pages.length === totalPages ? "This PDF" : `This part of the PDF's ${totalPages} pages`;
    const advice = "If you need it, ask the user for a copy that has been through OCR.";
    throw new DrydockError("pdf.scanned", `${what} has no text to extract: it is scanned or blank. ${advice}`);
  }

  let text = "";
  const spans = pages.map((page) => {
    const from = text.length;
    text += formatPage(page);
    return { number: page.number, from, to: text.length };
  });
  const start = startChar + skipLines(text, 0, startLine - 1);
  const wanted = Math.min(lineCount ? skipLines(text, start, lineCount) : text.length, start + maxChars, start + limit);
  const whole = wanted === start + limit ? spans.findLast(({ to }) => to > start && to <= wanted) : undefined;
  const end = whole?.to ?? wanted;
  const shown = spans.filter(({ from, to }) => to > start && from < end);
  const [head, tail] = [shown[0], shown.at(-1)];
  if (!head || !tail)
    throw new DrydockError("range.past_end", "The PDF's text ends before that. Choose a part with pages.");

  const upTo = range.last !== undefined && range.last > tail.number ? Math.min(range.last, totalPages) : totalPages;
  let next = "End of file.";
  if (end < tail.to) next = `Read on with pages "${tail.number}-${upTo}" and start_char ${end - tail.from}.`;
  else if (tail.number < totalPages) next = `Read on with pages "${tail.number + 1}-${upTo}".`;
  return `${text.slice(start, end).replace(/\n$/, "")}\n[Pages ${head.number}-${tail.number} of ${totalPages}. ${next}]`;
}

function parsePages(pages = ""): PdfRange {
  if (/^\s*(all)?\s*$/i.test(pages)) return {};
  const [, from, dash, to] = /^\s*(\d+)\s*(?:(-|–|\.\.|to)\s*(\d*))?\s*$/.exec(pages) ?? [];
  const first = Number(from);
  const last = dash ? Number(to || Infinity) : first;
  if (first >= 1 && last >= first) return { first, last };
  throw new DrydockError("range.invalid", "pages takes one page or one range, counted from 1, such as 3 or 3-7.");
}

function skipLines(text: string, from: number, count: number): number {
  let at = from;
  for (let line = 0; line < count && at < text.length; line++) at = text.indexOf("\n", at) + 1 || text.length;
  return at;
}
