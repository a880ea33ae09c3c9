import type { Problem } from "../../protocol/checks.ts";
import type { HostRule } from "../checks/check.ts";
import { proseOf } from "./prose.ts";

/** Ends at a file's extension, so that a folder, a pattern and the sentence's full stop are no part of it. */
const ARTIFACT = /(?<=`)@artifacts\/[^`\n*<]{1,300}\.\w+(?=`)|(?<!`)@artifacts\/[\p{L}\d_./-]{1,300}\.\w+/gu;
const MAKING = /^(write_file|edit_file|preview_html|render_)/;

/**
 * There is something to show, and each artifact that the answer names exists. The rules that run pages and look at
 * drawings find no fault where nothing was made.
 */
export const filesMade: HostRule = async ({ draft, submission }) => {
  if (!submission) return [];
  const problems: Problem[] = [];
  const named = new Set(proseOf(submission).match(ARTIFACT));
  for (const path of named) {
    if ((await draft.locate(path).catch(() => undefined))?.stat) continue;
    problems.push({
      path,
      code: "work.missing",
      message: "Your answer names this file, which does not exist. Write it.",
    });
  }
  const tries = submission.calls.filter(({ name }) => MAKING.test(name));
  const made = named.size > 0 || draft.changes.length > 0 || tries.some(({ result }) => !result.code);
  // The user may only have asked a question, whereas a subtask is always there to make something.
  if (made || (tries.length === 0 && !submission.delegated)) return problems;
  return [{ path: "", code: "work.missing", message: "Nothing was made. Write the file, under @artifacts/." }];
};
