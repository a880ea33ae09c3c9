import { defineJob } from "./runtime/job.ts";

/** The longest side that an image keeps on its way to a model. */
const SIDE = 1280;

export default defineJob("draw-pdf", {
  description: "Draw a page of a PDF as a PNG.",
  properties: { pdf: { type: "string" }, page: { type: "integer" } },
  async run({ pdf, page: number }, { signal }) {
    const { drawPage } = await import("./runtime/pdf-page.ts");
    return { png: await drawPage(pdf, number, SIDE, signal) };
  },
});
