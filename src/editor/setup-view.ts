import * as vscode from "vscode";
import type { SetupGroup, SetupItem } from "../app/setup-report.ts";
import type { Commands, EditorHost } from "./host.ts";

const VIEW_ID = "drydock.setup";

const ICONS: Record<SetupItem["status"], vscode.ThemeIcon> = {
  loaded: new vscode.ThemeIcon("pass", new vscode.ThemeColor("testing.iconPassed")),
  skipped: new vscode.ThemeIcon("circle-slash"),
  broken: new vscode.ThemeIcon("error", new vscode.ThemeColor("errorForeground")),
};

/** A kind of file, a file, or a note on one. */
type Row = SetupGroup | SetupItem | vscode.TreeItem;

/** The tree of what was loaded, from where, and what was skipped and why. It is absent until it is asked for. */
export class SetupView implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private tree?: vscode.TreeView<Row>;

  readonly commands: Commands = {
    showSetup: async () => {
      this.tree ??= vscode.window.createTreeView(VIEW_ID, { treeDataProvider: this });
      this.refresh();
      await setShown(true);
      await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
    },
    hideSetup: () => setShown(false),
    openSetupFile(row) {
      const { file, line = 1 } = row as SetupItem;
      const selection = new vscode.Range(line - 1, 0, line - 1, 0);
      return vscode.window.showTextDocument(vscode.Uri.file(file), { selection });
    },
  };

  constructor(private readonly app: EditorHost) {}

  refresh(): void {
    this.changed.fire();
  }

  async getChildren(row?: Row): Promise<Row[]> {
    if (!row) return (await import("../app/setup-report.ts")).setupReport(await this.app.engine());
    if (row instanceof vscode.TreeItem) return [];
    return "items" in row
      ? row.items
      : row.notes.map((note) => Object.assign(new vscode.TreeItem(note), { tooltip: note }));
  }

  getTreeItem(row: Row): vscode.TreeItem {
    if (row instanceof vscode.TreeItem) return row;
    const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
    if ("items" in row) {
      const needsAttention = row.items.some(({ status }) => status !== "loaded");
      return { label: row.title, description: row.summary, collapsibleState: needsAttention ? Expanded : Collapsed };
    }
    const { name, where, status, notes, file } = row;
    return {
      label: name,
      description: name === where ? undefined : where,
      tooltip: [file, ...notes].join("\n"),
      accessibilityInformation: { label: `${name}: ${status}` },
      iconPath: ICONS[status],
      collapsibleState: notes.length === 0 ? None : status === "loaded" ? Collapsed : Expanded,
      contextValue: file ? "file" : undefined,
    };
  }

  dispose(): void {
    this.tree?.dispose();
    this.changed.dispose();
  }
}

const setShown = (shown: boolean) => vscode.commands.executeCommand("setContext", "drydock.setupShown", shown);
