import { Type } from "@sinclair/typebox";
import { decodeUserText } from "../../library/user-files.ts";
import { isValid, schemaFault, validate } from "../../platform/validate.ts";
import { Problem } from "../../protocol/checks.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Draft } from "../../workspace/draft.ts";
import { below } from "../../workspace/paths/roots.ts";
import { GlobList } from "../../workspace/paths/scopes.ts";
import { type Action, CHECKS_FILE, type HostRule, type Submission } from "./check.ts";
import { parseChecks } from "./checks-file.ts";
import type { DraftView } from "./draft-view.ts";

interface RuleContext {
  view: DraftView;
  /** Absent when the rule is tried without a draft. */
  draft?: Draft;
  submission?: Submission;
  rules: ReadonlyMap<string, HostRule>;
  timeoutS: number;
  signal: AbortSignal;
}

/** What a rule finds wrong. Throws if the rule itself cannot work. */
export function applyRule(action: Exclude<Action, { kind: "command" }>, context: RuleContext): Promise<Problem[]> {
  switch (action.kind) {
    case "exists":
      return exists(action.paths, context.view);
    case "json":
      return json(action, context.view);
    case "only":
      return only(action.globs, context);
    case "registered":
      return registered(action.rule, context);
    case "broken":
      return repaired(action.problems, context);
  }
}

async function exists(paths: string[], view: DraftView): Promise<Problem[]> {
  const problems = [];
  for (const path of paths.map((file) => view.canonical(file))) {
    if (!(await view.exists(path))) problems.push({ path, code: "file.missing", message: "It must exist." });
  }
  return problems;
}

async function json(rule: { path: string; schema: object | string }, view: DraftView): Promise<Problem[]> {
  const schema = typeof rule.schema === "string" ? await readSchema(view.canonical(rule.schema), view) : rule.schema;
  const fault = schemaFault(schema);
  if (fault) throw new Error(`Its schema in ${CHECKS_FILE} cannot be used: ${fault}`);
  const path = view.canonical(rule.path);
  const text = await view.text(path);
  if (text === undefined) return [{ path, code: "file.missing", message: "It must exist." }];
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    return [{ path, code: "json.invalid", message: `It is not valid JSON: ${messageOf(error)}` }];
  }
  return validate(schema, value).map((problem) => ({
    path,
    code: problem.code,
    message: problem.path ? `${problem.path}: ${problem.message}` : problem.message,
  }));
}

/** From the workspace, so that a draft cannot pass by loosening it. */
async function readSchema(file: string, { workspace }: DraftView): Promise<object> {
  const bytes = await workspace.read(file);
  try {
    if (!bytes) throw new Error("there is no such file");
    return JSON.parse(await decodeUserText(bytes));
  } catch (error) {
    throw new Error(`Its schema, ${file}, cannot be read: ${messageOf(error)}`);
  }
}

/** In a subtask, what its parent and siblings changed is not held against it. */
async function only(globs: string[], { view, draft }: RuleContext): Promise<Problem[]> {
  const allowed = new GlobList(globs, view.root.foldsCase);
  const message = globs.length > 0 ? `Only ${globs.join(", ")} may change.` : "No file may change.";
  const problems = [];
  for (const path of draft?.changes.map((change) => change.path) ?? []) {
    const inFolder = below(view.root.prefix, path);
    if (inFolder === undefined || allowed.covers(inFolder) || !(await view.isDrafted(path))) continue;
    problems.push({ path, code: "file.off_limits", message: `${message} Take this change back.` });
  }
  return problems;
}

async function registered(
  name: string,
  { rules, draft, submission, timeoutS, signal }: RuleContext,
): Promise<Problem[]> {
  const rule = rules.get(name);
  if (!rule || !draft) {
    throw new Error(`The rule "${name}" is not available here. No running extension provides it.`);
  }
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(new Error(`The rule took over ${timeoutS} s.`)), timeoutS * 1000);
  const stop = AbortSignal.any([signal, limit.signal]);
  try {
    stop.throwIfAborted();
    const stopped = new Promise((_, reject) => stop.addEventListener("abort", () => reject(stop.reason)));
    const problems = await Promise.race([stopped, (async () => rule({ draft, signal: stop, submission }))()]);
    if (isValid(Type.Array(Problem), problems)) return problems;
    throw new Error(`The rule "${name}" did not return a list of {path, code, message}.`);
  } finally {
    clearTimeout(timer);
  }
}

/** While checks.json is broken, the only draft that gets through is one that repairs it and does nothing else. */
async function repaired(problems: string[], { view, draft }: RuleContext): Promise<Problem[]> {
  const file = await view.resolve(view.canonical(CHECKS_FILE));
  const changes = draft?.changes ?? [];
  if (changes.length === 1 && changes[0]?.path === file) {
    const { faults } = parseChecks((await view.text(file)) ?? "", view.root);
    return faults.map(({ line, message }) => ({
      path: file,
      code: "checks.invalid",
      message: `line ${line}: ${message}`,
    }));
  }
  const next = `Its gates are unknown until ${file} is repaired. Tell the user, or commit a repair with no other change.`;
  throw new Error([...problems, next].join("\n"));
}
