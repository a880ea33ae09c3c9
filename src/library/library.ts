import type { Profile } from "../protocol/profile.ts";
import type { Mount } from "../workspace/draft.ts";
import type { Folder } from "../workspace/workspace.ts";
import { CommandSet, type Expansion, loadCommands } from "./commands.ts";
import { Finder } from "./finder.ts";
import type { LibraryProblem } from "./problems.ts";
import { isListed } from "./profile-rules.ts";
import { loadProfiles } from "./profiles.ts";
import { type Activation, RuleSet } from "./rules.ts";
import { loadSkills, type Skill, skillCatalogue } from "./skills.ts";

export type { LibraryProblem };

/** The profiles, skills, rules and slash commands that were on disk when it was loaded. */
export interface Library {
  profiles: Profile[];
  problems: LibraryProblem[];
  skills: Skill[];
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
export async function loadLibrary(options: {
  folders: Folder[];
  home: string;
  installDir: string;
  extraSkillDirs?: string[];
}): Promise<Library> {
  const finder = new Finder(options.folders, options.home, options.installDir);
  const [profiles, skillEntries, commandFiles, rules] = await Promise.all([
    loadProfiles(finder),
    loadSkills(finder, options.extraSkillDirs ?? []),
    loadCommands(finder),
    RuleSet.load(finder),
  ]);
  const skills = skillEntries.flatMap(({ loaded }) => (loaded.kind === "ok" ? [loaded.value] : []));
  const commands = new CommandSet(commandFiles, skillEntries);
  finder.problems.sort((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1));

  return {
    profiles: profiles.usable,
    problems: finder.problems,
    skills,
    commands: commands.offered,
    profile: profiles.get,
    profileFile: profiles.fileOf,
    expand: async (input) => commands.expand(input),
    mounts: (profile) => [
      ...skills
        .filter(({ name }) => isListed(profile.skills, name))
        .map(({ name, dir }) => ({ name: `@skills/${name}`, dir })),
      ...rules.rules.map(({ name, file }) => ({ name, dir: file })),
    ],
    prompt(profile, maxChars) {
      const catalogue = skillCatalogue(skills, profile, maxChars && maxChars / 3);
      const { sections, names } = rules.prompt(maxChars && Math.max(0, maxChars - catalogue.length));
      return { text: [...sections, catalogue].filter(Boolean).join("\n\n"), rules: names };
    },
    activate: (activation) => rules.activate(activation),
  };
}
