import * as vscode from "vscode";
import type { Chat } from "../../chat/chat.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { nameOf } from "../../workspace/paths/roots.ts";
import { textTabs } from "../documents.ts";
import { notify } from "../notify.ts";
import type { WorkspaceView } from "../workspace-view.ts";
import { type Version, type VersionFiles, versionOf, versionUri } from "./version-files.ts";

const TITLES = { draft: "Draft", commit: "Committed", job: "Subtask" };

export async function openDiff(change: Omit<Version, "side">): Promise<void> {
  const [before, after] = [versionUri({ ...change, side: "before" }), versionUri({ ...change, side: "after" })];
  const title = `${nameOf(change.path)} (${TITLES[change.of]})`;
  await vscode.commands.executeCommand("vscode.diff", before, after, title);
}

export async function saveProposals(chat: Chat): Promise<void> {
  for (const document of vscode.workspace.textDocuments) {
    const path = draftedPath(chat, document.uri);
    if (!path || !document.isDirty || !isDrafted(chat, path)) continue;
    // `save` is also false when auto-save got there first.
    if ((await document.save()) || !document.isDirty) continue;
    throw new DrydockError(
      "review.unsaved",
      `Your edits to the proposal for ${path} could not be saved. Save or revert them, then accept again.`,
    );
  }
}

/** Keeps open diffs in step with a draft, and closes those of files that have left it, unless they hold edits. */
export async function followDraft(chat: Chat, files: VersionFiles): Promise<void> {
  const ended = textTabs().filter(({ tab, uri }) => {
    const path = draftedPath(chat, uri);
    return path && !isDrafted(chat, path) && !tab.isDirty;
  });
  files.reload(vscode.workspace.textDocuments.map(({ uri }) => uri).filter((uri) => draftedPath(chat, uri)));
  if (ended.length === 0) return;
  await vscode.window.tabGroups.close(
    ended.map(({ tab }) => tab),
    true,
  );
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

function draftedPath(chat: Chat, uri: vscode.Uri): string | undefined {
  const version = versionOf(uri);
  return version?.of === "draft" && version.id === chat.id ? version.path : undefined;
}

const isDrafted = (chat: Chat, path: string) => chat.state.draft.some((change) => change.path === path);
