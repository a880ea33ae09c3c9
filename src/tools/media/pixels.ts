/** Four bytes a pixel, RGBA, by rows. */
export interface Pixels {
  data: Uint8Array;
  width: number;
  height: number;
}

/** Applies an Exif orientation (1 to 8), which would be lost with the rest of the metadata. */
export function upright(pixels: Pixels, orientation: number): Pixels {
  if (orientation < 2 || orientation > 8) return pixels;
  const transposed = orientation >= 5;
  const mirrored = [2, 3, 6, 7].includes(orientation);
  const flipped = [3, 4, 7, 8].includes(orientation);
  const [width, height] = transposed ? [pixels.height, pixels.width] : [pixels.width, pixels.height];
  const source = new Uint32Array(pixels.data.slice().buffer);
  const target = source.map((_, index) => {
    const [column, row] = [index % width, Math.floor(index / width)];
    const [x, y] = [mirrored ? width - 1 - column : column, flipped ? height - 1 - row : row];
    return source[transposed ? x * pixels.width + y : y * pixels.width + x] ?? 0;
  });
  return { data: new Uint8Array(target.buffer), width, height };
}

/** JPEG has no transparency, and what was transparent would turn black. */
export function onWhite(pixels: Pixels): Pixels {
  const data = pixels.data.map((value, index) => {
    const alpha = (pixels.data[index | 3] ?? 255) / 255;
    return index % 4 === 3 ? 255 : Math.round(value * alpha + 255 * (1 - alpha));
  });
  return { ...pixels, data };
}
