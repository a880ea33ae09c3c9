import path from "node:path";
import { BYTES_PER_TOKEN } from "../models/tokens.ts";
import { messageOf } from "../protocol/errors.ts";
import { hashOf } from "../storage/blobs.ts";
import { writeAtomic } from "../storage/files.ts";
import { storedPrefix } from "./web/as-data.ts";

const MAX_RESULT_BYTES = 30_000;
const NOTE_BYTES = 200;

/** How long one result may be: 30,000 bytes, or a quarter of the window. */
export function resultLimit(contextWindow: number): number {
  return Math.min(MAX_RESULT_BYTES, Math.floor((contextWindow / 4) * BYTES_PER_TOKEN));
}

/** A text over the limit goes to `@output/`, and its head and tail stand for it. */
export async function spill(text: string, limit: number, outputDir: string): Promise<string> {
  if (Buffer.byteLength(text) <= limit) return text;
  // Named by content, so that a repeated call gives the very same result and is seen to be a loop.
  const name = `${storedPrefix(text)}${hashOf(text).slice(0, 12)}.txt`;
  const where = await writeAtomic(path.join(outputDir, name), text).then(
    () => `The whole text is in @output/${name}: search it, or read a range.`,
    (error) => `They could not be stored: ${messageOf(error)}`,
  );
  return elide(text, limit, where);
}

/** The head and tail of a text, in about `limit` bytes. */
export function elide(text: string, limit: number, remark = ""): string {
  if (Buffer.byteLength(text) <= limit) return text;
  const half = Math.max(1, Math.floor((limit - (remark ? NOTE_BYTES : 0)) / 2));
  const head = Buffer.from(text.slice(0, half))
    .subarray(0, half)
    .toString()
    .replace(/\ufffd$/, "");
  const tail = Buffer.from(text.slice(-half))
    .subarray(-half)
    .toString()
    .replace(/^\ufffd{1,3}/, "");
  const gap = `[${text.length - head.length - tail.length} characters are left out here.${remark && ` ${remark}`}]`;
  return `${head}\n${gap}\n${tail}`;
}

/** For a reader whose limit is in characters: lowers that limit until the text that it gives fits `limit` bytes. */
export async function readWithin<T extends { text: string }>(
  limit: number,
  read: (chars: number) => Promise<T>,
): Promise<T> {
  for (let chars = limit; ; ) {
    const part = await read(chars);
    const [length, bytes] = [Math.min(chars, part.text.length), Buffer.byteLength(part.text)];
    if (bytes <= limit || bytes === part.text.length || length <= 1) return part;
    chars = Math.max(1, Math.floor((length * limit) / bytes));
  }
}
