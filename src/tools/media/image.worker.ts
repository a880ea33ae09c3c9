import type { PhotonImage } from "@silvia-odwyer/photon-node";
import { imageSize } from "image-size";
import { serveJobs } from "../../platform/worker.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { ImageFormat } from "./formats.ts";
import { onWhite, type Pixels, upright } from "./pixels.ts";

/** Providers scale larger images down themselves, after they have been sent with every request. */
const MAX_SIDE = 1280;
const MAX_BYTES = 1_000_000;
/** A phone's largest photographs. A small file can claim far more, so the header is read before any pixel. */
const MAX_PIXELS = 52_000_000;
/** The last brings even pure noise under the limit. */
const JPEG_QUALITIES = [85, 70, 50, 25];

export interface ImageJob {
  bytes: Uint8Array;
  format: ImageFormat;
}

export interface FittedImage {
  bytes: Uint8Array;
  format: "png" | "jpeg";
}

// Photon looks for its WebAssembly in __dirname, which an ES module lacks. The build puts it beside this file.
Object.assign(globalThis, { __dirname: import.meta.dirname });
const photon = await import("@silvia-odwyer/photon-node").then((module) => module.default);

serveJobs(({ bytes, format }: ImageJob): FittedImage => {
  const { width, height, orientation = 1 } = decoding(format, () => imageSize(bytes));
  if (width * height > MAX_PIXELS) {
    const fault = `The image has ${width} by ${height} pixels, and the limit is ${MAX_PIXELS / 1e6} million`;
    throw new DrydockError("image.too_large", `${fault}. Crop it or scale it down.`);
  }
  const image = decoding(format, () => photon.PhotonImage.new_from_byteslice(bytes));
  const fits = Math.max(width, height) <= MAX_SIDE && bytes.length <= MAX_BYTES && orientation === 1;
  if (fits && (format === "png" || format === "jpeg")) return { bytes, format };
  return encode(upright(scaled(image), orientation), format);
});

function decoding<T>(format: ImageFormat, read: () => T): T {
  try {
    return read();
  } catch {
    const fault = `The ${format.toUpperCase()} image is damaged or incomplete`;
    throw new DrydockError("image.damaged", `${fault}. Save or export it again.`);
  }
}

function scaled(image: PhotonImage): Pixels {
  const factor = Math.min(1, MAX_SIDE / Math.max(image.get_width(), image.get_height()));
  const width = Math.max(1, Math.round(image.get_width() * factor));
  const height = Math.max(1, Math.round(image.get_height() * factor));
  const result = factor < 1 ? photon.resize(image, width, height, photon.SamplingFilter.Triangle) : image;
  return { data: result.get_raw_pixels(), width, height };
}

/** PNG keeps the text of a screenshot sharp, so it is tried first for all but photographs. */
function encode(pixels: Pixels, source: ImageFormat): FittedImage {
  const imageOf = ({ data, width, height }: Pixels) => new photon.PhotonImage(data, width, height);
  const png = source === "jpeg" ? undefined : imageOf(pixels).get_bytes();
  if (png && png.length <= MAX_BYTES) return { bytes: png, format: "png" };
  const opaque = imageOf(onWhite(pixels));
  for (const quality of JPEG_QUALITIES) {
    const bytes = opaque.get_bytes_jpeg(quality);
    if (bytes.length <= MAX_BYTES) return { bytes, format: "jpeg" };
  }
  throw new DrydockError("image.too_large", "The image cannot be brought under 1 MB. Crop it or scale it down.");
}
