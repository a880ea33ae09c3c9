import type { Agent } from "../../agent/agent.ts";
import { diffItems } from "../../workspace/text/diff.ts";
import { type Call, editCall } from "./calls.ts";
import { definitionIn } from "./failures.ts";
import { moduleStyle, type Reference, withImports } from "./imports.ts";
import { namedFiles, newFiles } from "./locate.ts";
import { isTest, kindOf, partsOf, type TextFile } from "./outline.ts";
import type { Project } from "./project.ts";
import { excerpt } from "./regions.ts";
import { rewrite } from "./rewrite.ts";
import { fenced } from "./small-model.ts";
import { partFor, type Task } from "./task.ts";

/** For each other file that the model is shown. On a CPU it reads about 80 characters a second. */
const REFERENCE_CHARS = 500;
const MAX_REFERENCES = 3;

export interface Change {
  task: Task;
  /** The existing files to change. */
  paths: string[];
  /** What a failed check or test showed. */
  context: string[];
  isRetry: boolean;
}

/** Has the model rewrite each file in turn, and write the new ones. Each request shows what the earlier ones changed. */
export async function changeCalls(agent: Agent, project: Project, change: Change): Promise<Call[]> {
  const { task, paths, context, isRetry } = change;
  const named = await namedFiles(task, project);
  const existing = await Promise.all(paths.map((path) => project.open(path)));
  const files = [...newFiles(task, named).map((path): TextFile => ({ path, lines: [] })), ...existing];
  const shown = [...named.references, ...named.targets.filter((some) => some.length === 1).flat()];
  const done: Reference[] = [];
  const calls: Call[] = [];
  for (const file of files) {
    const own = files.length > 1 ? partFor(task, file.path) : undefined;
    // Code that moves to a new file must be seen there before it leaves the old one.
    const others = shown.filter((path) => file.lines.length === 0 || !paths.includes(path));
    const found = await referencesFor(file, task, project, others, paths);
    const references = [
      ...found.filter(({ path }) => context.length === 0 || !isTest(path)),
      ...done.slice(-MAX_REFERENCES),
    ];
    const titled = references.map((one) =>
      fenced(`${done.includes(one) ? "Already done in" : "For reference,"} ${one.path}`, one.path, one.text),
    );
    const job = {
      task: own ?? task,
      context: [...titled, ...(await moduleStyle(file, project)), ...context],
      isShared: files.length > 1 && !own,
      isRetry,
    };
    const lines = withImports(file, await rewrite(agent, file, job), references);
    if (diffItems(file.lines, lines).length === 0) continue;
    calls.push(editCall(file, lines));
    done.push({ path: file.path, text: changedParts(file, lines) });
  }
  return calls;
}

/** The files that the task names, the definitions of the functions that it names, and for a new test, an old one. */
async function referencesFor(
  file: TextFile,
  task: Task,
  project: Project,
  named: string[],
  changing: string[],
): Promise<Reference[]> {
  const references = new Map<string, string>();
  for (const path of named) {
    const other = await project.peek(path);
    if (other) references.set(path, excerpt(other, task.terms, REFERENCE_CHARS));
  }
  for (const term of kindOf(file.path) === "data" ? [] : task.terms.filter(({ isName }) => isName)) {
    const definers = await project.definers(term);
    const path = definers.some((one) => changing.includes(one) || named.includes(one)) ? undefined : definers[0];
    const other = path && (await project.peek(path));
    if (other)
      references.set(
        path,
        `${references.get(path) ?? ""}\n\n${definitionIn(other, term).slice(0, REFERENCE_CHARS)}`.trim(),
      );
  }
  if (file.lines.length === 0 && isTest(file.path)) {
    const extension = file.path.slice(file.path.lastIndexOf("."));
    const example = await project.peek(
      (await project.paths()).find((path) => isTest(path) && path.endsWith(extension)) ?? "",
    );
    if (example) references.set(example.path, excerpt(example, [], REFERENCE_CHARS / 2));
  }
  return [...references].slice(0, MAX_REFERENCES).map(([path, text]) => ({ path, text }));
}

function changedParts(file: TextFile, lines: string[]): string {
  const changes = diffItems(file.lines, lines);
  return partsOf(lines, kindOf(file.path), REFERENCE_CHARS)
    .filter(({ start, end }) => changes.some(({ newStart, newEnd }) => start < newEnd && end > newStart))
    .flatMap(({ start, end }) => lines.slice(start, end))
    .join("\n")
    .slice(0, REFERENCE_CHARS * 2);
}
