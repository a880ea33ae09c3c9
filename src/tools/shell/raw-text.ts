import { isUtf8 } from "node:buffer";

/** The last private-use block. A stray byte 0xNN stands in text as the character at STAND_IN + 0xNN. */
const STAND_IN = 0x10fe00;
const STAND_INS = /[\u{10fe80}-\u{10feff}]/gu;
/** The same characters as UTF-8, read one character to a byte. */
const ENCODED_STAND_INS = /\xf4\x8f[\xba\xbb][\x80-\xbf]/g;
/** A well-formed multi-byte sequence, or else one stray byte. */
const SEQUENCE =
  /[\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])[\x80-\xbf]|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2}|[\x80-\xff]/g;

/**
 * just-bash's sed, awk and grep work on strings, so on their own they would drop a file's BOM and replace every byte
 * that is not UTF-8. This carries such bytes through one script as stand-in characters, and writes them back.
 */
export class RawText {
  private inUse = false;

  decode(bytes: Buffer): string {
    if (isUtf8(bytes)) return bytes.toString();
    this.inUse = true;
    return bytes
      .toString("latin1")
      .replace(SEQUENCE, (found) =>
        found.length > 1
          ? Buffer.from(found, "latin1").toString()
          : String.fromCodePoint(STAND_IN + found.charCodeAt(0)),
      );
  }

  /** Output that is not UTF-8 never was a string, so what looks like a stand-in there is data. */
  restore(bytes: Buffer): Buffer {
    if (!this.inUse || !isUtf8(bytes)) return bytes;
    const restored = bytes
      .toString("latin1")
      .replace(ENCODED_STAND_INS, (found) =>
        String.fromCharCode((Buffer.from(found, "latin1").toString().codePointAt(0) ?? 0) - STAND_IN),
      );
    return Buffer.from(restored, "latin1");
  }

  readable(text: string): string {
    return this.inUse ? text.replace(STAND_INS, "\ufffd") : text;
  }
}
