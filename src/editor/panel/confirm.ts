import * as vscode from "vscode";

/** Resolves to the button chosen, or to undefined for Cancel. */
export async function confirm<T extends string>(question: string, detail: string, ...buttons: T[]) {
  return vscode.window.showWarningMessage(question, { modal: true, detail }, ...buttons);
}
