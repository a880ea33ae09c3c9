import path from "node:path";
import { hashOf } from "../storage/blobs.ts";
import { joinPath, nameOf } from "../workspace/paths/roots.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { list, readText, stampAt } from "./disk.ts";
import type { Owner } from "./slots.ts";
import { enclosingGitFolder, isPackages, VENV_NAMES } from "./survey.ts";
import type { Overlay } from "./tree.ts";

/** Each installer, and the command that gives the real workspace what the committed manifests name. */
const INSTALLERS: [plain: RegExp, again: string | undefined][] = [
  [/^npm( (-w|--workspace|--prefix)[= ]\S+)* (install|i|ci|add|uninstall|remove|rm|update)\b/, "npm install"],
  [/^(corepack )?pnpm( (-w|-r|(--filter|-F|-C)[= ]\S+))* (install|i|add|remove|rm|update|up)\b/, "pnpm install"],
  [/^(corepack )?yarn($|( workspace \S+)? (install|add|remove|up|upgrade)\b)/, "yarn install"],
  [/^bun (install|i|add|remove|update)\b/, "bun install"],
  [/^uv (sync|add|remove)\b/, "uv sync"],
  [/^poetry (install|sync|add|remove|update)\b/, "poetry install"],
  [/^pdm (install|sync|add|remove)\b/, "pdm install"],
  [/^pipenv (install|sync|uninstall)\b/, "pipenv install"],
  [/^cargo (add|fetch|update)\b/, "cargo fetch"],
  [/^go (get|mod (download|tidy))\b/, "go mod download"],
  [/^bundle (install|add|update)\b/, "bundle install"],
  [/^composer (install|require|update|remove)\b/, "composer install"],
  [/^dotnet (restore|add( \S+)? package)\b/, "dotnet restore"],
  // These record nothing in a manifest, so the command itself is repeated.
  [/^(uv pip|(\S*\/)?(pip3?|python[\d.]* -m pip)) (install|uninstall|sync)\b/, undefined],
  [/^(uv venv|python[\d.]* -m venv)\b/, undefined],
];
/** Words, and quoted words such as "click>=8", that no shell expands. */
const PLAIN_WORDS = /^(?:[\w@./:=+,^~ [\]-]|'[^'\n]*'|"[^"$`\\\n]*")+$/;
const PREPARES = /^cd |^(source|\.) \S+\/activate$/;
/** What models put after an install to shorten its output. */
const TRIMMED_OUTPUT = /( 2>&1)?( ?\| ?(tail|head)( -n)?( -?\d+)?)?$/;

const MANIFEST =
  /^(package(-lock)?\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?|pyproject\.toml|(uv|poetry|pdm|Pipfile|Cargo|Gemfile|composer)\.lock|requirements.*\.txt|go\.(mod|sum)|composer\.json)$/;
/** A lock file says all that its manifest does about packages, and leaves the manifest free to change otherwise. */
const LOCKS_PYPROJECT = /^(uv|poetry|pdm)\.lock$/;
/** Installers rewrite these, and nothing else does. */
const INSTALL_MARKS = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", ".bin"];

/** The steps of a command that does nothing but install packages; undefined for any other. */
export function plainInstall(command: string): string[] | undefined {
  const steps = command.split("&&").map((step) => step.trim().replace(TRIMMED_OUTPUT, ""));
  const isInstall = (step: string) => INSTALLERS.some(([plain]) => plain.test(step));
  const isPlain = steps.every((step) => PLAIN_WORDS.test(step) && (isInstall(step) || PREPARES.test(step)));
  return isPlain && steps.some(isInstall) ? steps : undefined;
}

/** Whether some part of a command installs packages. */
export function mentionsInstall(command: string): boolean {
  return command.split(/&&|[;|\n]/).some((step) => INSTALLERS.some(([plain]) => plain.test(step.trim())));
}

