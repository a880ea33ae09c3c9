const IMAGES = {
  png: /^\x89PNG\r\n/,
  jpeg: /^\xff\xd8\xff/,
  gif: /^GIF8[79]a/,
  webp: /^RIFF.{4}WEBP/s,
  bmp: /^BM.{4}\0{4}/s,
  heic: /^.{4}ftyp(hei[cxms]|m[is]f1)/s,
  avif: /^.{4}ftypavi[fs]/s,
  tiff: /^(II\*\0|MM\0\*)/,
};
export type ImageFormat = keyof typeof IMAGES;

const RECORDINGS = {
  audio: /\.(mp3|wav|flac|og[ga]|opus|m4a|aac|aiff?|wma|midi?)$/i,
  video: /\.(mp4|m4v|mov|webm|mkv|avi|mpe?g|wmv|ogv|flv)$/i,
};

/** Readers accept this much junk before a PDF's header. */
const PDF_HEADER_BYTES = 1024;

const headOf = (bytes: Uint8Array, length: number) => Buffer.from(bytes.subarray(0, length)).toString("latin1");

/** Goes by content, since names and declared types are often wrong. */
export function sniffImage(bytes: Uint8Array): ImageFormat | undefined {
  const head = headOf(bytes, 12);
  return (Object.keys(IMAGES) as ImageFormat[]).find((format) => IMAGES[format].test(head));
}

export function isPdf(bytes: Uint8Array): boolean {
  return /%PDF-\d/.test(headOf(bytes, PDF_HEADER_BYTES));
}

/** Goes by name, since most recordings are too large to be read. */
export function recordingKind(path: string): "audio" | "video" | undefined {
  return (["audio", "video"] as const).find((kind) => RECORDINGS[kind].test(path));
}

/** What a model gets in place of a recording. */
export function recordingNote(kind: "audio" | "video", what: string): string {
  return `[The ${kind} ${what} is left out: only text and images can be passed to the model.]`;
}
