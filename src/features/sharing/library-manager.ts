import fs from "node:fs/promises";
import path from "node:path";
import { stringify } from "yaml";
import { Finder, keyOf, realPath } from "../../library/finder.ts";
import { type Library, loadLibrary } from "../../library/library.ts";
import { isListed } from "../../library/profile-rules.ts";
import { findSkills, type Skill } from "../../library/skills.ts";
import { readUserText } from "../../library/user-files.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { ifExists, makePrivateDir, writeNew } from "../../storage/files.ts";
import { within } from "../../workspace/paths/roots.ts";
import { isSecret } from "../../workspace/paths/special-names.ts";
import type { Folder } from "../../workspace/workspace.ts";
import { type BundleFile, checkNames, prefixed } from "./bundle.ts";
import { isValidName, readContents } from "./contents.ts";
import { install, readFolder } from "./folder.ts";
import { type ImportPlan, planImport } from "./import-plan.ts";
import { readRecord } from "./source-record.ts";
import { makeZip } from "./zip.ts";

export type { ImportItem, ImportPlan } from "./import-plan.ts";

/** The user's home, or a workspace folder's `.drydock`. */
export type Destination = "user" | Folder;

export interface ImportedSkill {
  name: string;
  dir: string;
  source: string;
  destination: Destination;
}

const NEW_PROFILE = `---
schema: 1
description: What this profile is for
# A list that is absent sets no limit, and [] allows nothing.
# model: provider/id
# thinking: medium
# tools:
#   deny: [run_command]
# read: ["src/**", "docs/**"]
# write: ["docs/**"]
# skills: [debug]
# review: ask
#
# Text below the next line is added to the default prompt.
---
`;

/** Creates, imports, exports and removes library files. It is large: load it with `import()`. */
export class LibraryManager {
  constructor(private readonly options: Parameters<typeof loadLibrary>[0]) {}

  /** Returns the new file. Throws `profile.bad_name` or `profile.exists`. */
  createProfile(name: string, to: Destination): Promise<string> {
    return this.writeProfile(name, to, NEW_PROFILE);
  }

  /** Copies the text, comments included. Throws as `createProfile` and `Library.profile` do. */
  async duplicateProfile(from: string, name: string, to: Destination): Promise<string> {
    const library = await loadLibrary(this.options);
    const { origin } = library.profile(from);
    const text = (await readUserText(library.profileFile(from))) ?? "";
    const asYaml = (json: string) => stringify(JSON.parse(json), { lineWidth: 0 });
    return this.writeProfile(name, to, origin === "built-in" ? text.replace(/^\{.*?\}\n(?=---)/ms, asYaml) : text);
  }

  /** Writes a zip of the profile and the skills that it may use, less the built-in ones. Returns the skills' names. */
  async exportProfile(name: string, zipFile: string): Promise<string[]> {
    const library = await loadLibrary(this.options);
    const profile = library.profile(name);
    const skills = library.skills.filter(
      (skill) => skill.origin !== "built-in" && isListed(profile.skills, skill.name),
    );
    const bytes = await fs.readFile(library.profileFile(name));
    const files: BundleFile[] = [
      { path: `profiles/${profile.name.replaceAll("/", "-")}.md`, bytes, executable: false },
    ];
    for (const skill of skills) files.push(...prefixed("skills", await filesOf(skill)));
    await writeZip(zipFile, files);
    return skills.map((skill) => skill.name);
  }

  /** Writes a zip that holds the skill's folder, as other agents expect. */
  async exportSkill(name: string, zipFile: string): Promise<void> {
    const skill = skillNamed(await loadLibrary(this.options), name);
    await writeZip(zipFile, await filesOf(skill));
  }

  /** Previews the skills and profiles in a folder, a zip or a Markdown file. Writes nothing. */
  async previewImport(from: string, to: Destination): Promise<ImportPlan> {
    const source = path.resolve(from);
    const root = await this.rootOf(to);
    return planImport({ source, root, contents: await readContents(source), library: await loadLibrary(this.options) });
  }

