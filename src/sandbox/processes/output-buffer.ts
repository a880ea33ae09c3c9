import { isUtf8 } from "node:buffer";
import { stripVTControlCharacters } from "node:util";
import { charsetOf } from "../../workspace/text/charset.ts";

/** The start says what ran and the end says how it went. Together they hold a long test log, but not an endless one. */
const HEAD_CHARS = 200_000;
const TAIL_CHARS = 800_000;

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the terminal's cursor movements
const CURSOR_MOVE = /(\r|\n|\u0008|\u001b\[\d*[AFGJK])/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: output without these needs no rendering
const HAS_CONTROLS = /[\r\u0008\u001b]/;
/** The start of a terminal escape or of a UTF-8 character, in bytes read as Latin-1. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: an escape starts with one
const UNFINISHED = /(\u001b(\[[\d;?]{0,32})?|[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})$/;
const UNFINISHED_MAX_BYTES = 34;

/** Keeps the start and the end of a stream of text, in bounded memory. */
export class OutputBuffer {
  private head = "";
  private tail = "";
  private dropped = 0;

  add(text: string): void {
    const room = HEAD_CHARS - this.head.length;
    this.head += text.slice(0, room);
    this.tail += text.slice(room);
    if (this.tail.length > 2 * TAIL_CHARS) this.trim();
  }

  /** As a terminal would leave it. */
  get text(): string {
    return this.render((text) => text);
  }

  /** The same, for a buffer that was given bytes as Latin-1. Lines that are not UTF-8 are read as a file's would be. */
  async decoded(): Promise<string> {
    const isUnicode = (line: string) => isUtf8(Buffer.from(line, "latin1"));
    const all = `${this.head}${this.tail}`;
    if (isUnicode(all)) return this.render(fromUtf8);
    const none = new Uint8Array();
    const raw = all.replace(/.+/g, (line) => (isUnicode(line) ? "" : line));
    const charset = await charsetOf({ unit: "byte", raw, bom: none, tail: none });
    return this.render((bytes) => bytes.replace(/.+/g, (line) => (isUnicode(line) ? fromUtf8 : charset.decode)(line)));
  }

  private render(decode: (text: string) => string): string {
    this.trim();
    const parts = this.dropped > 0 ? [this.head, this.tail] : [this.head + this.tail];
    return parts.map((part) => finalScreen(decode(part))).join(`\n[${this.dropped} characters left out]\n`);
  }

  private trim(): void {
    this.dropped += Math.max(0, this.tail.length - TAIL_CHARS);
    this.tail = this.tail.slice(-TAIL_CHARS);
  }
}

/** Splits bytes, read as Latin-1, before a character or an escape that the next chunk must finish. */
export function splitUnfinished(bytes: string): [whole: string, unfinished: string] {
  const unfinished = UNFINISHED.exec(bytes.slice(-UNFINISHED_MAX_BYTES))?.[0] ?? "";
  return [bytes.slice(0, bytes.length - unfinished.length), unfinished];
}

export function fromUtf8(bytes: string): string {
  return Buffer.from(bytes, "latin1").toString();
}

/** Text without its colours, in which a line or a block that was redrawn shows only its last state. */
function finalScreen(text: string): string {
  if (!HAS_CONTROLS.test(text)) return text;
  const lines = [""];
  let row = 0;
  /** The cursor has gone back to the start of the line, so what comes next replaces it. */
  let redrawing = false;
  for (const [index, piece] of text.split(CURSOR_MOVE).entries()) {
    const move = index % 2 === 1 ? piece.at(-1) : undefined;
    const count = move ? Number(piece.slice(2, -1)) : 0;
    if (!move) {
      const printed = stripVTControlCharacters(piece);
      if (printed === "") continue;
      lines[row] = (redrawing ? "" : lines[row]) + printed;
      redrawing = false;
    } else if (move === "\n") {
      lines[++row] ??= "";
      redrawing = true;
    } else if (move === "\b") lines[row] = lines[row]?.slice(0, -1) ?? "";
    else if (move === "\r" || move === "G") redrawing ||= count <= 1;
    else if (move === "A" || move === "F") [row, redrawing] = [Math.max(0, row - (count || 1)), true];
    else {
      // Clearing the whole screen (J with a count) is ignored: what it would wipe is not a frame of anything.
      if (move === "J" && count === 0) lines.length = row + 1;
      if (count === 0 ? redrawing : move === "K") lines[row] = "";
    }
  }
  while (lines.length > row + 1 && lines.at(-1) === "" && lines.at(-2) === "") lines.pop();
  return lines.join("\n");
}
