import * as vscode from "vscode";
import { DrydockError } from "../../protocol/errors.ts";
import type { Settings } from "../../protocol/settings.ts";
import { searchKeyName } from "../../tools/web/web-tools.ts";
import { secretName } from "../models/model-setup.ts";

/** Stores the key of the chosen search service. An empty key removes it. */
export async function setSearchKey(storage: vscode.SecretStorage, { webSearch }: Settings): Promise<void> {
  if (!webSearch)
    throw new DrydockError("web.no_service", "Choose a search service first, in the setting drydock.webSearch.");
  const key = await vscode.window.showInputBox({
    title: `Key for ${webSearch.service}`,
    prompt: "It is kept in the editor's secret storage. Leave it empty to remove it.",
    password: true,
    ignoreFocusOut: true,
  });
  if (key === undefined) return;
  const name = secretName(searchKeyName(webSearch));
  await (key.trim() ? storage.store(name, key.trim()) : storage.delete(name));
}
