import { Type } from "@sinclair/typebox";
import type { Feature } from "../../chat/feature.ts";
import type { Preview } from "../../tools/providers/preview/preview.ts";
import { defineTool } from "../../tools/tool.ts";

/** The decoder and the renderer keep their own time. */
const pdfTool = { effect: "read", onlyIfNamed: true, timeoutMs: Number.POSITIVE_INFINITY } as const;

/** Only a profile that names these tools and rules gets them, and their code is loaded at the first use. */
export const specialists = (preview: Preview): Feature => ({
  rules: {
    "cited-lines": async (options) => (await import("./cited-lines.ts")).citedLines(options),
    "cited-pages": async (options) => (await import("./cited-pages.ts")).citedPages(options),
    "files-made": async (options) => (await import("./files-made.ts")).filesMade(options),
    "render-seen": async (options) => (await import("./render-seen.ts")).renderSeen(options),
  },
  tools: [
    defineTool({
      name: "pdf_search",
      description: "Find a word or phrase in a PDF. Gives the pages, and the text around each match.",
      parameters: Type.Object({ path: Type.String(), query: Type.String() }),
      ...pdfTool,
      run: async (args, context) => (await import("./pdf-tools.ts")).pdfSearch(args, context),
    }),
    defineTool({
      name: "pdf_page",
      description: "See one page of a PDF (from 1) as an image: for a figure, a table, a formula or a scan.",
      parameters: Type.Object({ path: Type.String(), page: Type.Integer({ minimum: 1 }) }),
      ...pdfTool,
      run: async (args, context) => (await import("./pdf-tools.ts")).pdfPage(args, context, await preview.renderer()),
    }),
  ],
});
