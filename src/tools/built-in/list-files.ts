import { Type } from "@sinclair/typebox";
import { defineTool } from "../tool.ts";

const MAX_ENTRIES = 500;

export const listFilesTool = defineTool({
  name: "list_files",
  description: "List files and folders.",
  parameters: Type.Object({
    path: Type.Optional(Type.String()),
    glob: Type.Optional(Type.String()),
    depth: Type.Optional(Type.Integer({ minimum: 1 })),
  }),
  effect: "read",
  concurrent: true,
  async run({ path, glob, depth }, { draft, signal }) {
    const { entries, more } = await draft.list({ path, glob, depth, limit: MAX_ENTRIES, signal });
    if (entries.length === 0) return { text: glob ? `No files match ${glob}.` : "There are no files here." };
    const lines = entries.map((entry) => (entry.directory ? `${entry.path}/` : entry.path));
    if (more) lines.push(`[Only the first ${entries.length}. Narrow it with path, glob or depth.]`);
    return { text: lines.join("\n") };
  },
});
