import * as vscode from "vscode";
import type { Engine } from "../app/engine.ts";
import type { LibraryProblem } from "../library/library.ts";
import { watchedPaths } from "../library/places.ts";

/** A path in the table may be a file or a folder. The homes also hold chats, whose writes are of no interest. */
const andInside = (paths: string[]) => paths.flatMap((path) => [path, `${path}/**`]).join(",");
const IN_PROJECT = `**/{${andInside([".drydock", ".mcp.json", ...watchedPaths("project")])}}`;
const IN_HOME = watchedPaths("drydockHome").filter((path) => !path.includes("."));
const SETTLE_MS = 300;

/** Keeps the Problems view up to date with the profiles, skills, rules and checks that cannot be loaded. */
export class LibraryProblems implements vscode.Disposable {
  private readonly collection = vscode.languages.createDiagnosticCollection("Drydock");
  private readonly listeners: vscode.Disposable[];
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly engine: Engine,
    home: string,
    private readonly events: { changed(): void; failed(error: unknown): void },
  ) {
    const inHome = IN_HOME.map(
      (dir) => new vscode.RelativePattern(vscode.Uri.joinPath(vscode.Uri.file(home), dir), "**"),
    );
    const patterns = [IN_PROJECT, ...inHome];
    const watchers = patterns.map((pattern) => vscode.workspace.createFileSystemWatcher(pattern));
    for (const { onDidCreate, onDidChange, onDidDelete } of watchers) {
      for (const event of [onDidCreate, onDidChange, onDidDelete]) event(() => this.refresh());
    }
    // The editor's watcher can miss a folder that was made together with its parent, as the first profile's is.
    const saves = vscode.workspace.onDidSaveTextDocument((document) => {
      if (patterns.some((pattern) => vscode.languages.match({ pattern }, document))) this.refresh();
    });
    this.listeners = [...watchers, saves];
    this.refresh();
  }

  refresh(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.publish().catch(this.events.failed), SETTLE_MS);
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(this.collection, ...this.listeners).dispose();
  }

  private async publish(): Promise<void> {
    const loaded = await Promise.all([this.engine.library(), this.engine.checks.load()]);
    const byFile = Map.groupBy(
      loaded.flatMap(({ problems }) => problems),
      ({ file }) => file,
    );
    this.collection.clear();
    this.collection.set([...byFile].map(([file, problems]) => [vscode.Uri.file(file), problems.map(diagnosticOf)]));
    this.events.changed();
  }
}

function diagnosticOf({ line, message, severity }: LibraryProblem): vscode.Diagnostic {
  const index = Math.max(0, line - 1);
  const level = severity === "error" ? vscode.DiagnosticSeverity.Error : vscode.DiagnosticSeverity.Information;
  return Object.assign(new vscode.Diagnostic(new vscode.Range(index, 0, index, 1000), message, level), {
    source: "Drydock",
  });
}
