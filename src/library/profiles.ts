import fs from "node:fs/promises";
import path from "node:path";
import { DrydockError } from "../protocol/errors.ts";
import type { Profile } from "../protocol/profile.ts";
import { ifExists } from "../storage/files.ts";
import { parseAgent } from "./agent-file.ts";
import { type Finder, keyOf, type Loaded, MARKDOWN, nearest, type Source, statOrNothing, valuesOf } from "./finder.ts";
import { type Hook, parseHooks } from "./hooks.ts";
import type { Place } from "./places.ts";
import { describeProblem, type LibraryProblem } from "./problems.ts";
import { parseProfile } from "./profile-file.ts";

const MISNAMED = /(\.md)?\.(txt|ya?ml|jsonc?|toml)$/i;

export interface ProfileSet {
  /** Those that loaded: the built-in ones, then the user's, then the project's, then other agents' files. */
  usable: Profile[];
  /** Those that agents' files hold. */
  hooks: Hook[];
  /** Throws `profile.unknown` or `profile.broken`. */
  get(name: string): Profile;
  /** The file that defines it, broken or not. Throws `profile.unknown`. */
  fileOf(name: string): string;
}

interface Entry extends Source {
  place: Place;
  loaded: Loaded<Profile>;
  hooks?: Hook[];
}

export async function loadProfiles(finder: Finder): Promise<ProfileSet> {
  const places = finder.places("profile");
  const found = (await Promise.all(places.map((place) => finder.filesIn(place, "profile"))))
    .flat()
    .map((source) => ({ ...source, name: source.name.replace(MARKDOWN, "") }));
  const [own, agents] = await Promise.all([
    Promise.all(
      finder.nearest(found).map(async (source): Promise<Entry> => {
        const { name, origin } = source;
        const loaded = await finder.parse(source, (markdown, { notify }) =>
          parseProfile(markdown, name, origin, notify),
        );
        return { ...source, loaded };
      }),
    ),
    loadAgents(finder, new Set(found.map(({ name }) => keyOf(name)))),
    ...places.slice(0, -1).map((place) => reportUnread(finder, place.path)),
  ]);
  const entries = nearest([...own, ...agents]);
  for (const { name, file, origin } of found) {
    const winner = entries.get(keyOf(name));
    if (winner && winner.file !== file && winner.origin === origin) {
      finder.report(file, 1, `This profile is hidden by ${winner.file}. Rename one of them.`, "notice");
    }
  }

  const find = (name: string): Entry => {
    const entry = entries.get(keyOf(name));
    if (entry) return entry;
    const known = [...entries.values()].map((other) => other.name).sort();
    throw new DrydockError("profile.unknown", `There is no profile "${name}". The profiles are: ${known.join(", ")}.`);
  };
  const get = (name: string): Profile => {
    const { loaded, place } = find(name);
    // A nearer folder that cannot be listed, or a file of this name that is not read, may be a stricter profile.
    const nearer = places.slice(0, Math.max(0, places.indexOf(place))).map((other) => other.path);
    const hides = ({ file }: LibraryProblem) =>
      nearer.includes(file) ||
      (nearer.includes(path.dirname(file)) && keyOf(path.basename(file).replace(MISNAMED, "")) === keyOf(name));
    const problem = loaded.kind === "broken" ? loaded.problem : finder.problems.find(hides);
    if (loaded.kind === "ok" && !problem) return loaded.value;
    throw new DrydockError(
      "profile.broken",
      `The profile "${name}" cannot be used. ${problem && describeProblem(problem)}`,
    );
  };
  const ranked = [...places.toReversed().flatMap((place) => own.filter((entry) => entry.place === place)), ...agents];
  return {
    usable: valuesOf(ranked.map(({ loaded }) => loaded)),
    hooks: agents.flatMap(({ hooks = [] }) => hooks),
    get,
    fileOf: (name) => find(name).file,
  };
}

/** An agent never hides a profile, or a repository's `plan.agent.md` would replace the read-only `plan`. */
async function loadAgents(finder: Finder, profileNames: ReadonlySet<string>): Promise<Entry[]> {
  const found = await Promise.all(finder.places("agent").map((place) => finder.filesIn(place, "agent")));
  const entries = found.flat().map(async (source): Promise<Entry> => {
    const { file, origin, place } = source;
    const format = place.relative.startsWith(".claude") ? "claude" : "copilot";
    const free = (name: string) => (profileNames.has(keyOf(name)) ? `${name}-agent` : name);
    const stem = path
      .basename(file)
      .replace(MARKDOWN, "")
      .replace(/\.agent$/i, "");
    const entry = { ...source, name: free(stem), hooks: [] as Hook[] };
    const loaded = await finder.parse(entry, (markdown, remarks) => {
      const { fields } = markdown;
      // Copilot's `name` is a title, and its file's name is what other agents call it.
      const wanted = ((format === "claude" && fields.text("name")) || stem).replace(/\s+/g, "-");
      const name = free(wanted);
      if (name !== wanted) remarks.note(`It is called ${name}, since a profile has the name ${wanted}.`);
      const owner = { file, origin, projectDir: place.base.folder?.path, profile: name };
      entry.hooks = parseHooks(fields.raw("hooks"), owner, remarks, () => fields.line("hooks"));
      entry.name = name;
      return parseAgent(markdown, { name, origin, format }, remarks);
    });
    return { ...entry, loaded };
  });
  return finder.nearest(await Promise.all(entries));
}

/** What was meant to hold profiles but gives none: `plan.yaml`, Notepad's `plan.md.txt`, a link that leads nowhere. */
async function reportUnread(finder: Finder, dir: string): Promise<void> {
  const entries = await finder.entries(dir);
  for (const { name } of entries.filter((entry) => MISNAMED.test(entry.name) && !/^(\.|readme\.)/i.test(entry.name))) {
    const message = `A profile is Markdown with front matter. Save this as ${name.replace(MISNAMED, "")}.md.`;
    finder.report(path.join(dir, name), 1, message, "error");
  }
  if (entries.length > 0 || (await statOrNothing(dir))) return;
  const link = await ifExists(fs.readlink(dir));
  if (link) finder.report(dir, 1, `This is a link to ${link}, which does not exist.`, "error");
}
