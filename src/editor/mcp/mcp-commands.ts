import path from "node:path";
import * as vscode from "vscode";
import { logged } from "../../platform/log.ts";
import type { Ask } from "../../protocol/ask.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { addServer } from "../../tools/providers/mcp/config.ts";
import { McpServer } from "../../tools/providers/mcp/server.ts";
import type { Folder } from "../../workspace/workspace.ts";
import type { Commands, EditorHost } from "../host.ts";
import { openSignInPage } from "../models/model-setup.ts";
import type { McpInputs } from "./inputs.ts";
import { ServersView, VIEW_ID } from "./servers-view.ts";

/** The view is absent until it is asked for, which leaves the side bar to the chat. */
const setShown = (shown: boolean) => vscode.commands.executeCommand("setContext", "drydock.mcpShown", shown);

/** The commands of the MCP Servers view. Those on one server get its row as their argument. */
export function mcpCommands(app: EditorHost, inputs: McpInputs, subscriptions: vscode.Disposable[]): Commands {
  let view: ServersView | undefined;
  const restart = async (server: McpServer) => (await app.engine()).mcp.restart(server, askInDialog);

  async function remoteServer(row: unknown): Promise<McpServer | undefined> {
    if (row instanceof McpServer) return row;
    const { mcp } = await app.engine();
    await mcp.refresh();
    const items = mcp.servers.flatMap((server) =>
      server.config.definition.url ? [{ label: server.name, description: server.config.file, server }] : [],
    );
    if (items.length === 0)
      throw new DrydockError("mcp.no_server", 'No MCP server has a "url", so none has a sign-in.');
    return (await vscode.window.showQuickPick(items, { title: "MCP server" }))?.server;
  }

  async function signIn(server: McpServer): Promise<void> {
    if (!(await (await app.engine()).mcp.mayStart(server, askInDialog))) return;
    const cancel = new AbortController();
    const location = vscode.ProgressLocation.Notification;
    const title = "Signing in to the MCP server";
    try {
      await vscode.window.withProgress({ location, title, cancellable: true }, (progress, token) => {
        token.onCancellationRequested(() => cancel.abort());
        return server.changeSignIn({
          signal: cancel.signal,
          open(url, callback) {
            // The server chooses the address, and a bracket in it could end this link and start one to a command.
            const link = url.replace(/[()[\]]/g, (char) => `%${char.charCodeAt(0).toString(16)}`);
            progress.report({ message: `If no browser opens, use [this link](${link}).` });
            openSignInPage(url, callback).catch(logged("Opening the sign-in page"));
          },
          pastedAddress: (signal) =>
            vscode.env.uiKind === vscode.UIKind.Web ? askForAddress(signal) : new Promise(() => {}),
        });
      });
    } catch (error) {
      if (cancel.signal.aborted) return;
      throw error;
    }
    await restart(server);
  }

  async function showMcpServers() {
    const { mcp } = await app.engine();
    await mcp.refresh();
    if (!view) {
      view = new ServersView(mcp, app.home);
      subscriptions.push(view);
    }
    await setShown(true);
    await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
  }

  return {
    showMcpServers,
    async addMcpServer() {
      const { mcp, workspace } = await app.engine();
      const name = await askForServer(workspace.folders, app.home);
      if (!name) return;
      await showMcpServers();
      const server = await mcp.named(name);
      await restart(server).catch((error) => (server.needsSignIn ? signIn(server) : Promise.reject(error)));
    },
    async signInMcpServer(row) {
      const server = await remoteServer(row);
      if (server) await signIn(server);
    },
    signOutMcpServer: async (row) => (await remoteServer(row))?.changeSignIn(undefined),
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

/** Writes the entry, and returns its name. */
async function askForServer(folders: Folder[], home: string): Promise<string | undefined> {
  const { showInputBox, showQuickPick } = vscode.window;
  const options = { title: "Add MCP Server", ignoreFocusOut: true };
  const target = await showInputBox({
    ...options,
    prompt: "The server's address, or the command that starts it",
    placeHolder: "https://example.com/mcp, or npx -y some-server",
  });
  if (!target?.trim()) return undefined;
  const name = await showInputBox({
    ...options,
    prompt: "A short name, with which its tools' names will start",
    validateInput: (text) => (/^[\w-]+$/.test(text) ? undefined : "Use letters, digits, - and _."),
  });
  if (!name) return undefined;
  const places = [
    { label: "For me, in every workspace", description: path.join(home, "mcp.json") },
    ...folders.map((folder) => ({
      label: `For everyone in ${folder.name}`,
      description: path.join(folder.path, ".mcp.json"),
    })),
  ];
  const place = await showQuickPick(places, options);
  if (place) await addServer(place.description, name, target);
  return place && name;
}

/** An editor in a browser may run on another machine, whose loopback the sign-in page cannot reach. */
function askForAddress(signal: AbortSignal): Promise<string> {
  const source = new vscode.CancellationTokenSource();
  signal.addEventListener("abort", () => source.cancel());
  const prompt = "If the last page of the sign-in does not load, paste its address here";
  return new Promise((resolve) => {
    vscode.window.showInputBox({ prompt, ignoreFocusOut: true }, source.token).then((text) => text && resolve(text));
  });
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
