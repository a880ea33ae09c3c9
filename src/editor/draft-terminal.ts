import * as vscode from "vscode";
import type { Engine } from "../app/engine.ts";
import type { Chat } from "../chat/chat.ts";

/** A shell on the chat's draft. The tree is held until the terminal closes. */
export async function openDraftTerminal(engine: Engine, chat: Chat): Promise<void> {
  const tree = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: "Preparing the workspace with the draft" },
    async () =>
      engine.sandbox.open({ files: await chat.draft.overlay(), scratch: `${chat.id}/terminal`, confined: false }),
  );
  const launch = tree.terminal([vscode.env.shell], process.env);
  const terminal = vscode.window.createTerminal({
    name: "Drydock Draft",
    iconPath: new vscode.ThemeIcon("beaker"),
    shellPath: launch.file,
    shellArgs: launch.args,
    cwd: launch.cwd,
    env: launch.env,
    message: "This is the workspace with the draft applied. Changes made here are not kept.",
    // After a reload the tree is gone.
    isTransient: true,
  });
  const listener = vscode.window.onDidCloseTerminal(async (closed) => {
    if (closed !== terminal) return;
    listener.dispose();
    await tree.close();
  });
  terminal.show();
}
