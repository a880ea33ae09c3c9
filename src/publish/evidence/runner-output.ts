import type { FailedTest } from "../../protocol/evidence.ts";

export type Failure = FailedTest & { detail: string };

export interface RunnerOutput {
  runner: string;
  ran?: number;
  failed: Failure[];
  partial?: boolean;
}

/** Reads the default output of each runner that took part in a command. */
export function readRunners(output: string): RunnerOutput[] {
  return [nodeSpec, vitest, jest, mocha, pytest, unittest, cargo, go].flatMap((read) => read(output) ?? []);
}

/** Each match of `heading`, with the text up to the next one, or up to `end`. */
function sections(output: string, heading: RegExp, end: RegExp): { match: string[]; detail: string }[] {
  const matches = [...output.matchAll(heading)];
  return matches.map((match, index) => {
    const text = output.slice(match.index + match[0].length, matches[index + 1]?.index);
    return { match: [...match], detail: text.slice(0, end.exec(text)?.index) };
  });
}

/** The sum of the numbers that `pattern` captures. */
function total(text: string, pattern: RegExp): number {
  return [...text.matchAll(pattern)].reduce((sum, [, count]) => sum + Number(count), 0);
}

function linesLike(output: string, pattern: RegExp): string {
  return (output.match(pattern) ?? []).join("\n");
}

function lineIn(detail: string, path = ""): { line?: number } {
  const at = path ? detail.indexOf(`${path}:`) : -1;
  const line = at < 0 ? 0 : Number.parseInt(detail.slice(at + path.length + 1), 10);
  return line > 0 ? { line } : {};
}

/** For a runner whose summary reads "2 failed, 1 passed". */
function summarised(runner: string, summary: string, failed: Failure[], stopped = false): RunnerOutput {
  const failures = total(summary, /(\d+) (?:failed|failing)/g);
  const ran = failures + total(summary, /(\d+) (?:passed|passing)/g);
  return { runner, ran, failed, partial: stopped || failed.filter(({ unloaded }) => !unloaded).length < failures };
}

