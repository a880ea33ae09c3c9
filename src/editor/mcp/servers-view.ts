import * as vscode from "vscode";
import type { McpServers } from "../../tools/providers/mcp/mcp-servers.ts";
import type { McpServer, ServerState } from "../../tools/providers/mcp/server.ts";

export const VIEW_ID = "drydock.mcp";
/** A server may log thousands of lines a second. */
const UPDATE_MS = 100;

const STATES: Record<ServerState | "locked", { label: string; icon: string; colour?: string }> = {
  idle: { label: "Not started", icon: "circle-large-outline" },
  starting: { label: "Starting", icon: "loading~spin" },
  running: { label: "Running", icon: "pass", colour: "testing.iconPassed" },
  failed: { label: "Failed", icon: "error", colour: "errorForeground" },
  locked: { label: "Needs sign-in", icon: "lock" },
  stopped: { label: "Stopped", icon: "circle-slash" },
};

/** A server, or a line under one or beside them. */
type Row = McpServer | vscode.TreeItem;

/** The tree of MCP servers with their states and tools, and an output channel for each log that has been opened. */
export class ServersView implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly logs = new Map<string, { channel: vscode.OutputChannel; server?: McpServer; shown: number }>();
  private readonly owned: vscode.Disposable;
  private timer?: NodeJS.Timeout;
  private drawn = "";

  constructor(
    private readonly mcp: McpServers,
    home: string,
  ) {
    const watchers = [
      "**/{.mcp.json,.vscode/mcp.json,.cursor/mcp.json}",
      new vscode.RelativePattern(vscode.Uri.file(home), "mcp.json"),
    ].map((pattern) => vscode.workspace.createFileSystemWatcher(pattern));
    const stopListening = mcp.onChange(() => {
      this.timer ??= setTimeout(() => this.update(), UPDATE_MS);
    });
    for (const { onDidChange, onDidCreate, onDidDelete } of watchers) {
      for (const on of [onDidChange, onDidCreate, onDidDelete]) on(() => mcp.refresh());
    }
    const tree = vscode.window.createTreeView(VIEW_ID, { treeDataProvider: this });
    this.owned = vscode.Disposable.from(tree, this.changed, ...watchers, { dispose: stopListening });
  }

  getChildren(row?: Row): Row[] {
    if (!row) return [...this.mcp.servers, ...this.mcp.problems.map((problem) => line(problem, "warning"))];
    if (row instanceof vscode.TreeItem) return [];
    if (row.problem) return [line(row.problem, "info")];
    if (row.state !== "running") return [];
    return [
      ...row.offer.tools.map(({ name, description }) => line(name, "tools", description)),
      ...row.offer.prompts.map(({ name, description }) => line(`/${row.name}:${name}`, "comment", description)),
    ];
  }

  getTreeItem(row: Row): vscode.TreeItem {
    if (row instanceof vscode.TreeItem) return row;
    const { config, state, offer, problem, needsSignIn } = row;
    const { tools } = offer;
    const { label, icon, colour } = STATES[needsSignIn && state === "failed" ? "locked" : state];
    const { None, Collapsed } = vscode.TreeItemCollapsibleState;
    const count = state === "running" ? `, ${tools.length} ${tools.length === 1 ? "tool" : "tools"}` : "";
    return {
      id: config.name,
      label: config.name,
      description: label + count,
      accessibilityInformation: { label: `${config.name}: ${label}${count}` },
      tooltip: [problem, config.file].filter(Boolean).join("\n"),
      iconPath: new vscode.ThemeIcon(icon, colour ? new vscode.ThemeColor(colour) : undefined),
      collapsibleState: this.getChildren(row).length > 0 ? Collapsed : None,
      contextValue: `server ${state}${config.inputs.length > 0 ? " inputs" : ""}${config.definition.url ? " remote" : ""}${needsSignIn ? " locked" : ""}`,
    };
  }

  showLog({ config: { name } }: McpServer): void {
    const log = this.logs.get(name) ?? { channel: vscode.window.createOutputChannel(`Drydock MCP: ${name}`), shown: 0 };
    this.logs.set(name, log);
    this.update();
    log.channel.show(true);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.owned.dispose();
    for (const { channel } of this.logs.values()) channel.dispose();
  }

  private update(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const { servers, problems } = this.mcp;
    for (const server of servers) {
      const log = this.logs.get(server.config.name);
      const fresh = server.logged - (log?.server === server ? log.shown : 0);
      if (!log || fresh === 0) continue;
      log.channel.appendLine(server.log.slice(-fresh).join("\n"));
      Object.assign(log, { server, shown: server.logged });
    }
    const rows = servers.map(({ config, state, problem, offer }) => [
      config.fingerprint,
      state,
      problem,
      [...offer.tools, ...offer.prompts].map(({ name }) => name),
    ]);
    const picture = JSON.stringify([rows, problems]);
    if (picture !== this.drawn) this.changed.fire();
    this.drawn = picture;
  }
}

function line(text: string, icon: string, tooltip = text): vscode.TreeItem {
  return Object.assign(new vscode.TreeItem(text), {
    tooltip,
    iconPath: new vscode.ThemeIcon(icon),
    accessibilityInformation: { label: text },
  });
}
