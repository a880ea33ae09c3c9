import type { Agent } from "../../agent/agent.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { nameOf } from "../../workspace/paths/roots.ts";
import { clip } from "../../workspace/text/lines.ts";
import { escapeRegex } from "../../workspace/text/regex.ts";
import { isTest } from "./outline.ts";
import type { Project, RankedFile } from "./project.ts";
import { choose } from "./small-model.ts";
import { describeTask, fixesTests, isEverywhere, removes, type Task, writesTests } from "./task.ts";

/** Each file is a request or more, and the model sees too little of the others to keep more than this in step. */
export const MAX_FILES = 6;
const MAX_CANDIDATES = 5;
/** A file that scores this many times the next is taken without asking the model. */
const CLEAR_LEAD = 1.5;
const LINE_CHARS = 80;
/** Tells a file that is to be made from `user.name` or `example.com`. */
const NEW_FILE =
  /\/|^\.\w|file$|\.([cm]?[jt]sx?|py|go|rs|java|kt|rb|php|swift|cs|c|h|cpp|sh|sql|html|css|vue|svelte|json|ya?ml|toml|ini|cfg|conf|xml|csv|md|rst|txt)$/;
const PRODUCT = /^(?:Node|Next|Vue|React|Express|Three)\.js$/i;
const CREATES = /\b(?:creat|add|writ|new|make|generat|put|mov|extract|sav)/i;
/** The paths after these words are text for a new file. */
const CONTENT = /\b(?:list(?:s|ing)|ignor(?:es|ing)|exclud(?:es|ing)|contain(?:s|ing)|imports|requires)\b/i;
const ONLY_SHOWN = `(?:like|as in|according to|match(?:es|ing)?|see|based on|(?:defined|described|listed|given) in)`;

/** The files that a task names. */
export interface Named {
  /** For each name, the files that it can mean. */
  targets: string[][];
  /** Named as an example or a source, and so not to be changed. */
  references: string[];
  missing: string[];
}

export async function namedFiles(task: Task, project: Project): Promise<Named> {
  const named: Named = { targets: [], references: [], missing: [] };
  const shouted = task.text.match(/\b(?:README|CHANGELOG|LICENSE|CONTRIBUTING)\b(?!\.\w)/gi) ?? [];
  for (const word of shouted) {
    const files = (await project.paths()).filter((path) => path.toLowerCase().split(".")[0] === word.toLowerCase());
    if (files.length > 0 && (word === word.toUpperCase() || task.paths.length === 0)) named.targets.push(files);
  }
  for (const written of task.paths) {
    const files = await project.named(written);
    const lead = removes(task) ? ONLY_SHOWN : `(?:from|${ONLY_SHOWN})`;
    const isShown = new RegExp(`\\b${lead} \\W?(?:\\./)?${escapeRegex(written)}`, "i").test(task.text);
    const isEvidence = files.every(isTest) && fixesTests(task);
    if (files.length > 0 && (isShown || isEvidence)) named.references.push(...files.slice(0, 1));
    else if (files.length > 0) named.targets.push(files);
    else if (NEW_FILE.test(written) && !PRODUCT.test(written)) named.missing.push(written);
  }
  return named;
}

/** The files that the task asks to have made. Beside a real file, another path may be only text for that file. */
export function newFiles(task: Task, { missing, targets }: Named): string[] {
  const { text } = task;
  const isAskedFor = (path: string) =>
    new RegExp(
      `\\b(?:creat\\w*|new|into|(?:move|extract)\\b.* to)\\b(?: \\w+){0,4} \\W?${escapeRegex(path)}`,
      "i",
    ).test(text);
  if (targets.length > 0) return missing.filter((path) => isAskedFor(path) || (isTest(path) && writesTests(task)));
  const [request = ""] = text.split(CONTENT);
  return CREATES.test(text)
    ? missing.filter((path, index) => index === 0 || isAskedFor(path) || request.includes(`and ${path}`))
    : [];
}

