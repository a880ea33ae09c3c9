/**
 * Text is budgeted in UTF-8 bytes, which follow tokens across scripts as characters do not. Three bytes are about one
 * token of code or JSON, and one Japanese, Chinese, Korean, Thai or Hindi character. Prose in Latin or Cyrillic letters
 * is lighter, so estimates err on the safe side.
 */
export const BYTES_PER_TOKEN = 3;

export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}
