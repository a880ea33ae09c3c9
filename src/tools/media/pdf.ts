import { decoderThread } from "./decoder-thread.ts";

export interface PdfRange {
  /** From 1, the default. */
  first?: number;
  /** Included. It may lie past the end. */
  last?: number;
  /** Stops after the page with which this much text is reached. */
  maxChars?: number;
}

export interface PdfPage {
  number: number;
  /** Empty for a blank or scanned page. */
  text: string;
}

export interface PdfText {
  totalPages: number;
  pages: PdfPage[];
}

/** A PDF's text by page, extracted off the main thread. Throws `pdf.encrypted`, `pdf.damaged` or `range.past_end`. */
export function pdfPages(bytes: Uint8Array, range: PdfRange = {}, signal?: AbortSignal): Promise<PdfText> {
  return decoderThread("pdf").run({ bytes, ...range }, signal);
}

/** A page under its heading, as a model reads it. */
export function formatPage({ number, text }: PdfPage): string {
  return `[Page ${number}]\n${text || "[No text: blank, a picture or a scan.]"}\n`;
}
