import * as vscode from "vscode";

const TITLE = "Fix with Drydock";

/** Offers a quick fix wherever the editor shows an error or a warning. */
export const fixActions: vscode.CodeActionProvider = {
  provideCodeActions(document, _range, context) {
    const diagnostics = context.diagnostics.filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning);
    if (diagnostics.length === 0) return [];
    const range = diagnostics.map((diagnostic) => diagnostic.range).reduce((all, next) => all.union(next));
    const action = new vscode.CodeAction(TITLE, vscode.CodeActionKind.QuickFix);
    action.diagnostics = diagnostics;
    action.command = { title: TITLE, command: "drydock.fix", arguments: [document.uri, range] };
    return [action];
  },
};