function nodeSpec(output: string): RunnerOutput | undefined {
  if (!/^ℹ tests \d+$/m.test(output)) return undefined;
  const todo = new Set([...output.matchAll(/^ *[✖⚠] (.*) \([\d.]+ms\) # /gm)].map(([, name]) => name));
  const failed = sections(output, /^test at (.+):(\d+):\d+\n✖ (.*?)(?: \([\d.]+ms\))?$/gm, /^\S/m)
    .filter(({ match }) => !todo.has(match[3]) && !/\) # TODO$/.test(match[0] ?? ""))
    .map(({ match: [, path, line, name = ""], detail }) => {
      const unloaded = detail.trim() === "'test failed'";
      // The error of a file that does not load is printed just before its first mention.
      const before =
        output
          .slice(0, output.indexOf(`✖ ${name}`))
          .split(/^ *[✔✖﹣▶] .*$/m)
          .at(-1) ?? "";
      return { name, path, line: Number(line), ...(unloaded && { unloaded }), detail: unloaded ? before : detail };
    });
  const failures = total(output, /^ℹ (?:fail|cancelled) (\d+)$/gm);
  const ran = failures + total(output, /^ℹ pass (\d+)$/gm);
  return { runner: "node:test", ran, failed, partial: failures > 0 && failed.length === 0 };
}

function vitest(output: string): RunnerOutput | undefined {
  const summary = linesLike(output, /^ +Tests {2}(?:\d.*\(\d+\)|no tests)$/gm);
  if (!summary) return undefined;
  const heading = /^ FAIL +(?:\|?[\w@/-]+\|? +)?(\S+\.\w+)(?: > (.*)| \[.*\])$/gm;
  const failed = sections(output, heading, /^⎯/m).map(({ match: [, path = "", name], detail }) => ({
    ...{ name: name ?? path, path, detail, ...lineIn(detail, path) },
    ...(!name && { unloaded: true }),
  }));
  return summarised("vitest", summary, failed, /^ +Errors {2}\d+ error/m.test(output));
}

function jest(output: string): RunnerOutput | undefined {
  const summary = linesLike(output, /^Tests: .*\d+ total$/gm);
  if (!summary) return undefined;
  // A long run repeats its failures at the end.
  const once = output.replace(/^Summary of all failing tests$[\s\S]*?(?=^Test Suites:)/gm, "");
  const files = sections(once, /^ ?FAIL +(?:\S+ +)??(?:\.\/)?(\S+\.\w+)(?: \(.*\))?$/gm, /^ ?PASS |^Test Suites:/m);
  const failed = files.flatMap(({ match: [, path = ""], detail: text }) =>
    sections(text, /^ {2}● (?!Console$)(.*)$/gm, /^ {2}● /m).map(({ match: [, name = ""], detail }) =>
      name === "Test suite failed to run"
        ? { name: path, path, detail, unloaded: true }
        : { name: name.replaceAll(" › ", " > "), path, detail, ...lineIn(detail, path) },
    ),
  );
  return summarised("jest", summary, failed, /^Test Suites: .*\d+ of \d+ total$/m.test(output));
}

function mocha(output: string): RunnerOutput | undefined {
  const summary = linesLike(output, /^ {2}\d+ (?:passing \(\w+\)|failing)$/gm);
  if (!summary) return undefined;
  const list = output.split(/^ {2}\d+ failing$/m).slice(1);
  const failed = sections(list.join(""), /^ {2}\d+\) ((?:.+\n){0,8}?.*):$/gm, /^\S/m).map(({ match, detail }) => ({
    name: (match[1] ?? "").replace(/\n\s*/g, " > "),
    detail,
  }));
  return summarised("mocha", summary, failed);
}

function pytest(output: string): RunnerOutput | undefined {
  const summary = linesLike(output, /^=* ?(?:\d+ [a-z]+(?: [a-z]+)?(?:, )?|no tests ran)+ in [\d.]+s\b.*$/gm);
  if (!summary) return undefined;
  const details = sections(output, /^_+ (?:ERROR (?:collecting|at \w+ of) )?([^_\s].*?|_\S+) _+$/gm, /^={3,}/m);
  const failed = [...output.matchAll(/^(?:FAILED|ERROR) (\S+?\.\w+)(?:::([^\s[]+(?:\[.*?\])?))?(?: - (.*))?$/gm)].map(
    ([, path = "", id, message = ""]) => {
      const title = id?.replaceAll("::", ".") ?? path;
      const detail = details.find(({ match }) => match[1] === title)?.detail ?? message;
      const name = id?.replaceAll("::", " > ") ?? path;
      return { name, path, detail, ...lineIn(detail, path), ...(!id && { unloaded: true }) };
    },
  );
  const unnamed = failed.length < total(summary, /(\d+) (?:failed|error)/g);
  return summarised("pytest", summary, failed, unnamed || /^!+ (?:Interrupted|stopping after)/m.test(output));
}

function unittest(output: string): RunnerOutput | undefined {
  if (!/^Ran \d+ tests? in [\d.]+s$/m.test(output)) return undefined;
  const heading = /^={70}\n(?:FAIL|ERROR): (\S+) \(([\w.]+)\)(.*)\n(?:.*\n)??-{70}$/gm;
  const failed = sections(output, heading, /^-{70}$/m).map(({ match: [, test = "", owner = "", subtest], detail }) => {
    const unloaded = owner.includes("_FailedTest");
    const frames = [...detail.matchAll(/File "(.+)", line (\d+), in (.+)/g)];
    const [, path, line] = frames.find((frame) => frame[3] === (unloaded ? "<module>" : test)) ?? [];
    const group = owner.split(".").findLast((part) => part !== test);
    const name = unloaded ? test : `${group} > ${test}${subtest}`;
    return { name, detail, ...(path && { path, line: Number(line) }), ...(unloaded && { unloaded }) };
  });
  const endings = linesLike(output, /^(?:OK|FAILED) \(.*\)$/gm);
  const ran = total(output, /^Ran (\d+) tests? in/gm) - total(endings, /skipped=(\d+)/g);
  const failures = total(endings, /(?:(?<!expected )failures|errors|unexpected successes)=(\d+)/g);
  return { runner: "unittest", ran, failed, partial: failed.length < failures };
}

function cargo(output: string): RunnerOutput | undefined {
  const summary = linesLike(output, /^test result: .*$/gm);
  if (/^error: could not compile .*\btest\b/m.test(output)) {
    const errors = sections(output, /^error(?:\[\w+\])?: .*\n +--> (.+):\d+:\d+$/gm, /^$\n^/m);
    const failed = [...new Set(errors.map(({ match }) => match[1] ?? ""))].map((path) => {
      const own = errors.filter(({ match }) => match[1] === path);
      return { name: path, path, unloaded: true, detail: own.map(({ match, detail }) => match[0] + detail).join("") };
    });
    return { runner: "cargo", failed, partial: true };
  }
  if (!summary) return undefined;
  const failed = sections(output, /^---- (.+) stdout ----$/gm, /^failures:$/m).map(({ match, detail }) => {
    const [, path, line] = /panicked at (.+):(\d+):\d+/.exec(detail) ?? [];
    return { name: (match[1] ?? "").replaceAll("::", " > "), detail, ...(path && { path, line: Number(line) }) };
  });
  // Without --no-fail-fast, cargo leaves out the targets after the first that fails.
  const stopped = /^error: test failed/m.test(output) && !/^error: \d+ targets? failed/m.test(output);
  return summarised("cargo", summary, failed, stopped);
}

function go(output: string): RunnerOutput | undefined {
  if (!/^(?:ok {2}|FAIL)\t\S+[\t ]/m.test(output)) return undefined;
  const packages = [...output.matchAll(/^(?:ok {2}|FAIL)\t(\S+)[\t ]/gm)];
  let position = 0;
  const all = sections(output, /^ *--- FAIL: (\S+) .*$/gm, /^(?:FAIL|=== | *--- )/m).map(({ match, detail }) => {
    position = output.indexOf(match[0] ?? "", position) + 1;
    const owner = packages.find(({ index }) => index > position)?.[1];
    return { name: `${owner} > ${match[1]?.replaceAll("/", " > ")}`, detail };
  });
  const failed: Failure[] = all.filter(({ name }) => !all.some((other) => other.name.startsWith(`${name} > `)));
  for (const [, name = ""] of output.matchAll(/^FAIL\t(\S+) \[(?:build|setup) failed\]$/gm)) {
    failed.push({ name, unloaded: true, detail: linesLike(output, /^\S+\.go:\d+:\d+: .*$/gm) });
  }
  const unnamed = packages.some(
    ([line, name]) => line.startsWith("FAIL") && !failed.some((test) => `${test.name} `.startsWith(`${name} `)),
  );
  // Only -v names the tests that pass.
  const ran = /^=== RUN /m.test(output) ? output.match(/^ *--- (?:PASS|FAIL): /gm)?.length : undefined;
  return { runner: "go", ran, failed, partial: unnamed || /^panic: /m.test(output) };
}
