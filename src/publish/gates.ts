import { isDeepStrictEqual } from "node:util";
import { parseUserJson } from "../library/user-files.ts";
import { reasonOf } from "../protocol/ask.ts";
import { codeOf, DrydockError, messageOf } from "../protocol/errors.ts";
import type { Answer } from "../protocol/requests.ts";
import { isRecord } from "../protocol/schema.ts";
import { hashOf } from "../storage/blobs.ts";
import type { Draft } from "../workspace/draft.ts";
import type { CheckSet } from "./checks/checks.ts";
import type { PublishContext } from "./context.ts";
import { compareFailures, existingFailures, failsOnlyAsBefore, whyNotAllowed } from "./evidence/existing-failures.ts";
import { describeDoubts, reportEvidence } from "./evidence/report.ts";

/** After this many failed attempts in a row, the next failure goes to the user rather than to the model. */
const ATTEMPTS_BEFORE_OVERRIDE = 2;
/** Gates run again if the files changed while they ran, but not for ever: something may keep writing. */
const MAX_STALE_RUNS = 2;

/** The override's card shows the end of each failure, where runners put their summary. */
const LOG_CHARS = 4000;

interface Gate {
  name: string;
  /** The checks that define it: the run's own, or those of the time when the chat began to owe it. */
  checks: CheckSet;
}

interface GateFailure {
  name: string;
  /** One sentence. */
  summary: string;
  /** The check's own output. */
  text: string;
}

interface GateRun {
  tree: string;
  failures: GateFailure[];
  /** Trying again cannot help, so only the user can decide. */
  needsUser?: boolean;
}

export interface GateOptions {
  /** The user chose this tree, so they hear of a failure at once, and not the model. */
  userIsDeciding?: boolean;
  /** There is no run, so no run's override applies, and an override holds for this tree only. */
  outsideRun?: boolean;
}

/**
 * Returns the tree that `draft` gives, once every gate has passed on it or the user has overridden them. Otherwise it
 * throws `gate.failed`. The user is asked if the model insists on a tree that was refused, or keeps failing.
 */
export async function passGates(
  context: PublishContext,
  draft: Draft,
  options: GateOptions = {},
): Promise<string | undefined> {
  const { state, emit } = context.run.gates;
  const gates = await gatesDue(context);
  if (gates.length === 0) return undefined;
  const before = await context.run.treeOf(draft);
  if (state.overridden && !options.outsideRun) return before;
  // The tree may never be the same twice, so an answer is also kept under the names of the gates.
  const keys = {
    tree: (tree: string) => `gate:${tree}`,
    unstable: `gate:${hashOf(gates.map(({ name }) => name).join())}`,
  };
  const decided = context.recall(keys.tree(before)) ?? context.recall(keys.unstable);
  if (decided) return applyOverride(decided, context, options, before);

  const { tree, failures, needsUser } = await runGates(context, draft, gates, before, options);
  if (failures.length === 0) return tree;
  const summary = failures.map(({ summary }) => summary);
  const names = failures.map(({ name }) => name);
  const exhausted = state.refusedTree === tree || state.failures.length >= ATTEMPTS_BEFORE_OVERRIDE;
  const forUser = needsUser || options.userIsDeciding;
  const escalates = exhausted && !forUser && context.run.canEscalate?.() === true;
  if (forUser || (exhausted && !escalates)) {
    const answer = await context.ask(needsUser ? keys.unstable : keys.tree(tree), {
      kind: "approval",
      topic: "gate",
      title: draft.changes.length > 0 ? "Commit although gates do not pass?" : "Go on although gates do not pass?",
      subject: names.join(", "),
      note: summary.join("\n").replaceAll("your draft", "the draft"),
      log: failures.map(({ text }) => text.slice(-LOG_CHARS).toWellFormed()).join("\n\n"),
      choices: [{ id: "override", label: options.outsideRun ? "Override and commit" : "Override for this run" }],
    });
    return applyOverride(answer, context, options, tree);
  }
  emit({ type: "gates.failed", gates: names, tree, ...(escalates && { escalates }) });
  const outcome = draft.changes.length > 0 ? "Nothing was committed; the draft is kept." : "The run cannot end yet.";
  const next =
    "Fix the cause and try again. If you cannot, try again unchanged, and the user decides whether to override.";
  const lines = [...summary, `${outcome} ${next}`, ...failures.map(({ text }) => `\n${text}`)];
  throw new DrydockError("gate.failed", lines.join("\n"));
}

