import { decodeUserText } from "../library/user-files.ts";
import { approve, choiceOf, reasonOf } from "../protocol/ask.ts";
import type { CommitSummary, Hunk, Selection } from "../protocol/changes.ts";
import type { CheckResult } from "../protocol/checks.ts";
import { DrydockError } from "../protocol/errors.ts";
import { type Answer, type Approval, describeComment } from "../protocol/requests.ts";
import { formatHunks } from "../workspace/text/hunks.ts";
import { CHECKS_FILE } from "./checks/check.ts";
import type { CheckSet } from "./checks/checks.ts";
import { DraftView } from "./checks/draft-view.ts";
import type { PublishContext } from "./context.ts";
import { describeDoubts, finalEvidence, reportEvidence } from "./evidence/report.ts";
import { changedGates, oweGates, passGates, settleAfterCommit, showGates } from "./gates.ts";

/** The key under which the user's answer to a review is recorded. */
export const REVIEW = "review";
const FILES_NAMED = 20;

export interface PublishOptions {
  message: string;
  /** Who wants the commit: the `commit` tool, a command that needs the real files, the `each-round` mode, or the user. */
  route: "commit" | "command" | "round" | "user";
  /** The command's approval, if it needs one. It is asked on the review's card when there is one. */
  command?: Approval;
}

export interface Published {
  /** Absent if nothing was committed: the draft was empty, or the user ran the command without it. */
  commit?: CommitSummary;
  /** For the model; empty if there is nothing to tell. */
  text: string;
  /** The user changed or rejected a part, or new errors appeared: the model must read `text` before it may finish. */
  attention: boolean;
  /** The id of the choice that the user made on the command's approval. */
  choice?: string;
}

/**
 * The one way from a draft to the user's files: merge with their changes, pass the gates, get the review, pass the gates
 * on what the review left, and commit. Throws, with their files untouched, if any step refuses.
 *
 * Each question suspends the call, which later runs again from the top. So every step can be repeated.
 */
export async function publish(context: PublishContext, options: PublishOptions): Promise<Published> {
  const { command } = options;
  const answer = context.recall(REVIEW) ?? (await openReview(context, options));
  if (answer && answer.kind !== "accept") throw await refusal(context, answer, command);
  const choice =
    command && (answer ? choiceOf(answer, command) : await approve(context.ask, `command:${command.subject}`, command));
  if (answer?.withoutCommit) {
    return { text: "The user ran this without your draft, which is still uncommitted.", attention: false, choice };
  }
  const remarks = answer ? await applyReview(context, answer.rejected, reasonOf(answer).trim()) : [];
  try {
    return { ...(await commitDraft(context, options, remarks, answer !== undefined)), choice };
  } catch (error) {
    if (!(error instanceof DrydockError) || remarks.length === 0) throw error;
    throw new DrydockError(error.code, [error.message, ...remarks].join("\n"), { cause: error });
  }
}

/** In the `each-round` mode, commits what the round wrote. */
export async function publishRound(context: PublishContext): Promise<Published | undefined> {
  const { run, draft, roundFailed } = context;
  if (run.review !== "each-round" || roundFailed || !run.hasUncommittedWork()) return undefined;
  const [first, ...others] = draft.changes;
  const message = `Change ${first?.path}${others.length > 0 ? ` and ${others.length} more` : ""}`;
  return publish(context, { message, route: "round" });
}

/** Empties the draft, in a way that `Chat.restoreDraft` can reverse. */
export function discardDraft({ draft, emit }: Pick<PublishContext, "draft" | "emit">): void {
  const paths = draft.changes.map(({ path }) => path);
  if (paths.length > 0) emit({ type: "draft.discarded", paths });
  draft.discard();
}

export function roundFailure(): DrydockError {
  return new DrydockError(
    "round.failed",
    "Not run, because an earlier call of this round failed or needs your attention. Read its result, deal with it, then call this tool again.",
  );
}

