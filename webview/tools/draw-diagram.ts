import { defineJob } from "./runtime/job.ts";
import { rasterize } from "./runtime/rasterize.ts";
import { inFrame } from "./runtime/stage.ts";

declare const mermaid: {
  initialize(config: object): void;
  render(id: string, source: string): Promise<{ svg: string; diagramType: string }>;
};

/** Runs in a frame that has Mermaid. */
async function layOut(source: string): Promise<{ svg: string; type: string }> {
  mermaid.initialize({ startOnLoad: false, securityLevel: "strict", suppressErrorRendering: true });
  const { svg, diagramType } = await mermaid.render("diagram", source).catch((error: Error) => {
    if (error.name !== "UnknownDiagramError") throw new Error(`The diagram is not valid. ${error.message}`);
    throw new Error(
      "Start with a kind of diagram, such as flowchart TD, sequenceDiagram, classDiagram, stateDiagram-v2, erDiagram, gantt or pie. Mindmaps and architecture diagrams are not available; use a flowchart.",
    );
  });
  // Mermaid writes HTML, whose <br> and &nbsp; an SVG file may not hold.
  document.body.innerHTML = svg;
  return { svg: new XMLSerializer().serializeToString(document.body.firstChild ?? document.body), type: diagramType };
}

export default defineJob("draw-diagram", {
  description: "Check a Mermaid diagram, and draw it as a PNG.",
  properties: { source: { type: "string" } },
  async run({ source }, { signal }) {
    const { default: library } = await import("@mermaid-js/tiny/dist/mermaid.tiny.js");
    const { svg, type } = await inFrame({ signal, code: "diagram.invalid", library }, layOut, source);
    return { ...(await inFrame({ signal, code: "diagram.invalid" }, rasterize, svg)), type };
  },
});
