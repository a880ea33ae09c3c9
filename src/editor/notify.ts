import * as vscode from "vscode";

const SHOW = { info: "showInformationMessage", warning: "showWarningMessage", error: "showErrorMessage" } as const;

/**
 * Shows a notification without waiting for it, with a button for each action. The editor makes links of `[text](url)`,
 * `command:` ones too, and messages quote file names and models, so that form is broken up.
 */
export function notify(level: keyof typeof SHOW, message: string, actions: Record<string, () => unknown> = {}): void {
  void vscode.window[SHOW[level]](message.replaceAll("](", "] ("), ...Object.keys(actions)).then(
    (chosen) => chosen && actions[chosen]?.(),
  );
}

/** Asks in a modal dialog, which shows plain text. */
export async function confirm(question: string, yes: string, detail?: string): Promise<boolean> {
  return (await vscode.window.showInformationMessage(question, { modal: true, detail }, yes)) === yes;
}
