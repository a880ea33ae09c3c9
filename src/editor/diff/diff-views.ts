import * as vscode from "vscode";
import { nameOf } from "../../workspace/paths/roots.ts";
import { notify } from "../notify.ts";
import type { WorkspaceView } from "../workspace-view.ts";
import { type Version, versionUri } from "./versions.ts";

const TITLES = { draft: "Draft", commit: "Committed", job: "Subtask" };

/** `from` is the old path of a renamed file. */
export async function openDiff(
  { from, ...change }: Omit<Version, "side"> & { from?: string },
  options: vscode.TextDocumentShowOptions = {},
): Promise<void> {
  const before = versionUri({ ...change, side: "before", path: from ?? change.path });
  const after = versionUri({ ...change, side: "after" });
  const title = `${from ? `${nameOf(from)} → ` : ""}${nameOf(change.path)} (${TITLES[change.of]})`;
  await vscode.commands.executeCommand("vscode.diff", before, after, title, options);
}

/** Says which files stood in the way, and offers to compare each with its version from before the commit. */
export function showUndoConflict(view: WorkspaceView, commitId: string | undefined, paths: string[]): void {
  const { workspace } = view;
  async function compare() {
    const path =
      paths.length > 1 ? await vscode.window.showQuickPick(paths, { title: "Compare which file?" }) : paths[0];
    const commits = await workspace.commits.list();
    const id = commitId ?? commits.findLast(({ files }) => files.some((file) => file.path === path))?.id;
    if (!path || !id) return;
    const before = versionUri({ of: "commit", id, side: "before", path });
    if (!(await workspace.read(path))) return openDiff({ of: "commit", id, path });
    const current = view.uriOf(path);
    await vscode.commands.executeCommand("vscode.diff", before, current, `${nameOf(path)} (Before the Commit ↔ Now)`);
  }
  notify("warning", `Nothing was changed, because later edits overlap the commit in ${paths.join(", ")}.`, {
    "Show Diff": compare,
  });
}
