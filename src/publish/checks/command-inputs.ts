import path from "node:path";
import { joinPath, nameOf, parentOf } from "../../workspace/paths/roots.ts";
import type { DraftView } from "./draft-view.ts";
import { parseManifest, scriptsOf } from "./found-checks.ts";

/** Enough for any real chain of scripts, and a bound on what a draft can make us read. */
const MAX_FILES = 50;
const SHELL_SCRIPT = /\.(sh|bash|zsh|fish|ps1|bat|cmd|mk)$|(^|\/)(GNU)?makefile$/i;
const NO_EXTENSION = /(^|\/)[^./]+$/;
const INTERPRETER = /^(\w*sh|source|node|python[\d.]*|ruby|perl)$/;
const PROGRAM = /\.([cm]?[jt]s|py|rb|pl|php|lua)$/i;
const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"];

/** For each family of tools: the words that start one, and the files that tell it what to execute. */
const RUNNERS: [starts: RegExp, settings: RegExp][] = [
  [
    /\b(npm|npx|pnpm|pnpx|yarn|bunx?|node|deno|turbo|nx|jest|vitest|mocha|ava|eslint|playwright|tsx?)\b/,
    /^(package\.json|\.npmrc|\.yarnrc.*|\.?pnpmfile\.c?js|pnpm-workspace\.yaml|bunfig\.toml|(deno|turbo|nx|project|lerna)\.jsonc?|.*\.(config|conf|workspace)\.([cm]?[jt]s|json)|\.(mocha|babel|eslint|swc|nyc|c8|tap)rc.*|(gulp|Grunt)file\..*)$/,
  ],
  [
    /\b(python[\d.]*|py|pytest|tox|nox|uv|poetry|hatch|pdm|pipenv)\b/,
    /^(pyproject\.toml|setup\.(py|cfg)|(tox|\.?pytest|hatch|uv)\.(ini|toml)|(conftest|noxfile|sitecustomize|pytest)\.py|Pipfile|.*\.pth)$/,
  ],
  [
    /\b(g?make|cmake|ctest|meson|just|task)\b/,
    /^((GNU)?makefile.*|.*\.(mk|cmake)|CMakeLists\.txt|meson\.build|\.?justfile|Taskfile\..*)$/i,
  ],
  [/\bcargo\b/, /^(Cargo\.toml|build\.rs|config\.toml|rust-toolchain.*)$/],
  [/\bgo\b/, /^go\.(mod|work)$/],
  [/\b(gradlew?|mvnw?|sbt)\b/, /^(.*\.(gradle(\.kts)?|sbt)|pom\.xml|(gradle|maven)(-wrapper)?\.(properties|jar))$/],
  [
    /\b(bundle|rake|rspec|composer|phpunit|mix)\b/,
    /^(Gemfile|Rakefile|\.rspec|composer\.json|phpunit\.xml.*|mix\.exs)$/,
  ],
  [/\b(dotnet|msbuild)\b/, /\.(\w+proj|props|targets)$/],
];

/** What a command goes on to run, as far as its text, its package scripts and its shell scripts show. */
export interface CommandInputs {
  /** The command lines that it reaches, by the file that holds them. */
  scripts: Map<string, string>;
  /** The text of the programs that it names. */
  programs: Map<string, string>;
  /** Whether a file decides what it executes. */
  decides(file: string): boolean;
}

export async function inputsOf(command: string, view: DraftView): Promise<CommandInputs> {
  const read = (file: string) => view.text(file).catch(() => undefined);
  const manifest = view.canonical("package.json");
  const packageScripts = scriptsOf(parseManifest((await read(manifest)) ?? ""));
  const scripts = new Map<string, string>();
  const programs = new Map<string, string>();
  const seen = new Set<string>();
  const named = new Set<string>();
  const texts = [command];
  const reach = (file: string, text: string) => {
    scripts.set(file, `${scripts.get(file) ?? ""}${text}\n`);
    texts.push(text);
  };

  // The list grows as it is walked.
  for (const text of texts) {
    const words = text.split(/[\s;&|()<>"'`=]+/).filter(Boolean);
    const runsScripts = /\b(npm|pnpm|yarn|bun|run-[sp])\b|node --run/.test(text);
    for (const [name, script] of runsScripts ? packageScripts : []) {
      if (!words.includes(name) && !words.includes(name.replace(/^(pre|post)/, ""))) continue;
      packageScripts.delete(name);
      reach(manifest, script);
    }
    const folders = [...text.matchAll(/(?:\bcd|\s-C)\s+([\w./\\-]+)/g)].map((match) => match[1] ?? "");
    const modules = [...text.matchAll(/\s-m\s+([\w.]+)/g)].map((match) => `${match[1]?.replaceAll(".", "/")}.py`);
    const candidates = [...words, ...modules, ...(/\bg?make\b/.test(text) ? MAKEFILES : [])];
    for (const [index, word] of candidates.entries()) {
      const started = word.startsWith("./") || INTERPRETER.test(candidates[index - 1] ?? "");
      const isCode = PROGRAM.test(word) || SHELL_SCRIPT.test(word) || (started && NO_EXTENSION.test(word));
      if (!(isCode || NO_EXTENSION.test(word)) || path.isAbsolute(word)) continue;
      for (const file of ["", ...folders].map((folder) => view.canonical(joinPath(folder, word)))) {
        if (named.has(file) || (seen.has(file) && !isCode) || file.split("/").includes("..")) continue;
        seen.add(file);
        const content = scripts.size + programs.size < MAX_FILES ? await read(file) : undefined;
        if (!isCode && !content?.startsWith("#!")) continue;
        named.add(file).add(await view.resolve(file));
        if (content === undefined || content.includes("\0")) continue;
        if (PROGRAM.test(word)) programs.set(file, content);
        else reach(file, content);
      }
    }
  }

  const settings = RUNNERS.filter(([starts]) => texts.some((text) => starts.test(text))).map(([, files]) => files);
  return {
    scripts,
    programs,
    decides: (file) =>
      named.has(file) ||
      parentOf(file).split("/").includes("node_modules") ||
      settings.some((files) => files.test(nameOf(file))),
  };
}
