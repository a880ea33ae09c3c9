import { Type } from "@sinclair/typebox";
import { isSmallWindow } from "../../library/small-window.ts";
import { defineTool, type ToolContext } from "../tool.ts";
import { asDataIfStored } from "../web/as-data.ts";
import { looseSearch } from "./loose-search.ts";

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
  async run({ query, path, glob, regex, context_lines = 0, limit = DEFAULT_LIMIT }, context) {
    const { draft, signal } = context;
    const { lines, more } = await draft.search({
      query,
      path,
      glob,
      regex,
      contextLines: Math.min(context_lines, MAX_CONTEXT_LINES),
      limit: Math.min(limit, MAX_LIMIT),
      signal,
    });
    if (lines.length === 0) return { text: regex ? "No matches." : await afterMiss({ query, path, glob }, context) };
    const shown = lines.map(({ path, line, text, match }) => [path, line, text].join(match ? ":" : "-"));
    if (more) shown.push("[There are more matches. Narrow the search, or raise limit.]");
    const paths = lines.map((line) => line.path);
    return { text: asDataIfStored(paths, shown.join("\n")) };
  },
});

async function afterMiss(
  search: { query: string; path?: string; glob?: string },
  context: ToolContext,
): Promise<string> {
  const { draft, signal, contextWindow } = context;
  const hint = await hintFor(search.query, context);
  if (hint || !isSmallWindow(contextWindow)) return `No matches.${hint}`;
  // A small model writes queries as for a search engine, and after a miss it gives up or makes the result up.
  const near = await looseSearch(draft, { ...search, signal });
  if (near.length === 0) return "No matches.";
  return `No exact matches. These lines hold some of the words:\n${asDataIfStored(near, near.join("\n"))}`;
}

/** Models search for a pattern without saying so, and for a file by its name. */
async function hintFor(query: string, { draft, nameOf }: ToolContext): Promise<string> {
  const place = await draft.locate(query).catch(() => undefined);
  if (place?.stat?.kind === "file")
    return ` This tool looks inside files. To see ${place.path}, call ${nameOf("read_file")}.`;
  return REGEX_SIGNS.test(query) ? " The query was taken literally; set regex for a pattern." : "";
}