/** Runs the gates only so that a review can show their results. */
export async function showGates(context: PublishContext): Promise<void> {
  const { draft, run } = context;
  const gates = await gatesDue(context);
  if (gates.length > 0) await runGates(context, draft, gates, await run.treeOf(draft), { userIsDeciding: true });
}

/**
 * Journals that the chat is about to change the workspace. From then on it owes the gates, until `settleOwedGates`.
 * `untracked` says that the change will not all be in a commit.
 */
export async function oweGates(context: PublishContext, { untracked = false } = {}): Promise<void> {
  const { checks, run } = context;
  const owed = run.gates.state.debt ?? checks;
  if (owed.gates.length === 0) return;
  const tree = run.gates.state.debt?.tree ?? (await run.treeOf(run.emptyDraft()));
  const existing = run.gates.state.debt ? undefined : await allowedFailures(context);
  run.gates.emit({
    ...(existing && { existing }),
    type: "gates.owed",
    gates: owed.gates,
    sources: owed.sources,
    tree,
    ...(untracked && { untracked }),
  });
}

/** What fails in the workspace now, for each gate that allows that. After the change it could no longer be found out. */
async function allowedFailures({
  checks,
  run,
  ask,
  signal,
}: PublishContext): Promise<Record<string, string[]> | undefined> {
  const draft = run.emptyDraft();
  const existing: [string, string[]][] = [];
  for (const name of checks.gates.filter((gate) => checks.optionsOf(gate).allowExistingFailures)) {
    try {
      await checks.approve(name, { draft, ask });
      existing.push([name, await existingFailures(checks, name, draft, signal)]);
    } catch (error) {
      // The gate then allows no failure. Throwing would block a commit for which the user has overridden it.
      if (codeOf(error) !== "approval.denied") throw error;
    }
  }
  return existing.length > 0 ? Object.fromEntries(existing) : undefined;
}

/** Ends the debt after a commit, if the workspace is now the tree that passed and nothing else is writing to it. */
export async function settleAfterCommit({ run }: PublishContext, passedTree: string | undefined): Promise<void> {
  if (passedTree === undefined || run.hasBackgroundCommands()) return;
  if ((await run.treeOf(run.emptyDraft())) === passedTree) run.gates.emit({ type: "gates.settled" });
}

/** Before a run completes: throws `gate.failed` unless the gates that the chat owes pass on the workspace as it is. */
export async function settleOwedGates(context: PublishContext): Promise<void> {
  const { run } = context;
  const { debt, changedInRun } = run.gates.state;
  // A run that may not write could never mend what an earlier one left.
  if (!changedInRun && (!debt || run.profile.write?.length === 0)) return;
  if (!debt && context.checks.gates.length === 0) return;
  const workspace = context.draft.changes.length > 0 ? run.emptyDraft() : context.draft;
  if (!debt || debt.tree !== (await run.treeOf(workspace))) {
    if (debt && run.unattended && !run.gates.state.overridden) await refuseChangedGates(context, debt.sources);
    await passGates(context, workspace);
  }
  if (!run.hasBackgroundCommands()) run.gates.emit({ type: "gates.settled" });
}

/** The gates in the `before` texts of checks.json whose entries the `after` texts change or lack. */
export function changedGates(before: CheckSet["sources"], after: CheckSet["sources"]): string[] {
  return Object.entries(before).flatMap(([folder, text]) => {
    const now = entriesIn(after[folder]);
    return Object.entries(entriesIn(text))
      .filter(([name, entry]) => isRecord(entry) && entry.gate === true && !isDeepStrictEqual(entry, now[name]))
      .map(([name]) => name);
  });
}

function entriesIn(text = ""): Record<string, unknown> {
  const json = parseUserJson(text);
  return json.kind !== "broken" && isRecord(json.value) ? json.value : {};
}

/** `--yes` approves commands, but no change that one of them makes to a gate. */
async function refuseChangedGates({ run }: PublishContext, owed: CheckSet["sources"]): Promise<void> {
  const changed = changedGates(owed, (await run.loadChecks()).sources);
  if (changed.length === 0) return;
  throw new DrydockError(
    "gate.failed",
    `The entry of the gate ${changed.join(", ")} in checks.json has changed without a review, which --yes does not approve. Put it back as it was, or tell the user.`,
  );
}

