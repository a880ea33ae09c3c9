import path from "node:path";
import { parseManifest, scriptsOf } from "../checks/found-checks.ts";

export const RUNNER =
  /\b(?:pytest|unittest|jest|vitest|mocha|ava|tape?|tox|(?:go|cargo|make|npm|pnpm|yarn|bun|deno)(?: run)? test|nextest)\b|--test\b/;
/** Options that pick some tests, or that hide a failure, where they follow a runner or stand among its default options. */
const NARROWING_OPTION =
  /(?:^|[\s"'=])(?:--(?:ignore(?:-glob)?|deselect|exclude|skip|grep|invert|testPathIgnorePatterns|testNamePattern|test-(?:name-pattern|skip-pattern|only)|passWithNoTests|collect-only|co|no-run|lib)|-(?:k|t|g|run|skip|short)|-m(?= ["']*not ))(?=[\s"'=]|$)|(?:\|\||;) *(?:true|exit 0|echo\b|:)/g;
/** Settings whose entries are left out. */
const EXCLUDING_KEY =
  /\b(?:testPathIgnorePatterns|modulePathIgnorePatterns|testIgnore|collect_ignore(?:_glob)?|norecursedirs)\b["']?\s*(?:[:=]|\+=|\.\w+\()\s*(\[[^\]]*\]|.*)/g;
const RUNNER_EXCLUDE = /(?<!coverage["']?\s*:\s*\{[^}]*)\b(?:exclude|ignore)\b["']?\s*:\s*(\[[^\]]*\]|.*)/g;
const SWITCH =
  /^\s*(?:(?:auto|doc)?tests?|harness)\s*=\s*false|\b(?:passWithNoTests|dangerouslyIgnoreUnhandledErrors)["']?\s*:\s*true|\btestNamePattern["']?\s*:|\bpytest_(?:ignore_collect|collection_modifyitems|runtest_makereport)\b|\.exitstatus\s*=/gm;
/** What no project means to test. */
const NOT_TESTS = /node_modules|\b(?:dist|build|coverage|target|venv|fixtures?)\b|^\W*\.\w+\W*$|configDefaults/;

/** Why the new version of a runner's configuration runs fewer tests than the old, or undefined if it seems not to. */
export function narrowing(file: string, before: string, after: string): string | undefined {
  const name = path.posix.basename(file);
  const [old, now] = [commandsIn(name, before), commandsIn(name, after)];
  const limits = (text: string, commands: string[]) => [
    ...commands
      .flatMap((command) => command.match(NARROWING_OPTION) ?? [])
      .map((option) => option.replace(/^[\s"'=]/, "")),
    ...excluded(text, EXCLUDING_KEY),
    ...(/^(?:vitest|\.mocharc)/.test(name) ? excluded(text, RUNNER_EXCLUDE) : []),
    ...(text.match(SWITCH) ?? []).map((line) => line.trim()),
  ];
  // A command that is only added, such as a script for one part of the suite, takes nothing away.
  const replaced = old.some((command) => !now.includes(command));
  const fresh = now.filter((command) => old.includes(command) || replaced || command.includes("addopts"));
  const had = limits(before, old);
  const added = limits(after, fresh).find((limit) => !had.includes(limit) || !had.splice(had.indexOf(limit), 1));
  if (added) return `it adds ${added}`;
  if (name !== "package.json") return undefined;
  const [oldScripts, scripts] = [scriptsOf(parseManifest(before)), scriptsOf(parseManifest(after))];
  const script = scripts.get("test") ?? "";
  const doesNothing = /^(?:$|true$|exit 0|echo\b[^&|;]*$)/;
  return after && doesNothing.test(script) && !doesNothing.test(oldScripts.get("test") ?? "")
    ? "its test script runs nothing"
    : undefined;
}

/** Whether the change could alter which tests run, unlike a new version number or dependency. */
export function changesTestSetup(file: string, before: string, after: string): boolean {
  const name = path.posix.basename(file);
  if (/\.ya?ml$|^checks\.json$/.test(name) && !name.startsWith(".mocharc")) return false;
  const setup = (text: string): unknown => {
    if (name === "package.json") {
      const { jest, mocha, ava, tap, ...manifest } = parseManifest(text);
      return [jest, mocha, ava, tap, [...scriptsOf(manifest)].filter(([script]) => script.includes("test"))];
    }
    if (/^(?:pyproject|Cargo)\.toml$|^setup\.cfg$|^tox\.ini$/.test(name)) {
      return text
        .split(/^(?=\[)/m)
        .filter((section) => /^\[.*(?:pytest|\[test\])/.test(section))
        .map((section) => section.trim());
    }
    return /akefile|ustfile/.test(name) ? commandsIn(name, text) : text;
  };
  return JSON.stringify(setup(before)) !== JSON.stringify(setup(after)) || narrowing(file, before, after) !== undefined;
}

/** The parts of the file that start a runner, or give it options. */
function commandsIn(name: string, text: string): string[] {
  if (name === "package.json")
    return [...scriptsOf(parseManifest(text)).values()].filter((script) => RUNNER.test(script));
  const options = text.match(/^addopts\s*=\s*(?:\[[^\]]*\]|.*(?:\n[ \t]+\S.*)*)/gm) ?? [];
  const lines = text.split("\n").filter((line) => !/^\s*(?:#|\/\/)|\binstall\b/.test(line));
  return [
    ...options,
    ...lines.filter((line) => RUNNER.test(line)).map((line) => line.slice(line.search(RUNNER)).trim()),
  ];
}

function excluded(text: string, key: RegExp): string[] {
  return [...text.matchAll(key)]
    .flatMap(([, value = ""]) => value.match(/[^\s"',[\]()]+/g) ?? [])
    .filter((entry) => !NOT_TESTS.test(entry) && /\w/.test(entry))
    .map((entry) => `an exclusion of ${entry}`);
}
