import type { TSchema } from "@sinclair/typebox";
import * as vscode from "vscode";
import { validate } from "../platform/validate.ts";
import { Settings } from "../protocol/settings.ts";

const SECTION = "drydock";

/**
 * The user's own value. A workspace's is never read, since a repository could use it to redirect a key or to switch
 * reviews off. The manifest's `machine` scope would do that too, but would also ignore user settings in remote windows.
 */
export function userSetting(name: string): unknown {
  return vscode.workspace.getConfiguration(SECTION).inspect(name)?.globalValue;
}

export async function setUserSetting(name: string, value: unknown): Promise<void> {
  await vscode.workspace.getConfiguration(SECTION).update(name, value, vscode.ConfigurationTarget.Global);
}

/** The valid settings, and a sentence for each that is not used. One bad entry of a list leaves the others in force. */
export function readSettings(): { settings: Settings; problems: string[] } {
  const configuration = vscode.workspace.getConfiguration(SECTION);
  const settings: Record<string, unknown> = {};
  const problems: string[] = [];

  function isValid(place: string, schema: TSchema, value: unknown): boolean {
    const [problem] = validate(schema, value);
    if (!problem) return true;
    const field = problem.path ? ` at ${problem.path}` : "";
    const sentence = problem.message.replace("one of: ", "").replace(/^./, (first) => first.toUpperCase());
    problems.push(`Drydock ignores ${place}, which is not valid${field}. ${sentence}.`);
    return false;
  }

  for (const [name, schema] of Object.entries<TSchema>(Settings.properties)) {
    const place = `${SECTION}.${name}`;
    const { globalValue: value, workspaceValue } = configuration.inspect(name) ?? {};
    if (workspaceValue !== undefined) {
      problems.push(`Drydock ignores ${place} in this workspace's settings. Set it in your user settings.`);
    }
    if (value === undefined || value === null || value === "") continue;
    if (Array.isArray(value) && schema.items) {
      settings[name] = value.filter((item, index) => isValid(`entry ${index + 1} of ${place}`, schema.items, item));
    } else if (isValid(place, schema, value)) settings[name] = value;
  }
  return { settings: settings as Settings, problems };
}

/** The model that the next run takes, unless its profile names one. */
export function mainModel(): string | undefined {
  const { roles, model } = readSettings().settings;
  return roles?.main?.model || model || undefined;
}

export function onSettingsChanged(listener: () => void): vscode.Disposable {
  return vscode.workspace.onDidChangeConfiguration((event) => {
    if (event.affectsConfiguration(SECTION)) listener();
  });
}
