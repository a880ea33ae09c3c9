import { Type } from "@sinclair/typebox";
import * as vscode from "vscode";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { defineTool, type Tool } from "../../tools/tool.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { WorkspaceView } from "../workspace-view.ts";
import { SourceFile, wholeWord } from "./source-file.ts";
import { symbolPlace } from "./symbol-place.ts";

const MAX_LEFT_OVER = 20;

interface Renamed {
  file: SourceFile;
  bytes: Uint8Array;
  applied: number;
}

export function renameTool(view: WorkspaceView): Tool {
  return defineTool({
    name: "rename_symbol",
    loadable: "rename across files",
    description: "Rename a symbol and its uses, into the draft, with the editor's language support. Moves no files.",
    parameters: Type.Object({ ...symbolPlace, new_name: Type.String({ minLength: 1 }) }),
    effect: "draft",
    edits: true,
    async run({ path, symbol, line, new_name }, { draft, signal, shield }) {
      const origin = await SourceFile.open(view, draft, path);
      const position = origin.positionOf(symbol, line);
      const oldName = origin.document.getText(
        origin.document.getWordRangeAtPosition(position) ?? new vscode.Range(position, position),
      );
      const renamed: Renamed[] = [];
      let total = 0;
      for (const [uri, edits] of await renameEdits(origin, position, new_name)) {
        const target = await view.visiblePath(uri, draft);
        if (!target) {
          throw new DrydockError(
            "language.rename_outside",
            "Nothing was renamed: the symbol is also in a file that you may not change. Tell the user, or edit the files that you may.",
          );
        }
        total += edits.length;
        if (!(await draft.locate(target)).stat) continue;
        const file = await SourceFile.open(view, draft, target);
        renamed.push({ file, ...(await file.withEdits(edits)) });
      }
      signal.throwIfAborted();
      const leftOver = await draftedUses(view, draft, oldName || symbol);
      const changed = renamed.filter(({ applied }) => applied > 0);
      await shield(writeAll(draft, changed));

      const count = changed.reduce((sum, { applied }) => sum + applied, 0);
      const lines = [`Renamed ${count} of ${total} places in the draft:`];
      lines.push(...changed.map(({ file, applied }) => `${file.path} (${applied})`));
      if (leftOver.length > 0) {
        lines.push(
          "The editor sees committed text, not these lines of your draft. Edit any that mean this symbol:",
          ...leftOver,
        );
      }
      return { text: lines.join("\n"), paths: changed.map(({ file }) => file.path), attention: leftOver.length > 0 };
    },
  });
}

async function renameEdits({ document, path }: SourceFile, position: vscode.Position, name: string) {
  const fail = (reason: string) =>
    new DrydockError("language.no_rename", `${reason} Search for the name and edit each use.`);
  try {
    const edit = await vscode.commands.executeCommand<vscode.WorkspaceEdit | undefined>(
      "vscode.executeDocumentRenameProvider",
      document.uri,
      position,
      name,
    );
    if (edit && edit.size > 0) return edit.entries();
  } catch (error) {
    throw fail(`The editor cannot rename this: ${messageOf(error).replace(/\.$/, "")}.`);
  }
  throw fail(`The editor has no rename for this symbol of ${path}.`);
}

/** The lines that the draft wrote and that hold the name. */
async function draftedUses(view: WorkspaceView, draft: Draft, name: string): Promise<string[]> {
  const pattern = wholeWord(name);
  const uses: string[] = [];
  for (const { path } of draft.changes) {
    if (!(await view.visiblePath(view.uriOf(path), draft))) continue;
    for (const { newStart, lines } of await draft.hunks(path)) {
      for (const [index, line] of lines.filter((text) => !text.startsWith("-")).entries()) {
        if (line.startsWith("+") && pattern.test(line))
          uses.push(`${path}:${newStart + index}: ${line.slice(1, 200).trim()}`);
      }
    }
  }
  return uses.slice(0, MAX_LEFT_OVER);
}

/** All or none: half a rename is worse than a refusal. */
async function writeAll(draft: Draft, files: Renamed[]): Promise<void> {
  const written: SourceFile[] = [];
  try {
    for (const { file, bytes } of files) {
      await draft.writeBytes(file.path, bytes);
      written.push(file);
    }
  } catch (error) {
    for (const file of written) await draft.writeBytes(file.path, file.draftBytes);
    throw error;
  }
}
