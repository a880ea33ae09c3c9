import * as vscode from "vscode";
import type { Buffers } from "../workspace/buffers.ts";
import { diffItems } from "../workspace/text/diff.ts";
import { splitLines } from "../workspace/text/lines.ts";
import { documentAt, fileDocuments } from "./documents.ts";
import { notebookText, replaceCells, unsavedNotebookAt, unsavedNotebooks } from "./notebooks.ts";

export const editorBuffers: Buffers = {
  unsaved: () =>
    [...fileDocuments(), ...unsavedNotebooks()].flatMap(({ isDirty, uri }) => (isDirty ? [uri.fsPath] : [])),

  text(path) {
    const notebook = unsavedNotebookAt(path);
    if (notebook) return notebookText(notebook);
    const document = documentAt(path);
    return document?.isDirty ? document.getText() : undefined;
  },

  async replace(path, expected, text) {
    const notebook = unsavedNotebookAt(path);
    if (notebook) return replaceCells(notebook, expected, text);
    const document = documentAt(path);
    if (document?.getText() !== expected) return false;
    const edit = new vscode.WorkspaceEdit();
    edit.set(document.uri, lineEdits(expected, text));
    // The edit carries the document's version, so the editor refuses it if a keystroke gets there first.
    return text === expected || vscode.workspace.applyEdit(edit);
  },

  encoding(path) {
    // A loaded document also knows of "Reopen with Encoding" and of settings for its language.
    const configured = () => vscode.workspace.getConfiguration("files", vscode.Uri.file(path)).get<string>("encoding");
    const encoding = documentAt(path)?.encoding ?? configured();
    // UTF-8 is the editor's default, and so says nothing about the file.
    return encoding?.startsWith("utf8") ? undefined : encoding;
  },
};

/** Only the lines that differ are replaced, which leaves cursors, folds and breakpoints where they are. */
function lineEdits(before: string, after: string): vscode.TextEdit[] {
  const lines = splitLines(after);
  return diffItems(splitLines(before), lines).map(({ oldStart, oldEnd, newStart, newEnd }) =>
    vscode.TextEdit.replace(new vscode.Range(oldStart, 0, oldEnd, 0), lines.slice(newStart, newEnd).join("")),
  );
}
