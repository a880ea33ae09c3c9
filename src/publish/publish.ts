import { approve, choiceOf, reasonOf } from "../protocol/ask.ts";
import type { CommitSummary, Hunk } from "../protocol/changes.ts";
import type { CheckResult } from "../protocol/checks.ts";
import { DrydockError } from "../protocol/errors.ts";
import type { Answer, Approval } from "../protocol/requests.ts";
import type { ToolContext } from "../tools/tool.ts";
import { formatHunks } from "../workspace/text/hunks.ts";
import { passGates } from "./gates.ts";

/** The key under which the user's verdict on a draft is recorded. */
export const REVIEW = "review";
const FILES_NAMED = 20;
const CHECKS_FILE = /(^|\/)\.drydock\/checks\.json$/i;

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
 * The one way from a draft to the user's files: review, then commit. `command` is an approval that the caller needs as
 * well; it is asked on the review's card when there is one, and by itself otherwise. Throws if the user refuses either,
 * or if the draft conflicts with the user's own changes. Gates are the caller's concern, and an `implicit` commit
 * skips them, unless the draft would replace them, after which it would be too late to run them.
 */
export async function publish(
  context: ToolContext,
  options: { message: string; command?: Approval; implicit?: boolean },
): Promise<Published> {
  const { draft, run } = context;
  const { message, command } = options;
  let answer = context.recall(REVIEW);
  if (!answer && draft.changes.length > 0) {
    if (context.roundFailed) throw roundFailure();
    await refuseConflicts(context);
    if (options.implicit && draft.changes.some(({ path }) => CHECKS_FILE.test(path))) await passGates(context);
    await run.persist();
    const guarded = draft.protectedPaths();
    if (draft.changes.length > 0 && (run.review === "ask" || guarded.length > 0)) {
      answer = await context.ask(REVIEW, {
        kind: "review",
        message,
        files: draft.changes,
        protected: guarded,
        command,
      });
    }
  }
  if (!answer) {
    const choice = command && (await approve(context.ask, `command:${command.subject}`, command));
    return { ...(await commitDraft(context, message, [])), choice };
  }
  if (answer.kind !== "accept") throw refusal(context, answer, command);
  const choice = command && choiceOf(answer, command);
  if (answer.withoutCommit) {
    return { text: "The user ran this without your draft, which is still uncommitted.", attention: false, choice };
  }
  await run.persist();
  const rejected = await draft.reject(answer.rejected ?? []);
  const amended = await draft.takeAmendments();
  const verdict = [
    ...amended.map((file) => describe("The user edited your proposal for", file)),
    ...rejected.map((file) =>
      file.whole
        ? `The user rejected your change to ${file.path}.`
        : describe("The user rejected these hunks of", file),
    ),
    reasonOf(answer).trim(),
  ];
  return { ...(await commitDraft(context, message, verdict.filter(Boolean))), choice };
}

export function roundFailure(): DrydockError {
  return new DrydockError(
    "round.failed",
    "Not run, because an earlier call of this round failed or needs your attention. Read its result, deal with it, then call this tool again.",
  );
}

/** Brings the draft up to date with the user's changes, and fails if any of them overlap it. */
export async function refuseConflicts({ draft }: ToolContext): Promise<void> {
  const conflicts = await draft.refresh();
  if (conflicts.length > 0) throw conflict(conflicts, []);
}

function conflict(files: { message: string }[], verdict: string[]): DrydockError {
  const lines = ["Nothing was committed.", ...files.map(({ message }) => message), ...verdict];
  return new DrydockError("commit.conflict", lines.join("\n"));
}

function refusal({ draft }: ToolContext, answer: Answer, command: Approval | undefined): DrydockError {
  if (answer.kind !== "reject")
    return new DrydockError("review.skipped", "The user did not review the draft. It is kept.");
  const paths = named(draft.changes.map(({ path }) => path));
  draft.discard();
  return new DrydockError(
    "review.rejected",
    `The user rejected your changes to ${paths}${command ? " and the command" : ""}. Their files are untouched and the draft is empty.${reasonOf(answer)}`,
  );
}

async function commitDraft(context: ToolContext, message: string, verdict: string[]): Promise<Published> {
  const { draft, run, signal } = context;
  const uncommitted = { text: verdict.join("\n"), attention: verdict.length > 0 };
  if (draft.changes.length === 0) return uncommitted;
  const checks = await currentResults(context);
  const newErrors = await context.editor?.watchErrors(draft.changes.map(({ path }) => path));
  signal.throwIfAborted();
  const outcome = await context.shield(
    draft.commit({ chat: context.chatId, message }).then((result) => {
      if (result.kind === "committed") context.emit({ type: "commit.changed", commit: result.commit, checks });
      return result;
    }),
  );
  if (outcome.kind === "conflict") throw conflict(outcome.files, verdict);
  if (outcome.kind === "empty") return uncommitted;

  const paths = outcome.commit.files.map(({ path }) => path);
  if (paths.some((path) => CHECKS_FILE.test(path))) await run.reloadChecks();
  const errors = (await newErrors?.(signal)) ?? [];
  const remarks = [...verdict];
  if (errors.length > 0) {
    remarks.push("The editor reports new errors:", ...errors.map((error) => `${error.path}: ${error.message}`));
  }
  const text = [`Committed ${named(paths)}.`, ...remarks].join("\n");
  return { commit: outcome.commit, text, attention: remarks.length > 0 };
}

/** A merge or a rejected hunk since a check ran makes its result stale. */
async function currentResults({ run, draft }: ToolContext): Promise<CheckResult[]> {
  const results = run.checkResults();
  if (results.length === 0) return results;
  const tree = await run.treeOf(draft);
  return results.map((result) => ({ ...result, stale: result.tree !== tree }));
}

function describe(lead: string, { path, hunks }: { path: string; hunks: Hunk[] }): string {
  return `${lead} ${path}:\n${formatHunks(hunks)}`;
}

export function named(paths: string[]): string {
  const more = paths.length - FILES_NAMED;
  return paths.slice(0, FILES_NAMED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
