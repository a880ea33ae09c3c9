import * as vscode from "vscode";
import { DrydockError } from "../../protocol/errors.ts";
import type { Chip, Params } from "../../protocol/messages.ts";
import { IMAGE_TYPES, MAX_ATTACHED_IMAGE_BYTES, MAX_ATTACHED_TEXT_BYTES } from "../../protocol/panel-limits.ts";
import type { Caller, Handlers } from "./handler.ts";

const { executeCommand } = vscode.commands;

/** The only commands that a webview can cause to run. */
const ACTIONS: Record<Params<"act">["action"], (caller: Caller) => PromiseLike<unknown>> = {
  selectModel: ({ actions }) => actions.selectModel(),
  setApiKey: ({ actions, host, surface }) =>
    actions.setApiKey((host.model ?? surface.chat?.state.run?.model)?.split("/")[0]),
  openSettings: () => executeCommand("workbench.action.openSettings", "drydock"),
  openFolder: () => executeCommand("vscode.openFolder"),
  showLog: () => executeCommand("drydock.showLog"),
  openTerminalInDraft: ({ actions, chat }) => actions.openTerminalInDraft(chat()),
};

export const editorHandlers = {
  act: async ({ action }, caller) => void (await ACTIONS[action](caller)),
  models: async (_, { engine }) => (await engine()).models.list(),
  setModel: ({ ref }, { actions }) => actions.setModel(ref),
  mentions: ({ query }, { actions }) => actions.mentions(query),
  resolveMention: ({ id }, { actions }) => actions.resolveMention(id),
  resolveDrop: ({ uri }) => chipOf(vscode.Uri.parse(uri, true)),
  openFile: ({ path, line }, { actions, chat }) => actions.openFile(path, line, chat()),
  insert: ({ text }, { actions }) => actions.insertAtCursor(text),
  copy: ({ text }) => vscode.env.clipboard.writeText(text),
} satisfies Partial<Handlers>;

/** A file or folder dragged from the explorer or a tab. */
async function chipOf(dropped: vscode.Uri): Promise<Chip> {
  // The workbench names the files of a remote window differently from the extension host that runs beside them.
  const uri = dropped.scheme === "vscode-remote" ? vscode.Uri.file(dropped.path) : dropped;
  const label = vscode.workspace.asRelativePath(uri);
  if (!vscode.workspace.getWorkspaceFolder(uri)) {
    throw new DrydockError("attachment.refused", `${label} is outside the workspace. Paste its text instead.`);
  }
  const { type, size } = await vscode.workspace.fs.stat(uri);
  const isImage = Object.hasOwn(IMAGE_TYPES, label.split(".").at(-1)?.toLowerCase() ?? "");
  if (isImage && size <= MAX_ATTACHED_IMAGE_BYTES) {
    return { label, image: Buffer.from(await vscode.workspace.fs.readFile(uri)).toString("base64") };
  }
  const pointer = { label, text: `The user points you to ${label}.` };
  if (type & vscode.FileType.Directory || size > MAX_ATTACHED_TEXT_BYTES) return pointer;
  return vscode.workspace.openTextDocument(uri).then(
    (document) => ({ label, text: document.getText() }),
    () => pointer,
  );
}
