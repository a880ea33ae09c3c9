import { stripVTControlCharacters } from "node:util";
import { nameOf } from "../../workspace/paths/roots.ts";
import { clip } from "../../workspace/text/lines.ts";
import { escapeRegex } from "../../workspace/text/regex.ts";
import { isTest, partsOf, type TextFile } from "./outline.ts";
import type { Project } from "./project.ts";
import { excerpt } from "./regions.ts";
import { scoreParts } from "./scoring.ts";
import { fenced } from "./small-model.ts";
import { namePattern, type Term } from "./task.ts";

// From a check's output to what a small model can act on: a few lines, the test that failed, and the code that it calls.

const MAX_LINES = 8;
const TEST_CHARS = 600;
const MAX_CALLS = 8;
const TELLING = /error|fail|assert|expect|actual|received|panic|want|!==?|not ok|✖|^E |^[+-] /i;
const NOISE =
  /^(?:at |# |ℹ |npm |> |[=_-]{3}|Check "|\d+ failing test|Traceback|FAILED|(?:failureType|code|name|operator|stack|error|expected|actual): (?:'\w+'|\|-)$|expected:$|actual:$|✖ failing tests)|node:internal/;

/** What a failing test shows. */
export interface Diagnosis {
  /** For the prompt. */
  context: string[];
  /** The project's functions that the test calls, then those that they call. */
  terms: Term[];
  /** The files that define them, in that order. */
  suspects: string[];
}

/** The lines of a check's output that say what went wrong. */
export function digest(output: string): string {
  const lines = stripVTControlCharacters(output)
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line && !NOISE.test(line));
  const telling = lines.filter((line) => TELLING.test(line));
  return [...new Set(telling.length > 0 ? telling : lines.slice(-MAX_LINES))]
    .slice(0, MAX_LINES)
    .map((line) => clip(line, 160))
    .join("\n");
}

/** `named` are the test files that the user named. Undefined if neither they nor the output lead to the project's code. */
export async function diagnose(output: string, named: string[], project: Project): Promise<Diagnosis | undefined> {
  const tests = (await project.paths()).filter(isTest);
  const failing = tests.filter((path) => lineIn(output, path) !== undefined);
  const path = named.find((one) => failing.includes(one)) ?? named[0] ?? failing[0];
  const file = path === undefined ? undefined : await project.peek(path);
  if (!file) return undefined;
  const line = lineIn(output, file.path);
  const part = partsOf(file.lines, "code", TEST_CHARS).find(
    ({ start, end }) => line !== undefined && start < line && line <= end,
  );
  const test = part ? file.lines.slice(part.start, part.end).join("\n") : excerpt(file, [], TEST_CHARS * 2);

  const diagnosis: Diagnosis = {
    context: [fenced(`The failing test, in ${file.path}`, file.path, test)],
    terms: [],
    suspects: [],
  };
  if (line !== undefined) diagnosis.context.push(`It fails with:\n${digest(output)}`);
  const follow = async (code: string) => {
    const bodies: string[] = [];
    for (const term of calledIn(code).filter(({ text }) => !diagnosis.terms.some((known) => known.text === text))) {
      const [definer] = (await project.definers(term)).filter((one) => !isTest(one));
      const source = definer && (await project.peek(definer));
      if (!source) continue;
      diagnosis.terms.push(term);
      if (!diagnosis.suspects.includes(definer)) diagnosis.suspects.push(definer);
      bodies.push(definitionIn(source, term));
    }
    return bodies.join("\n");
  };
  await follow(await follow(test));
  return diagnosis.suspects.length > 0 ? diagnosis : undefined;
}

/** The line of a file, from 1, at which the output reports a failure. */
function lineIn(output: string, path: string): number | undefined {
  const [, line] = new RegExp(`(?<![\\w.-])${escapeRegex(nameOf(path))}(?::|", line )(\\d+)`).exec(output) ?? [];
  return line ? Number(line) : undefined;
}

function calledIn(code: string): Term[] {
  const names = new Set(code.match(/[A-Za-z_$][\w$]{1,60}(?=\()/g));
  const own = [...names].filter(
    (name) => !/^(?:assert|expect|test|it$|describe|if$|for$|while$|function$|constructor$|__)|equal/i.test(name),
  );
  return own.slice(0, MAX_CALLS).map((text) => ({ text, isName: true, pattern: namePattern(text) }));
}

export function definitionIn(file: TextFile, term: Term): string {
  const [best] = scoreParts(file, [term]).sort((a, b) => b.score - a.score);
  return best ? file.lines.slice(best.start, best.end).join("\n") : "";
}
