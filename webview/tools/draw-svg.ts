import { defineJob } from "./runtime/job.ts";
import { rasterize } from "./runtime/rasterize.ts";
import { inFrame } from "./runtime/stage.ts";

export default defineJob("draw-svg", {
  description: "Draw SVG as a PNG.",
  properties: { svg: { type: "string" } },
  run: ({ svg }, { signal }) => inFrame({ signal, code: "svg.invalid" }, rasterize, svg),
});
