import path from "node:path";
import { DrydockError } from "../../protocol/errors.ts";
import type { Draft } from "../../workspace/draft.ts";

const TYPES: Record<string, string> = {
  html: "text/html",
  htm: "text/html",
  css: "text/css",
  js: "text/javascript",
  mjs: "text/javascript",
  txt: "text/plain",
  json: "application/json",
  xml: "application/xml",
  pdf: "application/pdf",
  wasm: "application/wasm",
  svg: "image/svg+xml",
  png: "image/png",
  jpg: "image/jpeg",
  jpeg: "image/jpeg",
  gif: "image/gif",
  webp: "image/webp",
  avif: "image/avif",
  mp3: "audio/mpeg",
  ogg: "audio/ogg",
  wav: "audio/wav",
  mp4: "video/mp4",
  webm: "video/webm",
  vtt: "text/vtt",
};

export interface DraftFile {
  path: string;
  bytes: Uint8Array;
}

/** A file for code that cannot ask the user, and so gets no secrets. */
export async function readOpenFile(draft: Draft, file: string): Promise<DraftFile> {
  const { path, secret } = await draft.locate(file);
  if (secret) throw new DrydockError("path.secret", `${path} may hold secrets, so it is not given out.`);
  return draft.readBytes(file);
}

/** The URL carries the file's name, which is how an error in a script is traced back to it. */
export function dataUrl({ path: file, bytes }: DraftFile, type = TYPES[path.extname(file).slice(1).toLowerCase()]) {
  const name = encodeURIComponent(file).replace(/['()]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  const body = Buffer.from(bytes).toString("base64");
  return `data:${type ?? "application/octet-stream"};charset=utf-8;name=${name};base64,${body}`;
}
