import type { Picture } from "../../../src/protocol/preview.ts";

/** Runs in a frame. It draws SVG as an image, so no script in it runs. The size reported is the drawing's own. */
export async function rasterize(source: string): Promise<Picture> {
  const [longestSide, smallestLongSide] = [1280, 512];
  const parsed = new DOMParser().parseFromString(source, "image/svg+xml");
  const fault = parsed.querySelector("parsererror");
  if (fault) throw new Error(`It is not well-formed XML: ${(fault.querySelector("div") ?? fault).textContent?.trim()}`);
  const svg = parsed.documentElement;
  if (!(svg instanceof SVGSVGElement)) {
    throw new Error('Its root must be <svg xmlns="http://www.w3.org/2000/svg">, or no viewer will show it.');
  }

  const stated = (side: "width" | "height") =>
    /^\s*[\d.]+(px|pt|pc|mm|cm|in)?\s*$/.test(svg.getAttribute(side) ?? "") ? svg[side].baseVal.value : 0;
  const box = svg.viewBox.baseVal;
  const ratio = box?.width && box.height ? box.width / box.height : undefined;
  const width = stated("width") || (ratio && stated("height") * ratio) || box?.width || 300;
  const height = stated("height") || (ratio ? width / ratio : 150);
  if (!ratio) svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const long = Math.max(width, height);
  const scale = Math.min(longestSide, Math.max(smallestLongSide, long * 2)) / long;

  const canvas = document.createElement("canvas");
  canvas.width = Math.max(1, Math.round(width * scale));
  canvas.height = Math.max(1, Math.round(height * scale));
  svg.setAttribute("width", String(canvas.width));
  svg.setAttribute("height", String(canvas.height));
  svg.style.maxWidth = "none";
  const image = new Image();
  await new Promise((resolve, reject) => {
    image.onload = resolve;
    image.onerror = () => reject(new Error("The browser could not draw it."));
    image.src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
  });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  if (!context) throw new Error("The browser has no canvas.");
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  return {
    png: canvas.toDataURL("image/png").split(",")[1] ?? "",
    width: Math.round(width),
    height: Math.round(height),
    blank: context.getImageData(0, 0, canvas.width, canvas.height).data.every((byte) => byte === 255),
  };
}
