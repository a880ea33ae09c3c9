import * as vscode from "vscode";
import type { Engine } from "../app/engine.ts";
import type { Chat } from "../chat/chat.ts";
import { logged } from "../platform/log.ts";

/** The user's own shell on the chat's draft, with the packages that the chat installed. It follows the draft. */
export async function openDraftTerminal(engine: Engine, chat: Chat): Promise<void> {
  const options = {
    scratch: `${chat.id}/terminal`,
    installsOf: chat.id,
    purpose: "background",
    confined: false,
  } as const;
  const tree = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: "Preparing the workspace with the draft" },
    async () => engine.sandbox.open({ ...options, files: await chat.draft.overlay() }),
  );
  const isCopy = tree.backEnd === "copy";
  const launch = tree.terminal([vscode.env.shell || "/bin/sh"], process.env);
  const terminal = vscode.window.createTerminal({
    name: "Drydock Draft",
    iconPath: new vscode.ThemeIcon("beaker"),
    // A copy is only another folder, so the user's terminal profile can start there as usual.
    ...(!isCopy && { shellPath: launch.file, shellArgs: launch.args }),
    cwd: launch.cwd,
    env: Object.fromEntries(Object.entries(launch.env).filter(([name, value]) => process.env[name] !== value)),
    message: `This is ${isCopy ? "a copy of " : ""}the workspace with the draft applied. Changes made here are not kept.`,
    // After a reload the tree is gone.
    isTransient: true,
  });
  const listener = vscode.window.onDidCloseTerminal((closed) => {
    if (closed !== terminal) return;
    listener.dispose();
    tree.close().catch(logged("Closing the draft's terminal"));
  });
  terminal.show();
}

/** Runs, for the real workspace and in the user's sight, the install that matches a chat's committed work. */
export async function installInTerminal(engine: Engine, chat: Chat): Promise<void> {
  const command = engine.shell.installAfterCommit(chat.id);
  const [folder] = engine.workspace.folders;
  if (!command) return;
  // The command was written for bash, which the user's own shell may not be.
  const { bash } = await engine.sandbox.status();
  const terminal = vscode.window.createTerminal({ name: "Drydock Install", cwd: folder?.path, shellPath: bash });
  terminal.show();
  terminal.sendText(command);
}
