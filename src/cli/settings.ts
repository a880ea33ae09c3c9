import path from "node:path";
import { parseUserJson, readUserText } from "../library/user-files.ts";
import { validate } from "../platform/validate.ts";
import { DrydockError } from "../protocol/errors.ts";
import { isRecord } from "../protocol/schema.ts";
import { Settings } from "../protocol/settings.ts";
import type { Flags } from "./arguments.ts";

/** The id of the endpoint that `--base-url` names. */
export const ENDPOINT_ID = "endpoint";

/** The user's `settings.json` in Drydock's home, if there is one, and the endpoint from the flags. */
export async function loadSettings(home: string, flags: Flags): Promise<Settings> {
  const settings = await readSettings(path.join(home, "settings.json"));
  const { "base-url": baseUrl, "context-window": window, model } = flags;
  if (!baseUrl || !model) return settings;
  const endpoint = { id: ENDPOINT_ID, baseUrl, models: [model], contextWindow: window ? Number(window) : undefined };
  return { ...settings, endpoints: [endpoint, ...(settings.endpoints ?? [])] };
}

async function readSettings(file: string): Promise<Settings> {
  const text = await readUserText(file);
  if (text === undefined) return {};
  const json = parseUserJson(text);
  if (json.kind === "broken") throw new DrydockError("settings.invalid", `${file}:${json.line}: ${json.message}`);
  // Lines pasted from VS Code's settings keep their prefix.
  const settings = isRecord(json.value)
    ? Object.fromEntries(Object.entries(json.value).map(([name, value]) => [name.replace(/^drydock\./, ""), value]))
    : json.value;
  const [problem] = validate(Settings, settings);
  if (problem) throw new DrydockError("settings.invalid", `${file}: ${problem.message}`);
  return settings as Settings;
}
