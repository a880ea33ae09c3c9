import path from "node:path";
import type { InventoryItem } from "../library/finder.ts";
import { watchedPaths } from "../library/places.ts";
import type { Engine } from "./engine.ts";

/** Enough subfolders for a large monorepo, and few enough to read in a moment. */
const MAX_NESTED = 500;

/** In the order in which they are shown. */
const TITLES = {
  instructions: "Instructions",
  rule: "Rules",
  skill: "Skills",
  command: "Commands",
  profile: "Profiles",
  agent: "Agents",
  hook: "Hooks",
  mcp: "MCP servers",
  other: "Other files",
};
const STATUSES = ["broken", "skipped", "loaded"] as const;

export interface SetupItem extends Pick<InventoryItem, "name" | "file" | "status" | "notes" | "line"> {
  /** The file as the user knows it: from the workspace's top, if it is in there. */
  where: string;
}

export interface SetupGroup {
  title: string;
  /** Such as "12 loaded, 1 broken". */
  summary: string;
  /** What needs attention comes first. */
  items: SetupItem[];
}

/** What Drydock has found of the user's and the project's set-up, and what became of each part. Nothing is started. */
export async function setupReport(engine: Engine): Promise<SetupGroup[]> {
  const { mcp, workspace } = engine;
  const [library, checks, nested] = await Promise.all([
    engine.library(),
    engine.checks.load(),
    nestedFiles(engine),
    mcp.refresh(),
  ]);
  await library.activate({ paths: nested, known: new Set() });
  const inventory = library.inventory().filter(({ origin }) => origin !== "built-in");
  const unlisted = [...library.problems, ...checks.problems].filter(
    ({ file, severity }) => severity === "error" && !inventory.some((item) => item.file === file),
  );
  const broken = (file: string, line: number, message: string) => ({
    ...{ name: path.basename(file), file, line, notes: [message] },
    status: "broken" as const,
  });
  const found: (Omit<SetupItem, "where"> & { kind: keyof typeof TITLES })[] = [
    ...inventory.map((item) => {
      const notices = library.problems.filter(({ file }) => file === item.file).map(({ message }) => message);
      return { ...item, notes: [...new Set([...item.notes, ...notices])] };
    }),
    ...unlisted.map(({ file, line, message }) => ({ ...broken(file, line, message), kind: "other" as const })),
    ...[
      ...mcp.servers.map(({ name, config: { file }, state, problem }) => ({
        ...{ name, file, notes: problem ? [problem] : state === "idle" ? ["It has not been started yet."] : [] },
        status:
          state === "failed" ? ("broken" as const) : state === "stopped" ? ("skipped" as const) : ("loaded" as const),
      })),
      ...mcp.skipped.map(({ name, file, reason }) => ({ name, file, status: "skipped" as const, notes: [reason] })),
      ...mcp.problems.map((problem) => {
        const [, file = "", line = 1, message = problem] = /^(.+?\.json):(\d+): (.*)$/s.exec(problem) ?? [];
        return broken(file, Number(line), message);
      }),
    ].map((item) => ({ ...item, kind: "mcp" as const })),
  ];
  return Object.entries(TITLES).flatMap(([kind, title]) => {
    const byStatus = STATUSES.map((status) => found.filter((item) => item.kind === kind && item.status === status));
    const counts = byStatus.flatMap(({ length }, index) => (length > 0 ? `${length} ${STATUSES[index]}` : []));
    const items = byStatus.flat().map((item) => ({ ...item, where: workspace.relative(item.file) ?? item.file }));
    return items.length > 0 ? { title, summary: counts.reverse().join(", "), items } : [];
  });
}

export function describeSetup(groups: SetupGroup[]): string[] {
  if (groups.length === 0)
    return ["No instructions, rules, skills, commands, agents, hooks or MCP servers were found."];
  return groups.flatMap(({ title, summary, items }) => [
    `${title}: ${summary}`,
    ...items.flatMap(({ name, where, status, line, notes }) => [
      `  ${status} ${name === where ? "" : `${name}, from `}${where}${line ? `:${line}` : ""}`,
      ...notes.map((note) => `    ${note.replace(/\s+/g, " ")}`),
    ]),
  ]);
}

/** A subfolder's instructions and rules load when work enters it, so they have to be looked for. */
async function nestedFiles(engine: Engine): Promise<string[]> {
  const glob = `**/{${watchedPaths("nested").flatMap((name) => [name, `${name}/*`])}}`;
  const { entries } = await engine
    .newChat()
    .draft.list({ glob, limit: MAX_NESTED, signal: new AbortController().signal });
  return entries.map((entry) => entry.path);
}