export function named(paths: string[]): string {
  const more = paths.length - FILES_NAMED;
  return paths.slice(0, FILES_NAMED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** Returns the user's answer, or undefined if this draft needs no review. */
async function openReview(context: PublishContext, options: PublishOptions): Promise<Answer | undefined> {
  const { draft, run } = context;
  const { message, command, route } = options;
  if (draft.changes.length === 0) return undefined;
  if (context.roundFailed) throw roundFailure();
  await refuseConflicts(context);
  if (draft.changes.length === 0) return undefined;
  // The user may look at a draft that fails. The model may not put one before them.
  const gated = await isGated(context, options);
  if (route === "user") await showGates(context);
  else if (gated) await passGates(context, draft);
  const guarded = draft.protectedPaths();
  const asks = run.review === "ask" || guarded.length > 0;
  // In the editor the review opens at once, and the chat fills in what takes a run.
  const readOnly = !gated || (asks && context.editor !== undefined);
  if (run.evidence?.enabled) await reportEvidence(context, { readOnly });
  await run.persist();

  if (!asks) return undefined;
  const changed = guarded.length > 0 ? changedGates(...(await checksBeforeAndAfter(context))) : [];
  return context.ask(REVIEW, {
    kind: "review",
    message,
    files: draft.changes,
    protected: guarded,
    ...(changed.length > 0 && { changedGates: changed }),
    command,
  });
}

/** In `each-round` the user has asked for unfinished work to land. That does not extend to the gates' own definitions. */
async function isGated(context: PublishContext, { route }: PublishOptions): Promise<boolean> {
  if (context.run.review !== "each-round" || route === "commit" || route === "user") return true;
  return changesChecks(context);
}

async function changesChecks(context: PublishContext): Promise<boolean> {
  if (context.draft.protectedPaths().length === 0) return false;
  const [before, after] = await checksBeforeAndAfter(context);
  return JSON.stringify(before) !== JSON.stringify(after);
}

/** The text of each folder's checks.json, without the draft and with it. */
async function checksBeforeAndAfter({ draft }: PublishContext): Promise<[CheckSet["sources"], CheckSet["sources"]]> {
  const { workspace } = draft;
  const overlay = await draft.overlay();
  const [before, after]: [CheckSet["sources"], CheckSet["sources"]] = [{}, {}];
  for (const root of workspace.files.roots.all) {
    const view = new DraftView(workspace, root, overlay);
    const file = view.canonical(CHECKS_FILE);
    const bytes = await workspace.read(file);
    before[root.name] = bytes ? await decodeUserText(bytes) : "";
    after[root.name] = (await view.text(file)) ?? "";
  }
  return [before, after];
}

/** Brings the draft up to date with the user's changes, and fails if any of them overlap it. */
async function refuseConflicts({ draft }: PublishContext): Promise<void> {
  const conflicts = await draft.refresh();
  if (conflicts.length > 0) throw conflict(conflicts);
}

function conflict(files: { message: string }[]): DrydockError {
  const lines = ["Nothing was committed.", ...files.map(({ message }) => message)];
  return new DrydockError("commit.conflict", lines.join("\n"));
}

async function refusal(context: PublishContext, answer: Answer, command: Approval | undefined): Promise<DrydockError> {
  if (answer.kind === "revise") {
    const comments = (answer.comments ?? []).map(describeComment);
    const remarks = await applyReview(context, answer.rejected, reasonOf(answer).trim());
    const lead =
      "The user asks for changes. Nothing was committed, and the draft is kept. Rework it, then commit again.";
    return new DrydockError("review.revise", [lead, ...remarks, ...comments].join("\n"));
  }
  if (answer.kind !== "reject") {
    return new DrydockError("review.skipped", "The user did not review the draft. It is kept.");
  }
  if (command) {
    return new DrydockError(
      "approval.denied",
      `The user skipped this command: ${command.subject}${reasonOf(answer)}\nNothing was committed, and the draft is kept. Do not try it again; go on without it, or ask.`,
    );
  }
  const paths = named(context.draft.changes.map(({ path }) => path));
  discardDraft(context);
  return new DrydockError(
    "review.rejected",
    `The user rejected your changes to ${paths}. Their files are untouched and the draft is empty.${reasonOf(answer)}`,
  );
}

/** Takes the parts that the user left out from the draft, once. Returns what the model must be told. */
async function applyReview(context: PublishContext, leftOut: Selection = [], reason: string): Promise<string[]> {
  const { draft, run, callId } = context;
  const applied = run.reviewRemarks(callId);
  if (applied) return applied;
  await run.persist();
  if (leftOut.length > 0) context.emit({ type: "draft.discarded", paths: leftOut.map(({ path }) => path) });
  const rejected = await draft.reject(leftOut);
  const amended = await draft.takeAmendments();
  const remarks = [
    ...amended.map((file) => describe("The user edited your proposal for", file)),
    ...rejected.map((file) =>
      file.whole
        ? `The user rejected your change to ${file.path}.`
        : describe("The user rejected these hunks of", file),
    ),
    reason,
  ].filter(Boolean);
  if (remarks.length > 0) context.emit({ type: "review.applied", call: callId || undefined, remarks });
  return remarks;
}

async function commitDraft(
  context: PublishContext,
  options: PublishOptions,
  remarks: string[],
  wasReviewed: boolean,
): Promise<Published> {
  const { draft, run, signal } = context;
  const uncommitted = { text: remarks.join("\n"), attention: remarks.length > 0 };
  if (draft.changes.length === 0) return uncommitted;
  const newErrors = await context.editor?.watchErrors(draft.changes.map(({ path }) => path));
  await refuseConflicts(context);
  if (draft.changes.length === 0) return uncommitted;
  // A part left out, an edit or a merge since the review opened gives another tree. On the same tree nothing runs again.
  const outsideRun = options.route === "user";
  const gateOptions = { outsideRun, userIsDeciding: outsideRun || (wasReviewed && !run.unattended) };
  const passedTree = (await isGated(context, options)) ? await passGates(context, draft, gateOptions) : undefined;
  const [checks, newChecks] = [await currentResults(context, passedTree), await changesChecks(context)];
  const findings = await finalEvidence(context);
  const owedBefore = run.gates.state.debt;
  await oweGates(context);
  // Finding the existing failures takes a whole run of the gates, during which the user may have edited a file.
  const ranChecks = !owedBefore && run.gates.state.debt?.existing !== undefined;
  if (ranChecks && passedTree !== undefined && passedTree !== (await run.treeOf(draft))) {
    return commitDraft(context, options, remarks, wasReviewed);
  }
  await run.persist();
  signal.throwIfAborted();

  const knownNotes = draft.workspace.recovered.length;
  const outcome = await context.shield(
    draft.commit({ chat: context.chatId, message: options.message }).then(async (result) => {
      if (result.kind !== "committed") return { ...result, unsaved: [] };
      const tabs = await draft.workspace.files.unsaved();
      const unsaved = result.commit.files.map(({ path }) => path).filter((path) => tabs.has(path));
      context.emit({ type: "commit.changed", commit: result.commit, checks, ...(unsaved.length > 0 && { unsaved }) });
      await settleAfterCommit(context, passedTree);
      return { ...result, unsaved };
    }),
  );
  if (outcome.kind === "conflict") throw conflict(outcome.files);
  if (outcome.kind === "empty") return uncommitted;
  if (newChecks) await adoptNewChecks(context);

  const errors = (await newErrors?.(signal)) ?? [];
  const doubts = describeDoubts(findings);
  const toRead = [...remarks, ...draft.workspace.recovered.slice(knownNotes), ...doubts];
  if (doubts.length > 0) toRead.push("The user sees these too. Mend the tests, or say why they are right as they are.");
  if (errors.length > 0) {
    toRead.push("The editor reports new errors:", ...errors.map((error) => `${error.path}: ${error.message}`));
  }
  const lines = [`Committed ${named(outcome.commit.files.map(({ path }) => path))}.`];
  if (outcome.unsaved.length > 0) {
    lines.push(`These changed only in the user's unsaved editor tabs, not yet on disk: ${named(outcome.unsaved)}.`);
  }
  return { commit: outcome.commit, text: [...lines, ...toRead].join("\n"), attention: toRead.length > 0 };
}

/** The gates that a commit has brought have not run yet, so the chat owes them whatever the tree is. */
async function adoptNewChecks(context: PublishContext): Promise<void> {
  await context.run.reloadChecks();
  const { gates, sources } = context.checks;
  if (gates.length > 0) context.run.gates.emit({ type: "gates.owed", gates, sources, tree: "", untracked: true });
}

/** A merge or a rejected hunk since a check ran makes its result stale. */
async function currentResults({ run, draft }: PublishContext, known: string | undefined): Promise<CheckResult[]> {
  const results = run.checkResults();
  if (results.length === 0) return results;
  const tree = known ?? (await run.treeOf(draft));
  return results.map((result) => ({ ...result, stale: result.tree !== tree }));
}

function describe(lead: string, { path, hunks }: { path: string; hunks: Hunk[] }): string {
  return `${lead} ${path}:\n${formatHunks(hunks)}`;
}