/** The existing files to change. Empty if the task only makes new ones. */
export async function filesToChange(agent: Agent, task: Task, project: Project): Promise<string[]> {
  const named = await namedFiles(task, project);
  const created = newFiles(task, named);
  // "Create test_a.py for a.py" and "create b.js that uses a.js" change nothing in the file that exists.
  const alsoChanges =
    /\b(?:and|then) (?:\w+ )?(?:use|import|update|call|add|make|change|export|remove)\b|\bmove\b|\bextract\b/i;
  if (created.length > 0 && !alsoChanges.test(task.text)) return [];
  const targets =
    writesTests(task) && named.targets.flat().some(isTest) && !alsoChanges.test(task.text)
      ? named.targets.filter((files) => files.some(isTest))
      : named.targets;
  const chosen: string[] = [];
  for (const files of targets)
    chosen.push(
      files.length > 1 ? await pick(agent, task, await rankAmong(task, project, files)) : (files[0] as string),
    );
  if (
    isEverywhere(task) &&
    (chosen.length === 0 || /\b(?:everywhere|callers?|call sites?|usages?|project)\b/i.test(task.text))
  ) {
    chosen.push(...(await filesWithName(task, project)));
  }
  const files = [...new Set(chosen)];
  if (files.length > MAX_FILES) {
    throw beyond(
      `This would change ${files.length} files, and guided mode changes at most ${MAX_FILES} at a time. Name the files to begin with.`,
    );
  }
  if (files.length > 0 || created.length > 0) return files;
  if (named.missing.length > 0 && new RegExp(`\\bin \\W?${escapeRegex(named.missing[0] ?? "")}`, "i").test(task.text)) {
    throw new DrydockError(
      "file.not_found",
      `${named.missing[0]} does not exist, and no file's path ends in it. Check the name.`,
    );
  }
  if (task.selection) return [task.selection.path];
  const ranked = await likelyFiles(task, project);
  const open = ranked.filter(({ path }) => !(isTest(path) && fixesTests(task)));
  const others = open.filter(({ path }) => !named.references.includes(path));
  if (open.length === 0)
    throw beyond("Nothing in the project matches the words of this task. Name the file to change or to create.");
  return [await pick(agent, task, others.length > 0 ? others : open)];
}

/** The files from which to answer a question. */
export async function filesToConsult(task: Task, project: Project): Promise<string[]> {
  const { targets, references } = await namedFiles(task, project);
  const named = [...targets.flat(), ...references, ...(task.selection ? [task.selection.path] : [])];
  if (named.length > 0) return [...new Set(named)].slice(0, MAX_FILES);
  const ranked = await likelyFiles(task, project);
  const best = ranked.filter(({ score }) => score > 0 && score * 2 >= (ranked[0]?.score ?? 0)).slice(0, 3);
  if (best.length > 0) return best.map(({ path }) => path);
  return (await project.paths()).filter((path) => /^readme\b/i.test(path)).slice(0, 1);
}

/** By their words, and by whether the user is looking at them. In a tiny project, every file is likely. */
async function likelyFiles(task: Task, project: Project): Promise<RankedFile[]> {
  const [ranked, paths] = [await project.rank(task.terms), await project.paths()];
  const lead = ranked[0]?.score ?? 1;
  const pointsAtIt = task.earlier !== undefined || /\b(?:this|here)\b/i.test(task.text);
  for (const path of new Set(task.nearby.filter((one) => paths.includes(one)))) {
    if (!ranked.some((file) => file.path === path)) ranked.push({ path, score: 0 });
    for (const file of ranked) if (file.path === path) file.score += lead * (pointsAtIt ? 1 : 0.25);
  }
  if (ranked.length === 0 && paths.length <= MAX_CANDIDATES) return paths.map((path) => ({ path, score: 0 }));
  return ranked.sort((a, b) => b.score - a.score);
}

async function rankAmong(task: Task, project: Project, paths: string[]): Promise<RankedFile[]> {
  const ranked = (await likelyFiles(task, project)).filter(({ path }) => paths.includes(path));
  return [
    ...ranked,
    ...paths.filter((path) => !ranked.some((file) => file.path === path)).map((path) => ({ path, score: 0 })),
  ];
}

/** The files that hold the first name of the task that any file holds, those that define it first. */
async function filesWithName(task: Task, project: Project): Promise<string[]> {
  for (const term of task.terms.filter(({ isName }) => isName)) {
    const { lines } = await project.search(term);
    const paths = lines.map(({ path }) => path).filter((path) => !/^changelog\b/i.test(nameOf(path)));
    if (paths.length > 0) return [...(await project.definers(term)), ...paths];
  }
  return [];
}

async function pick(agent: Agent, task: Task, ranked: RankedFile[]): Promise<string> {
  const [best] = ranked as [RankedFile];
  const candidates = ranked.filter(({ score }) => score * CLEAR_LEAD >= best.score).slice(0, MAX_CANDIDATES);
  if (candidates.length === 1) return best.path;
  agent.live({ type: "live.activity", text: "Choosing the file" });
  const list = candidates.map(({ path, line }) => (line ? `${path}: ${clip(line, LINE_CHARS)}` : path)).join("\n");
  const prompt = `Files:\n${list}\n\n${describeTask(task)}\n\nWhich file must be changed?`;
  return (
    (await choose(
      agent,
      prompt,
      candidates.map(({ path }) => path),
    )) ?? best.path
  );
}

export function beyond(reason: string): DrydockError {
  return new DrydockError("guided.beyond", reason);
}