/** The run's gates, and those that the chat owes under an earlier definition. */
async function gatesDue({ checks, run }: PublishContext): Promise<Gate[]> {
  const gates = checks.gates.map((name) => ({ name, checks }));
  const { debt } = run.gates.state;
  if (!debt) return gates;
  const earlier = isDeepStrictEqual(debt.sources, checks.sources) ? checks : await run.loadChecks(debt.sources);
  const isDue = (name: string) =>
    checks.gates.includes(name) && checks.definitionOf(name) === earlier.definitionOf(name);
  // A rule that judges an agent's submission belongs to its profile's run, and cannot be owed.
  const owed = debt.gates.filter((name) => earlier.names.includes(name) && !isDue(name));
  return [...owed.map((name) => ({ name, checks: earlier })), ...gates];
}

async function runGates(
  context: PublishContext,
  draft: Draft,
  gates: Gate[],
  firstTree: string,
  options: GateOptions,
): Promise<GateRun> {
  for (let tree = firstTree, attempt = 1; ; attempt++) {
    const failures = await runGatesOnce(context, draft, gates, tree, options);
    const after = await context.run.treeOf(draft);
    if (after === tree || failures.length > 0) return { tree: after, failures };
    tree = after;
    if (attempt < MAX_STALE_RUNS) continue;
    const text =
      "Another program keeps writing to the workspace. Stop it, or have git ignore the files that it writes.";
    const stale = gates.map(({ name }) => ({ name, summary: `Files changed each time the gate "${name}" ran.`, text }));
    return { tree, failures: stale, needsUser: true };
  }
}

async function runGatesOnce(
  context: PublishContext,
  draft: Draft,
  gates: Gate[],
  tree: string,
  { userIsDeciding }: GateOptions,
): Promise<GateFailure[]> {
  const { run, ask, emit } = context;
  const failures: GateFailure[] = [];
  const due: Gate[] = [];
  // Asking suspends the call, so all approvals come before any gate runs.
  for (const { name, checks } of gates) {
    const known = run.gates.state.result(name, checks.definitionOf(name));
    if (known?.tree === tree && (known.status === "passed" || known.failedBefore)) {
      // The draft may have changed and come back to this tree, which marked the result as stale.
      const shown = run.checkResults().find((result) => result.name === name);
      if (shown?.tree !== tree || shown.stale) emit({ type: "check.changed", result: { ...known, stale: false } });
      continue;
    }
    try {
      await checks.approve(name, { draft, ask });
      due.push({ name, checks });
    } catch (error) {
      if (!userIsDeciding || codeOf(error) !== "approval.denied") throw error;
      failures.push({ name, summary: `The gate "${name}" was not allowed to run.`, text: messageOf(error) });
    }
  }
  for (const gate of due) failures.push(...(await runGate(context, draft, gate)));
  const strict = gates.find(({ name, checks }) => checks.optionsOf(name).evidence);
  if (failures.length > 0 || !strict || draft.changes.length === 0) return failures;
  const doubts = describeDoubts(await reportEvidence({ ...context, draft }));
  const summary = `The gate "${strict.name}" asks for evidence, and the tests are in doubt.`;
  return doubts.length > 0 ? [{ name: strict.name, summary, text: doubts.join("\n") }] : [];
}

async function runGate(context: PublishContext, draft: Draft, { name, checks }: Gate): Promise<GateFailure[]> {
  const { run, ask, signal, output, emit } = context;
  const outcome = await checks.run(name, { draft, ask, signal, output });
  const { result, text } = outcome;
  const allows = result.status === "failed" && checks.optionsOf(name).allowExistingFailures;
  // Once the chat has changed the workspace, what fails there may be its own doing.
  const { debt } = run.gates.state;
  const existing = !allows ? [] : debt ? debt.existing?.[name] : await existingFailures(checks, name, draft, signal);
  const failedBefore = allows && failsOnlyAsBefore(outcome, existing ?? []);
  emit({ type: "check.changed", result: { ...result, gate: true, ...(failedBefore && { failedBefore }) } });
  if (result.status === "passed" || failedBefore) return [];

  const without = draft.changes.map(({ path }) => path);
  const compares = result.status === "failed" && without.length > 0;
  const old = compares ? await checks.runOn(name, { draft, without, signal }) : undefined;
  const comparison = allows ? whyNotAllowed(outcome) : compareFailures(result, old?.result);
  return [{ name, summary: `The gate "${name}" did not pass. ${comparison}`.trim(), text }];
}

function applyOverride(answer: Answer, { run }: PublishContext, { outsideRun }: GateOptions, tree: string): string {
  if (answer.kind !== "accept") {
    const message = "A gate does not pass, and the user did not override it. Fix the cause, or ask them what to do.";
    throw new DrydockError("gate.failed", message + reasonOf(answer));
  }
  if (!outsideRun) run.gates.emit({ type: "gates.overridden" });
  return tree;
}
