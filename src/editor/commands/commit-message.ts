import * as vscode from "vscode";
import { DrydockError } from "../../protocol/errors.ts";
import { diffOf, type Repository, repositories } from "../context/git.ts";
import type { EditorHost } from "../host.ts";
import { notify } from "../notify.ts";

const EXAMPLES = 8;

/** Fills Source Control's input box. `source` is the SourceControl whose title bar was clicked, if one was. */
export async function writeCommitMessage(app: EditorHost, source: unknown): Promise<void> {
  const repository = await chooseRepository((source as vscode.SourceControl | undefined)?.rootUri);
  if (!repository) return;
  const diff = await diffOf(await app.view(), repository, "next");
  if (!diff) throw new DrydockError("git.clean", "There are no changes to describe. Change or stage a file first.");
  // A repository without commits has no log.
  const recent = await repository.log({ maxEntries: EXAMPLES }).catch(() => []);
  const typed = repository.inputBox.value;
  const prompt = [
    "Write a git commit message for these changes: a subject of at most 72 characters and, only if it needs one, a blank line and a short body that says why. Reply with the message alone.",
    recent.length > 0 &&
      `Follow the style of the latest subjects:\n${recent.map(({ message }) => message.split("\n", 1)[0]).join("\n")}`,
    typed.trim() && `Keep the meaning of what the user has written so far:\n${typed}`,
    `The changes:\n${diff}`,
  ];

  const stop = new AbortController();
  const reply = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: "Writing a commit message", cancellable: true },
    async (_progress, token) => {
      token.onCancellationRequested(() => stop.abort());
      return (await app.engine()).complete(prompt.filter(Boolean).join("\n\n"), stop.signal).catch((error: unknown) => {
        if (!stop.signal.aborted) throw error;
        return "";
      });
    },
  );
  if (stop.signal.aborted) return;
  const message = reply.trim().replace(/^```\w*\n([\s\S]*?)\n```$/, "$1");
  if (!message)
    throw new DrydockError("model.empty", "The model wrote no message. Try again, or choose another model.");
  const use = () => {
    repository.inputBox.value = message;
  };
  // From the palette, the input box may be out of sight.
  await vscode.commands.executeCommand("workbench.view.scm");
  if (repository.inputBox.value === typed) use();
  else notify("info", `You typed meanwhile, so your text was kept. The model wrote: ${message}`, { "Use It": use });
}

async function chooseRepository(root: vscode.Uri | undefined): Promise<Repository | undefined> {
  const all = await repositories();
  const named = all.find(({ rootUri }) => rootUri.fsPath === root?.fsPath);
  if (named || all.length === 1) return named ?? all[0];
  const items = all.map((repository) => ({ label: repository.rootUri.fsPath, repository }));
  return (await vscode.window.showQuickPick(items, { title: "For which repository?" }))?.repository;
}
