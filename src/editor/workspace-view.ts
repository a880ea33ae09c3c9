import path from "node:path";
import * as vscode from "vscode";
import { BlobStore } from "../storage/blobs.ts";
import { Draft } from "../workspace/draft.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** Translates between the editor's URIs and the agent's paths, and applies the rules on what a model may be shown. */
export class WorkspaceView {
  /** Never written to: an empty draft is the workspace as the file tools see it. */
  readonly files: Draft;

  constructor(readonly workspace: Workspace) {
    this.files = new Draft({ workspace, blobs: new BlobStore(path.join(workspace.storageDir, "view")), onPatch() {} });
  }

  /** Spelled as the editor opened the folder. The agent's paths have links resolved, and would open a second document. */
  uriOf(file: string): vscode.Uri {
    for (const folder of vscode.workspace.workspaceFolders ?? []) {
      const prefix = this.pathOf(folder.uri);
      if (prefix === "") return vscode.Uri.joinPath(folder.uri, file);
      if (prefix && `${file}/`.startsWith(`${prefix}/`))
        return vscode.Uri.joinPath(folder.uri, file.slice(prefix.length));
    }
    return vscode.Uri.file(this.workspace.absolute(file));
  }

  pathOf(uri: vscode.Uri): string | undefined {
    return uri.scheme === "file" ? this.workspace.relative(uri.fsPath) : undefined;
  }

  /** Undefined for a file that is outside the workspace, a secret, or hidden from `draft`. */
  async visiblePath(uri: vscode.Uri, draft = this.files): Promise<string | undefined> {
    const file = this.pathOf(uri);
    const place = file === undefined ? undefined : await draft.locate(`./${file}`).catch(() => undefined);
    return place && !place.secret ? place.path : undefined;
  }
}
