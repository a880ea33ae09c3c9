import fs from "node:fs/promises";
import path from "node:path";
import type { Profile } from "../protocol/profile.ts";
import { ifExists } from "../storage/files.ts";
import { within } from "../workspace/paths/roots.ts";
import type { Folder } from "../workspace/workspace.ts";

export type Origin = Profile["origin"];

/**
 * What a path in the table is relative to: a workspace folder, a folder between that and its repository's root, a
 * subfolder that work has entered, Drydock's home (whose layout the built-in files share), or the user's home.
 */
type Scope = "project" | "above" | "nested" | "drydockHome" | "userHome";

const FOLDER_INSTRUCTIONS = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"];
const ROOT_INSTRUCTIONS = [".cursorrules", ".clinerules", ".windsurfrules", ".roorules", ".claude/CLAUDE.md"];
const andAbove = (...paths: string[]) => ({ project: paths, above: paths });

/** Every place where a set-up is looked for. Within a scope, the earlier path wins a name. */
const PLACES = {
  instructions: {
    ...andAbove(...FOLDER_INSTRUCTIONS, ...ROOT_INSTRUCTIONS, ".github/copilot-instructions.md"),
    nested: FOLDER_INSTRUCTIONS,
    drydockHome: ["AGENTS.md"],
    userHome: [".claude/CLAUDE.md", ".agents/AGENTS.md"],
  },
  rule: {
    ...andAbove(
      ...[".drydock/rules", ".cursor/rules", ".github/instructions", ".claude/rules"],
      ...[".clinerules", ".roo/rules", ".windsurf/rules"],
    ),
    nested: [".cursor/rules"],
    drydockHome: ["rules"],
    userHome: [".claude/rules"],
  },
  skill: {
    ...andAbove(".drydock/skills", ".agents/skills", ".claude/skills", ".github/skills", ".cursor/skills"),
    drydockHome: ["skills"],
    userHome: [".agents/skills", ".claude/skills"],
  },
  command: {
    ...andAbove(
      ".drydock/commands",
      ".claude/commands",
      ".github/prompts",
      ".cursor/commands",
      ".clinerules/workflows",
    ),
    drydockHome: ["commands"],
    userHome: [".claude/commands"],
  },
  profile: { project: [".drydock/profiles"], drydockHome: ["profiles"] },
  agent: { ...andAbove(".claude/agents", ".github/agents"), userHome: [".claude/agents"] },
  hook: {
    ...andAbove(".drydock/settings.json", ".claude/settings.local.json", ".claude/settings.json"),
    drydockHome: ["settings.json"],
    userHome: [".claude/settings.json"],
  },
} satisfies Record<string, Partial<Record<Scope, string[]>>>;

export type Kind = keyof typeof PLACES;

/** A folder that the table's paths start from. */
export interface Base {
  scope: Scope;
  origin: Origin;
  dir: string;
  /** The workspace folder that it is, is in, or is above. */
  folder?: Folder;
}

/** A file or folder that may hold one kind. */
export interface Place {
  base: Base;
  origin: Origin;
  /** As the table has it. */
  relative: string;
  path: string;
  /** It is in Drydock's layout, not another agent's. */
  native: boolean;
}

export interface LibraryOptions {
  folders: Folder[];
  /** Drydock's. */
  home: string;
  installDir: string;
  /** Where other agents keep the user's own set-up. Without it, none of that is read. */
  userHome?: string;
  extraSkillDirs?: string[];
}

export function userHomeIn(env: NodeJS.ProcessEnv): string | undefined {
  return (process.platform === "win32" ? env.USERPROFILE : env.HOME) || undefined;
}

/** Nearest first. */
export async function findBases({ folders, home, installDir, userHome }: LibraryOptions): Promise<Base[]> {
  const above = await Promise.all(
    folders.map(async (folder) =>
      (await foldersUpToRepository(folder.path, userHome)).map(
        (dir): Base => ({ scope: "above", origin: "project", dir, folder }),
      ),
    ),
  );
  return [
    ...folders.map((folder): Base => ({ scope: "project", origin: "project", dir: folder.path, folder })),
    ...above.flat(),
    { scope: "drydockHome", origin: "user", dir: home },
    ...(userHome ? [{ scope: "userHome", origin: "user", dir: userHome } as const] : []),
    { scope: "drydockHome", origin: "built-in", dir: path.join(installDir, "prompts") },
  ];
}

/** Each path once, since two workspace folders may share the folders above them. */
export function placesIn(bases: Base[], kind: Kind): Place[] {
  const places = bases.flatMap((base) =>
    pathsOf(kind, base.scope).map((relative) => ({
      base,
      origin: base.origin,
      relative,
      path: path.join(base.dir, relative),
      native: base.scope === "drydockHome" || relative.startsWith(".drydock/"),
    })),
  );
  return places.filter((place, index) => places.findIndex((other) => other.path === place.path) === index);
}

/** The table's paths of every kind in one scope, for a file watcher. */
export function watchedPaths(scope: Scope): string[] {
  return Object.keys(PLACES).flatMap((kind) => pathsOf(kind as Kind, scope));
}

function pathsOf(kind: Kind, scope: Scope): string[] {
  const row: Partial<Record<Scope, string[]>> = PLACES[kind];
  return row[scope] ?? [];
}

/** None if `start` is a repository's root or is in no repository. A home folder kept in git is no project. */
async function foldersUpToRepository(start: string, userHome: string | undefined): Promise<string[]> {
  const above: string[] = [];
  for (let dir = start; !(await ifExists(fs.lstat(path.join(dir, ".git")))); above.push(dir)) {
    if (path.dirname(dir) === dir) return [];
    dir = path.dirname(dir);
    if (userHome && within(dir, userHome) !== undefined) return [];
  }
  return above;
}
