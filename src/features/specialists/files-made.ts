import { isPage } from "../../protocol/preview.ts";
import { changedPaths } from "../../publish/checks/changed-paths.ts";
import type { HostRule } from "../../publish/checks/check.ts";
import { namedArtifacts } from "../../tools/providers/preview/named-artifacts.ts";

const isShowable = (path: string) => isPage(path) || /\.(svg|mmd|mermaid)$/i.test(path);

/**
 * There is a page or a drawing to show, and each artifact that the answer names exists. The rules that run pages and
 * look at drawings find no fault where nothing was made.
 */
export const filesMade: HostRule = async ({ draft, submission }) => {
  if (!submission) return [];
  const { calls, delegated } = submission;
  const { present, absent } = await namedArtifacts(submission, draft);
  const code = "work.missing";
  const message = "Your answer names this file, which does not exist. Write it, or leave its name out.";
  if (absent.length > 0) return absent.map((path) => ({ path, code, message }));

  const changed = changedPaths(draft, submission);
  const sketches = calls.filter(({ name, args }) => name === "render_diagram" && (args.source || !args.path));
  // What was changed may be a page's script, or Markdown with a diagram in it.
  const shown = calls.some(({ name, result }) => /^(preview_html|render_)/.test(name) && !result.code);
  const made =
    [...present, ...changed].some(isShowable) ||
    (changed.length > 0 && shown) ||
    sketches.some(({ result }) => !result.code);
  const tried = sketches.length > 0 || calls.some(({ name }) => name === "write_file" || name === "edit_file");
  // The user may only have asked a question, whereas a subtask is always there to make something.
  if (made || (!tried && !delegated)) return [];
  return [{ path: "", code, message: "Nothing was made to show. Write the page or drawing, under @artifacts/." }];
};
