import fs from "node:fs/promises";
import path from "node:path";
import { DrydockError } from "../protocol/errors.ts";
import type { Profile } from "../protocol/profile.ts";
import { type Finder, keyOf, type Loaded, nearest, type Place } from "./finder.ts";
import { describeProblem, type LibraryProblem } from "./problems.ts";
import { parseProfile } from "./profile-file.ts";

const MISNAMED = /(\.md)?\.(txt|ya?ml|jsonc?|toml)$/i;

export interface ProfileSet {
  /** Those that loaded: the built-in ones, then the user's, then the project's. */
  usable: Profile[];
  /** Throws `profile.unknown` or `profile.broken`. */
  get(name: string): Profile;
  /** The file that defines it, broken or not. Throws `profile.unknown`. */
  fileOf(name: string): string;
}

interface Entry {
  name: string;
  file: string;
  place: Place;
  loaded: Loaded<Profile>;
}

export async function loadProfiles(finder: Finder): Promise<ProfileSet> {
  const places = finder.places("profiles");
  const found = await Promise.all(
    places.map(async (place) =>
      (await finder.markdownIn(place.dir)).map(({ file, stem }) => ({ name: stem, file, place })),
    ),
  );
  const entries = nearest(
    await Promise.all(
      [...nearest(found.flat()).values()].map(async (entry): Promise<Entry> => {
        const loaded = await finder.parse(entry.file, entry.place, (markdown, notify) =>
          parseProfile(markdown, entry.name, entry.place.origin, notify),
        );
        return { ...entry, loaded };
      }),
    ),
  );
  for (const { name, file, place } of found.flat()) {
    const winner = entries.get(keyOf(name));
    if (winner && winner.file !== file && winner.place.origin === place.origin) {
      finder.report(file, 1, `This profile is hidden by ${winner.file}. Rename one of them.`, "notice");
    }
  }

  await Promise.all(places.slice(0, -1).map(({ dir }) => reportUnread(finder, dir)));

  const find = (name: string): Entry => {
    const entry = entries.get(keyOf(name));
    if (entry) return entry;
    const known = [...entries.values()].map((other) => other.name).sort();
    throw new DrydockError("profile.unknown", `There is no profile "${name}". The profiles are: ${known.join(", ")}.`);
  };
  const get = (name: string): Profile => {
    const { loaded, place } = find(name);
    // A nearer folder that cannot be listed, or a file of this name that is not read, may be a stricter profile.
    const nearer = places.slice(0, places.indexOf(place)).map(({ dir }) => dir);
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
  const usable = places
    .toReversed()
    .flatMap((place) => [...entries.values()].filter((entry) => entry.place === place))
    .flatMap(({ loaded }) => (loaded.kind === "ok" ? [loaded.value] : []));
  return { usable, get, fileOf: (name) => find(name).file };
}

/** What was meant to hold profiles but gives none: `plan.yaml`, Notepad's `plan.md.txt`, a link that leads nowhere. */
async function reportUnread(finder: Finder, dir: string): Promise<void> {
  const entries = await finder.entries(dir);
  for (const { name } of entries.filter((entry) => MISNAMED.test(entry.name) && !/^(\.|readme\.)/i.test(entry.name))) {
    const message = `A profile is Markdown with front matter. Save this as ${name.replace(MISNAMED, "")}.md.`;
    finder.report(path.join(dir, name), 1, message, "error");
  }
  if (entries.length > 0) return;
  const link = await fs.readlink(dir).catch(() => undefined);
  if (link && !(await fs.stat(dir).catch(() => undefined))) {
    finder.report(dir, 1, `This is a link to ${link}, which does not exist.`, "error");
  }
}
