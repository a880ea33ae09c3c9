import type { Params } from "../../protocol/messages.ts";
import { documentAt } from "../documents.ts";
import { saveProposals } from "../review/proposals.ts";
import type { Caller, Handlers } from "./handler.ts";

export const changeHandlers = {
  async discardDraft(_, caller) {
    const chat = caller.chat();
    await saveProposals(chat);
    await chat.discardDraft();
  },

  async unsaved({ paths }, caller) {
    return [...(await unsavedDocuments(paths, caller)).keys()];
  },

  async save({ paths }, caller) {
    for (const document of (await unsavedDocuments(paths, caller)).values()) await document?.save();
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

async function unsavedDocuments(paths: string[], { engine }: Caller) {
  const unsaved = [...(await (await engine()).workspace.files.unsaved())].filter(([path]) => paths.includes(path));
  return new Map(unsaved.map(([path, file]) => [path, documentAt(file)]));
}
