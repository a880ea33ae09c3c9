import path from "node:path";
import * as vscode from "vscode";
import type { Engine } from "../app/engine.ts";
import type { Chat } from "../chat/chat.ts";
import { codeOf, DrydockError } from "../protocol/errors.ts";
import { below, within } from "../workspace/paths/roots.ts";
import { versionUri } from "./diff/versions.ts";
import type { WorkspaceView } from "./workspace-view.ts";

/** Opens a path as a model or a card wrote it. It is not trusted: only the workspace and the chat's own files open. */
export async function openFile(
  { engine, view, chat }: { engine: Engine; view: WorkspaceView; chat?: Chat },
  file: string,
  line?: number,
): Promise<void> {
  const uri = (chat && (await chatFile(engine, chat, file))) ?? (await workspaceFile(view, chat, file));
  if (!uri) return;
  const { type } = await vscode.workspace.fs.stat(uri).then(undefined, () => {
    throw missing(file);
  });
  if (type & vscode.FileType.Directory) return void (await vscode.commands.executeCommand("revealInExplorer", uri));
  const at = line ? new vscode.Position(Math.max(0, line - 1), 0) : undefined;
  await vscode.commands.executeCommand("vscode.open", uri, { selection: at && new vscode.Range(at, at) });
}

async function chatFile(engine: Engine, chat: Chat, file: string): Promise<vscode.Uri | undefined> {
  if (path.isAbsolute(file) && within(chat.dir, file)) return vscode.Uri.file(file);
  if (!file.startsWith("@")) return undefined;
  const profile = chat.state.run?.profile;
  const mounts = [
    ...["output", "artifacts"].map((name) => ({ name: `@${name}`, dir: path.join(chat.dir, name) })),
    ...(profile ? (await engine.library()).mounts(profile) : []),
  ];
  for (const { name, dir } of mounts) {
    const rest = below(name, file);
    if (rest !== undefined && within(dir, path.join(dir, rest)) !== undefined)
      return vscode.Uri.file(path.join(dir, rest));
  }
  return undefined;
}

/** Undefined if the user was asked which file is meant, and chose none. */
async function workspaceFile(
  view: WorkspaceView,
  chat: Chat | undefined,
  file: string,
): Promise<vscode.Uri | undefined> {
  const place = await view.files.locate(file).catch((error: unknown) => {
    if (codeOf(error) !== "path.unknown_root") throw error;
    return { path: path.posix.normalize(file.replaceAll("\\", "/")), stat: undefined };
  });
  // The model's line numbers are those of its draft.
  if (chat?.draft.changes.some((change) => change.path === place.path && change.kind !== "deleted")) {
    return versionUri({ of: "draft", id: chat.id, side: "after", path: place.path });
  }
  if (place.stat) return view.uriOf(place.path);

  // Models often give only the end of a path.
  const glob = `**/${place.path.replace(/[*?[\]{}!]/g, "\\$&")}`;
  const { entries } = await view.files.list({ glob, limit: 50, signal: new AbortController().signal });
  const paths = entries.flatMap((entry) => (entry.directory ? [] : [entry.path]));
  if (paths.length === 0) throw missing(file);
  const chosen = paths.length === 1 ? paths[0] : await vscode.window.showQuickPick(paths, { title: `Which ${file}?` });
  return chosen ? workspaceFile(view, chat, chosen) : undefined;
}

function missing(file: string): DrydockError {
  return new DrydockError(
    "file.missing",
    `There is no file ${file}. It may have been moved, deleted or never written.`,
  );
}
