import { isUtf8 } from "node:buffer";
import { sameBytes } from "../file-state.ts";

/** The size and order of a file's code units. Every supported encoding but UTF-16 writes CR and LF as single bytes. */
export type Unit = "byte" | "utf16le" | "utf16be";

/** A file taken apart without knowing its encoding, so that it can be split into lines and put together unaltered. */
export interface Frame {
  unit: Unit;
  bom: Uint8Array;
  /** One character for each code unit. */
  raw: string;
  /** The odd last byte of a truncated UTF-16 file. */
  tail: Uint8Array;
}

export const BOMS: Record<Unit, Uint8Array> = {
  byte: Uint8Array.of(0xef, 0xbb, 0xbf),
  utf16le: Uint8Array.of(0xff, 0xfe),
  utf16be: Uint8Array.of(0xfe, 0xff),
};

/** As far as git looks to tell text from binary. */
const SNIFF_BYTES = 8000;

function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function hasBom(bytes: Uint8Array, unit: Unit): boolean {
  return sameBytes(bytes.subarray(0, BOMS[unit].length), BOMS[unit]);
}

function unitsOf(bytes: Uint8Array, unit: Unit): string {
  if (unit === "byte") return bufferOf(bytes).toString("latin1");
  const even = bufferOf(bytes.subarray(0, bytes.length - (bytes.length % 2)));
  return (unit === "utf16be" ? Buffer.from(even).swap16() : even).toString("utf16le");
}

/** Without a BOM, UTF-16 is evident when it reads as mostly ASCII and has no control characters. */
function isEvidently(bytes: Uint8Array, unit: Unit): boolean {
  if (bytes.length < 4 || bytes.length % 2 === 1) return false;
  const sample = unitsOf(bytes.subarray(0, SNIFF_BYTES), unit);
  if (/[^\t\n\f\r -\uffff]/.test(sample)) return false;
  return sample.replace(/[\u0080-\uffff]/g, "").length * 2 > sample.length;
}

/** `hint` settles UTF-16 that has no BOM and is not evident. */
function unitOf(bytes: Uint8Array, hint?: string): Unit {
  const wide = ["utf16le", "utf16be"] as const;
  const marked = wide.find((unit) => hasBom(bytes, unit));
  if (marked) return marked;
  if (!bytes.subarray(0, SNIFF_BYTES).includes(0)) return "byte";
  return wide.find((unit) => isEvidently(bytes, unit)) ?? wide.find((unit) => unit === hint) ?? "byte";
}

/** Whether the file has a NUL near its start. The zero bytes of UTF-16 text do not count. */
export function isBinary(bytes: Uint8Array, hint?: string): boolean {
  return unitsOf(bytes.subarray(0, SNIFF_BYTES), unitOf(bytes, hint)).includes("\0");
}

export function frameOf(bytes: Uint8Array, hint?: string): Frame {
  const unit = unitOf(bytes, hint);
  const start = hasBom(bytes, unit) ? BOMS[unit].length : 0;
  const end = bytes.length - (unit === "byte" ? 0 : bytes.length % 2);
  const raw = unitsOf(bytes.subarray(start, end), unit);
  return { unit, bom: bytes.subarray(0, start), raw, tail: bytes.subarray(end) };
}

/** Most files are valid UTF-8, which needs no frame to come back unaltered. A large one is spared several copies. */
export function readUtf8(bytes: Uint8Array, hint?: string): { bom: Uint8Array; text: string } | undefined {
  if ((hint && !hint.startsWith("utf8")) || unitOf(bytes, hint) !== "byte" || !isUtf8(bytes)) return undefined;
  const bom = bytes.subarray(0, hasBom(bytes, "byte") ? BOMS.byte.length : 0);
  return { bom, text: bufferOf(bytes).toString("utf8", bom.length) };
}

export function bytesOf({ unit, bom, raw, tail }: Frame): Uint8Array {
  const body = Buffer.from(raw, unit === "byte" ? "latin1" : "utf16le");
  return Buffer.concat([bom, unit === "utf16be" ? body.swap16() : body, tail]);
}
