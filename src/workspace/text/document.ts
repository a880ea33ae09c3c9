import { DrydockError } from "../../protocol/errors.ts";
import { type Charset, charsetOf, REPLACEMENT, UTF8 } from "./charset.ts";
import { diffItems, firstIndex, originsOf } from "./diff.ts";
import { BOMS, bytesOf, type Frame, frameOf, isBinary, readUtf8 } from "./frame.ts";
import { splitLines, withoutEnding } from "./lines.ts";

/** A character that would not encode to the bytes it came from: an invalid byte, or a code page's duplicate. */
interface Irregular {
  at: number;
  char: string;
  raw: string;
}

/** Decoded text that encodes back to exactly the bytes it came from, whether or not `charset` is the right one. */
export interface TextDocument {
  frame: Omit<Frame, "raw">;
  charset: Charset;
  text: string;
  irregulars: Irregular[];
}

export interface Replacement {
  start: number;
  end: number;
  text: string;
}

/** The longest character of any supported encoding: UTF-8 and GB18030. */
const MAX_CHAR_BYTES = 4;

/** A new or empty file is made in the encoding that `hint` names. */
export async function openDocument(bytes: Uint8Array | null, hint?: string): Promise<TextDocument> {
  if (bytes && isBinary(bytes, hint)) {
    throw new DrydockError("file.binary", "The file is binary, so it cannot be read or edited as text.");
  }
  const utf8 = bytes?.length ? readUtf8(bytes, hint) : undefined;
  if (utf8) return { frame: { ...newFrame(), bom: utf8.bom }, charset: UTF8, text: utf8.text, irregulars: [] };
  const frame = bytes?.length ? frameOf(bytes, hint) : newFrame(hint);
  const charset = await charsetOf(frame, hint);
  const text = charset.decode(frame.raw);
  const regular = charset.encode(text) === frame.raw;
  return { frame, charset, ...(regular ? { text, irregulars: [] } : decodeIrregular(frame.raw, charset)) };
}

function newFrame(hint?: string): Frame {
  const unit = hint === "utf16le" || hint === "utf16be" ? hint : "byte";
  const none = new Uint8Array();
  return { unit, bom: unit !== "byte" || hint === "utf8bom" ? BOMS[unit] : none, raw: "", tail: none };
}

function decodeIrregular(raw: string, charset: Charset): Pick<TextDocument, "text" | "irregulars"> {
  const irregulars: Irregular[] = [];
  const readChar = charReader(charset);
  let shrinkage = 0;
  const text = raw.replace(/[\x80-\xff][^\r\n]*/g, (stretch: string, offset: number) => {
    let decoded = charset.decode(stretch);
    if (charset.encode(decoded) !== stretch) {
      decoded = "";
      for (let index = 0; index < stretch.length; ) {
        const { char, raw, regular } = readChar(stretch, index);
        if (!regular) irregulars.push({ at: offset - shrinkage + decoded.length, char, raw });
        decoded += char;
        index += raw.length;
      }
    }
    shrinkage += stretch.length - decoded.length;
    return decoded;
  });
  return { text, irregulars };
}

/** Reads the shortest run of bytes that is a character; failing that, one byte as U+FFFD. */
function charReader(charset: Charset) {
  const known = new Map<string, { char: string; raw: string; regular: boolean }>();
  const read = (raw: string) => {
    let entry = known.get(raw);
    if (!entry) {
      const char = charset.decode(raw);
      entry = { char, raw, regular: charset.encode(char) === raw };
      known.set(raw, entry);
    }
    return entry;
  };
  return (stretch: string, index: number) => {
    for (let size = 1; size <= MAX_CHAR_BYTES; size++) {
      const entry = read(stretch.slice(index, index + size));
      if (entry.regular || (entry.char !== "" && !entry.char.includes(REPLACEMENT))) return entry;
    }
    return { char: REPLACEMENT, raw: stretch.charAt(index), regular: false };
  };
}

export function withoutSecondBom(document: TextDocument, text: string): string {
  return document.frame.bom.length > 0 && !document.text.startsWith("\ufeff") ? text.replace(/^\ufeff/, "") : text;
}

/** Applies replacements that are in order and do not overlap. Characters that survive one keep their bytes. */
export function replaceRanges(document: TextDocument, replacements: readonly Replacement[]): TextDocument {
  const irregulars: Irregular[] = [];
  let text = "";
  let position = 0;
  const append = (piece: string, within: Irregular[]) => {
    for (const irregular of within) irregulars.push({ ...irregular, at: text.length + irregular.at });
    text += piece;
  };
  for (const { start, end, text: next } of replacements) {
    append(document.text.slice(position, start), irregularsIn(document.irregulars, position, start));
    append(next, carry(irregularsIn(document.irregulars, start, end), document.text.slice(start, end), next));
    position = end;
  }
  append(document.text.slice(position), irregularsIn(document.irregulars, position, document.text.length));
  return { ...document, text, irregulars };
}

/** Those wholly inside the range, counted from its start. */
function irregularsIn(irregulars: Irregular[], start: number, end: number): Irregular[] {
  const first = firstIndex(irregulars, ({ at }) => at >= start);
  const last = firstIndex(irregulars, ({ at, char }) => at + char.length > end);
  return irregulars.slice(first, last).map((irregular) => ({ ...irregular, at: irregular.at - start }));
}

