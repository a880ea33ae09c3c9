import { isUtf8 } from "node:buffer";

// just-bash turns data into strings in most programs, substitutions and groups, which would damage any byte that is
// not UTF-8. So inside the shell each such byte is a private-use character, from U+10FE80 to U+10FEFF.

/** How the UTF-8 of every stand-in begins. The next two bytes hold the byte that it stands for. */
const LEAD = Buffer.from([0xf4, 0x8f]);
const STAND_INS = /[\u{10fe80}-\u{10feff}]/gu;

/** Valid UTF-8 from which `withoutStandIns` gives these bytes back. */
export function withStandIns(bytes: Buffer): Buffer {
  if (isUtf8(bytes) && !bytes.includes(LEAD)) return bytes;
  const text = Buffer.allocUnsafe(bytes.length * 4);
  let length = 0;
  for (let at = 0; at < bytes.length; ) {
    // A real character that looks like a stand-in is taken byte by byte, so that it comes back too.
    const end = at + (isStandIn(bytes, at) ? 0 : characterLength(bytes, at));
    if (end > at) while (at < end) text[length++] = bytes[at++] ?? 0;
    else {
      const byte = bytes[at++] ?? 0;
      length = text.writeUInt32BE(0xf48fb880 + ((byte >> 6) << 8) + (byte & 0x3f), length);
    }
  }
  return text.subarray(0, length);
}

export function withoutStandIns(text: Buffer): Buffer {
  if (!text.includes(LEAD) || !isUtf8(text)) return text;
  const bytes = Buffer.allocUnsafe(text.length);
  let length = 0;
  for (let at = 0; at < text.length; at++) {
    if (isStandIn(text, at)) {
      at += 3;
      bytes[length++] = (((text[at - 1] ?? 0) & 3) << 6) | ((text[at] ?? 0) & 0x3f);
    } else bytes[length++] = text[at] ?? 0;
  }
  return bytes.subarray(0, length);
}

/** For showing: a byte that is not text becomes U+FFFD. */
export function readable(text: string): string {
  return text.search(STAND_INS) < 0 ? text : withoutStandIns(Buffer.from(text)).toString();
}

function isStandIn(bytes: Buffer, at: number): boolean {
  return bytes[at] === 0xf4 && bytes[at + 1] === 0x8f && ((bytes[at + 2] ?? 0) & 0xfe) === 0xba;
}

/** 0 if no well-formed character starts there. */
function characterLength(bytes: Buffer, at: number): number {
  const first = bytes[at] ?? 0;
  if (first < 0x80) return 1;
  if (first < 0xc2 || ((bytes[at + 1] ?? 0) & 0xc0) !== 0x80) return 0;
  const length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  return length === 2 || isUtf8(bytes.subarray(at, at + length)) ? length : 0;
}