/** The one command that does for the real workspace what these plain installs did for the draft. */
export function matchingInstall(commands: string[], root: string): string {
  const isMade = (name: string) => commands.some((command) => command.includes(`venv ${name}`));
  const venv = VENV_NAMES.find((name) => isPackages(path.join(root, name)) || isMade(name));
  const again = (step: string) => INSTALLERS.find(([plain]) => plain.test(step))?.[1] ?? step;
  const lines = commands.flatMap((command) => {
    const steps = plainInstall(command)?.map(again) ?? [];
    // The draft had the workspace's environment activated. Without it, pip would install for the whole machine.
    if (
      venv &&
      steps.some((step) => /^(pip|python[\d.]* -m pip)/.test(step)) &&
      !steps.some((step) => PREPARES.test(step))
    ) {
      steps.splice(
        steps.findLastIndex((step) => / venv\b/.test(step)) + 1,
        0,
        `. ${venv}/${process.platform === "win32" ? "Scripts" : "bin"}/activate`,
      );
    }
    return steps.some((step) => PREPARES.test(step)) ? [`(${steps.join(" && ")})`] : steps;
  });
  return [...new Set(lines)].join(" && ");
}

/** A digest of each manifest at the top of a folder, among `files`, or in `also`, as it is in the tree. */
export function manifestsOf(workspace: Workspace, files: Overlay, also: string[] = []): Record<string, string> {
  const atTop = workspace.files.roots.all.flatMap((root) =>
    list(root.path).map(({ name }) => joinPath(root.prefix, name)),
  );
  const paths = [...new Set([...atTop, ...files.keys(), ...also])].filter((file) => MANIFEST.test(nameOf(file)));
  const isLocked = paths.some((file) => LOCKS_PYPROJECT.test(nameOf(file)));
  const digests = paths.flatMap((file) => {
    if (isLocked && nameOf(file) === "pyproject.toml") return [];
    const drafted = files.get(file);
    const text =
      drafted === undefined ? readText(workspace.absolute(file)) : drafted && Buffer.from(drafted.bytes).toString();
    return [[file, hashOf(nameOf(file) === "package.json" ? dependenciesIn(text ?? "") : (text ?? ""))]];
  });
  return Object.fromEntries(digests);
}

/** Whether an install was made for the manifests of this tree. */
export function fitsTree({ installed }: Owner, workspace: Workspace, files: Overlay): boolean {
  if (!installed) return false;
  // `pip install x` reads no manifest, and x is usually written into one afterwards.
  if (installed.commands.every((command) => plainInstall(command)?.every(readsNoManifest))) return true;
  const paths = [...Object.keys(installed.manifests), ...files.keys()];
  const onDisk = manifestsOf(workspace, new Map(), paths);
  const inTree = manifestsOf(workspace, files, paths);
  return Object.entries(inTree).every(([file, digest]) => digest === (installed.manifests[file] ?? onDisk[file]));
}

function readsNoManifest(step: string): boolean {
  const recordsNothing = INSTALLERS.some(([plain, again]) => !again && plain.test(step));
  return (
    PREPARES.test(step) ||
    (recordsNothing && !/ (-[rec]|--requirement|--editable|--group|sync|['"]?\.(?!venv))/.test(step))
  );
}

function dependenciesIn(packageJson: string): string {
  return (
    packageJson
      .match(/"\w*[dD]ependencies"\s*:\s*\{[^}]*\}/g)
      ?.join()
      .replace(/\s/g, "") ?? ""
  );
}

/** Changes when an installer changes this node_modules or virtual environment, and not when a tool keeps a cache in it. */
export function installedIn(dir: string): string {
  const names = (folder: string) => list(folder).flatMap(({ name }) => (/^(\.|__pycache__)/.test(name) ? [] : [name]));
  const sitePackages = ["Lib", ...names(path.join(dir, "lib")).map((name) => `lib/${name}`)];
  const listed = [dir, ...sitePackages.map((lib) => path.join(dir, lib, "site-packages"))].flatMap(names);
  const marks = [...listed, ...INSTALL_MARKS.map((name) => stampAt(path.join(dir, name)))].filter(Boolean);
  return marks.length > 0 ? hashOf(marks.join("\n")) : "";
}

/** Changes when the user switches branch, installs or moves the workspace, after which an older scratch would mislead. */
export function basisOf(workspace: Workspace): string {
  const marks = workspace.folders.flatMap(({ path: root }) => {
    const git = enclosingGitFolder(root);
    const packages = ["node_modules", ...VENV_NAMES].map((name) => path.join(root, name)).filter(isPackages);
    return [root, git && readText(path.join(git, "HEAD")), ...packages.map(installedIn)];
  });
  return hashOf(marks.join(""));
}
