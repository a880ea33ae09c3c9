import fs from "node:fs/promises";
import path from "node:path";
import { readUserText } from "../../library/user-files.ts";
import type { Root } from "../../workspace/paths/roots.ts";
import { type Check, DEFAULT_TIMEOUT_S } from "./check.ts";

/** The scripts and make targets that, by convention, only examine the project. */
const CHECK_NAMES = ["test", "lint", "typecheck", "type-check", "types", "check", "build"];
const LOCK_FILES = { "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun" };

interface Project {
  names: string[];
  /** Empty for a file that is absent or unreadable. */
  read(file: string): Promise<string>;
}

const WINDOWS = process.platform === "win32";

type Found = [name: string, command: string][];

/** An earlier tool keeps a name that several use, so new tools go last. */
const FINDERS = { npm, pytest, cargo, go, make, cmake, gradle, maven, dotnet, python };

/** The checks that a project's own files suggest. None is a gate: that takes the user's word in checks.json. */
export async function findChecks(root: Root): Promise<Check[]> {
  const names = await fs.readdir(root.path).catch((): string[] => []);
  const read = async (file: string) =>
    names.includes(file.split("/")[0] ?? "")
      ? ((await readUserText(path.join(root.path, file)).catch(() => "")) ?? "")
      : "";
  const commands = new Map<string, string>();
  for (const [tool, find] of Object.entries(FINDERS)) {
    for (const [name, command] of await find({ names, read })) {
      commands.set(commands.has(name) ? `${tool}-${name}` : name, command);
    }
  }
  return [...commands].map(([name, command]) => ({
    name,
    root,
    gate: false,
    timeoutS: DEFAULT_TIMEOUT_S,
    confinement: "unless-approved",
    action: { kind: "command", command },
  }));
}

/** A package.json's fields; none if it is not valid. */
export function parseManifest(text: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(text.replace(/^\uFEFF/, "")) };
  } catch {
    return {};
  }
}

export function scriptsOf(manifest: Record<string, unknown>): Map<string, string> {
  return new Map(Object.entries(manifest.scripts ?? {}).map(([name, script]) => [name, String(script)]));
}

/** `names` are those of the files beside the manifest. */
export function packageManagerOf(manifest: Record<string, unknown>, names: string[]): string {
  return (
    /^(npm|pnpm|yarn|bun)@/.exec(String(manifest.packageManager))?.[1] ??
    Object.entries(LOCK_FILES).find(([file]) => names.includes(file))?.[1] ??
    "npm"
  );
}

async function npm({ names, read }: Project): Promise<Found> {
  const manifest = parseManifest(await read("package.json"));
  const scripts = scriptsOf(manifest);
  const manager = packageManagerOf(manifest, names);
  const args = manager === "npm" ? " -- {args}" : " {args}";
  return CHECK_NAMES.filter((name) => scripts.has(name) && !scripts.get(name)?.includes("no test specified")).map(
    (name) => [name, `${manager} run ${name}${name === "test" ? args : ""}`],
  );
}

async function pytest({ names, read }: Project): Promise<Found> {
  const settings = [
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    ...names.filter((name) => /^requirements.*\.txt$/.test(name)),
  ];
  const used =
    names.some((name) => /^(pytest\.ini|conftest\.py|test_.*\.py)$/.test(name)) ||
    (await Promise.all(settings.map(read))).some((text) => text.includes("pytest"));
  return used ? [["test", `${pythonIn(names)} -m pytest {args}`]] : [];
}

function cargo({ names }: Project): Found {
  if (!names.includes("Cargo.toml")) return [];
  return [
    ["test", "cargo test {args}"],
    ["check", "cargo check --all-targets"],
  ];
}

function go({ names }: Project): Found {
  if (!names.includes("go.mod")) return [];
  return [
    ["test", "go test ./... {args}"],
    ["vet", "go vet ./..."],
  ];
}

async function make({ names, read }: Project): Promise<Found> {
  const text = await read(["GNUmakefile", "makefile", "Makefile"].find((name) => names.includes(name)) ?? "");
  const targets = [...text.matchAll(/^(\w[\w -]*)::?(?![=:])/gm)].flatMap((match) => match[1]?.split(" "));
  return CHECK_NAMES.filter((name) => targets.includes(name)).map((name) => [name, `make ${name}`]);
}

