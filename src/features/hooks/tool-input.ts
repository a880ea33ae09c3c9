// A call as Claude Code would describe it to a hook, and the way back for a hook that changes it.

import ignore from "ignore";
import { CLAUDE_TOOLS } from "../../library/claude-tools.ts";
import type { Hook } from "../../library/hooks.ts";
import type { ToolCall } from "../../protocol/events.ts";
import { isRecord } from "../../protocol/schema.ts";
import type { ToolContext, ToolEntry } from "../../tools/tool.ts";
import { unlessRefused } from "../../workspace/draft/view.ts";
import { realSpelling } from "../../workspace/find/look-alikes.ts";
import { isNotebookPath } from "../../workspace/notebook/notebook.ts";
import { parsePatch } from "../../workspace/text/patch.ts";
import { escapeRegex } from "../../workspace/text/regex.ts";

type Args = Record<string, unknown>;

/** Claude Code's name for each of Drydock's parameters, where the two differ. */
const PARAMETERS: Record<string, Record<string, string>> = {
  Read: { path: "file_path", start_line: "offset", line_count: "limit" },
  Write: { path: "file_path" },
  Edit: { path: "file_path", old_text: "old_string", new_text: "new_string" },
  Grep: { query: "pattern" },
  Glob: { glob: "pattern" },
  Bash: { background: "run_in_background" },
  Task: { task: "prompt" },
};

/** One thing that a call does. A patch or a list of edits is several. */
export interface ToolUse {
  /** What a matcher may call it. The hook is given the first. */
  names: string[];
  input: Args;
  /** Canonical. */
  path?: string;
  /** The call's arguments with the hook's `updatedInput`. Absent if that cannot be put back. */
  update?(args: Args, input: Args): Args;
}

export async function usesOf({ args }: ToolCall, entry: ToolEntry, context: ToolContext): Promise<ToolUse[]> {
  const { tool, source } = entry;
  const use = async (name: string, given: Args, update?: ToolUse["update"]): Promise<ToolUse> => {
    const aliases = Object.keys(CLAUDE_TOOLS).filter((alias) => CLAUDE_TOOLS[alias]?.includes(name));
    // Some of the tools that count as Bash in a list of limits run no command that the model wrote.
    const claude = aliases[0] === "Bash" && typeof given.command !== "string" ? [] : aliases;
    const renamed = PARAMETERS[claude[0] ?? ""] ?? {};
    const place = claude.length > 0 && typeof given.path === "string" ? await placeOf(given.path, context) : undefined;
    const input = rename({ ...given, ...(place && { path: place.absolute }) }, renamed);
    const back = Object.fromEntries(Object.entries(renamed).map(([own, theirs]) => [theirs, own]));
    const notebook = isNotebookPath(place?.path ?? "") && tool.effect === "draft" ? ["NotebookEdit"] : [];
    const names = [...claude, ...notebook, entry.name];
    return { names, input, path: place?.path, update: update && ((old, next) => update(old, rename(next, back))) };
  };
  const merge = (old: Args, next: Args) => ({ ...old, ...next });

  if (tool.source && tool.name.startsWith(`${source}_`)) {
    const name = `mcp__${source}__${tool.name.slice(source.length + 1)}`;
    return [{ names: [name, entry.name], input: args, update: merge }];
  }
  if (tool.variantOf && typeof args.input === "string") {
    const uses = parsePatch(args.input).flatMap((file) => {
      if (file.kind !== "update")
        return use("write_file", { path: file.path, content: file.kind === "add" ? file.content : "" });
      const [old_text, new_text] = [file.hunks.map(({ oldText }) => oldText), file.hunks.map(({ newText }) => newText)];
      const change = { old_text: old_text.join("\n"), new_text: new_text.join("\n") };
      return [file.path, file.moveTo ?? []].flat().map((path) => use("edit_file", { path, ...change }));
    });
    return Promise.all(uses);
  }
  if (!Array.isArray(args.edits)) return [await use(tool.name, args, merge)];
  return Promise.all(
    args.edits.filter(isRecord).map((edit, index) =>
      use(tool.name, { path: args.path, ...edit }, (old, { path = old.path, ...next }) => ({
        path,
        edits: [old.edits].flat().with(index, merge(edit, next)),
      })),
    ),
  );
}

/** Committing and finishing are Drydock's own, so a hook for every tool does not run on them. */
export function matches({ matcher, condition }: Hook, use: ToolUse, { tool }: ToolEntry): boolean {
  if (tool.effect === "control" && (!matcher || matcher.test(""))) return false;
  if (matcher && !use.names.some((name) => matcher.test(name))) return false;
  const [, name, pattern] = /^\s*([\w-]+)(?:\((.*)\))?\s*$/s.exec(condition ?? "") ?? [];
  if (!name) return true;
  // As in Claude Code's permission rules, Edit stands for every tool that writes a file.
  if (!use.names.includes(name) && !(name === "Edit" && use.names.includes("Write"))) return false;
  if (!pattern) return true;
  if (use.path) return ignore({ allowRelativePaths: true }).add(pattern.replace(/^\.\//, "/")).ignores(use.path);
  if (typeof use.input.command !== "string") return true;
  // Anywhere in the line: it is safer to run a guard once too often.
  const words = pattern.replace(/[: ]\*$/, "").split("*");
  return new RegExp(words.map((word) => escapeRegex(word).replace(/\s+/g, "\\s+")).join(".*"), "s").test(
    use.input.command,
  );
}

/** A hook sees the file that the tool will really use, behind any link. */
async function placeOf(given: string, { draft }: ToolContext) {
  const place = await realSpelling(draft, given)
    .then((path) => draft.locate(path))
    .catch(unlessRefused);
  const isInWorkspace = place && !draft.mounts.some(({ name }) => `${place.path}/`.startsWith(`${name}/`));
  if (!isInWorkspace || !draft.workspace.files.roots.rootOf(place.path)) return undefined;
  return { path: place.path, absolute: draft.workspace.absolute(place.path) };
}

function rename(args: Args, names: Record<string, string>): Args {
  return Object.fromEntries(Object.entries(args).map(([name, value]) => [names[name] ?? name, value]));
}
