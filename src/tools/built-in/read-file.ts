import { Type } from "@sinclair/typebox";
import { approve } from "../../protocol/ask.ts";
import { codeOf, DrydockError } from "../../protocol/errors.ts";
import { realSpelling } from "../../workspace/find/look-alikes.ts";
import { MAX_FILE_BYTES } from "../../workspace/limits.ts";
import { isPdf, recordingKind, recordingNote, sniffImage } from "../media/formats.ts";
import { type PdfRequest, readPdf } from "../media/read-pdf.ts";
import { readWithin } from "../spill.ts";
import { defineTool, type ToolContext, type ToolOutput } from "../tool.ts";
import { asDataIfStored } from "../web/as-data.ts";

/** Room in the result for the line that says how to read on, and for the mark of a stored web page. */
const FOOTER_CHARS = 250;
const NOTEBOOK_NOTE =
  "A notebook as cells. Edit this text; a new heading line adds a cell. For its JSON, read with start_char.";

export const readFileTool = defineTool({
  name: "read_file",
  label: { icon: "file", doing: "Reading", done: "Read", file: "path", explores: ["file", "files"] },
  description:
    "Read a text file, image or PDF. For a part, give lines (from 1), characters (from 0) or PDF pages (2-5).",
  parameters: Type.Object({
    path: Type.String(),
    start_line: Type.Optional(Type.Integer({ minimum: 1 })),
    line_count: Type.Optional(Type.Integer({ minimum: 1 })),
    start_char: Type.Optional(Type.Integer({ minimum: 0 })),
    max_chars: Type.Optional(Type.Integer({ minimum: 1 })),
    pages: Type.Optional(Type.String()),
  }),
  effect: "read",
  concurrent: true,
  async run({ path: given, start_line, line_count, start_char, max_chars, pages }, context) {
    const byChars = start_char !== undefined || max_chars !== undefined;
    if (byChars && (start_line !== undefined || line_count !== undefined)) {
      throw new DrydockError(
        "range.invalid",
        "Give either start_line and line_count, or start_char and max_chars, not both kinds. For the whole file give only path.",
      );
    }
    const path = await realSpelling(context.draft, given);
    await approveSecret(path, context);
    const range = byChars
      ? { startChar: start_char, maxChars: max_chars }
      : { startLine: start_line, lineCount: line_count };
    const asMedia = () => readMedia(path, { ...range, pages }, context);
    // A PDF can be pure ASCII, so it is not enough to look for one among binary files.
    const pdf = /\.pdf$/i.test(path) && (await asMedia());
    if (pdf) return pdf;
    try {
      const part = await readWithin(context.resultChars - FOOTER_CHARS, (chars) =>
        context.draft.readText(path, range, chars),
      );
      const unnamedPdf = part.startChar === 0 && /^%PDF-\d/.test(part.text) && (await asMedia());
      if (unnamedPdf) return unnamedPdf;
      const whole = part.startChar === 0 && !part.more;
      const next =
        byChars || (part.cutLine && !part.asCells) ? `start_char ${part.endChar}` : `start_line ${part.endLine + 1}`;
      const lines = `Lines ${part.startLine}-${part.endLine}${part.totalLines ? ` of ${part.totalLines}` : ""}`;
      const footer = whole ? "" : `[${lines}. ${part.more ? `Read on with ${next}.` : "End of file."}]`;
      const body = whole && part.text === "" ? "[The file is empty.]" : asDataIfStored([part.path], part.text);
      const text = footer && !body.endsWith("\n") ? `${body}\n${footer}` : body + footer;
      const notices = [part.notice, part.asCells && part.startChar === 0 && NOTEBOOK_NOTE].filter(Boolean);
      return { text: notices.map((notice) => `[${notice}]\n`).join("") + text, paths: [part.path] };
    } catch (error) {
      if (codeOf(error) !== "file.binary") throw error;
      const kind = recordingKind(path);
      if (kind) return { text: recordingNote(kind, `file ${path}`) };
      return (await asMedia()) ?? Promise.reject(error);
    }
  },
});

/** Asks the user before a file such as `.env` is shown to the model. */
export async function approveSecret(file: string, { draft, ask }: ToolContext): Promise<void> {
  const { path, secret, stat } = await draft.locate(file);
  if (!secret || !stat) return;
  await approve(ask, `secret:${path}`, {
    kind: "approval",
    topic: "secret",
    title: "Show this file to the model?",
    subject: path,
    note: "It may hold passwords or keys. Its text is sent to the model's provider and stored with this chat.",
    choices: [{ id: "once", label: "Allow" }],
  });
}

async function readMedia(file: string, request: PdfRequest, context: ToolContext): Promise<ToolOutput | undefined> {
  const { path, bytes } = await context.draft.readBytes(file).catch((error: unknown) => {
    if (codeOf(error) !== "file.too_large") throw error;
    const limit = `Images and PDFs can be read up to ${MAX_FILE_BYTES / 2 ** 20} MB`;
    throw new DrydockError(
      "file.too_large",
      `${file} is not text. ${limit}, and it is larger. Ask the user for a part of it.`,
    );
  });
  if (sniffImage(bytes)) return { text: `The image ${path}.`, images: [bytes], paths: [path] };
  if (!isPdf(bytes)) return undefined;
  return readWithin(context.resultChars - FOOTER_CHARS, async (chars) => ({
    text: await readPdf(bytes, request, chars, context.signal),
    paths: [path],
  }));
}
