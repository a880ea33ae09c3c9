import { hash } from "node:crypto";

const DIGITS = 8;
const SUFFIX_LENGTH = ',"sum":""}'.length + DIGITS;

/** Adds a last field, `sum`, to the JSON of an object that has fields. */
export function withChecksum(json: string): string {
  return `${json.slice(0, -1)},"sum":"${hash("sha256", json).slice(0, DIGITS)}"}`;
}

/**
 * Checks the object that `json` parsed to, and takes the checksum out of it. What version 0.1.0 wrote has none, and
 * can be judged only by its shape.
 */
export function verifyChecksum(json: string, parsed: Record<string, unknown>): "good" | "bad" | "absent" {
  if (!("sum" in parsed)) return "absent";
  delete parsed.sum;
  const line = json.trimEnd();
  return withChecksum(`${line.slice(0, -SUFFIX_LENGTH)}}`) === line ? "good" : "bad";
}
