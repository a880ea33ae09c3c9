import path from "node:path";
import type { Folder } from "../workspace/workspace.ts";
import { type Finder, nearest, type Origin, realPath } from "./finder.ts";
import { clip } from "./front-matter.ts";

const FOREIGN_FOLDERS = [".cursor/rules", ".github/instructions", ".claude/rules", ".clinerules"];
/** Instruction files that apply to their folder and everything under it. */
const IN_ANY_FOLDER = ["AGENTS.md", "CLAUDE.md"];
/** Cline keeps these beside its rules. */
const CLINE_OTHER = /\.clinerules[\\/](workflows|hooks|skills)[\\/]/;
const EVERYTHING = /^\*\*(\/\*)?$/;

/** Text that the model is given whole. */
export interface Instructions {
  /** A path that the model can read. */
  name: string;
  file: string;
  text: string;
}

export interface Rule extends Instructions {
  description?: string;
  /** Relative to `folder`, or to any workspace folder if it has none. */
  globs: string[];
  keywords: string[];
  always: boolean;
  folder?: Folder;
}

/** The workspace path of something in a folder: with several folders, it starts with the folder's name. */
function workspacePath(finder: Finder, folder: Folder, parts: string[]): string {
  return (finder.folders.length > 1 ? [folder.name, ...parts] : parts).join("/");
}

/** The instruction files in one folder of the workspace, given as the parts of its path. */
export function instructionsIn(finder: Finder, folder: Folder, parts: string[], names = IN_ANY_FOLDER) {
  const label = (name: string) => workspacePath(finder, folder, [...parts, name]);
  return readNamed(finder, path.join(folder.path, ...parts), names, "project", label);
}

/** The instruction files at the top of each workspace folder. */
export async function loadInstructions(finder: Finder): Promise<Instructions[]> {
  const found = finder.folders.flatMap((folder) => [
    instructionsIn(finder, folder, [], [...IN_ANY_FOLDER, ".cursorrules", ".clinerules"]),
    instructionsIn(finder, folder, [".claude"], ["CLAUDE.md"]),
    instructionsIn(finder, folder, [".github"], ["copilot-instructions.md"]),
  ]);
  return (await Promise.all(found)).flat();
}

/** Everything under `@rules/`: rule files, and the AGENTS.md in the user's home. */
export async function loadRules(finder: Finder): Promise<Rule[]> {
  const personal = readNamed(finder, finder.home, ["AGENTS.md"], "user", (name) => `@rules/${name}`);
  const found = await Promise.all(
    finder.places("rules", FOREIGN_FOLDERS).map(async (place) =>
      (await finder.markdownIn(place.dir))
        .filter(({ file }) => !CLINE_OTHER.test(file))
        .map(({ file, name }) => {
          const own = place.folder ? workspacePath(finder, place.folder, [name]) : name;
          return { name: `@rules/${own}`, file, place };
        }),
    ),
  );
  const rules = [...nearest(found.flat()).values()].map(async ({ name, file, place }) => {
    const real = await realPath(file);
    const loaded = await finder.parse(file, place, ({ fields, body }, notify): Rule => {
      const globs = ["globs", "glob", "applyTo", "paths"].flatMap((key) => fields.globs(key) ?? []);
      const keywords = ["keywords", "keyword"].flatMap((key) => fields.list(key) ?? []);
      const description = clip(fields.text("description") ?? "", 300) || undefined;
      const unconditional = globs.length + keywords.length === 0 && !description;
      // Cursor and Copilot attach such a rule only when the user asks for it.
      const manual = /\.(mdc|instructions\.md)$/i.test(name);
      const always =
        fields.flag("alwaysApply") ?? (unconditional ? !manual : globs.length === 1 && EVERYTHING.test(globs[0] ?? ""));
      const ours = place.origin !== "project" || place.dir.endsWith(path.join(".drydock", "rules"));
      for (const key of fields.unread.filter((unread) => ours && unread !== "name")) {
        notify(fields.line(key), `${fields.label(key)} is ignored. A rule is activated by \`globs\` or \`keywords\`.`);
      }
      return { name, file: real, text: body.trim(), description, globs, keywords, always, folder: place.folder };
    });
    return loaded.kind === "ok" ? [loaded.value] : [];
  });
  const own = (await personal).map((file): Rule => ({ ...file, globs: [], keywords: [], always: true }));
  return [...nearest([...(await Promise.all(rules)).flat(), ...own]).values()];
}

/** Those of the named files that are in `dir`, whatever the case of their names. */
async function readNamed(
  finder: Finder,
  dir: string,
  names: string[],
  origin: Origin,
  label: (name: string) => string,
): Promise<Instructions[]> {
  const entries = (await finder.entries(dir)).filter((entry) => !entry.isDirectory());
  const present = names.flatMap(
    (name) => entries.find((entry) => entry.name.toLowerCase() === name.toLowerCase()) ?? [],
  );
  const loaded = await Promise.all(
    present.map(({ name }) => {
      const file = path.join(dir, name);
      return finder.read(file, { origin }, (text) => ({ name: label(name), file, text: text.trim() }));
    }),
  );
  return loaded.flatMap((result) => (result.kind === "ok" && result.value.text ? [result.value] : []));
}
