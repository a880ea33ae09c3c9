import fs from "node:fs/promises";
import path from "node:path";
import type { Root } from "../../workspace/paths/roots.ts";
import { type Check, DEFAULT_TIMEOUT_S } from "./check.ts";

/** The scripts and make targets that, by convention, only examine the project. */
const CHECK_NAMES = ["test", "lint", "typecheck", "type-check", "types", "check", "build"];
const LOCK_FILES = { "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun" };

interface Project {
  names: string[];
  /** Empty for a file that is absent or unreadable. */
  read(name: string): Promise<string>;
}

type Found = [name: string, command: string][];

/** The checks that a project's own files suggest. None is a gate: that takes the user's word in checks.json. */
export async function findChecks(root: Root): Promise<Check[]> {
  const names = await fs.readdir(root.path).catch((): string[] => []);
  const read = async (name: string) =>
    names.includes(name) ? fs.readFile(path.join(root.path, name), "utf8").catch(() => "") : "";
  const commands = new Map<string, string>();
  for (const [tool, find] of Object.entries({ npm, pytest, cargo, go, make })) {
    for (const [name, command] of await find({ names, read })) {
      commands.set(commands.has(name) ? `${tool}-${name}` : name, command);
    }
  }
  return [...commands].map(([name, command]) => ({
    name,
    root,
    gate: false,
    timeoutS: DEFAULT_TIMEOUT_S,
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

async function npm({ names, read }: Project): Promise<Found> {
  const manifest = parseManifest(await read("package.json"));
  const scripts = scriptsOf(manifest);
  const manager =
    /^(npm|pnpm|yarn|bun)@/.exec(String(manifest.packageManager))?.[1] ??
    Object.entries(LOCK_FILES).find(([file]) => names.includes(file))?.[1] ??
    "npm";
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
  const python = process.platform === "win32" ? "python" : "python3";
  const runner = names.includes("poetry.lock") ? "poetry run python" : python;
  return used ? [["test", `${runner} -m pytest {args}`]] : [];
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
