import path from "node:path";
import { DrydockError } from "../../protocol/errors.ts";
import type { ImageRef } from "../../protocol/events.ts";
import { hashOf } from "../../storage/blobs.ts";
import { writeAtomic } from "../../storage/files.ts";

const SIGNATURES = { png: /^\x89PNG\r\n/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8[79]a/, webp: /^RIFF.{4}WEBP/s };

/** The MIME type of an image that providers accept. */
export function sniffImage(bytes: Uint8Array): string | undefined {
  const head = Buffer.from(bytes.subarray(0, 12)).toString("latin1");
  const format = Object.entries(SIGNATURES).find(([, signature]) => signature.test(head))?.[0];
  return format && `image/${format}`;
}

/** The one way for an image into a chat. */
export async function storeImage(bytes: Uint8Array, outputDir: string): Promise<ImageRef> {
  const mimeType = sniffImage(bytes);
  if (!mimeType) throw new DrydockError("image.unsupported", "This is not a PNG, JPEG, GIF or WebP image.");
  const name = `${hashOf(bytes).slice(0, 16)}.${mimeType.slice("image/".length)}`;
  await writeAtomic(path.join(outputDir, name), bytes);
  return { path: `@output/${name}`, mimeType };
}
