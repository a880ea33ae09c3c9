import * as vscode from "vscode";
import { DrydockError } from "../../protocol/errors.ts";
import type { ActiveContext } from "../context/active-context.ts";
import { linesAttachment, pathAttachment, problemsAttachment } from "../context/attachments.ts";
import { versionOf } from "../diff/version-files.ts";
import type { Commands, EditorHost } from "../host.ts";
import { findingsOf } from "../language/diagnostics.ts";
import type { PanelHost } from "../panel/panel-host.ts";

/** The commands that bring code from the editor or the explorer into the chat. */
export function selectionCommands(app: EditorHost & { active: ActiveContext; panel: PanelHost }): Commands {
  /** The range that a quick fix names, else the selection, else the whole file. */
  async function target(uri?: unknown, given?: unknown) {
    const editor = app.active.editor();
    const fromFix = uri instanceof vscode.Uri && given instanceof vscode.Range;
    const document = fromFix ? await vscode.workspace.openTextDocument(uri) : editor?.document;
    const selected = fromFix ? given : editor?.selection;
    if (!document || !selected)
      throw new DrydockError("editor.none", "No file is open. Open one and select some code first.");
    const whole = !fromFix && selected.isEmpty;
    const range = whole ? new vscode.Range(0, 0, document.lineCount, 0) : selected;
    const view = await app.view();
    const name = view.pathOf(document.uri) ?? versionOf(document.uri)?.path ?? document.fileName;
    const code = linesAttachment(name, document, document.validateRange(range));
    return { document, range, view, code: whole ? { ...code, label: name } : code };
  }

  async function ask(request: (place: string) => string, profile?: string) {
    const { code } = await target();
    await app.panel.compose({ text: request(code.label), attachments: [code], send: true, profile });
  }

  return {
    explain: () => ask((place) => `Explain ${place}.`),
    addTests: () => ask((place) => `Add tests for ${place}, in the style of the project's other tests.`),

    async addSelectionToChat() {
      await app.panel.compose({ attachments: [(await target()).code] });
    },

    async fix(uri, given) {
      const { document, range, view, code } = await target(uri, given);
      const diagnostics = vscode.languages
        .getDiagnostics(document.uri)
        .filter(({ range: { start, end } }) => start.line <= range.end.line && end.line >= range.start.line);
      const problems = await problemsAttachment(view, findingsOf(document.uri, diagnostics));
      const text = problems ? `Fix the problems in ${code.label}.` : `Find and fix the bug in ${code.label}.`;
      await app.panel.compose({ text, attachments: problems ? [code, problems] : [code], send: true });
    },

    async editSelection() {
      const { code } = await target();
      const instruction = await vscode.window.showInputBox({
        title: `Edit ${code.label}`,
        prompt: "What should change?",
      });
      if (!instruction?.trim()) return;
      await app.panel.compose({ text: `In ${code.label}: ${instruction.trim()}`, attachments: [code], send: true });
    },

    /** The explorer passes the item that was clicked, then all that are selected. */
    async addToChat(clicked, selected) {
      const view = await app.view();
      const uris = (Array.isArray(selected) ? selected : [clicked]).filter((uri) => uri instanceof vscode.Uri);
      await app.panel.compose({ attachments: await Promise.all(uris.map((uri) => pathAttachment(view, uri.fsPath))) });
    },
  };
}
