import * as vscode from "vscode";
import type { Engine } from "../app/engine.ts";
import type { Chat } from "../chat/chat.ts";

/** A shell in a mirror of the workspace with the chat's draft applied. The mirror is held until the terminal closes. */
export async function openDraftTerminal(engine: Engine, chat: Chat): Promise<void> {
  const mirror = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: "Preparing a copy of the workspace with the draft" },
    () => engine.checks.openMirror(chat.draft),
  );
  // The terminal has an environment of its own, with shell integration; it takes only what the mirror changes.
  const env = Object.fromEntries(Object.entries(mirror.env).filter(([name, value]) => process.env[name] !== value));
  const terminal = vscode.window.createTerminal({
    name: "Drydock Draft",
    iconPath: new vscode.ThemeIcon("beaker"),
    cwd: mirror.dir,
    env,
    message: "This is a copy of the workspace with the draft applied. Changes made here are not kept.",
    // After a reload the mirror may belong to another draft.
    isTransient: true,
  });
  const listener = vscode.window.onDidCloseTerminal(async (closed) => {
    if (closed !== terminal) return;
    listener.dispose();
    await mirror.release();
  });
  terminal.show();
}
