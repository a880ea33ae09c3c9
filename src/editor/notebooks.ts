// The editor keeps a notebook as cells, and makes JSON of them only to save it. Here its unsaved cells are laid over the
// saved JSON, so that the workspace can treat them as it treats any unsaved text.

import { readFileSync } from "node:fs";
import * as vscode from "vscode";
import { DrydockError } from "../protocol/errors.ts";
import { ifExistsSync } from "../storage/files.ts";
import {
  bytesOfNotebook,
  type CellContent,
  emptyNotebook,
  type Notebook,
  pairCells,
  parseNotebook,
  withCells,
} from "../workspace/notebook/notebook.ts";
import { diffItems } from "../workspace/text/diff.ts";

export function unsavedNotebooks(): vscode.NotebookDocument[] {
  return vscode.workspace.notebookDocuments.filter(
    ({ uri, notebookType, isDirty }) => isDirty && uri.scheme === "file" && notebookType === "jupyter-notebook",
  );
}

export function unsavedNotebookAt(path: string): vscode.NotebookDocument | undefined {
  const { fsPath } = vscode.Uri.file(path);
  return unsavedNotebooks().find(({ uri }) => uri.fsPath === fsPath);
}

/** Outputs are as they were saved. */
export function notebookText(document: vscode.NotebookDocument): string {
  const saved = parseNotebook(ifExistsSync(() => readFileSync(document.uri.fsPath))) ?? emptyNotebook();
  const contents = document.getCells().map(contentOf);
  const cells = pairCells(saved.cells, contents, ({ id }, index) =>
    saved.cells.some((cell) => cell.id) ? saved.cells.find((cell) => cell.id === id) : saved.cells[index],
  );
  return new TextDecoder().decode(bytesOfNotebook(withCells(saved, cells)));
}

/** Gives the open notebook the cells of `text`, and leaves it unsaved. False if its text is no longer `expected`. */
export async function replaceCells(
  document: vscode.NotebookDocument,
  expected: string,
  text: string,
): Promise<boolean> {
  if (notebookText(document) !== expected) return false;
  const [before, after] = [expected, text].map((json) => parseNotebook(Buffer.from(json)));
  if (!before || !after || !changesOnlySources(before, after)) {
    throw new DrydockError(
      "notebook.unsaved",
      `${vscode.workspace.asRelativePath(document.uri)} has unsaved cells, and this changes its outputs or metadata too. Ask the user to save it first.`,
    );
  }
  const cells = document.getCells();
  const edit = new vscode.WorkspaceEdit();
  const key = ({ type, source }: CellContent) => `${type}:${source}`;
  const language = cells.find(({ kind }) => kind === vscode.NotebookCellKind.Code)?.document.languageId ?? "python";
  for (const change of diffItems(before.cells.map(key), after.cells.map(key)).reverse()) {
    let { oldStart, newStart } = change;
    // A cell whose text is edited in place keeps its outputs.
    for (; oldStart < change.oldEnd && newStart < change.newEnd; oldStart++, newStart++) {
      const [old, next, cell] = [before.cells[oldStart], after.cells[newStart], cells[oldStart]];
      if (!cell || !next || old?.type !== next.type || old.id !== next.id) break;
      edit.replace(cell.document.uri, new vscode.Range(0, 0, cell.document.lineCount, 0), next.source);
    }
    const added = after.cells.slice(newStart, change.newEnd).map(({ type, source, id }) => {
      const kind = type === "markdown" ? vscode.NotebookCellKind.Markup : vscode.NotebookCellKind.Code;
      const data = new vscode.NotebookCellData(kind, source, type === "code" ? language : type);
      return Object.assign(data, { metadata: { ...(id && { id }), metadata: {} } });
    });
    if (added.length === 0 && oldStart === change.oldEnd) continue;
    edit.set(document.uri, [
      vscode.NotebookEdit.replaceCells(new vscode.NotebookRange(oldStart, change.oldEnd), added),
    ]);
  }
  return text === expected || vscode.workspace.applyEdit(edit);
}

function contentOf({ kind, document, metadata }: vscode.NotebookCell): CellContent & { id?: string } {
  const type = kind === vscode.NotebookCellKind.Markup ? "markdown" : document.languageId === "raw" ? "raw" : "code";
  const id = typeof metadata.id === "string" ? metadata.id : undefined;
  return { type, source: document.getText().replaceAll("\r\n", "\n"), id };
}

function changesOnlySources(before: Notebook, after: Notebook): boolean {
  const rest = ({ json }: { json: string }) => {
    const { outputs = [], metadata = {} } = JSON.parse(json);
    return JSON.stringify([outputs, metadata]);
  };
  const known = new Set([rest({ json: "{}" }), ...before.cells.map(rest)]);
  const keeps = (cell: Notebook["cells"][number]) => {
    const old = before.cells.find((other) => (cell.id ? other.id === cell.id : other.source === cell.source));
    return old?.type === cell.type ? rest(old) === rest(cell) : known.has(rest(cell));
  };
  return before.head + before.tail === after.head + after.tail && after.cells.every(keeps);
}
