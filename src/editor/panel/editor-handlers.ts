import path from "node:path";
import * as vscode from "vscode";
import type { Chip } from "../../protocol/messages.ts";
import { IMAGE_TYPES, MAX_ATTACHED_IMAGE_BYTES } from "../../protocol/panel-limits.ts";
import type { Caller, Handlers } from "./handler.ts";

export const editorHandlers = {
  act: ({ action }, { actions, chat }) =>
    action === "openTerminalInDraft" ? actions.openTerminalInDraft(chat()) : actions.remedy(action),
  models: async (_, { engine }) => (await engine()).models.list(),
  setModel: ({ ref }, { actions }) => actions.models.setModel(ref),
  selectModel: (_, { actions }) => actions.models.selectModel(),
  connections: (_, { actions }) => actions.models.connections.list(),
  testConnection: ({ form }, { actions }) => actions.models.connections.test(form),
  saveConnection: ({ form, ...options }, { actions }) => actions.models.save(form, options),
  removeConnection: ({ id }, { actions }) => actions.models.remove(id),
  startSignIn: ({ id }, { actions }) => actions.models.startSignIn(id),
  finishSignIn: ({ address }, { actions }) => actions.models.finishSignIn(address),
  cancelSignIn: (_, { actions }) => actions.models.cancelSignIn(),
  mentions: ({ query }, { actions }) => actions.mentions(query),
  resolveMention: ({ id }, { actions }) => actions.resolveMention(id),
  resolveDrop: ({ uri }, caller) => chipOf(vscode.Uri.parse(uri, true), caller),
  openFile: ({ path, line }, { actions, chat }) => actions.openFile(path, line, chat()),
  openPage: ({ path }, { actions, chat }) => actions.openPage(chat(), path),
  insert: ({ text }, { actions }) => actions.insertAtCursor(text),
  copy: ({ text }) => vscode.env.clipboard.writeText(text),
} satisfies Partial<Handlers>;

/** A file or folder dragged from the explorer or a tab. */
async function chipOf(dropped: vscode.Uri, { actions }: Caller): Promise<Chip> {
  // The workbench names the files of a remote window differently from the extension host that runs beside them.
  const uri = dropped.scheme === "vscode-remote" ? vscode.Uri.file(dropped.path) : dropped;
  // This also refuses what lies outside the workspace or is hidden from the agent.
  const chip = await actions.attachPath(uri.fsPath);
  if (!Object.hasOwn(IMAGE_TYPES, path.extname(chip.label).slice(1).toLowerCase())) return chip;
  if ((await vscode.workspace.fs.stat(uri)).size > MAX_ATTACHED_IMAGE_BYTES) return chip;
  return { label: chip.label, image: Buffer.from(await vscode.workspace.fs.readFile(uri)).toString("base64") };
}
