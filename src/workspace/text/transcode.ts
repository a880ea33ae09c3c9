import { DrydockError } from "../../protocol/errors.ts";
import { NOT_ASCII, REPLACEMENT } from "./charset.ts";
import { encodeDocument, openDocument, replaceRanges, type TextDocument } from "./document.ts";
import { frameOf } from "./frame.ts";

/**
 * `base` and `ours` in the encoding of `theirs`, so that a merge never mixes two encodings in one file.
 * Undefined when that would lose a character, or would undo a conversion that is itself our change.
 */
export async function inTheirEncoding(
  base: Uint8Array,
  ours: Uint8Array,
  theirs: Uint8Array,
  hint?: string,
): Promise<{ base: Uint8Array; ours: Uint8Array } | undefined> {
  const [original, our, their] = [
    await openDocument(base, hint),
    await openDocument(ours, hint),
    await openDocument(theirs, hint),
  ];
  const [convertBase, convertOurs] = [differInEncoding(original, their), differInEncoding(our, their)];
  if (convertOurs && !convertBase && differInEncoding(original, our)) return undefined;
  const newBase = convertBase ? transcode(original, their) : base;
  const newOurs = convertOurs ? transcode(our, their) : ours;
  return newBase && newOurs ? { base: newBase, ours: newOurs } : undefined;
}

/** Two versions may be guessed differently without anyone having converted them, so their lines have the last word. */
function differInEncoding(a: TextDocument, b: TextDocument): boolean {
  if (a.frame.unit !== b.frame.unit) return true;
  if (a.charset.name === b.charset.name) return false;
  if (shareLine(rawOf(a), rawOf(b))) return false;
  if (shareLine(a.text, b.text)) return true;
  const committed = (document: TextDocument) => document.frame.bom.length > 0 || NOT_ASCII.test(rawOf(document));
  return committed(a) && committed(b) && (a.charset.name === "utf8" || b.charset.name === "utf8");
}

const rawOf = (document: TextDocument) => frameOf(encodeDocument(document), document.charset.name).raw;

/** Whether some line with a non-ASCII character is in both. */
function shareLine(a: string, b: string): boolean {
  const linesOf = (text: string) => text.split(/[\r\n]/).filter((line) => NOT_ASCII.test(line));
  const inA = new Set(linesOf(a));
  return linesOf(b).some((line) => inA.has(line));
}

function transcode(source: TextDocument, target: TextDocument): Uint8Array | undefined {
  const lost = source.irregulars.some(({ char }) => char === REPLACEMENT) && !target.text.includes(REPLACEMENT);
  if (lost) return undefined;
  try {
    return encodeDocument(replaceRanges(target, [{ start: 0, end: target.text.length, text: source.text }]));
  } catch (error) {
    if (error instanceof DrydockError) return undefined;
    throw error;
  }
}
