// The text functions whose time grows with a file's lines. On a large file they run in a thread, because a second of
// diffing would stall every extension in the editor. They are pure, so where they run makes no other difference.

import { WorkerThread } from "../platform/worker.ts";
import { windowOfBytes as windowHere } from "./draft/text-window.ts";
import { sameBytes } from "./file-state.ts";
import * as cells from "./notebook/cell-text.ts";
import * as codec from "./text/codec.ts";
import * as edit from "./text/edit.ts";
import * as hunks from "./text/hunks.ts";
import { merge as mergeHere } from "./text/merge.ts";

/** Of all arguments together. Comparing this much takes up to about 30 ms. */
const MAX_INLINE_BYTES = 256 * 1024;

/** A job leaves several times its size behind as garbage. Above this, that matters more than starting a new thread. */
const MAX_KEPT_BYTES = 8 * 1024 * 1024;

export const TEXT_WORK = {
  appendText: codec.appendText,
  applyEdits: edit.applyEdits,
  cellText: cells.cellText,
  editNotebook: cells.editNotebook,
  countChanges: hunks.countChanges,
  diffHunks: hunks.diffHunks,
  encodeExactly: codec.encodeExactly,
  encodeLike: codec.encodeLike,
  merge: mergeHere,
  windowOfBytes: windowHere,
  withoutHunks: hunks.withoutHunks,
};

type Work = typeof TEXT_WORK;

export interface TextJob {
  name: keyof Work;
  args: unknown[];
}

/** One edit makes several calls, so the thread is kept for a while. */
const thread = new WorkerThread("text", {
  idleMs: 10_000,
  failure: (cause) => `A large file could not be processed: ${cause}. Nothing was changed.`,
});

function offThread<Name extends keyof Work>(name: Name) {
  type Result = Awaited<ReturnType<Work[Name]>>;
  return async (...args: Parameters<Work[Name]>): Promise<Result> => {
    let size = 0;
    for (const arg of args) if (arg instanceof Uint8Array || typeof arg === "string") size += arg.length;
    if (size <= MAX_INLINE_BYTES) return Reflect.apply(TEXT_WORK[name], undefined, args);
    const result = thread.run<Result>({ name, args } satisfies TextJob);
    if (size > MAX_KEPT_BYTES) void thread.rest();
    return result;
  };
}

export const appendText = offThread("appendText");
export const applyEdits = offThread("applyEdits");
export const cellText = offThread("cellText");
export const editNotebook = offThread("editNotebook");
export const countChanges = offThread("countChanges");
export const diffHunks = offThread("diffHunks");
export const encodeExactly = offThread("encodeExactly");
export const encodeLike = offThread("encodeLike");
export const windowOfBytes = offThread("windowOfBytes");
export const withoutHunks = offThread("withoutHunks");

/** Usually the user has changed nothing, and copying three versions to the thread would be all of the work. */
export const merge: typeof mergeHere = (base, ours, theirs, hint) =>
  (sameBytes(base, theirs) ? mergeHere : offThread("merge"))(base, ours, theirs, hint);
