import * as vscode from "vscode";
import { DrydockError } from "../../protocol/errors.ts";
import type { WorkspaceView } from "../workspace-view.ts";
import { bounded, pathAttachment } from "./attachments.ts";

/** Each file costs a git process. */
const MAX_DIFFED_FILES = 40;
/** Of a lock file or a generated one, the start is enough, and leaves room for the rest. */
const MAX_FILE_CHARS = 6000;
const UNTRACKED = 7;

interface Change {
  uri: vscode.Uri;
  status: number;
}

/** The part of the built-in Git extension's API that is used. */
export interface Repository {
  rootUri: vscode.Uri;
  inputBox: { value: string };
  state: { indexChanges: Change[]; workingTreeChanges: Change[]; untrackedChanges: Change[] };
  status(): Promise<void>;
  diffWithHEAD(path: string): Promise<string>;
  diffIndexWithHEAD(path: string): Promise<string>;
  log(options: { maxEntries: number }): Promise<{ message: string }[]>;
}

export async function repositories(): Promise<[Repository, ...Repository[]]> {
  type Git = { enabled: boolean; getAPI(version: 1): { repositories: Repository[] } };
  const git = await vscode.extensions.getExtension<Git>("vscode.git")?.activate();
  const [first, ...others] = git?.enabled ? git.getAPI(1).repositories : [];
  if (first) return [first, ...others];
  throw new DrydockError("git.none", "Source Control shows no git repository. Open or initialise one first.");
}

/** The uncommitted changes, without secret or hidden files. `next` is what git would commit: the staged ones, if any. */
export async function diffOf(view: WorkspaceView, repository: Repository, scope: "all" | "next"): Promise<string> {
  await repository.status();
  const { indexChanges, workingTreeChanges, untrackedChanges } = repository.state;
  const unstaged = scope === "next" && indexChanges.length > 0 ? [] : [...workingTreeChanges, ...untrackedChanges];
  const changes = [...indexChanges, ...unstaged];
  const parts: string[] = [];
  for (const change of changes.slice(0, MAX_DIFFED_FILES)) {
    const path = await view.visiblePath(change.uri);
    if (!path) continue;
    const diff = indexChanges.includes(change)
      ? await repository.diffIndexWithHEAD(change.uri.fsPath)
      : change.status === UNTRACKED
        ? `New file ${path}:\n${(await pathAttachment(view, path)).text}`
        : await repository.diffWithHEAD(change.uri.fsPath);
    const cut = diff.length > MAX_FILE_CHARS && changes.length > 1;
    parts.push(
      cut ? `${diff.slice(0, MAX_FILE_CHARS).toWellFormed()}\n[The rest of ${path} is left out.]` : diff.trimEnd(),
    );
  }
  if (changes.length > MAX_DIFFED_FILES) parts.push(`[${changes.length - MAX_DIFFED_FILES} more files changed.]`);
  return bounded(parts.join("\n"), "");
}
