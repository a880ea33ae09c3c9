import fs from "node:fs/promises";
import path from "node:path";
import { keyOf } from "../../library/finder.ts";
import { type MarkdownFile, parseMarkdown } from "../../library/front-matter.ts";
import { FileFault } from "../../library/problems.ts";
import { parseProfile } from "../../library/profile-file.ts";
import { parseSkill, SKILL_FILE } from "../../library/skills.ts";
import { decodeUserText, MAX_USER_FILE_BYTES } from "../../library/user-files.ts";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import type { Profile } from "../../protocol/profile.ts";
import { ifExists } from "../../storage/files.ts";
import { type BundleFile, checkNames, checkSize, isPortable } from "./bundle.ts";
import { readFolder } from "./folder.ts";
import { readZip } from "./zip.ts";

const PROFILE_PATH = /(^|\/)profiles\/(?!readme\.)[^/]+\.md$/i;

/** A skill or profile in a source. A skill's paths are relative to its folder; a profile is the one file `NAME.md`. */
export type Content = { name: string; description: string; files: BundleFile[] } & (
  | { kind: "skill" }
  | { kind: "profile"; profile: Profile }
);

/** What a folder, a zip, a SKILL.md or a profile's file holds. Nothing is returned unless all of it would load. */
export async function readContents(source: string): Promise<Content[]> {
  const { files, name } = await readSource(source);
  checkNames(files);
  const manifests = files.filter((file) => SKILL_FILE.test(path.posix.basename(file.path)));
  const prefixOf = (manifest: BundleFile) => manifest.path.slice(0, -"SKILL.md".length);
  const inSkill = (file: BundleFile) =>
    manifests.some((manifest) => manifest !== file && file.path.startsWith(prefixOf(manifest)));

  const contents: Content[] = [];
  for (const file of files.filter((file) => !inSkill(file))) {
    if (manifests.includes(file)) contents.push(await skillAt(prefixOf(file), file, files, name));
    else if (PROFILE_PATH.test(file.path)) contents.push(await profileIn(file));
  }
  if (contents.length === 0) {
    const message = `${source} holds no skill or profile. A skill is a folder with a SKILL.md in it.`;
    throw new DrydockError("library.empty", message);
  }
  const labels = contents.map(({ kind, name }) => `${kind} called "${keyOf(name)}"`);
  const twin = labels.find((label, at) => labels.indexOf(label) !== at);
  if (twin) throw new DrydockError("library.broken", `It holds more than one ${twin}. Import one folder at a time.`);
  return contents;
}

async function readSource(source: string): Promise<{ files: BundleFile[]; name: string }> {
  const stat = await ifExists(fs.stat(source));
  const { base, dir, ext, name } = path.parse(source);
  if (stat?.isDirectory()) return { files: await readFolder(source), name: base };
  if (!stat?.isFile()) throw new DrydockError("library.unreadable", `There is no file or folder at ${source}.`);
  if (SKILL_FILE.test(base)) return readSource(dir);
  if (ext.toLowerCase() !== ".md") return { files: await readZip(source), name };
  checkSize(1, stat.size);
  return { files: [{ path: `profiles/${base}`, bytes: await fs.readFile(source), executable: false }], name };
}

async function skillAt(prefix: string, manifest: BundleFile, all: BundleFile[], sourceName: string): Promise<Content> {
  const { description, declaredName } = await parse(manifest, parseSkill);
  const folder = path.posix.basename(prefix) || sourceName;
  // Profiles refer to a skill in `skills/` by its folder. Elsewhere the folder is often a download's, as in "pdf-main".
  const names = /(^|\/)skills\/[^/]+\/$/.test(prefix) ? [folder, declaredName] : [declaredName, folder];
  const name = names.find((candidate) => candidate && isValidName(candidate)) ?? names.find(isFolderName);
  if (!name) throw new DrydockError("library.broken", `${manifest.path} needs a \`name\` such as "release-notes".`);
  const files = all.flatMap((file) =>
    file.path.startsWith(prefix) ? [{ ...file, path: file.path.slice(prefix.length) }] : [],
  );
  return { kind: "skill", name, description, files };
}

async function profileIn(file: BundleFile): Promise<Content> {
  const { name } = path.posix.parse(file.path);
  if (!isFolderName(name)) throw new DrydockError("library.broken", `${file.path} is hidden by its name. Rename it.`);
  const profile = await parse(file, (markdown) => parseProfile(markdown, name, "user", () => {}));
  return { kind: "profile", name, description: profile.description, profile, files: [{ ...file, path: `${name}.md` }] };
}

async function parse<T>(file: BundleFile, use: (markdown: MarkdownFile) => T): Promise<T> {
  try {
    if (file.bytes.length > MAX_USER_FILE_BYTES) throw new Error("It is over 1 MB. Shorten or split it.");
    return use(await parseMarkdown(await decodeUserText(file.bytes)));
  } catch (error) {
    const line = error instanceof FileFault ? error.line : 1;
    throw new DrydockError("library.broken", `${file.path}:${line}: ${messageOf(error)}`, { cause: error });
  }
}

/** A name that is easy to type after a slash or `--profile`. */
export function isValidName(name: string): boolean {
  return /^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]{0,63}$/u.test(name) && isFolderName(name);
}

function isFolderName(name: string | undefined): boolean {
  return name !== undefined && isPortable(name) && !/^(\.|readme$)/i.test(name);
}
