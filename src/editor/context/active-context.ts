import * as vscode from "vscode";
import type { TextAttachment } from "../editor-actions.ts";
import type { WorkspaceView } from "../workspace-view.ts";
import { linesAttachment } from "./attachments.ts";

/** Dragging a selection fires an event for every step. */
const SETTLE_MS = 100;

/** The file and the selection that the user is looking at. It goes out unasked, so it is never a secret or hidden file. */
export class ActiveContext implements vscode.Disposable {
  current: TextAttachment[] = [];
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onChange = this.changes.event;
  private readonly listeners = vscode.Disposable.from(
    vscode.window.onDidChangeActiveTextEditor(() => this.schedule()),
    vscode.window.onDidChangeVisibleTextEditors(() => this.schedule()),
    vscode.window.onDidChangeTextEditorSelection(() => this.schedule()),
    vscode.workspace.onDidChangeTextDocument(({ document }) => document === this.last?.document && this.schedule()),
  );
  private last?: vscode.TextEditor;
  private timer?: NodeJS.Timeout;

  constructor(private readonly view: () => Promise<WorkspaceView>) {
    this.schedule();
  }

  /** The editor last worked in, while it is visible. A chat in a tab, or the log, takes the focus but not this place. */
  editor(): vscode.TextEditor | undefined {
    const { activeTextEditor: active, visibleTextEditors: visible } = vscode.window;
    if (active && active.document.uri.scheme !== "output") this.last = active;
    return this.last && visible.includes(this.last) ? this.last : undefined;
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.listeners.dispose();
  }

  private schedule(): void {
    this.editor();
    clearTimeout(this.timer);
    const timer = setTimeout(async () => {
      const next = await this.read().catch(() => []);
      if (this.timer !== timer || JSON.stringify(next) === JSON.stringify(this.current)) return;
      this.current = next;
      this.changes.fire();
    }, SETTLE_MS);
    this.timer = timer;
  }

  private async read(): Promise<TextAttachment[]> {
    const editor = this.editor();
    const path = editor && (await (await this.view()).visiblePath(editor.document.uri));
    if (!path) return [];
    const { document, selection } = editor;
    if (!selection.isEmpty) return [linesAttachment(path, document, selection)];
    return [{ label: path, text: "[The user has this file open. Read it if it is relevant.]" }];
  }
}
