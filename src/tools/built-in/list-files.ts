import { Type } from "@sinclair/typebox";
import type { Skipped } from "../../workspace/find/extent.ts";
import { realSpelling } from "../../workspace/find/look-alikes.ts";
import { defineTool } from "../tool.ts";

const MAX_ENTRIES = 500;
const MAX_NAMED = 6;

export const listFilesTool = defineTool({
  name: "list_files",
  label: {
    icon: "list-tree",
    doing: "Listing",
    done: "Listed",
    subject: ["path", "glob"],
    otherwise: "files",
    explores: ["folder", "folders"],
  },
  description: "List files and folders.",
  parameters: Type.Object({
    path: Type.Optional(Type.String()),
    glob: Type.Optional(Type.String()),
    depth: Type.Optional(Type.Integer({ minimum: 1 })),
  }),
  effect: "read",
  concurrent: true,
  async run({ path = "", glob, depth }, { draft, signal }) {
    const options = { path: await realSpelling(draft, path), glob, depth, limit: MAX_ENTRIES, signal };
    const { entries, more, skipped } = await draft.list(options);
    const lines = entries.map((entry) => (entry.directory ? `${entry.path}/` : entry.path));
    if (more) lines.push(`[Only the first ${entries.length}. Narrow it with path, glob or depth.]`);
    if (lines.length === 0) {
      const none = glob ? `No files match ${glob}.` : "There are no files here.";
      const notes = describeSkipped(skipped);
      return { text: [notes.length > 0 && !glob ? "Nothing is listed." : none, ...notes].join("\n") };
    }
    // Without a glob, links and the folders at the last level are in the list themselves.
    const unseen = skipped.filter(({ cause }) => (glob && cause === "link") || /ignored|unreadable/.test(cause));
    return { text: [...lines, ...describeSkipped(unseen)].join("\n") };
  },
});

/** A line for each reason why something was not looked at. */
export function describeSkipped(skipped: Skipped[]): string[] {
  const paths = (cause: Skipped["cause"]) =>
    someOf(skipped.flatMap((skip) => (skip.cause === cause && "path" in skip ? skip.path : [])));
  const byRule = new Map<string, { first: string; count: number }>();
  for (const { path, rule } of skipped.filter((skip) => skip.cause === "ignored")) {
    const name = `"${rule.pattern}" in ${rule.file}`;
    const { first = path, count = 0 } = byRule.get(name) ?? {};
    byRule.set(name, { first, count: count + 1 });
  }
  const ignored = someOf(
    [...byRule].map(([rule, { first, count }]) => `${first}${count > 1 ? ` and ${count - 1} more` : ""} (${rule})`),
  );
  return [
    ignored && `[Ignored: ${ignored}. Give one as path to look at it.]`,
    paths("link") && `[Links are not followed: ${paths("link")}. Give one as path to follow it.]`,
    paths("unreadable") && `[Could not be read: ${paths("unreadable")}.]`,
    paths("depth") && `[Deeper than depth allows: ${paths("depth")}.]`,
    skipped.some(({ cause }) => cause === "hidden") ? "[.drydockignore or the profile hides some files here.]" : "",
  ].filter(Boolean);
}

export function someOf(names: string[]): string {
  const rest = names.length - MAX_NAMED;
  return names.slice(0, MAX_NAMED).join(", ") + (rest > 0 ? ` and ${rest} others` : "");
}
