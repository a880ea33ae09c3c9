import * as vscode from "vscode";
import type { Review } from "../../app/review/review.ts";
import { accept, openReview, type ReviewRequest, reject, requestChanges } from "../../app/review/verdict.ts";
import type { Chat } from "../../chat/chat.ts";
import { codeOf, DrydockError, messageOf } from "../../protocol/errors.ts";
import { spelledOut } from "../../protocol/requests.ts";
import { describeChangedGates } from "../../protocol/review.ts";
import { isRecord } from "../../protocol/schema.ts";
import type { Commands } from "../host.ts";
import { confirm, notify } from "../notify.ts";
import { ALT } from "./hunk-marks.ts";
import { saveProposals } from "./proposals.ts";
import type { ReviewEditor } from "./review-editor.ts";

const AT_END = `That was the last hunk. ${ALT}+Enter accepts, and Shift+${ALT}+Enter requests changes.`;

/** The commands behind a review's keys and buttons. `reveal` shows a chat in the panel. */
export function reviewCommands(editor: ReviewEditor, reveal: (chat: Chat) => Promise<void>): Commands {
  const { navigator, proposals, tab, keys } = editor;
  const hint = (text: string) => editor.hint(text);
  /** The files whose conflicts the user has been told of, as `path:version`. */
  const knownConflicts = new Set<string>();

  function current(): Review {
    const [review] = editor.active;
    if (review) return review;
    throw new DrydockError("draft.empty", "There is no draft to review. Ask for a change first.");
  }

  /** Line numbers and hunks are those of the saved proposal, so edits are saved first. */
  const onReview =
    (action: (review: Review, target: unknown) => Promise<unknown>) =>
    (target: unknown): Promise<unknown> =>
      keys.run(async () => {
        const review = current();
        await saveProposals(review.chat);
        return action(review, target);
      });

  async function here() {
    const place = await navigator.here();
    if (place) return place;
    throw new DrydockError("review.no_hunk", "The cursor is not in a proposed change. Open the review, and click one.");
  }

  function noteConflicts({ state }: Review, only?: string): void {
    for (const { path, version, conflict } of state.files) {
      if (conflict && path === (only ?? path)) knownConflicts.add(`${path}:${version}`);
    }
  }

  /** A link names its hunk. A key means the one at the cursor, and goes on to the next. */
  const chooseHunk = (keep: boolean) =>
    onReview(async (review, target) => {
      const linked = isRecord(target) && typeof target.uri === "string" && proposals.at(vscode.Uri.parse(target.uri));
      if (linked)
        return linked.review.choose(linked.file.path, keep, typeof target.hunk === "string" ? target.hunk : undefined);
      const { file, stop } = await here();
      if (stop.hunk?.conflict) noteConflicts(review, file.path);
      // Beside the last look, a file with no new hunk has nothing that this key could mean.
      if (stop.hunk || !tab.isActive || !tab.listing?.since || file.binary)
        await review.choose(file.path, keep, stop.hunk?.id);
      if (!(await navigator.step(review, 1, true))) hint(AT_END);
    });

  const chooseFile = (keep: boolean) =>
    onReview(async (review) => {
      await review.choose((await here()).file.path, keep);
      if (!(await navigator.stepFile(review, 1))) hint(AT_END);
    });

  async function acceptReview(review: Review): Promise<void> {
    const { chat } = review;
    const known = review.state.files.filter(({ path, version }) => knownConflicts.has(`${path}:${version}`));
    const confirmed = { value: true };
    const ask = async (request: ReviewRequest) => (confirmed.value = await confirmUnseen(request));
    try {
      const answered = await accept(review, { knownConflicts: known.map(({ path }) => path), confirm: ask });
      if (!answered && confirmed.value && chat.draft.changes.length > 0) await reveal(chat);
    } catch (error) {
      const conflicted = review.state.files.find(({ conflict }) => conflict);
      if (codeOf(error) !== "review.conflict" || !conflicted) throw error;
      noteConflicts(review);
      notify("warning", messageOf(error), {
        "Accept the Rest": () => vscode.commands.executeCommand("drydock.acceptReview"),
      });
      await navigator.goTo(review, conflicted.path, "conflict");
    }
  }

  return {
    ...editor.comments.commands,
    openReview: () => editor.open(current().chat),
    toggleSinceLastLook: () => editor.open(current().chat, !(tab.isActive && tab.listing?.since)),
    nextReviewPart() {
      const { since = false, part = 0, parts = 1 } = tab.listing ?? {};
      return editor.open(current().chat, since, (part + 1) % parts);
    },
    nextHunk: onReview(async (review) => (await navigator.step(review, 1)) || hint(AT_END)),
    previousHunk: onReview(async (review) => (await navigator.step(review, -1)) || hint("This is the first hunk.")),
    nextUnviewedFile: onReview(
      async (review) => (await navigator.toUnviewed(review)) || hint("You have viewed every other file."),
    ),
    previousFile: onReview(async (review) => (await navigator.stepFile(review, -1)) || hint("This is the first file.")),
    keepHunk: chooseHunk(true),
    dropHunk: chooseHunk(false),
    keepFile: chooseFile(true),
    dropFile: chooseFile(false),
    toggleViewed: onReview(async (review) => {
      const { file } = await here();
      await review.setViewed(file.path, !file.viewed);
    }),
    addComment: onReview(async () => {
      const { side } = await here();
      if (side !== "after") throw new DrydockError("review.no_hunk", "Comments go on the proposed side of the diff.");
      await vscode.commands.executeCommand("workbench.action.addComment");
    }),
    acceptReview: onReview(acceptReview),

    requestChanges: onReview(async (review) => {
      const comments = review.state.files.reduce((count, file) => count + file.comments.length, 0);
      const prompt =
        comments > 0
          ? `Anything to add to your ${comments > 1 ? `${comments} comments` : "comment"}?`
          : "What should change?";
      const reason = await vscode.window.showInputBox({ title: "Request Changes", prompt, value: review.state.reason });
      if (reason === undefined) return;
      await review.setReason(reason);
      editor.expectRevision(review.chat);
      await requestChanges(review);
    }),

    rejectReview: onReview(async (review) => {
      const prompt = "Why? This is optional, and goes to the model.";
      const reason = await vscode.window.showInputBox({
        title: openReview(review.chat)?.request.command ? "Skip the Command, and Keep the Draft" : "Reject the Draft",
        prompt,
        value: review.state.reason,
      });
      if (reason === undefined) return;
      await review.setReason(reason);
      await reject(review);
    }),
  };
}

/** The diff shows only files. What else an acceptance would allow is put to the user first. */
function confirmUnseen({ command, protected: guarded, changedGates = [] }: ReviewRequest): Promise<boolean> {
  const details = [
    guarded.length > 0 && `This changes what Drydock or VS Code may do: ${guarded.join(", ")}`,
    changedGates.length > 0 && describeChangedGates(changedGates),
    command && `Accepting commits the draft, then runs:\n${spelledOut(command.subject)}`,
    command?.note,
  ].filter(Boolean);
  if (details.length === 0) return Promise.resolve(true);
  return confirm("Accept the draft?", command ? "Commit and Run" : "Accept", details.join("\n\n"));
}
