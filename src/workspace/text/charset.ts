import { isUtf8 } from "node:buffer";
import { DrydockError } from "../../protocol/errors.ts";
import type { Frame } from "./frame.ts";

/** Converts between a frame's raw code units and text. Neither direction fails; both may lose characters. */
export interface Charset {
  /** As VS Code's files.encoding spells it. */
  name: string;
  decode(raw: string): string;
  encode(text: string): string;
}

export const REPLACEMENT = "\ufffd";
export const NOT_ASCII = /[\u0080-\uffff]/;

/** Enough of a file's non-ASCII lines to guess from, and little enough to guess in a few milliseconds. */
const SAMPLE_BYTES = 4096;
/** With fewer non-ASCII bytes than this, statistics cannot tell one Latin code page from another. */
const MIN_LATIN_EVIDENCE = 16;
/** How much likelier than Windows-1252 another code page must be, for text that reads well in Windows-1252. */
const WESTERN_BIAS = 1.5;
/** The detector's own threshold is 0.2, which a few short comments do not reach. Below this it is noise. */
const MIN_CONFIDENCE = 0.08;

/** The detector's names for the code pages worth guessing, with VS Code's. Rarer ones need files.encoding. */
const GUESSES: Record<string, string> = {
  cp932: "shiftjis",
  shift_jis: "shiftjis",
  "euc-jp": "eucjp",
  gb18030: "gb18030",
  big5: "cp950",
  cp949: "euckr",
  "euc-kr": "euckr",
  "windows-1250": "windows1250",
  "windows-1251": "windows1251",
  "windows-1252": "windows1252",
  "windows-1253": "windows1253",
  "windows-1254": "windows1254",
  "windows-1255": "windows1255",
  "windows-1256": "windows1256",
  "windows-1257": "windows1257",
  "iso-8859-2": "iso88592",
  "iso-8859-5": "iso88595",
  "iso-8859-7": "iso88597",
  "koi8-r": "koi8r",
  "koi8-u": "koi8u",
  ibm866: "cp866",
  cp874: "windows874",
};
const EAST_ASIAN = ["shiftjis", "gb18030", "eucjp", "euckr", "cp950"];

const HIGH = "[\\u0080-\\uffff]";
/** What other code pages look like when read as Windows-1252: long runs, and signs that prose has no use for. */
const NOT_WESTERN = new RegExp(
  [
    `${HIGH}{4}|${HIGH}{3}\\S${HIGH}{2}|${HIGH}{2}\\S${HIGH}{3}`,
    `(?:(?![«»“”‘’…–—\\u00a0])${HIGH}){3}`,
    "[\\ufffdƒ‚ˆ˜‡‰‹¤¦¨¯¸]|•\\S",
  ].join("|"),
);

export const UTF8: Charset = {
  name: "utf8",
  decode: (raw) => Buffer.from(raw, "latin1").toString("utf8"),
  encode: (text) => Buffer.from(text, "utf8").toString("latin1"),
};

/** A BOM decides, then `hint`, then the content. Valid UTF-8 without a hint loads no code page tables. */
export async function charsetOf(frame: Frame, hint?: string): Promise<Charset> {
  if (frame.unit !== "byte") return { name: frame.unit, decode: (raw) => raw, encode: (text) => text };
  if (frame.bom.length > 0 || hint === "utf8" || hint === "utf8bom") return UTF8;
  if (hint && !hint.startsWith("utf16")) return codePage(hint);
  if (isUtf8(Buffer.from(frame.raw, "latin1"))) return UTF8;
  return isMostlyUtf8(frame.raw) ? UTF8 : guessCodePage(sampleOf(frame.raw));
}

async function codePage(name: string): Promise<Charset> {
  const { default: iconv } = await import("iconv-lite");
  const known: boolean = iconv.encodingExists(name);
  if (!known) {
    throw new DrydockError("text.unknown_encoding", `The encoding "${name}" is not known. Correct files.encoding.`);
  }
  // Single-byte tables give U+FFFD to every unassigned byte, so it would seem to encode, as the last of them.
  const standIn = iconv.encode(REPLACEMENT, name).length === 1 ? "?" : REPLACEMENT;
  return {
    name,
    decode: (raw) => iconv.decode(Buffer.from(raw, "latin1"), name),
    encode: (text) => iconv.encode(text.replaceAll(REPLACEMENT, standIn), name).toString("latin1"),
  };
}

/** Other encodings seldom form valid UTF-8 by chance, so as many good characters as bad ones means damaged UTF-8. */
function isMostlyUtf8(raw: string): boolean {
  const text = UTF8.decode(raw);
  let balance = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code > 0x7f) balance += code === 0xfffd ? -1 : 1;
  }
  return balance >= 0;
}

/** The stretches around non-ASCII bytes: the code between them says nothing about the encoding. */
function sampleOf(raw: string): string {
  let sample = "";
  for (const [stretch] of raw.matchAll(/[A-Za-z ]{0,20}[\x80-\xff][^\r\n]{0,1000}/g)) {
    sample += `${stretch}\n`;
    if (sample.length > SAMPLE_BYTES) break;
  }
  return sample;
}

async function guessCodePage(sample: string): Promise<Charset> {
  const western = await codePage("windows1252");
  const readsWestern = !NOT_WESTERN.test(western.decode(sample));
  const evidence = sample.replace(/[^\x80-\xff]/g, "").length;
  if (readsWestern && evidence < MIN_LATIN_EVIDENCE) return western;

  const { detectAll } = await import("jschardet");
  const ranked = detectAll(Buffer.from(sample, "latin1"), { minimumThreshold: 0 }).flatMap((guess) => {
    const name = GUESSES[guess.encoding?.toLowerCase() ?? ""];
    return name ? [{ name, confidence: guess.confidence }] : [];
  });
  const toBeat = readsWestern ? WESTERN_BIAS * (ranked.find(({ name }) => name === western.name)?.confidence ?? 0) : 0;
  const likely = ranked.filter(({ confidence }) => confidence > Math.max(toBeat, MIN_CONFIDENCE));
  // Decoding without a fault is itself evidence for a double-byte code page, however little text there is.
  const wellFormed = readsWestern ? [] : ranked.filter(({ name }) => EAST_ASIAN.includes(name));
  for (const { name } of [...likely, ...wellFormed]) {
    const charset = await codePage(name);
    const faults = charset.decode(sample).split(REPLACEMENT).length - 1;
    if (faults * 50 <= evidence) return charset;
  }
  return western;
}
