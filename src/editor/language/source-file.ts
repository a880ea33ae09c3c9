import * as vscode from "vscode";
import { DrydockError } from "../../protocol/errors.ts";
import type { Draft } from "../../workspace/draft.ts";
import { decodeText } from "../../workspace/text/codec.ts";
import { diffItems, originsOf } from "../../workspace/text/diff.ts";
import { escapeRegex } from "../../workspace/text/regex.ts";
import { encodeLike } from "../../workspace/text-work.ts";
import { currentDocument, linesOf } from "../documents.ts";
import type { WorkspaceView } from "../workspace-view.ts";

/** A file as language servers know it (committed, or unsaved in the editor), lined up with the draft's version. */
export class SourceFile {
  /** For each line of the document, its line in the draft, or -1 where the draft changed it. */
  private readonly draftLineOf: Int32Array;

  private constructor(
    readonly path: string,
    readonly document: vscode.TextDocument,
    private readonly draft: Draft,
    readonly draftBytes: Uint8Array,
    readonly draftLines: string[],
  ) {
    const lines = linesOf(document.getText());
    this.draftLineOf = originsOf(diffItems(draftLines, lines), lines.length);
  }

  static async open(view: WorkspaceView, draft: Draft, input: string): Promise<SourceFile> {
    const { path, secret } = await draft.locate(input);
    if (secret) throw new DrydockError("path.secret", `${path} may hold secrets, so this tool skips it.`);
    const { bytes } = await draft.readBytes(input);
    const { text } = await decodeText(bytes, draft.workspace.files.hint(path));
    const document = await currentDocument(view.uriOf(path));
    if (!document) {
      throw new DrydockError(
        "language.uncommitted",
        `${path} is not in the workspace yet, and the editor knows only committed files. Commit it, or search instead.`,
      );
    }
    return new SourceFile(path, document, draft, bytes, linesOf(text));
  }

  /** From 0. Undefined where the draft changed the line. */
  inDraft(line: number): number | undefined {
    const mapped = this.draftLineOf[line] ?? -1;
    return mapped < 0 ? undefined : mapped;
  }

  /** Where the name stands nearest to a line of the draft (from 1). Models miscount lines, so it need not be on it. */
  positionOf(symbol: string, line = 1): vscode.Position {
    const name =
      symbol
        .trim()
        .replace(/\(\)$/, "")
        .split(/\.|::|->/)
        .at(-1) || symbol;
    const pattern = wholeWord(name);
    let best: { position: vscode.Position; distance: number } | undefined;
    for (const [index, text] of linesOf(this.document.getText()).entries()) {
      const column = text.search(pattern);
      const distance = Math.abs((this.inDraft(index) ?? index) + 1 - line);
      if (column >= 0 && (!best || distance < best.distance))
        best = { position: new vscode.Position(index, column), distance };
    }
    if (best) return best.position;
    const advice = this.draftLines.some((text) => pattern.test(text))
      ? "It is only in your draft, which the editor does not see. Commit first, or search instead."
      : "Check its spelling and the path.";
    throw new DrydockError("language.no_symbol", `"${name}" is not in the committed text of ${this.path}. ${advice}`);
  }

  /** The draft's bytes with these edits of the document. Edits on lines that the draft changed are left out. */
  async withEdits(edits: readonly vscode.TextEdit[]): Promise<{ bytes: Uint8Array; applied: number }> {
    const starts = [0];
    for (const line of this.draftLines) starts.push((starts.at(-1) ?? 0) + line.length + 1);
    const placed = edits.flatMap(({ range: { start, end }, newText }) => {
      const first = this.inDraft(start.line);
      if (first === undefined) return [];
      for (let line = start.line; line <= end.line; line++)
        if (this.inDraft(line) !== first + line - start.line) return [];
      const offset = (at: vscode.Position) => (starts[first + at.line - start.line] ?? 0) + at.character;
      return [{ from: offset(start), to: offset(end), newText }];
    });
    const text = placed
      .sort((a, b) => a.from - b.from)
      .reduceRight(
        (all, { from, to, newText }) => all.slice(0, from) + newText + all.slice(to),
        this.draftLines.join("\n"),
      );
    const bytes = await encodeLike(this.draftBytes, text, this.draft.workspace.files.hint(this.path));
    return { bytes, applied: placed.length };
  }
}

export function wholeWord(name: string): RegExp {
  return new RegExp(`(?<![\\p{L}\\p{N}_$])${escapeRegex(name)}(?![\\p{L}\\p{N}_$])`, "u");
}
