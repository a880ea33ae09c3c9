import type { Params } from "../../protocol/messages.ts";
import { confirm } from "./confirm.ts";
import type { Caller, Handlers } from "./handler.ts";

export const changeHandlers = {
  reviewDraft: (_, { chat }) => chat().reviewDraft(),

  async discardDraft(_, caller) {
    const chat = caller.chat();
    const detail = "Its changes are dropped for good. Your files are not touched.";
    if (await confirm("Discard the draft?", detail, "Discard")) await chat.discardDraft();
  },

  async hunks({ path, commit, job }, { chat, engine }) {
    if (job) return chat().jobs.hunks(job, path);
    return commit ? (await engine()).workspace.commits.hunks(commit, path) : chat().draft.hunks(path);
  },

  openDiff({ path, commit, job }, { chat, actions }) {
    if (job) return actions.openJobDiff(chat(), job, path);
    return commit ? actions.openCommitDiff(commit, path) : actions.openDraftDiff(chat(), path);
  },

  undo: (params, caller) => move("undo", params, caller),
  redo: (params, caller) => move("redo", params, caller),

  async undoRun({ commits }, caller) {
    const result = await (await caller.engine()).undoAll(commits);
    if (result.kind === "conflict") await caller.actions.showUndoConflict(undefined, result.paths);
  },

  restore: ({ seq, what }, caller) => restore(caller, seq, what),
} satisfies Partial<Handlers>;

/** Returns whether it was done. */
export async function restore(caller: Caller, seq: number, what: Params<"restore">["what"]): Promise<boolean> {
  const result = await caller.chat().restore(seq, what);
  if (result.kind === "conflict") await caller.actions.showUndoConflict(undefined, result.paths);
  return result.kind === "done";
}

async function move(way: "undo" | "redo", { commit, selection }: Params<"undo">, caller: Caller): Promise<void> {
  const result = await (await caller.engine())[way](commit, selection);
  if (result.kind === "conflict") await caller.actions.showUndoConflict(commit, result.paths);
}
