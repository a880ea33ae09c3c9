import path from "node:path";
import * as vscode from "vscode";
import type { Chat } from "../../chat/chat.ts";
import { codeOf, messageOf } from "../../protocol/errors.ts";
import { packPage } from "../../tools/providers/preview/pack-page.ts";
import { stageHead } from "../../tools/providers/preview/stage-head.ts";
import { notify } from "../notify.ts";
import { connectView } from "./connect-view.ts";

const tabs = new WeakMap<Chat, vscode.WebviewPanel>();

/** Opens a page as it is in the draft now, in the sandbox of a preview, for the user to play with. One tab a chat. */
export async function openLivePage(chat: Chat, file: string, extensionUri: vscode.Uri): Promise<void> {
  let packed = await packPage(chat.draft, file);
  const root = vscode.Uri.joinPath(extensionUri, "dist", "webview");
  const earlier = tabs.get(chat);
  const tab = vscode.window.createWebviewPanel(
    "drydock.page",
    "Page",
    earlier?.viewColumn ?? vscode.ViewColumn.Active,
    {
      enableScripts: true,
      enableForms: true,
      retainContextWhenHidden: true,
      localResourceRoots: [root],
    },
  );
  earlier?.dispose();
  tabs.set(chat, tab);
  const { webview } = tab;
  const { view, disconnect } = connectView(tab, { lasting: true });
  const closed = new AbortController();
  tab.onDidDispose(() => {
    closed.abort();
    disconnect();
    tabs.delete(chat);
  });
  webview.html = `<!doctype html><html lang="en"><head><meta charset="utf-8">${stageHead(webview.cspSource)}
<script type="module" src="${webview.asWebviewUri(vscode.Uri.joinPath(root, "live.js"))}"></script>
</head><body></body></html>`;

  async function show(): Promise<void> {
    await view.registered;
    while (!closed.signal.aborted) {
      tab.title = path.posix.basename(packed.page.path);
      try {
        // The call lasts until the user follows a link to another page.
        const next = await view.call("show-page", packed.page, { signal: closed.signal, read: packed.files.serve });
        packed = await packPage(chat.draft, String(next)).catch((error: unknown) => {
          notify("warning", messageOf(error));
          return packed;
        });
      } catch (error) {
        // Moving the tab to another window reloads it.
        if (codeOf(error) === "webview.interrupted" || closed.signal.aborted) continue;
        return notify("error", messageOf(error));
      }
    }
  }
  void show();
}
