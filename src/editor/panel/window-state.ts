// Activation loads this module, so it imports nothing of Drydock's.
import * as vscode from "vscode";

/** What a reload must bring back. The editor's own mementos are written only every few seconds, so this is a file. */
export interface WindowState {
  /** The side bar's chat. */
  shown?: string;
  /** The chats that are working or waiting for the user. */
  active: string[];
}

const fileOf = ({ storageUri }: vscode.ExtensionContext) =>
  storageUri && vscode.Uri.joinPath(storageUri, "window.json");

export async function readWindowState(context: vscode.ExtensionContext): Promise<WindowState> {
  const file = fileOf(context);
  try {
    const text = file && new TextDecoder().decode(await vscode.workspace.fs.readFile(file));
    return { active: [], ...(text && JSON.parse(text)) };
  } catch (error) {
    // A window that closes in the middle of a write leaves half a file, and then begins as a new one does.
    if (error instanceof SyntaxError || (error as vscode.FileSystemError).code === "FileNotFound")
      return { active: [] };
    throw error;
  }
}

export async function writeWindowState(context: vscode.ExtensionContext, state: WindowState): Promise<void> {
  const file = fileOf(context);
  if (file) await vscode.workspace.fs.writeFile(file, Buffer.from(JSON.stringify(state)));
}
