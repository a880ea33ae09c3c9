import { Type } from "@sinclair/typebox";
import { defineTool } from "../tool.ts";

const DEFAULT_LIMIT = 100;
/** Beyond these, a search is a way to read everything. Larger requests are lowered, since their meaning is plain. */
const MAX_LIMIT = 5000;
const MAX_CONTEXT_LINES = 50;
const REGEX_SIGNS = /\\[wsdb.(]|\.[*+]|\w\|\w|^\^|\[[^\]]+-[^\]]+\]/;

export const searchFilesTool = defineTool({
  name: "search_files",
  description: "Find text in files. The query is literal unless regex is set.",
  parameters: Type.Object({
    query: Type.String(),
    path: Type.Optional(Type.String()),
    glob: Type.Optional(Type.String()),
    regex: Type.Optional(Type.Boolean()),
    context_lines: Type.Optional(Type.Integer({ minimum: 0 })),
    limit: Type.Optional(Type.Integer({ minimum: 1 })),
  }),
  effect: "read",
  concurrent: true,
  async run({ query, path, glob, regex, context_lines = 0, limit = DEFAULT_LIMIT }, { draft, signal }) {
    const { lines, more } = await draft.search({
      query,
      path,
      glob,
      regex,
      contextLines: Math.min(context_lines, MAX_CONTEXT_LINES),
      limit: Math.min(limit, MAX_LIMIT),
      signal,
    });
    if (lines.length === 0) {
      const hint = !regex && REGEX_SIGNS.test(query) ? " The query was taken literally; set regex for a pattern." : "";
      return { text: `No matches.${hint}` };
    }
    const shown = lines.map(({ path, line, text, match }) => [path, line, text].join(match ? ":" : "-"));
    if (more) shown.push("[There are more matches. Narrow the search, or raise limit.]");
    return { text: shown.join("\n") };
  },
});
