/** Of a tool's text, this much travels with its item. The rest is fetched when its card is opened. */
export const PREVIEW_CHARS = 2000;
/** Of an edit's diff, this many lines travel with its item. */
export const PREVIEW_LINES = 200;
/** Beyond this, a file is better read by the agent in ranges than pasted into a message. */
export const MAX_ATTACHED_TEXT_BYTES = 1024 * 1024;
export const MAX_ATTACHED_IMAGE_BYTES = 20 * 1024 * 1024;

export const IMAGE_TYPES: Readonly<Record<string, string>> = {
  png: "image/png",
  jpg: "image/jpeg",
  jpeg: "image/jpeg",
  gif: "image/gif",
  webp: "image/webp",
};
