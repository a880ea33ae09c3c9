import * as vscode from "vscode";
import { openReview } from "../../app/review/verdict.ts";
import type { Chat } from "../../chat/chat.ts";
import { chatStatus } from "../../protocol/chat-state.ts";
import { notify } from "../notify.ts";
import { ALT } from "./hunk-marks.ts";
import type { ReviewEditor } from "./review-editor.ts";

const MAX_REPLY_CHARS = 400;

/**
 * Follows a request that was made from the editor, so that it needs no panel: its proposal opens as soon as there is
 * one, and whatever else it ends in is said in a notification. `start` sends the request.
 */
export async function followInlineEdit(
  editor: ReviewEditor,
  chat: Chat,
  options: { title: string; path?: string; start(): Promise<void>; reveal(chat: Chat): Promise<void> },
): Promise<void> {
  const review = editor.proposals.of(chat);
  const origin = vscode.window.activeTextEditor?.document;
  const originVersion = origin?.version;
  const isOnProposal = editor.focused === review;
  const earlier = new Set(review.state.files.map(({ version }) => version));
  const firstEvent = chat.events.length;
  let shown: Promise<void> | undefined;

  /** If the user has gone on working, the next keys that they press must not land in the proposal. */
  const isWaiting = () => vscode.window.activeTextEditor?.document === origin && origin?.version === originVersion;
  const show = async () => {
    const file = review.file(options.path ?? "") ?? review.state.files[0];
    if (file) await editor.navigator.goTo(review, file.path, "first");
  };
  const stopListening = review.onChange(() => {
    const isNew = review.state.files.some(({ version }) => !earlier.has(version));
    if (isNew && !isOnProposal && !shown && isWaiting()) shown = show();
  });

  try {
    await options.start();
    const progress = { location: vscode.ProgressLocation.Notification, title: options.title, cancellable: true };
    await vscode.window.withProgress(progress, async (_, token) => {
      token.onCancellationRequested(() => chat.stop());
      await chat.idle();
    });
    await review.sync();
    await shown;
  } finally {
    stopListening();
  }

  const openChat = { "Open Chat": () => options.reveal(chat) };
  if (openReview(chat) || (review.state.files.length > 0 && chatStatus(chat.state) === "idle")) {
    const openAll = () => editor.open(chat);
    if (editor.focused !== review && !isWaiting())
      return notify("info", "Drydock's proposal is ready.", { Review: openAll });
    if (review.state.files.length > 1) await (editor.tab.isActive ? undefined : openAll());
    else if (editor.focused !== review) await show();
    const refine = process.platform === "darwin" ? "Cmd+K G" : "Ctrl+K G";
    editor.hint(`${ALT}+Enter accepts, and ${refine} refines.`);
  }
  const events = chat.events.slice(firstEvent);
  const end = events.findLast((event) => event.type === "run.ended");
  if (end?.failure) return notify("error", end.failure.message, openChat);
  // A question or an approval has its card in the panel.
  if (chat.state.requests.length > 0) return openReview(chat) ? undefined : options.reveal(chat);
  if (end?.status !== "completed" || events.some(({ type }) => type === "commit.changed")) return;
  const reply = chat.state.items.findLast((item) => item.kind === "reply" && item.text.trim());
  const said = end.summary || (reply?.kind === "reply" ? reply.text : "");
  notify("info", said.trim().slice(0, MAX_REPLY_CHARS) || "Drydock changed nothing.", openChat);
}
