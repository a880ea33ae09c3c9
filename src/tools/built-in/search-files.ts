import { Type } from "@sinclair/typebox";
import { isSmallWindow } from "../../library/small-window.ts";
import { unlessRefused } from "../../workspace/draft/view.ts";
import { realSpelling } from "../../workspace/find/look-alikes.ts";
import { isNotebookPath } from "../../workspace/notebook/notebook.ts";
import { isSecret } from "../../workspace/paths/special-names.ts";
import { isBinary } from "../../workspace/text/codec.ts";
import { defineTool, type ToolContext } from "../tool.ts";
import { asDataIfStored } from "../web/as-data.ts";
import { describeSkipped, someOf } from "./list-files.ts";
import { looseSearch } from "./loose-search.ts";

const DEFAULT_LIMIT = 100;
/** Beyond these, a search is a way to read everything. Larger requests are lowered, since their meaning is plain. */
const MAX_LIMIT = 5000;
const MAX_CONTEXT_LINES = 50;
/** How many entries are gone through after a miss, to say what the search left out. */
const MAX_SURVEYED = 3000;
const PACKED_TEXT = /\.(pdf|docx?|xlsx?|pptx?|od[tsp]|epub|zip|jar|gz|tgz|xz|zst|sqlite3?|db|parquet)$/i;
const REGEX_SIGNS = /\\[wsdb.(]|\.[*+]|\w\|\w|^\^|\[[^\]]+-[^\]]+\]/;

export const searchFilesTool = defineTool({
  name: "search_files",
  label: {
    icon: "search",
    doing: "Searching for",
    done: "Searched for",
    subject: ["query"],
    explores: ["search", "searches"],
  },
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
  async run({ query, path: given = "", glob, regex, context_lines = 0, limit = DEFAULT_LIMIT }, context) {
    const { draft, signal } = context;
    const path = await realSpelling(draft, given);
    const { lines, more, unreadable } = await draft.search({
      query,
      path,
      glob,
      regex,
      contextLines: Math.min(context_lines, MAX_CONTEXT_LINES),
      limit: Math.min(limit, MAX_LIMIT),
      signal,
    });
    const notes = unreadable ? ["[Some files or folders could not be read.]"] : [];
    if (lines.length === 0) {
      if (more) return { text: "The search ended early, with no match so far. Narrow it with path or glob." };
      const miss = regex ? "No matches." : await afterMiss({ query, path, glob }, context);
      return { text: [miss, ...(await notSearched({ path, glob }, context)), ...notes].join("\n") };
    }
    const shown = lines.map(({ path, line, text, match }) => [path, line, text].join(match ? ":" : "-"));
    if (more) shown.push("[There are more matches. Narrow the search, or raise limit.]");
    const paths = lines.map((line) => line.path);
    return { text: asDataIfStored(paths, [...shown, ...notes].join("\n")) };
  },
});

/** The same for any query, so that it tells nothing of what a secret or hidden file holds. */
async function notSearched(where: { path: string; glob?: string }, { draft, signal }: ToolContext): Promise<string[]> {
  const { entries, skipped, more } = await draft.list({ ...where, limit: MAX_SURVEYED, signal });
  const files = entries.filter(({ directory }) => !directory).map(({ path }) => path);
  const [only] = files.length === 1 ? files.filter((file) => !isSecret(file)) : [];
  const sole = only === undefined ? undefined : await draft.readBytes(only).catch(unlessRefused);
  const binary = someOf(sole && isBinary(sole.bytes) ? files : files.filter((file) => PACKED_TEXT.test(file)));
  const secrets = someOf(files.filter(isSecret));
  return [
    where.glob && files.length === 0 ? `[No file matches the glob ${where.glob}.]` : "",
    ...describeSkipped(skipped),
    secrets && `[Not searched, as they may hold secrets: ${secrets}.]`,
    binary && `[Binary files are not searched: ${binary}.]`,
    files.some(isNotebookPath) ? "[Notebooks are searched as cells, with their outputs shortened.]" : "",
    more ? "[Ignored files, links, secrets and binary files in deeper folders were not searched.]" : "",
  ].filter(Boolean);
}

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
