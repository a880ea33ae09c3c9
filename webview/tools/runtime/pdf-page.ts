import { getDocumentProxy, registerImageDecoders } from "unpdf";

/** Takes and returns base64. Nothing in the file runs: pdf.js only draws it on a canvas. */
export async function drawPage(base64: string, number: number, longestSide: number, signal: AbortSignal) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
  registerImageDecoders();
  // The panel's policy allows no WebAssembly, so scans go through the decoders that are plain JavaScript.
  const pdf = await getDocumentProxy(bytes, { verbosity: 0, useWasm: false });
  const close = () => void pdf.loadingTask.destroy();
  signal.addEventListener("abort", close);
  try {
    const page = await pdf.getPage(number);
    const { width, height } = page.getViewport({ scale: 1 });
    const viewport = page.getViewport({ scale: longestSide / Math.max(width, height) });
    const canvas = document.createElement("canvas");
    [canvas.width, canvas.height] = [Math.max(1, Math.round(viewport.width)), Math.max(1, Math.round(viewport.height))];
    // Drawing for display waits for animation frames, which a hidden panel never gets.
    await page.render({ canvas, viewport, intent: "print" }).promise;
    return canvas.toDataURL("image/png").split(",")[1] ?? "";
  } finally {
    signal.removeEventListener("abort", close);
    close();
  }
}
