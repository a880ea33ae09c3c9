import path from "node:path";
import * as vscode from "vscode";
import type { Chat } from "../../chat/chat.ts";
import type { Params } from "../../protocol/messages.ts";
import { answerCall, refusal } from "./answer-call.ts";
import { loadPage } from "./page.ts";
import { pageHandlers } from "./page-handlers.ts";

const tabs = new WeakMap<Chat, vscode.WebviewPanel>();

/** Opens the player by itself in an editor tab, for a page that needs the room. One tab a chat. */
export function openPageTab(chat: Chat, file: string, extensionUri: vscode.Uri): void {
  const earlier = tabs.get(chat);
  const column = earlier?.viewColumn ?? vscode.ViewColumn.Active;
  const options = { retainContextWhenHidden: true };
  const tab = vscode.window.createWebviewPanel("drydock.page", path.posix.basename(file), column, options);
  earlier?.dispose();
  tabs.set(chat, tab);
  const { webview } = tab;
  const listener = webview.onDidReceiveMessage(async (message) => {
    const result = await answerCall(message, ({ method, params }) => {
      if (method !== "page" && method !== "pageFile") throw refusal("This tab only plays a page.");
      return pageHandlers[method](params as Params<typeof method>, { chat: () => chat });
    });
    if (result && tabs.get(chat) === tab) void webview.postMessage(result);
  });
  tab.onDidDispose(() => {
    listener.dispose();
    tabs.delete(chat);
  });
  loadPage(webview, extensionUri, "tab", file);
}
