import path from "node:path";
import { messageOf } from "../protocol/errors.ts";
import { hashOf } from "../storage/blobs.ts";
import { writeAtomic } from "../storage/files.ts";
import { storedPrefix } from "./web/as-data.ts";

/** Code and JSON come close to this. Prose is lighter, so estimates err on the safe side. */
export const CHARS_PER_TOKEN = 3;
const MAX_RESULT_CHARS = 30_000;
const NOTE_CHARS = 200;

/** How long one result may be: 30,000 characters, or a quarter of the window. */
export function resultLimit(contextWindow: number): number {
  return Math.min(MAX_RESULT_CHARS, Math.floor((contextWindow / 4) * CHARS_PER_TOKEN));
}

/** A text over the limit goes to `@output/`, and its head and tail stand for it. */
export async function spill(text: string, limit: number, outputDir: string): Promise<string> {
  if (text.length <= limit) return text;
  // Named by content, so that a repeated call gives the very same result and is seen to be a loop.
  const name = `${storedPrefix(text)}${hashOf(text).slice(0, 12)}.txt`;
  const where = await writeAtomic(path.join(outputDir, name), text).then(
    () => `The whole text is in @output/${name}: search it, or read a range.`,
    (error) => `They could not be stored: ${messageOf(error)}`,
  );
  return elide(text, limit, where);
}

/** The head and tail of a text, in about `limit` characters. */
export function elide(text: string, limit: number, remark = ""): string {
  if (text.length <= limit) return text;
  const half = Math.max(1, Math.floor((limit - (remark ? NOTE_CHARS : 0)) / 2));
  const gap = `[${text.length - 2 * half} characters are left out here.${remark && ` ${remark}`}]`;
  return `${text.slice(0, half)}\n${gap}\n${text.slice(-half)}`.toWellFormed();
}
