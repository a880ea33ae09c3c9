import { DrydockError } from "../../protocol/errors.ts";
import { approveSecret } from "../../tools/built-in/read-file.ts";
import { isPdf } from "../../tools/media/formats.ts";
import { pdfPages } from "../../tools/media/pdf.ts";
import type { Renderer } from "../../tools/providers/preview/renderer.ts";
import type { ToolContext, ToolOutput } from "../../tools/tool.ts";

const MAX_HITS = 40;
const HITS_PER_PAGE = 3;
const MARGIN_CHARS = 100;
const MAX_QUERY_CHARS = 300;

/** Matches across line ends, hyphenation, ligatures and case, since a PDF's text has all of them by accident. */
export async function pdfSearch(args: { path: string; query: string }, context: ToolContext): Promise<ToolOutput> {
  const letters = [...args.query.normalize("NFKC").replace(/[\s\u00ad-]+/g, "")];
  if (letters.length === 0 || letters.length > MAX_QUERY_CHARS) {
    throw new DrydockError(
      "arguments.invalid",
      `query must be a word or phrase of up to ${MAX_QUERY_CHARS} characters.`,
    );
  }
  const pattern = new RegExp(letters.map(literal).join("[ \\u00ad-]{0,3}"), "giu");
  const { path, bytes } = await openPdf(args.path, context);
  const { totalPages, pages } = await pdfPages(bytes, {}, context.signal);
  const textless = pages.filter(({ text }) => !text).map(({ number }) => number);
  const look = `look at pages with ${context.nameOf("pdf_page")}`;
  if (textless.length === totalPages) {
    throw new DrydockError(
      "pdf.scanned",
      `This PDF has no text to search: its ${totalPages} page(s) are scanned or blank. Tell the user so. You can ${look}, or ask for a copy that has been through OCR.`,
    );
  }

  const hits = pages.flatMap(({ number, text }) => {
    const flat = text.normalize("NFKC").replace(/\s+/g, " ");
    return [...flat.matchAll(pattern)].map(({ index, 0: match }, nth) => ({
      number,
      nth,
      around: flat.slice(Math.max(0, index - MARGIN_CHARS), index + match.length + MARGIN_CHARS),
    }));
  });
  const shown = hits.filter(({ nth }) => nth < HITS_PER_PAGE).slice(0, MAX_HITS);
  const lines = [
    hits.length > 0
      ? `${hits.length} match(es), on page(s) ${spans(hits.map(({ number }) => number))} of ${totalPages}.`
      : `No match in ${totalPages} page(s). Try one word, or another wording.`,
    ...shown.map(({ number, around }) => `[Page ${number}] ${around}`),
    textless.length > 0 && `Page(s) ${spans(textless)} have no text and were not searched. You can ${look}.`,
  ];
  return { text: lines.filter(Boolean).join("\n"), paths: [path] };
}

export async function pdfPage(
  { path: file, page }: { path: string; page: number },
  context: ToolContext,
  renderer: Renderer,
): Promise<ToolOutput> {
  const { path, bytes } = await openPdf(file, context);
  // For its refusals: an encrypted or damaged file, or a page past the end.
  const { totalPages } = await pdfPages(bytes, { first: page, last: 0 }, context.signal);
  const job = { pdf: Buffer.from(bytes).toString("base64"), page };
  const { png } = (await renderer.run("draw-pdf", job, { signal: context.signal })).result;
  return { text: `Page ${page} of ${totalPages} of ${path}.`, images: [Buffer.from(png, "base64")], paths: [path] };
}

async function openPdf(file: string, context: ToolContext): Promise<{ path: string; bytes: Uint8Array }> {
  await approveSecret(file, context);
  const read = await context.draft.readBytes(file);
  if (isPdf(read.bytes)) return read;
  throw new DrydockError("pdf.not_pdf", `${read.path} is not a PDF. Use ${context.nameOf("read_file")} for it.`);
}

function literal(letter: string): string {
  if (/['‘’]/.test(letter)) return "['‘’]";
  return /["“”]/.test(letter) ? '["“”]' : `\\u{${letter.codePointAt(0)?.toString(16)}}`;
}

/** Ascending numbers as "2-4, 9". */
function spans(numbers: number[]): string {
  const all = new Set(numbers);
  const starts = [...all].filter((number) => !all.has(number - 1));
  const ends = [...all].filter((number) => !all.has(number + 1));
  return starts.map((start, index) => (start === ends[index] ? start : `${start}-${ends[index]}`)).join(", ");
}
