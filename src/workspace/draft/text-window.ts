import fs from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { DrydockError } from "../../protocol/errors.ts";
import { decodeText } from "../text/codec.ts";
import { endingOf, splitLines } from "../text/lines.ts";

/** Lines count from 1 and characters from 0. */
export interface TextRange {
  startLine?: number;
  lineCount?: number;
  startChar?: number;
  maxChars?: number;
}

export interface TextWindow {
  /** With the file's own line endings. */
  text: string;
  startLine: number;
  endLine: number;
  /** Unknown for a file that is streamed. */
  totalLines?: number;
  startChar: number;
  /** Exclusive. */
  endChar: number;
  more: boolean;
  /** The text ends inside a line, whose rest starts at `endChar`. */
  cutLine: boolean;
}

/** Small enough to scan between two turns of the event loop. */
const CHUNK_BYTES = 512 * 1024;

/** Also gives the length of the whole text. */
export async function windowOfBytes(
  bytes: Uint8Array,
  hint: string | undefined,
  range: TextRange,
  maxChars: number,
): Promise<{ window: TextWindow; length: number }> {
  const { text } = await decodeText(bytes, hint);
  const totalLines = skipLines(text, Number.POSITIVE_INFINITY).lines + (text && !endingOf(text) ? 1 : 0);
  return { window: { ...(await windowOf([text], range, maxChars)), totalLines }, length: text.length };
}

/** For a file that is too large to load. Its start decides the encoding. */
export function windowOfFile(
  file: string,
  hint: string | undefined,
  range: TextRange,
  maxChars: number,
): Promise<TextWindow> {
  return windowOf(decodeChunks(file, hint), range, maxChars);
}

async function windowOf(
  chunks: Iterable<string> | AsyncIterable<string>,
  range: TextRange,
  limit: number,
): Promise<TextWindow> {
  const byChars = isByChars(range);
  const maxChars = Math.min(range.maxChars ?? limit, limit);
  const wanted = { line: range.startLine ?? 1, char: range.startChar ?? 0 };
  let [startLine, startChar, rest, lastSkipped] = [1, 0, "", ""];
  for await (const chunk of chunks) {
    const skipped = byChars
      ? chunk.slice(0, wanted.char - startChar)
      : chunk.slice(0, skipLines(chunk, wanted.line - startLine).end);
    startLine += skipLines(skipped, Number.POSITIVE_INFINITY).lines;
    startChar += skipped.length;
    lastSkipped = skipped.slice(-1) || lastSkipped;
    rest += chunk.slice(skipped.length, skipped.length + maxChars + 2);
    if (rest.length > maxChars + 1) break;
  }
  if (rest === "" && (wanted.line > 1 || wanted.char > 0)) {
    const lines = lastSkipped && !endingOf(lastSkipped) ? startLine : startLine - 1;
    const size = byChars ? `${startChar} characters` : `${lines} ${lines === 1 ? "line" : "lines"}`;
    throw new DrydockError(
      "range.past_end",
      `The range starts after the end of the file, which has ${size}. Start earlier.`,
    );
  }
  const text = (byChars ? "" : wholeLines(rest, range.lineCount, maxChars)) || cut(rest, maxChars);
  const more = text.length < rest.length;
  const endLine = startLine + splitLines(text).length - 1;
  return {
    text,
    startLine,
    endLine,
    startChar,
    endChar: startChar + text.length,
    more,
    cutLine: more && !endingOf(text),
  };
}

/** Throws `range.invalid`. */
function isByChars({ startLine, lineCount, startChar, maxChars }: TextRange): boolean {
  const byChars = startChar !== undefined || maxChars !== undefined;
  if (byChars && (startLine !== undefined || lineCount !== undefined)) {
    throw new DrydockError("range.invalid", "The range mixes lines and characters. Give it in one or the other.");
  }
  const atLeast = (least: number) => (value: number | undefined) =>
    value === undefined || (Number.isInteger(value) && value >= least);
  if ([startLine, lineCount, maxChars].every(atLeast(1)) && atLeast(0)(startChar)) return byChars;
  throw new DrydockError(
    "range.invalid",
    "That is not a range. Lines count from 1, characters from 0, and a count is at least 1.",
  );
}

/** Passes up to `count` line breaks. If there are fewer, it passes the whole text. */
function skipLines(text: string, count: number): { lines: number; end: number } {
  const breaks = /\r\n?|\n/g;
  let lines = 0;
  while (lines < count && breaks.test(text)) lines++;
  return { lines, end: lines < count ? text.length : breaks.lastIndex };
}

function wholeLines(text: string, count: number | undefined, maxChars: number): string {
  let end = 0;
  for (const line of splitLines(text).slice(0, count)) {
    if (end + line.length > maxChars) break;
    end += line.length;
  }
  return text.slice(0, end);
}

/** Keeps a surrogate pair or a CRLF together, unless it is all that was asked for. */
function cut(text: string, maxChars: number): string {
  const splitsPair =
    maxChars > 1 && ((text.codePointAt(maxChars - 1) ?? 0) > 0xffff || text.startsWith("\r\n", maxChars - 1));
  return text.slice(0, splitsPair ? maxChars - 1 : maxChars);
}

/** No chunk but the last ends in a CR, so a CRLF is never counted twice. */
async function* decodeChunks(file: string, hint: string | undefined): AsyncGenerator<string> {
  let decoder: Decoder | undefined;
  let held = "";
  for await (const bytes of fs.createReadStream(file, { highWaterMark: CHUNK_BYTES }) as AsyncIterable<Buffer>) {
    const isFirst = !decoder;
    decoder ??= await decoderFor(bytes, hint);
    const decoded = decoder.write(bytes);
    const text = held + (isFirst ? decoded.replace(/^\ufeff/, "") : decoded);
    held = text.endsWith("\r") ? "\r" : "";
    yield text.slice(0, text.length - held.length);
  }
  yield held + (decoder?.end() ?? "");
}

interface Decoder {
  write(bytes: Buffer): string;
  end(): string | undefined;
}

async function decoderFor(head: Buffer, hint: string | undefined): Promise<Decoder> {
  const { encoding } = await decodeText(head, hint);
  if (encoding.startsWith("utf8")) return new StringDecoder("utf8");
  const { default: iconv } = await import("iconv-lite");
  return iconv.getDecoder(encoding as Parameters<typeof iconv.getDecoder>[0]);
}
