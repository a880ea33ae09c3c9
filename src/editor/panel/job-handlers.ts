import * as vscode from "vscode";
import { parseCommand } from "../../chat/commands.ts";
import { parseRace } from "../../chat/race-arguments.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { readSettings } from "../settings.ts";
import type { Caller, Handlers } from "./handler.ts";

export const jobHandlers = {
  abortJob: ({ job }, { chat }) => chat().jobs.abort(job),
  adoptJob: ({ job }, { chat }) => chat().adopt(job),

  async openJobRecord({ job, name }, { chat }) {
    await vscode.window.showTextDocument(vscode.Uri.file(chat().jobs.recordFile(job, name)));
    // The transcript also holds the job's draft, which a stray key must not change.
    await vscode.commands.executeCommand("workbench.action.files.setActiveEditorReadonlyInSession");
  },
} satisfies Partial<Handlers>;

/** Has the user pick the models of a `/race` that names none. Any other text comes back as it is. */
export async function withRaceModels(text: string, { engine }: Caller): Promise<string> {
  const command = parseCommand(text);
  const race = command?.name === "race" ? parseRace(command.args) : undefined;
  if (!race?.task || race.models || readSettings().settings.raceModels?.length) return text;
  const { models } = await (await engine()).models.list();
  const picked = await vscode.window.showQuickPick(
    models.map(({ ref, name, provider }) => ({ label: name, description: provider, ref })),
    { title: "Race which models?", placeHolder: "Tick two or more", canPickMany: true, matchOnDescription: true },
  );
  if (!picked?.length) throw new DrydockError("command.usage", "No models were picked, so the race did not start.");
  return `/race --models "${picked.map(({ ref }) => ref).join(",")}" ${command?.args}`;
}
