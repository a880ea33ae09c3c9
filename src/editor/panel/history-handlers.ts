import * as vscode from "vscode";
import { confirm } from "./confirm.ts";
import type { Handlers } from "./handler.ts";

const EXPORTS = { markdown: { name: "Markdown", extension: "md" }, json: { name: "JSON", extension: "json" } };

export const historyHandlers = {
  async chats({ query }, { engine, host }) {
    const chats = await (await engine()).chats(query.trim() || undefined);
    return chats.map((chat) => ({ ...chat, status: host.statusOf(chat.id) }));
  },

  newChat: async (_, { surface, engine }) => surface.show((await engine()).newChat()),
  openChat: async ({ id }, { surface, engine }) => surface.show(await (await engine()).chat(id)),
  openInTab: ({ id }, { host }) => host.openInTab(id),
  fork: async ({ seq }, { chat, surface }) => surface.show(await chat().fork(seq)),

  async renameChat({ id, title }, { engine, host }) {
    await (await (await engine()).chat(id)).rename(title);
    host.listChanged();
  },

  async deleteChat({ id }, caller) {
    const engine = await caller.engine();
    const title = (await engine.chats()).find((chat) => chat.id === id)?.title || "this chat";
    const detail =
      "Its conversation and its uncommitted draft are deleted for good. Your files are not touched, and its latest commits can still be undone.";
    if (!(await confirm(`Delete "${title}"?`, detail, "Delete"))) return;
    await engine.deleteChat(id);
    caller.host.forget(id, engine);
  },

  async exportChat({ id, format }, { engine }) {
    const chat = await (await engine()).chat(id);
    const { name, extension } = EXPORTS[format];
    const stem = chat.state.title.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "") || "chat";
    const folder = vscode.workspace.workspaceFolders?.[0]?.uri;
    const target = await vscode.window.showSaveDialog({
      title: "Export Chat",
      defaultUri: folder && vscode.Uri.joinPath(folder, `${stem.toLowerCase()}.${extension}`),
      filters: { [name]: [extension] },
    });
    if (target) await vscode.workspace.fs.writeFile(target, Buffer.from(chat.export(format)));
  },
} satisfies Partial<Handlers>;
