import fs from "node:fs/promises";
import path from "node:path";
import { PDFiumLibrary } from "@hyzyla/pdfium";
import { serveJob } from "../media/in-worker.ts";

/** The longest side that an image keeps on its way to a model. */
const SIDE = 1280;

export interface PageJob {
  bytes: Uint8Array;
  /** From 1. */
  page: number;
}

// The build puts both libraries' WebAssembly beside this file. Photon looks for its own in __dirname.
Object.assign(globalThis, { __dirname: import.meta.dirname });
const photon = await import("@silvia-odwyer/photon-node").then((module) => module.default);

// pdf.js, which extracts the text, can draw only on a canvas, and Node has none.
await serveJob(async ({ bytes, page: number }: PageJob): Promise<Uint8Array> => {
  const wasmBinary = await fs.readFile(path.join(import.meta.dirname, "pdfium.wasm"));
  const pdf = await (await PDFiumLibrary.init({ wasmBinary })).loadDocument(bytes);
  const page = pdf.getPage(number - 1);
  const { originalWidth, originalHeight } = page.getOriginalSize();
  const scale = SIDE / Math.max(originalWidth, originalHeight);
  const { data, width, height } = await page.render({ scale, render: "bitmap", colorSpace: "RGBA" });
  return new photon.PhotonImage(data, width, height).get_bytes();
});
