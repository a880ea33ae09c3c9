import path from "node:path";
import { DrydockError } from "../../protocol/errors.ts";
import type { ImageRef } from "../../protocol/events.ts";
import { hashOf } from "../../storage/blobs.ts";
import { writeAtomic } from "../../storage/files.ts";
import { MAX_FILE_BYTES } from "../../workspace/limits.ts";
import { decoderThread } from "./decoder-thread.ts";
import { type ImageFormat, sniffImage } from "./formats.ts";
import type { FittedImage, ImageJob } from "./image.worker.ts";

const DECODED: ImageFormat[] = ["png", "jpeg", "gif", "webp", "bmp"];

/** A decoded photograph takes hundreds of megabytes, so images take turns. */
const decoder = decoderThread("image");

/**
 * The one way for an image into a chat. What is stored is a sound PNG or JPEG, small enough for every provider.
 * Throws `image.unsupported`, `image.too_large` or `image.damaged`.
 */
export async function storeImage(bytes: Uint8Array, outputDir: string): Promise<ImageRef> {
  const format = sniffImage(bytes);
  if (!format || !DECODED.includes(format)) {
    const fault = format
      ? `${format.toUpperCase()} images cannot be read`
      : "This is not a PNG, JPEG, GIF, WebP or BMP image";
    throw new DrydockError("image.unsupported", `${fault}. Convert it to PNG or JPEG.`);
  }
  if (bytes.length > MAX_FILE_BYTES) {
    throw new DrydockError(
      "image.too_large",
      `The image is over ${MAX_FILE_BYTES / 2 ** 20} MB. Crop it or scale it down.`,
    );
  }
  const fitted = await decoder.run<FittedImage>({ bytes, format } satisfies ImageJob);
  const name = `${hashOf(fitted.bytes).slice(0, 16)}.${fitted.format}`;
  await writeAtomic(path.join(outputDir, name), fitted.bytes);
  return { path: `@output/${name}`, mimeType: `image/${fitted.format}` };
}
