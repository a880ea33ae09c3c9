import * as vscode from "vscode";
import type { Ask } from "../../protocol/ask.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { McpServer } from "../../tools/providers/mcp/server.ts";
import type { Commands, EditorHost } from "../host.ts";
import type { McpInputs } from "./inputs.ts";
import { ServersView, VIEW_ID } from "./servers-view.ts";

/** The view is absent until it is asked for, which leaves the side bar to the chat. */
const setShown = (shown: boolean) => vscode.commands.executeCommand("setContext", "drydock.mcpShown", shown);

/** The commands of the MCP Servers view. Those on one server get its row as their argument. */
export function mcpCommands(app: EditorHost, inputs: McpInputs, subscriptions: vscode.Disposable[]): Commands {
  let view: ServersView | undefined;
  const restart = async (server: McpServer) => (await app.engine()).mcp.restart(server, askInDialog);

  return {
    async showMcpServers() {
      const { mcp } = await app.engine();
      await mcp.refresh();
      if (!view) {
        view = new ServersView(mcp, app.home);
        subscriptions.push(view);
      }
      await setShown(true);
      await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
    },
    hideMcpServers: () => setShown(false),
    restartMcpServer: (row) => restart(serverOf(row)),
    stopMcpServer: (row) => serverOf(row).stop("stopped"),
    showMcpLog: (row) => view?.showLog(serverOf(row)),
    openMcpFile: (row) => vscode.window.showTextDocument(vscode.Uri.file(serverOf(row).config.file)),
    async resetMcpInputs(row) {
      await inputs.forget(serverOf(row).config);
      await restart(serverOf(row));
    },
  };
}

function serverOf(row: unknown): McpServer {
  if (row instanceof McpServer) return row;
  throw new DrydockError("mcp.no_server", "Choose a server first: run Drydock: Show MCP Servers.");
}

const askInDialog: Ask = async (_key, request) => {
  if (request.kind !== "approval") return { kind: "skip" };
  const { title, subject, note = "", choices } = request;
  const buttons = choices.map(({ id, label }) => ({ id, title: label }));
  const chosen = await vscode.window.showWarningMessage(
    title,
    { modal: true, detail: `${subject}\n\n${note}` },
    ...buttons,
  );
  return chosen ? { kind: "accept", choice: chosen.id } : { kind: "skip" };
};