async function cmake({ names, read }: Project): Promise<Found> {
  if (!names.includes("CMakeLists.txt")) return [];
  const candidates = names.filter((name) => /^[\w.-]*(build|out)[\w.-]*$/i.test(name)).sort();
  const caches = await Promise.all(candidates.map((name) => read(`${name}/CMakeCache.txt`)));
  // The user's own build folder has their options, and most of the work done.
  const dir = candidates.find((_, index) => caches[index]) ?? (names.includes("build") ? "cmake-build" : "build");
  const build = [`cmake -S . -B ${dir}`, `cmake --build ${dir}`];
  const test = `ctest --test-dir ${dir}${WINDOWS ? " -C Debug" : ""} --output-on-failure --no-tests=error {args}`;
  // Windows PowerShell has no &&.
  const inTurn = (steps: string[]) => steps.join(WINDOWS ? "; if (-not $?) { exit 1 }; " : " && ");
  const hasTests = /\b(enable_testing|add_test|CTest)\b/i.test(await read("CMakeLists.txt"));
  return [...(hasTests ? ([["test", inTurn([...build, test])]] satisfies Found) : []), ["build", inTurn(build)]];
}

function gradle({ names }: Project): Found {
  if (!names.some((name) => /^(build|settings)\.gradle(\.kts)?$/.test(name))) return [];
  // A daemon would outlive the check, and sees the user's files instead of the draft.
  return [["test", `${wrapper(names, "gradlew", ".bat") ?? "gradle"} --no-daemon test {args}`]];
}

function maven({ names }: Project): Found {
  return names.includes("pom.xml") ? [["test", `${wrapper(names, "mvnw", ".cmd") ?? "mvn"} -B test {args}`]] : [];
}

function dotnet({ names }: Project): Found {
  const usable = names.filter((name) => /^[\w.-]+$/.test(name)).sort();
  const target = usable.find((name) => /\.slnx?$/.test(name)) ?? usable.find((name) => /\.(cs|fs|vb)proj$/.test(name));
  if (!target) return [];
  // Build servers are shared between folders, and would see the user's files instead of the draft.
  const options = `${target} --disable-build-servers`;
  return [
    ["build", `dotnet build ${options}`],
    ...(/proj$/.test(target) && !/test/i.test(target)
      ? []
      : ([["test", `dotnet test ${options} {args}`]] satisfies Found)),
  ];
}

/** Each of these tools is offered only where the project has settings for it. */
async function python({ names, read }: Project): Promise<Found> {
  const settings = (await Promise.all(["pyproject.toml", "setup.cfg"].map(read))).join("\n");
  const uses = (tool: string, files: RegExp) =>
    names.some((name) => files.test(name)) || new RegExp(`^\\[+(tool\\.)?${tool}[\\].:]`, "m").test(settings);
  const run = names.includes("poetry.lock") ? "poetry run " : "";
  const found: Found = [];
  if (uses("ruff", /^\.?ruff\.toml$/)) found.push(["ruff", `${run}ruff check --no-fix {args}`]);
  if (uses("mypy", /^\.?mypy\.ini$/)) {
    const all = [settings, await read("mypy.ini"), await read(".mypy.ini")].join("\n");
    const namesFiles = /^\[(tool\.)?mypy\](\r?\n(?!\[).*)*?\r?\n(files|packages|modules) *=/m.test(all);
    found.push(["mypy", `${run}mypy${namesFiles ? "" : " ."}`]);
  }
  const usesTox = uses("tox", /^tox\.toml$/) || /^\[(tox|testenv)\]/m.test(await read("tox.ini"));
  // Only the environment of the Python at hand: the whole list would need every version, and minutes.
  if (usesTox) found.push(["tox", `${run}tox -e py -- {args}`]);
  return found;
}

function pythonIn(names: string[]): string {
  if (names.includes("poetry.lock")) return "poetry run python";
  return WINDOWS ? "python" : "python3";
}

/** The project's own script for starting a tool, which pins its version. */
function wrapper(names: string[], name: string, windowsEnding: string): string | undefined {
  const file = WINDOWS ? name + windowsEnding : name;
  return names.includes(file) ? `./${file}` : undefined;
}
