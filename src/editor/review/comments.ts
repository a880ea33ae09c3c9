import * as vscode from "vscode";
import type { Review } from "../../app/review/review.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { LineComment } from "../../protocol/review.ts";
import type { Commands } from "../host.ts";
import { type Proposals, proposalUri, saveProposals } from "./proposals.ts";

/** A comment as the editor shows it and hands it back to commands. Each has a thread of its own. */
interface Shown extends vscode.Comment {
  review: Review;
  path: string;
  stored: LineComment;
  thread: vscode.CommentThread;
}

/** The user's comments on proposed lines. The review stores them, and the threads only show them. */
export class Comments implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("drydock", "Drydock");
  private readonly shown = new Map<string, Shown>();
  private readonly listener: vscode.Disposable;

  constructor(private readonly proposals: Proposals) {
    this.controller.options = { prompt: "Tell Drydock what to change", placeHolder: "What should change here?" };
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) =>
        proposals.at(uri)?.side === "after" ? [new vscode.Range(0, 0, lineCount - 1, 0)] : [],
    };
    this.listener = proposals.onChange((review) => this.show(review));
  }

  readonly commands: Commands = {
    saveComment: async (reply) => {
      const { thread, text } = reply as vscode.CommentReply;
      const uri = thread.uri;
      const { review } = this.proposals.at(uri) ?? {};
      if (review) await saveProposals(review.chat);
      const path = this.proposals.at(uri)?.file.path;
      if (!review || !path) throw new DrydockError("draft.unknown_file", "This file is no longer in the draft.");
      const { start, end } = thread.range ?? new vscode.Range(0, 0, 0, 0);
      if (text.trim()) await review.comment(path, { line: start.line + 1, endLine: end.line + 1, text: text.trim() });
      thread.dispose();
      await vscode.commands.executeCommand("workbench.action.focusActiveEditorGroup");
    },
    editComment: (comment) => {
      const shown = comment as Shown;
      shown.mode = vscode.CommentMode.Editing;
      shown.thread.comments = [shown];
    },
    updateComment: async (comment) => {
      const shown = comment as Shown;
      const { review, path, stored, body } = shown;
      const text = (typeof body === "string" ? body : body.value).trim();
      shown.mode = vscode.CommentMode.Preview;
      shown.thread.comments = [shown];
      await (text ? review.comment(path, { ...stored, text }) : review.removeComment(path, stored.id));
    },
    deleteComment: (comment) => {
      const { review, path, stored } = comment as Shown;
      return review.removeComment(path, stored.id);
    },
  };

  dispose(): void {
    this.listener.dispose();
    this.controller.dispose();
  }

  private show(review: Review): void {
    const wanted = new Map(
      review.state.files.flatMap(({ path, comments }) =>
        comments.map((stored) => [stored.id, { path, stored }] as const),
      ),
    );
    for (const [id, shown] of this.shown) {
      if (shown.review !== review || JSON.stringify(wanted.get(id)?.stored) === JSON.stringify(shown.stored)) continue;
      shown.thread.dispose();
      this.shown.delete(id);
    }
    for (const [id, { path, stored }] of wanted) {
      if (this.shown.has(id)) continue;
      const range = new vscode.Range(stored.line - 1, 0, stored.endLine - 1, 0);
      const thread = this.controller.createCommentThread(proposalUri(review.chat, path), range, []);
      const mode = vscode.CommentMode.Preview;
      const shown = { body: stored.text, mode, author: { name: "You" }, review, path, stored, thread };
      thread.comments = [shown];
      thread.label = "Goes to Drydock with Request Changes";
      thread.canReply = false;
      thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
      this.shown.set(id, shown);
    }
  }
}