  /** Those that record a source, even if they are broken or hidden by another. */
  async importedSkills(): Promise<ImportedSkill[]> {
    const { folders } = this.options;
    const finder = await Finder.open(this.options);
    const imported: ImportedSkill[] = [];
    for (const destination of [...folders, "user" as const]) {
      for (const { name, entry } of await findSkills(finder, path.join(this.dirOf(destination), "skills"))) {
        const record = await readRecord(entry);
        if (record) imported.push({ name, dir: entry, source: record.source, destination });
      }
    }
    return imported;
  }

  /** Previews the one skill as its source has it now. */
  async previewUpdate({ name, dir, source, destination }: ImportedSkill): Promise<ImportPlan> {
    const root = await this.rootOf(destination);
    const importedAs = (await readRecord(dir))?.name;
    const skill = (await readContents(source)).find((other) => other.kind === "skill" && other.name === importedAs);
    if (!skill) throw new DrydockError("skill.unknown", `${source} no longer holds the skill "${name}".`);
    const contents = [{ ...skill, target: dir }];
    return planImport({ source, root, contents, library: await loadLibrary(this.options) });
  }

  /** Deletes an imported skill's folder. Its source is left alone. */
  async removeSkill({ name, dir, destination }: ImportedSkill): Promise<void> {
    await this.rootOf(destination);
    if (!(await readRecord(dir))) {
      throw new DrydockError("skill.unknown", `"${name}" is not an imported skill. Delete ${dir} yourself.`);
    }
    await fs.rm(dir, { recursive: true, maxRetries: 3 });
  }

  private async writeProfile(name: string, to: Destination, text: string): Promise<string> {
    if (!isValidName(name)) {
      const message = `"${name}" cannot be a profile's name. Use up to 64 letters, digits and hyphens, as in "docs-writer".`;
      throw new DrydockError("profile.bad_name", message);
    }
    const dir = path.join(await this.rootOf(to), "profiles");
    const entries = (await ifExists(fs.readdir(dir))) ?? [];
    const taken = entries.find((entry) => keyOf(path.parse(entry).name) === keyOf(name));
    if (taken) throw new DrydockError("profile.exists", `${path.join(dir, taken)} exists. Choose another name.`);
    await (to === "user" ? makePrivateDir(dir) : fs.mkdir(dir, { recursive: true }));
    const file = path.join(dir, `${name}.md`);
    await writeNew(file, text, 0o666);
    return file;
  }

  private dirOf(destination: Destination): string {
    return destination === "user" ? this.options.home : path.join(destination.path, ".drydock");
  }

  /** A repository's links must not steer a write to another place on the machine. */
  private async rootOf(destination: Destination): Promise<string> {
    const root = this.dirOf(destination);
    if (destination === "user") return root;
    const project = await realPath(destination.path);
    for (const dir of [root, path.join(root, "skills"), path.join(root, "profiles")]) {
      const real = await ifExists(fs.realpath(dir));
      if (real && within(project, real) === undefined) {
        throw new DrydockError("library.unsafe_path", `${dir} is a link that leads out of the project. Remove it.`);
      }
    }
    return root;
  }
}

function skillNamed({ skills }: Library, name: string): Skill {
  const skill = skills.find((other) => keyOf(other.name) === keyOf(name));
  if (skill) return skill;
  const known = skills.map((other) => other.name).join(", ");
  throw new DrydockError("skill.unknown", `There is no usable skill "${name}". The skills are: ${known}.`);
}

/** A skill's scripts often keep their keys in a `.env` beside them, which must not be handed on. */
async function filesOf({ name, dir }: Skill): Promise<BundleFile[]> {
  return prefixed(
    name,
    (await readFolder(dir)).filter((file) => !isSecret(file.path)),
  );
}

async function writeZip(target: string, files: BundleFile[]): Promise<void> {
  checkNames(files);
  if ((await ifExists(fs.stat(target)))?.isDirectory()) {
    throw new DrydockError("library.unsafe_path", `${target} is a folder. Choose a name for the zip file.`);
  }
  const zip = { path: path.basename(target), bytes: await makeZip(files), executable: false };
  await install(path.dirname(target), [{ target, files: [zip] }]);
}
