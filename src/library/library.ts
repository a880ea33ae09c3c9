import type { Profile } from "../protocol/profile.ts";
import type { Mount } from "../workspace/draft.ts";
import { CommandSet, type Expansion, loadCommands } from "./commands.ts";
import { Finder, type InventoryItem, valuesOf } from "./finder.ts";
import { type Hook, loadHooks } from "./hooks.ts";
import type { LibraryOptions } from "./places.ts";
import type { LibraryProblem } from "./problems.ts";
import { isListed } from "./profile-rules.ts";
import { loadProfiles } from "./profiles.ts";
import { type Activation, RuleSet } from "./rules.ts";
import { loadSkills, type Skill, skillCatalogue } from "./skills.ts";

export type { LibraryProblem };

/** The profiles, skills, rules, slash commands and hooks that were on disk when it was loaded. */
export interface Library {
  profiles: Profile[];
  problems: LibraryProblem[];
  skills: Skill[];
  hooks: Hook[];
  /** Every file that was found, and what became of it. A subfolder's files join it as `activate` reaches them. */
  inventory(): InventoryItem[];
  /** Command files and skills, by name without the slash. */
  commands: { name: string; description: string }[];
  /** Throws `profile.unknown` or `profile.broken`; it never falls back to another profile. */
  profile(name: string): Profile;
  /** The file that defines a profile, broken or not. */
  profileFile(name: string): string;
  /** Undefined unless the input begins with a known command. Throws `command.broken`. */
  expand(input: string): Promise<Expansion | undefined>;
  mounts(profile: Profile): Mount[];
  /** The always-on instructions, named in `rules`, and the skill catalogue. `maxChars` fits them to a small window. */
  prompt(profile: Profile, maxChars?: number): { text: string; rules: string[] };
  /** The rules that these words or paths bring in: a nested AGENTS.md whole, a conditional rule by reference. */
  activate(activation: Activation): Promise<{ name: string; text: string }[]>;
}

/** Never fails for a bad file: that becomes one of `problems`, and the rest load. */
export async function loadLibrary(options: LibraryOptions): Promise<Library> {
  const finder = await Finder.open(options);
  const [profiles, skillEntries, commandFiles, rules, hooks] = await Promise.all([
    loadProfiles(finder),
    loadSkills(finder),
    loadCommands(finder),
    RuleSet.load(finder),
    loadHooks(finder),
  ]);
  const skills = valuesOf(skillEntries.map(({ loaded }) => loaded));
  const commands = new CommandSet(commandFiles, skillEntries);
  finder.problems.sort((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1));

  return {
    profiles: profiles.usable,
    problems: finder.problems,
    skills,
    hooks: [...hooks, ...profiles.hooks],
    inventory: () => finder.inventory,
    commands: commands.offered,
    profile: profiles.get,
    profileFile: profiles.fileOf,
    expand: async (input) => commands.expand(input),
    mounts: (profile) => [
      ...skills
        .filter(({ name }) => isListed(profile.skills, name))
        .map(({ name, dir }) => ({ name: `@skills/${name}`, dir })),
      ...rules.mounts,
    ],
    prompt(profile, maxChars) {
      const catalogue = skillCatalogue(skills, profile, maxChars && maxChars / 3);
      const { sections, names } = rules.prompt(profile, maxChars && Math.max(0, maxChars - catalogue.length));
      return { text: [...sections, catalogue].filter(Boolean).join("\n\n"), rules: names };
    },
    activate: (activation) => rules.activate(activation),
  };
}
