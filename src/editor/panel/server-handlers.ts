import * as vscode from "vscode";
import { DrydockError } from "../../protocol/errors.ts";
import type { Handlers } from "./handler.ts";

export const serverHandlers = {
  closeBackground: async ({ id }, { chat, engine }) => (await engine()).background.close(chat().id, id),
  devCommand: async (_, { chat, engine }) => (await engine()).devServers.devCommand(chat().store),

  async openServer({ port, where }, { chat, engine }) {
    const servers = await (await engine()).background.servers(chat().id);
    if (!servers.some(({ local }) => local === port)) throw new DrydockError("server.absent", "That server has ended.");
    await show(port, where);
  },

  async tryDraft(_, { chat, engine }) {
    const { devServers } = await engine();
    const stop = new AbortController();
    const options = { location: vscode.ProgressLocation.Notification, title: "Starting the draft", cancellable: true };
    const server = await vscode.window.withProgress(options, (_, token) => {
      token.onCancellationRequested(() => stop.abort());
      return devServers.serveDraft(chat().store, stop.signal).catch((error: unknown) => {
        if (!stop.signal.aborted) throw error;
      });
    });
    if (server) await show(server.local, "editor");
  },
} satisfies Partial<Handlers>;

/** In a remote window, the editor forwards the port to the user's machine. */
async function show(port: number, where: "editor" | "browser"): Promise<void> {
  const local = vscode.Uri.parse(`http://localhost:${port}/`);
  const hasSimpleBrowser = vscode.extensions.getExtension("vscode.simple-browser") !== undefined;
  if (where === "browser" || !hasSimpleBrowser) return void (await vscode.env.openExternal(local));
  await vscode.commands.executeCommand("simpleBrowser.api.open", await vscode.env.asExternalUri(local), {
    viewColumn: vscode.ViewColumn.Beside,
  });
}
