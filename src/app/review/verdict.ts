// The three ways that a review ends. Each works whether or not the agent is waiting for one.
import type { Chat, RunOptions } from "../../chat/chat.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { profileChoice } from "../../protocol/profile.ts";
import { describeComment, type ReviewComment, type UserRequest } from "../../protocol/requests.ts";
import { describeConflict } from "../../protocol/review.ts";
import type { Review } from "./review.ts";

export type ReviewRequest = Extract<UserRequest, { kind: "review" }>;

export function openReview({ store: { state } }: Chat): { id: string; request: ReviewRequest } | undefined {
  for (const { id, request } of state.requests) if (request.kind === "review") return { id, request };
  return undefined;
}

interface VerdictOptions {
  /** For the run that goes on afterwards. */
  run?: RunOptions;
}

export interface AcceptOptions extends VerdictOptions {
  /** The files whose conflicts the user has been shown. Their own text stays. */
  knownConflicts?: string[];
  /** A choice on the approval of the command that waits on the review. */
  choice?: string;
  /** For a front end that has not shown all of the request: false leaves it open. */
  confirm?(request: ReviewRequest): Promise<boolean>;
}

/** Commits what is not dropped. If that is not what the user last saw, it throws instead, and every choice stays. */
export async function accept(review: Review, { knownConflicts = [], choice, confirm, run }: AcceptOptions = {}) {
  const { chat } = review;
  refuseBusy(chat);
  await review.refresh();
  const { files } = review.state;
  const conflicts = files.filter(
    ({ path, conflict, dropped }) => conflict && !dropped && !knownConflicts.includes(path),
  );
  if (conflicts.length > 0) {
    const next = "Nothing was committed. Choose whose text stays, or accept the rest.";
    throw new DrydockError("review.conflict", [...conflicts.map(describeConflict), next].join(" "));
  }
  const returned = files.filter((file) => file.returned).map(({ path }) => path);
  if (returned.length > 0) {
    await review.clearReturned();
    throw new DrydockError(
      "review.changed",
      `Lines that you dropped in ${returned.join(", ")} have been edited since, so they are back in. Nothing was committed. Drop them again, or accept again to keep them.`,
    );
  }
  if (files.length > 0 && files.every(({ dropped }) => dropped)) {
    throw new DrydockError("review.nothing", "Every change is dropped. Keep one, or reject the draft.");
  }

  await review.takeOutUnnamed();
  if (!openReview(chat)) {
    await chat.reviewDraft();
    await chat.idle();
    await review.sync();
  }
  // A gate may have failed or asked instead, which the chat then shows.
  const open = openReview(chat);
  if (!open || (confirm && !(await confirm(open.request)))) return false;
  const { rejected } = review;
  await chat.answer(
    open.id,
    {
      kind: "accept",
      choice,
      reason: feedbackOf(review),
      rejected: rejected.length > 0 ? rejected : undefined,
    },
    run,
  );
  await review.setReason("");
  return true;
}

/** Keeps the draft, and sends the reason and the comments to the agent. With `only`, it sends just that comment. */
export async function requestChanges(
  review: Review,
  { only, run }: VerdictOptions & { only?: ReviewComment } = {},
): Promise<void> {
  const { chat } = review;
  refuseBusy(chat);
  await review.sync();
  const reason = only ? undefined : review.state.reason.trim() || undefined;
  const comments = only ? [only] : commentsOf(review);
  if (!reason && comments.length === 0) {
    throw new DrydockError("review.no_feedback", "Say what should change first: give a reason, or comment on a line.");
  }
  const open = openReview(chat);
  if (open && !only) await review.takeOutUnnamed();
  const rejected = open && !only ? review.rejected : [];
  const look = await review.look(rejected);
  if (open) {
    await chat.answer(open.id, { kind: "revise", reason, comments, ...(rejected.length > 0 && { rejected }) }, run);
  } else {
    const text = ["Revise the draft.", reason, ...comments.map(describeComment)].filter(Boolean).join("\n");
    await chat.send({ text, profile: profileChoice(chat.store.state.run?.setup.profile) });
  }
  await review.startRound(look, !only);
}

/** Empties the draft. On a review with a command, it only skips the command. */
export async function reject(review: Review, { run }: VerdictOptions = {}): Promise<void> {
  const { chat } = review;
  refuseBusy(chat);
  await review.sync();
  const open = openReview(chat);
  if (!open) return chat.discardDraft();
  await chat.answer(open.id, { kind: "reject", reason: feedbackOf(review) }, run);
  await review.setReason("");
}

function commentsOf({ state }: Review): ReviewComment[] {
  return state.files.flatMap(({ path, comments }) =>
    comments.map(({ line, endLine, text }) => ({ path, line, ...(endLine > line && { endLine }), text })),
  );
}

/** Comments end with the draft, so an acceptance or a rejection carries them in its reason. */
function feedbackOf(review: Review): string | undefined {
  return [review.state.reason, ...commentsOf(review).map(describeComment)].join("\n").trim() || undefined;
}

function refuseBusy(chat: Chat): void {
  if (chat.store.state.run?.status !== "running" || openReview(chat)) return;
  throw new DrydockError("chat.busy", "The agent is still working on this draft. Wait for it, or stop it first.");
}
