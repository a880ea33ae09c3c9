import "../../platform/node-20.ts";
import { extractText, getDocumentProxy } from "unpdf";
import { serveJobs } from "../../platform/worker.ts";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import type { PdfPage, PdfRange, PdfText } from "./pdf.ts";

serveJobs(async (job: PdfRange & { bytes: Uint8Array }): Promise<PdfText> => {
  const { first = 1, last = Infinity, maxChars = Infinity } = job;
  const pdf = await getDocumentProxy(new Uint8Array(job.bytes), { verbosity: 0 }).catch(refuse);
  const totalPages = pdf.numPages;
  if (first > totalPages) {
    throw new DrydockError("range.past_end", `The PDF ends with page ${totalPages}. Ask for a page up to that.`);
  }
  const pages: PdfPage[] = [];
  for (let number = first, chars = 0; number <= Math.min(last, totalPages) && chars < maxChars; number++) {
    const extracted = await extractText(pdf, { pages: [number] }).catch(refuse);
    const text = extracted.text.join("").replaceAll("\0", "").trim();
    pages.push({ number, text });
    chars += text.length;
  }
  return { totalPages, pages };
});

function refuse(error: unknown): never {
  if (error instanceof Error && error.name === "PasswordException") {
    throw new DrydockError(
      "pdf.encrypted",
      "The PDF is encrypted with a password. Ask the user for a copy without one.",
    );
  }
  const cause = messageOf(error).replace(/\.$/, "");
  throw new DrydockError("pdf.damaged", `The PDF is damaged or incomplete (${cause}). Ask the user for another copy.`);
}
