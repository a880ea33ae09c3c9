import * as vscode from "vscode";
import type { Handlers } from "./handler.ts";

export const jobHandlers = {
  abortJob: ({ job }, { chat }) => chat().jobs.abort(job),
  adoptJob: ({ job }, { chat }) => chat().adopt(job),

  async openJobRecord({ job, name }, { chat }) {
    await vscode.window.showTextDocument(vscode.Uri.file(chat().jobs.recordFile(job, name)));
    // The transcript also holds the job's draft, which a stray key must not change.
    await vscode.commands.executeCommand("workbench.action.files.setActiveEditorReadonlyInSession");
  },
} satisfies Partial<Handlers>;
