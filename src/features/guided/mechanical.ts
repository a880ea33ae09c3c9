import path from "node:path";
import { isBlank } from "../../workspace/text/lines.ts";
import { escapeRegex } from "../../workspace/text/regex.ts";
import { type Call, editCall } from "./calls.ts";
import { beyond, namedFiles } from "./locate.ts";
import { blockAt, definedName, isComment, isImport, kindOf, type TextFile } from "./outline.ts";
import type { Project } from "./project.ts";
import { isDistinctive, isEverywhere, namePattern, type Task, type Term } from "./task.ts";

// Tasks that leave nothing to judge: the host does them exactly and at once, where a model would only add slips.

const MAX_FILES = 100;
const KIND =
  "(?:the )?(?:(?:helper|exported) )?(?:(?:function|method|class|constant|variable|type|key|setting|field|file) )?";
const NAME = String.raw`[\x60"']?([\w$./-]*[\w$])(?:\(\))?[\x60"']?`;
const START = String.raw`^(?:(?:please|now|can you|could you|in \S+?),? )*`;
const RENAME = new RegExp(
  String.raw`${START}(?:rename|move) ${KIND}${NAME}(?: \w+)??(?: (?:in|from) \S+(?: and \S+)?)? to ${NAME}(.*)$`,
  "is",
);
const REPLACE = new RegExp(
  String.raw`${START}replace (?:\w+ ){0,4}([\x60"'])(.+?)\1 (?:with|by) ([\x60"'])(.*?)\3(.*)$`,
  "is",
);
const DELETE = new RegExp(
  String.raw`${START}(?:delete|remove) (?:the )?(?:\w+ ){0,1}?(?:file )?${NAME}(?: file)?[.?]?$`,
  "i",
);
const REMOVE = new RegExp(
  `${START}(?:delete|remove) (?:the )?(?:(?:unused|old|dead|obsolete|deprecated) )?${KIND}${NAME}(?: (?:function|method|class|helper))?(?: from)?(.*)$`,
  "is",
);
/** What may follow without asking for anything more. */
const FOLLOWS_FROM_IT = new Set(
  `a across all also and any appears are at both call called caller callers calls code codebase definition do docs each
  every everything everywhere file files fix forget import imported imports in including is it its keep make not
  occurrence occurrences of place places please project reference references repo site sites so still sure test tests that
  the them this throughout to too update updating usage usages use used uses where wherever whole working works`.split(
    /\s+/,
  ),
);
const STRING = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/g;

/** The calls that do all of the task, if it is a plain rename, replacement, move or deletion. */
export async function mechanicalCalls(task: Task, project: Project): Promise<Call[] | undefined> {
  const [, deleted] = DELETE.exec(task.text) ?? [];
  const [doomed, ...alike] = deleted && task.paths.length > 0 ? await project.named(deleted) : [];
  if (doomed && alike.length === 0) return [patch(`*** Delete File: ${doomed}`)];

  const [, unwanted, remark = ""] = REMOVE.exec(task.text) ?? [];
  const removal = unwanted && asksNoMore(remark, task) && (await removeDefinition(unwanted, project));
  if (removal) return removal;

  const [, , old, , replacement = "", after = ""] = REPLACE.exec(task.text) ?? [];
  if (old && asksNoMore(after, task)) {
    const named = (await namedFiles(task, project)).targets.flat();
    if (named.length === 0 && !isEverywhere(task)) return undefined;
    const files = await filesHolding(old, project, named);
    return files && edits(files, (line) => line.replace(namePattern(old, "g"), () => replacement));
  }

  const [, from, to = "", rest = ""] = RENAME.exec(task.text) ?? [];
  if (!from || !asksNoMore(rest, task)) return undefined;
  const [moved, ...others] = /[./]/.test(from) ? await project.named(from) : [];
  if (moved) return others.length === 0 && path.posix.extname(to) ? moveFile(moved, to, project) : undefined;
  return /\brename\b/i.test(task.text) && /^[\w$]+$/.test(from + to) ? rename(from, to, task, project) : undefined;
}

function asksNoMore(rest: string, { paths }: Task): boolean {
  const words = paths.reduce((text, written) => text.replaceAll(written, " "), rest).match(/\p{L}+/gu) ?? [];
  return words.every((word) => FOLLOWS_FROM_IT.has(word.toLowerCase()));
}

