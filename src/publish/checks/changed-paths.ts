import type { Draft } from "../../workspace/draft.ts";
import type { Submission } from "./check.ts";

/** The draft's changes, and what the agent wrote that is not among them: artifacts, and what it has committed since. */
export function changedPaths(draft: Draft, submission: Submission | undefined): string[] {
  const written = (submission?.calls ?? []).flatMap(({ result: { detail } }) =>
    detail?.kind === "diff" ? detail.path : [],
  );
  return [...draft.changes.map(({ path }) => path), ...written];
}