/** Finds where the irregular characters of `before` are in `after`. */
function carry(irregulars: Irregular[], before: string, after: string): Irregular[] {
  if (irregulars.length === 0) return [];
  const origins = characterOrigins(before, after);
  const byOffset = new Map(irregulars.map((irregular) => [irregular.at, irregular]));
  const waiting = new Map(byOffset);
  const carried: Irregular[] = [];
  const echoes: number[] = [];
  origins.forEach((origin, at) => {
    const irregular = byOffset.get(origin);
    if (irregular && after.startsWith(irregular.char, at)) {
      carried.push({ ...irregular, at });
      waiting.delete(origin);
    } else if (origin < 0 && after[at] === REPLACEMENT) {
      echoes.push(at);
    }
  });
  // A U+FFFD that went from one place and came in another is an invalid byte on a line that moved.
  const moved = [...waiting.values()].filter(({ char }) => char === REPLACEMENT);
  if (moved.length === 0 || echoes.length === 0) return carried;
  if (moved.length !== echoes.length) throw untraceable();
  const placed = moved.map((irregular, index) => ({ ...irregular, at: echoes[index] as number }));
  return [...carried, ...placed].sort((a, b) => a.at - b.at);
}

function untraceable(): DrydockError {
  return new DrydockError(
    "text.unencodable",
    `Each ${REPLACEMENT} stands for a byte that is not valid in the file's encoding, and the new text does not ` +
      `show which is which. Make smaller edits that leave the ${REPLACEMENT} characters out.`,
  );
}

/** Throws if a U+FFFD that stood for an invalid byte of `before` would be written to `after` as a character. */
export function refuseLostEchoes(before: TextDocument, after: TextDocument): void {
  const invalid = ({ irregulars }: TextDocument) => irregulars.filter(({ char }) => char === REPLACEMENT).length;
  const real = (document: TextDocument) => document.text.split(REPLACEMENT).length - invalid(document);
  if (invalid(before) > 0 && real(after) > real(before)) throw untraceable();
}

/**
 * For each character of `after`, its offset in `before` or -1. Lines are paired first, in place or else moved or
 * copied, and then the characters of those that are left.
 */
function characterOrigins(before: string, after: string): Int32Array {
  const [oldLines, newLines] = [splitLines(before), splitLines(after)];
  const [oldOffsets, newOffsets] = [offsetsOf(oldLines), offsetsOf(newLines)];
  const lineChanges = diffItems(oldLines, newLines);
  const changes = lineChanges.flatMap((lines) => {
    const [oldAt, newAt] = [oldOffsets[lines.oldStart] as number, newOffsets[lines.newStart] as number];
    const removed = before.slice(oldAt, oldOffsets[lines.oldEnd]).split("");
    const added = after.slice(newAt, newOffsets[lines.newEnd]).split("");
    return diffItems(removed, added).map((change) => ({
      oldStart: oldAt + change.oldStart,
      oldEnd: oldAt + change.oldEnd,
      newStart: newAt + change.newStart,
      newEnd: newAt + change.newEnd,
    }));
  });
  const origins = originsOf(changes, after.length);
  const soleOffsets = new Map<string, number>();
  oldLines.map(withoutEnding).forEach((line, index) => {
    soleOffsets.set(line, soleOffsets.has(line) ? -1 : (oldOffsets[index] as number));
  });
  for (const { newStart, newEnd } of lineChanges) {
    for (let index = newStart; index < newEnd; index++) {
      const line = withoutEnding(newLines[index] as string);
      const [from, to] = [soleOffsets.get(line) ?? -1, newOffsets[index] as number];
      for (let column = 0; from >= 0 && column < line.length; column++) origins[to + column] = from + column;
    }
  }
  return origins;
}

function offsetsOf(lines: readonly string[]): number[] {
  const offsets = [0];
  let offset = 0;
  for (const line of lines) {
    offset += line.length;
    offsets.push(offset);
  }
  return offsets;
}

/** Throws `text.unencodable` rather than write a character as anything but itself. */
export function encodeDocument({ frame, charset, text, irregulars }: TextDocument): Uint8Array {
  if (charset === UTF8 && irregulars.length === 0 && text.isWellFormed()) {
    return Buffer.from(frame.bom.length > 0 ? `\ufeff${text}` : text);
  }
  let raw = "";
  let position = 0;
  for (const irregular of irregulars) {
    raw += encodeStrictly(text.slice(position, irregular.at), charset) + irregular.raw;
    position = irregular.at + irregular.char.length;
  }
  return bytesOf({ ...frame, raw: raw + encodeStrictly(text.slice(position), charset) });
}

function encodeStrictly(text: string, charset: Charset): string {
  const holds = (part: string, raw = charset.encode(part)) => charset.decode(raw) === part;
  const raw = charset.encode(text);
  if (charset.name.startsWith("utf16") || holds(text, raw)) return raw;
  const char = [...new Set(text)].find((candidate) => !holds(candidate));
  if (char === undefined) return raw;
  const code = (char.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  throw new DrydockError(
    "text.unencodable",
    `The file's encoding, ${charset.name}, cannot hold "${char.toWellFormed()}" (U+${code}). ` +
      "Write it as an escape sequence or use another character. If the encoding is wrong, set files.encoding.",
  );
}