async function rename(from: string, to: string, task: Task, project: Project): Promise<Call[] | undefined> {
  const named = (await namedFiles(task, project)).targets.flat();
  const all = await filesHolding(from, project, []);
  const isDefinition = (line: string) =>
    definedName(line) === from || (new RegExp(`^(?:\\w+ )*${escapeRegex(from)}\\s*[=:]`).test(line) && !isImport(line));
  const owners = all?.filter(({ path, lines }) => kindOf(path) === "code" && lines.some(isDefinition)) ?? [];
  // Several files that define the name each have their own. So may a function that has it as a local variable.
  const isShared = owners.length === 1 || isEverywhere(task) || named.length === 0;
  const files = all?.filter(({ path }) => isShared || named.includes(path));
  if (!files || (owners.length === 0 && !isDistinctive(from))) return undefined;
  if (files.some(({ path, lines }) => kindOf(path) === "code" && lines.some((line) => definedName(line) === to))) {
    throw beyond(`${to} is already defined, so ${from} cannot be renamed to it. Choose another name.`);
  }
  const name = namePattern(from, "g");
  if (isDistinctive(from)) return edits(files, (line) => line.replace(name, () => to));
  // An ordinary word may also be a module's name, a label or prose. Those stay.
  const inCode = new RegExp(`${STRING.source}|^from \\S+|(${name.source})`, "g");
  const asCode = new RegExp(`(?<=\`)${name.source}|${name.source}(?=\\()`, "g");
  const isAmbiguous = ({ path, lines }: TextFile) =>
    kindOf(path) === "code" &&
    lines.some((line) => new RegExp(`^import ${name.source}$|${name.source}\\.${name.source}`).test(line));
  if (files.some(isAmbiguous)) return undefined;
  return edits(files, (line, file) => {
    const called = line.replace(asCode, () => to);
    const usesIt =
      owners.includes(file) ||
      /^[A-Z]/.test(from) ||
      isImport(line) ||
      /^export /.test(line) ||
      file.lines.some((other) => isImport(other) && namePattern(from).test(other.replace(STRING, "")));
    if (kindOf(file.path) !== "code" || isComment(line) || !usesIt) return called;
    return called.replace(inCode, (match, word) => (word ? to : match));
  });
}

/** Only for a function, method or class that nothing else mentions. */
async function removeDefinition(name: string, project: Project): Promise<Call[] | undefined> {
  const { lines: hits } = await project.search({ text: name, isName: true, pattern: namePattern(name) });
  const [hit, ...others] = hits.filter(({ path, text }) => kindOf(path) === "code" && !isComment(text));
  const file = hit && others.length === 0 && definedName(hit.text) === name && (await project.peek(hit.path));
  const block = file && blockAt(file.lines, hit.line - 1);
  if (!file || !block) return undefined;
  const { lines } = file;
  const gap = (some: string[]) => [...some, "end"].findIndex((line) => !isBlank(line));
  const above = gap(lines.slice(0, block.start).reverse());
  const below = above > 0 ? 0 : gap(lines.slice(block.end));
  return [editCall(file, lines.toSpliced(block.start - above, above + block.end - block.start + below))];
}

/** Moves a file within its folder, and renames it in the lines that import it. */
async function moveFile(from: string, to: string, project: Project): Promise<Call[] | undefined> {
  const [source, target] = [path.posix.parse(from), path.posix.parse(to)];
  const destination = target.dir ? to : path.posix.join(source.dir, to);
  const move = patch(`*** Update File: ${from}\n*** Move to: ${destination}`);
  const isCode = kindOf(from) === "code";
  if (path.posix.dirname(destination) !== path.posix.dirname(from)) {
    if (!isCode) return [move];
    throw beyond(
      `Guided mode cannot move code to another folder, since its imports would change. Move ${from} in the editor, or choose a larger model.`,
    );
  }
  const isUnique = (await project.named(`/${source.base}`)).length === 1;
  if (!isUnique)
    throw beyond(
      `Several files are named ${source.base}, and guided mode cannot tell which one an import means. Rename it in the editor.`,
    );
  const stem = escapeRegex(source.name);
  const imported = new RegExp(
    `(?<=["'][.][^"']*/)${stem}(?=(?:\\.[cm]?js)?["'])|(?<=^from [\\w.]*)\\b${stem}(?= import)`,
    "g",
  );
  const files = (await filesHolding(source.name, project, []))?.filter((file) => file.path !== from) ?? [];
  const renamed = edits(files, (line) => {
    const mentioned = line.replace(namePattern(source.base, "g"), () => target.base);
    if (!isCode) return mentioned;
    if (line === `import ${source.name}`) return `import ${target.name} as ${source.name}`;
    return mentioned.replace(imported, () => target.name);
  });
  return [...(renamed ?? []), move];
}

/** Among `only`, unless that is empty. A changelog tells of the past, and keeps its words. */
async function filesHolding(text: string, project: Project, only: string[]): Promise<TextFile[] | undefined> {
  const term: Term = { text, isName: true, pattern: namePattern(text) };
  const { lines, more } = only.length > 0 ? { lines: [], more: false } : await project.search(term);
  const found = lines.map((line) => line.path).filter((file) => !/(?:^|\/)(?:changelog|history)\b/i.test(file));
  const paths = [...new Set([...only, ...found])];
  if (more || paths.length > MAX_FILES) {
    throw beyond(
      `${text} is in over ${MAX_FILES} files or 2,000 lines, which is more than guided mode changes at once. Use the editor's own rename.`,
    );
  }
  const files = await Promise.all(paths.map((file) => project.peek(file)));
  return files.every((file) => file !== undefined) ? files : undefined;
}

function edits(files: TextFile[], change: (line: string, file: TextFile) => string): Call[] | undefined {
  const calls = files.flatMap((file) => {
    const lines = file.lines.map((line) => change(line, file));
    return lines.some((line, index) => line !== file.lines[index]) ? editCall(file, lines) : [];
  });
  return calls.length > 0 ? calls : undefined;
}

function patch(body: string): Call {
  return { name: "apply_patch", args: { input: `*** Begin Patch\n${body}\n*** End Patch` } };
}
