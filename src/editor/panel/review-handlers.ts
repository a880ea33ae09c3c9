import { findRenames } from "../../app/review/renames.ts";
import { reviewOf } from "../../app/review/review.ts";
import { accept, reject, requestChanges } from "../../app/review/verdict.ts";
import type { Params } from "../../protocol/messages.ts";
import { diffHunks } from "../../workspace/text-work.ts";
import { saveProposals } from "../review/proposals.ts";
import type { Caller, Handlers } from "./handler.ts";

/** Looking at changes, and the user's choices about those in the draft. */
export const reviewHandlers = {
  /** A conflict is for the user to settle first, and the panel shows it once the draft has been refreshed. */
  async reviewDraft(_, { chat }) {
    const review = reviewOf(chat());
    await review.refresh();
    if (!review.state.files.some(({ conflict }) => conflict)) await review.chat.reviewDraft();
  },

  openReview: ({ since }, { actions, chat }) => actions.openReview(chat(), since),
  choose: ({ path, keep, hunk }, { chat }) => reviewOf(chat()).choose(path, keep, hunk),
  resolveConflict: ({ path, side }, { chat }) => reviewOf(chat()).resolveConflict(path, side),
  setViewed: ({ path, viewed }, { chat }) => reviewOf(chat()).setViewed(path, viewed),
  setReason: ({ text }, { chat }) => reviewOf(chat()).setReason(text),
  removeComment: ({ path, id }, { chat }) => reviewOf(chat()).removeComment(path, id),

  async decide({ verdict, ...options }, { actions, chat }) {
    const review = reviewOf(chat());
    await saveProposals(review.chat);
    if (verdict === "accept") return accept(review, options);
    if (verdict === "reject") return reject(review);
    actions.expectRevision(review.chat);
    return requestChanges(review);
  },

  async hunks({ path, from, ...source }, caller) {
    const { workspace } = await caller.engine();
    if (!source.commit && !source.job) return reviewOf(caller.chat()).hunks(path);
    if (source.commit && !from) return workspace.commits.hunks(source.commit, path);
    const [old, now] = [await versionsOf(source, from ?? path, caller), await versionsOf(source, path, caller)];
    return diffHunks(old.before, now.after, workspace.files.hint(path));
  },

  async renames({ commit }, caller) {
    const { files = [] } =
      (await (await caller.engine()).workspace.commits.list()).find(({ id }) => id === commit) ?? {};
    return findRenames(files, async ({ path }) => {
      const { before, after } = await versionsOf({ commit }, path, caller);
      return after ?? before;
    });
  },

  openDiff({ path, from, commit, job, line }, { chat, actions }) {
    if (job) return actions.openDiff({ of: "job", id: `${chat().id}/${job}`, path });
    return commit
      ? actions.openDiff({ of: "commit", id: commit, path, from })
      : actions.openProposal(chat(), path, line);
  },
} satisfies Partial<Handlers>;

async function versionsOf({ commit = "", job }: Omit<Params<"hunks">, "path">, path: string, { chat, engine }: Caller) {
  return job ? chat().jobs.versions(job, path) : (await engine()).workspace.commits.versions(commit, path);
}
