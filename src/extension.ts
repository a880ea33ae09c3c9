// All that activation loads. It registers stand-ins, and the first one that is used loads the rest of Drydock.
import "./platform/node-20.ts";
import * as vscode from "vscode";
import { Contributions } from "./editor/api/contributions.ts";
import type { DrydockApi } from "./editor/api/drydock.d.ts";
import type { App } from "./editor/app.ts";
import { TerminalOutput } from "./editor/context/terminal-output.ts";
import { lazyFileSystem, VERSION_SCHEME } from "./editor/diff/versions.ts";
import { fixActions } from "./editor/fix-actions.ts";
import { readWindowState } from "./editor/panel/window-state.ts";

let loading: Promise<App> | undefined;

export function activate(context: vscode.ExtensionContext): DrydockApi {
  const contributions = new Contributions();
  const terminal = new TerminalOutput();
  const app = () =>
    (loading ??= import("./editor/load.ts")
      .then(({ loadApp }) => loadApp())
      .then((App) => new App(context, terminal, contributions)));
  const commands: { command: string }[] = context.extension.packageJSON.contributes.commands;

  context.subscriptions.push(
    terminal,
    ...commands.map(({ command }) =>
      vscode.commands.registerCommand(command, async (...args) => (await app()).run(command, args)),
    ),
    vscode.window.registerWebviewViewProvider(
      "drydock.chat",
      { resolveWebviewView: async (view) => (await app()).panel.attachView(view) },
      { webviewOptions: { retainContextWhenHidden: true } },
    ),
    vscode.window.registerWebviewPanelSerializer("drydock.chatTab", {
      async deserializeWebviewPanel(tab, state: { chatId?: unknown } | undefined) {
        (await app()).panel.attachTab(tab, typeof state?.chatId === "string" ? state.chatId : undefined);
      },
    }),
    vscode.workspace.registerFileSystemProvider(
      VERSION_SCHEME,
      lazyFileSystem(async () => (await app()).review.files),
      { isCaseSensitive: true },
    ),
    vscode.languages.registerCodeActionsProvider({ scheme: "file" }, fixActions, {
      providedCodeActionKinds: [vscode.CodeActionKind.QuickFix],
    }),
  );
  // A chat that waits for the user must say so after a reload, even if nothing else loads Drydock.
  void readWindowState(context).then(({ active }) => (active.length > 0 ? app() : undefined));
  return contributions.api(context.extensionUri);
}

export async function deactivate(): Promise<void> {
  await (await loading)?.dispose();
}
