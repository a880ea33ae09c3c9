import path from "node:path";
import type { Profile } from "../protocol/profile.ts";
import { catalogueLines } from "./catalogue.ts";
import { argumentNames } from "./command-template.ts";
import { type Finder, keyOf, type Loaded, realPath, type Source } from "./finder.ts";
import { clip, firstSentence, type MarkdownFile } from "./front-matter.ts";
import type { Origin } from "./places.ts";
import { FileFault } from "./problems.ts";
import { isListed } from "./profile-rules.ts";

/** The limit of the Agent Skills format. */
const MAX_DESCRIPTION_CHARS = 1024;

/** Fields that change what Claude Code does. The others only describe a skill. */
const ACTIVE_ELSEWHERE = ["allowed-tools", "model", "context", "agent", "hooks", "paths"];
const LOOSE_FILE = /^(?!readme|agents|claude|changelog|licen[cs]e|\.).*\.md$/i;
export const SKILL_FILE = /^skill\.md$/i;

export interface SkillText {
  description: string;
  body: string;
  /** The `name` field, which need not be the folder's name. */
  declaredName?: string;
  /** Whether the catalogue lists it. */
  forModel: boolean;
  /** Whether it is offered as a slash command. */
  forUser: boolean;
  argumentNames: string[];
}

export interface Skill extends SkillText {
  /** Its folder's name. */
  name: string;
  /** Where it was found, which may be a link. */
  entry: string;
  /** The real folder. */
  dir: string;
  /** Its SKILL.md, as the model reads it. */
  mountedFile: string;
  origin: Origin;
}

export function parseSkill({ fields, body }: MarkdownFile): SkillText {
  const description = clip(fields.text("description") ?? firstSentence(body), MAX_DESCRIPTION_CHARS);
  if (!description) throw new FileFault(1, "The skill is empty. Give it a `description` and instructions.");
  return {
    description,
    body: body.trim(),
    declaredName: fields.text("name"),
    forModel: !fields.flag("disable-model-invocation"),
    forUser: fields.flag("user-invocable") ?? true,
    argumentNames: argumentNames(fields),
  };
}

/** Each extra folder is a skill or a folder of skills; they rank between the user's and the built-in ones. */
export async function loadSkills(finder: Finder): Promise<{ name: string; loaded: Loaded<Skill> }[]> {
  const places = finder.places("skill").map(({ path: dir, origin }) => ({ dir, origin, minDepth: 1 }));
  const extra = (finder.options.extraSkillDirs ?? []).map((dir) => ({ dir, origin: "user" as const, minDepth: 0 }));
  const found = await Promise.all(
    places.toSpliced(-1, 0, ...extra).map(async ({ dir, origin, minDepth }) =>
      (await findSkills(finder, dir, minDepth)).map((skill): Found & Source => ({
        ...skill,
        kind: "skill",
        file: path.join(skill.entry, skill.fileName),
        origin,
      })),
    ),
  );
  return Promise.all(
    finder.nearest(found.flat()).map(async (source) => {
      const { name, entry, fileName, origin } = source;
      // A skill's folder may be a link to anywhere, as skill installers make them, but its SKILL.md must be its own.
      const dir = await realPath(entry);
      const loaded = await finder.parse({ ...source, alsoWithin: dir }, (markdown, { notify, note }) => {
        const text = parseSkill(markdown);
        if (text.declaredName && keyOf(text.declaredName) !== keyOf(name)) {
          notify(markdown.fields.line("name"), `The skill is listed as "${name}", the name of its folder.`);
        }
        const ignored = markdown.fields.unread.filter((key) => ACTIVE_ELSEWHERE.includes(key));
        if (ignored.length > 0) note(`These fields have no effect: ${ignored.join(", ")}.`);
        return { ...text, name, entry, dir, mountedFile: `@skills/${name}/${fileName}`, origin };
      });
      return { name, loaded };
    }),
  );
}

interface Found {
  name: string;
  entry: string;
  fileName: string;
}

/** Skills at least `minDepth` folders down. One level of category folders is looked into. */
export async function findSkills(finder: Finder, dir: string, minDepth = 1, depth = 0): Promise<Found[]> {
  const entries = await finder.entries(dir);
  const file = depth >= minDepth && entries.find((entry) => SKILL_FILE.test(entry.name));
  if (file) return [{ name: path.basename(dir), entry: dir, fileName: file.name }];
  const loose = depth === 0 && minDepth > 0 ? entries.filter(({ name }) => LOOSE_FILE.test(name)) : [];
  for (const { name } of loose) {
    finder.report(path.join(dir, name), 1, "A skill is a folder. Move this file to NAME/SKILL.md here.", "notice");
  }
  const folders = depth < 2 ? entries.filter((entry) => !entry.isFile() && !entry.name.startsWith(".")) : [];
  const found = folders.map((entry) => findSkills(finder, path.join(dir, entry.name), minDepth, depth + 1));
  return (await Promise.all(found)).flat();
}

/** The built-in skills belong to the default prompt: a profile that replaces it lists them only by naming them. */
export function skillCatalogue(skills: Skill[], profile: Profile, maxChars = Infinity): string {
  const listed = skills.filter(
    (skill) =>
      skill.forModel &&
      isListed(profile.skills, skill.name) &&
      (skill.origin !== "built-in" || !profile.replacesPrompt || profile.skills),
  );
  if (listed.length === 0) return "";
  const entries = listed.map(({ mountedFile, description }) => ({ path: mountedFile, description }));
  const lines = catalogueLines(entries, maxChars, "@skills/");
  return ["Skills (read one before doing the work it describes):", ...lines].join("\n");
}
