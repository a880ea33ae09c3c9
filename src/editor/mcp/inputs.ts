import * as vscode from "vscode";
import { hashOf } from "../../storage/blobs.ts";
import type { Input, ServerConfig } from "../../tools/providers/mcp/config.ts";

/** Stored by file as well as id, so that one repository cannot name another's input, or the user's. */
const secretName = ({ id }: Input, { file }: ServerConfig) => `drydock.mcp.${hashOf(JSON.stringify([file, id]))}`;

/** The values of `${input:…}`: asked for once, and kept in the editor's secret storage. */
export class McpInputs {
  /** Servers start together, and a second input box would close the first. */
  private turn: Promise<unknown> = Promise.resolve();

  constructor(private readonly storage: vscode.SecretStorage) {}

  get(input: Input, server: ServerConfig): Promise<string | undefined> {
    const value = this.turn.then(async () => {
      const stored = await this.storage.get(secretName(input, server));
      const given = stored ?? (await prompt(input, server));
      if (given && stored === undefined) await this.storage.store(secretName(input, server), given);
      return given;
    });
    this.turn = value.catch(() => {});
    return value;
  }

  async forget(server: ServerConfig): Promise<void> {
    for (const input of server.inputs) await this.storage.delete(secretName(input, server));
  }
}

async function prompt(input: Input, { name }: ServerConfig): Promise<string | undefined> {
  // An input box's prompt makes links of a repository's text, and its placeholder does not.
  const options = { title: `MCP server ${name}: ${input.id}`, placeHolder: input.description, ignoreFocusOut: true };
  if (!input.options) return vscode.window.showInputBox({ ...options, value: input.default, password: input.password });
  const items = input.options.map((option) =>
    typeof option === "string" ? { label: option, value: option } : { label: option.value, ...option },
  );
  return (await vscode.window.showQuickPick(items, options))?.value;
}
