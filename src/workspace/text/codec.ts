import { diffItems } from "./diff.ts";
import { encodeDocument, openDocument, replaceRanges, type TextDocument, withoutSecondBom } from "./document.ts";
import { isBinary } from "./frame.ts";
import { endingNear, joinLines, LINE_BREAK, type Line, lacksFinalNewline, parseLines } from "./lines.ts";

export { isBinary };

/**
 * The text without its BOM, with line endings as they are and U+FFFD for each invalid byte. Here and below, `hint` is
 * VS Code's files.encoding for the file, if one is set. Throws `file.binary`.
 */
export async function decodeText(bytes: Uint8Array, hint?: string): Promise<{ text: string; encoding: string }> {
  const { text, charset, frame } = await openDocument(bytes, hint);
  const marked = charset.name === "utf8" && bytes.length > 0 && frame.bom.length > 0;
  return { text, encoding: marked ? "utf8bom" : charset.name };
}

/**
 * Lays `text` over `original`. Unchanged lines keep their exact bytes, and the BOM, the encoding, the line endings and
 * the final newline stay. Throws `text.unencodable`.
 */
export function encodeLike(original: Uint8Array | null, text: string, hint?: string): Promise<Uint8Array> {
  return overwrite(original, hint, (document) => withEndingsOf(document.text, withoutSecondBom(document, text)));
}

/** As `encodeLike`, but the line endings and final newline of `text` are taken as given. */
export function encodeExactly(original: Uint8Array | null, text: string, hint?: string): Promise<Uint8Array> {
  return overwrite(original, hint, (document) => withoutSecondBom(document, text));
}

/** Adds `text` right after the last character, in the file's encoding and with the ending of its last line. */
export async function appendText(original: Uint8Array | null, text: string, hint?: string): Promise<Uint8Array> {
  if (original && text === "") return original;
  const document = await openDocument(original, hint);
  const end = document.text.length;
  const ending = endingNear(document.text, end);
  const added = ending ? text.replace(LINE_BREAK, ending) : text;
  return encodeDocument(replaceRanges(document, [{ start: end, end, text: added }]));
}

async function overwrite(
  original: Uint8Array | null,
  hint: string | undefined,
  textFor: (document: TextDocument) => string,
): Promise<Uint8Array> {
  const source = original && !isBinary(original, hint) ? original : null;
  const document = await openDocument(source, hint);
  const text = textFor(document);
  if (source && text === document.text) return source;
  return encodeDocument(replaceRanges(document, [{ start: 0, end: document.text.length, text }]));
}

function withEndingsOf(original: string, text: string): string {
  if (original === "") return text;
  const before = parseLines(original);
  const after = parseLines(text);
  const textOf = (line: Line) => line.text;
  const lines = after.map((line) => ({ text: line.text, ending: "" }));
  const end = { oldStart: before.length, oldEnd: before.length, newStart: after.length, newEnd: after.length };
  let position = 0;
  for (const change of [...diffItems(before.map(textOf), after.map(textOf)), end]) {
    // The unchanged lines before a change, and the lines that it replaces one for one.
    const paired = Math.min(change.newEnd, change.newStart + change.oldEnd - change.oldStart);
    for (; position < paired; position++) {
      (lines[position] as Line).ending = before[position + change.oldStart - change.newStart]?.ending ?? "";
    }
    position = change.newEnd;
  }
  return joinLines(lines, {
    fallback: endingNear(original, 0) ?? endingNear(text, 0) ?? "\n",
    finalNewline: !lacksFinalNewline(original) || after.at(-1)?.text === "",
  });
}
