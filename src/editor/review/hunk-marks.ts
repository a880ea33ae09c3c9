import * as vscode from "vscode";
import { logged } from "../../platform/log.ts";
import { describeConflict, isDropped, type ReviewFile } from "../../protocol/review.ts";
import { VERSION_SCHEME } from "../diff/versions.ts";
import { lineOf } from "./navigator.ts";
import { type Proposal, type Proposals, type Stop, stopAt } from "./proposals.ts";

/** As the manifest binds them. The API does not tell of the user's own bindings. */
export const ALT = process.platform === "darwin" ? "Ctrl+Option" : "Alt";

/** What a link on a hunk passes to Keep and Drop. */
export interface HunkTarget {
  uri: string;
  hunk?: string;
}

const color = (id: string) => new vscode.ThemeColor(id);

/** A gutter icon cannot take a theme's colour, so each is drawn for a light and a dark ground. */
function icon(shape: string, light: string, dark: string): vscode.DecorationRenderOptions {
  const drawn = (stroke: string) => {
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path d="${shape}" fill="none" stroke="${stroke}" stroke-width="1.8" stroke-linecap="round" stroke-linejoin="round"/></svg>`;
    const gutterIconPath = vscode.Uri.parse(`data:image/svg+xml;base64,${Buffer.from(svg).toString("base64")}`);
    return { gutterIconPath, gutterIconSize: "14px" };
  };
  return { light: drawn(light), dark: drawn(dark) };
}

/** Shows, on the proposed text, what has been chosen for each hunk and which one the keys act on. */
export class HunkMarks implements vscode.HoverProvider, vscode.Disposable {
  private readonly types = {
    kept: vscode.window.createTextEditorDecorationType(icon("M3 8.5l3.5 3.5L13 4.5", "#1a7032", "#81c995")),
    dropped: vscode.window.createTextEditorDecorationType(icon("M4 4l8 8M12 4l-8 8", "#b5200d", "#f48771")),
    conflict: vscode.window.createTextEditorDecorationType(icon("M8 2.5v7M8 13v.5", "#8a6100", "#e2c08d")),
    struck: vscode.window.createTextEditorDecorationType({ textDecoration: "line-through" }),
    current: vscode.window.createTextEditorDecorationType({
      isWholeLine: true,
      borderColor: color("focusBorder"),
      borderStyle: "solid",
      borderWidth: "0 0 0 3px",
    }),
    label: vscode.window.createTextEditorDecorationType({
      after: { margin: "0 0 0 2em", color: color("descriptionForeground"), fontStyle: "italic" },
    }),
  };
  private readonly listeners: vscode.Disposable;
  private readonly painted = new WeakMap<vscode.TextEditor, Map<string, string | undefined>>();
  private scheduled?: NodeJS.Immediate;

  constructor(private readonly proposals: Proposals) {
    const { window, workspace } = vscode;
    this.listeners = vscode.Disposable.from(
      proposals.onChange(() => this.schedule()),
      vscode.languages.registerHoverProvider({ scheme: VERSION_SCHEME }, this),
      window.onDidChangeVisibleTextEditors(() => this.schedule()),
      window.onDidChangeActiveTextEditor(() => this.schedule()),
      window.onDidChangeTextEditorSelection(
        ({ textEditor }) => proposals.at(textEditor.document.uri) && this.schedule(),
      ),
      workspace.onDidChangeTextDocument(({ document }) => proposals.at(document.uri) && this.schedule()),
    );
  }

  /** Keep and Drop for the pointer, since the stable API has no buttons for a diff's gutter. */
  async provideHover({ uri }: vscode.TextDocument, { line }: vscode.Position): Promise<vscode.Hover | undefined> {
    const proposal = this.proposals.at(uri);
    const stop = proposal && stopAt(await this.proposals.stops(proposal), line);
    if (!proposal || !stop || line < stop.start || line > Math.max(stop.start, stop.end - 1)) return undefined;
    return new vscode.Hover(linksOf(proposal, uri, stop));
  }

  dispose(): void {
    clearImmediate(this.scheduled);
    vscode.Disposable.from(this.listeners, ...Object.values(this.types)).dispose();
  }

  private schedule(): void {
    this.scheduled ??= setImmediate(() => {
      this.scheduled = undefined;
      for (const editor of vscode.window.visibleTextEditors) this.paint(editor).catch(logged("Marking hunks"));
    });
  }

  private async paint(editor: vscode.TextEditor): Promise<void> {
    const { document } = editor;
    const proposal = this.proposals.at(document.uri);
    if (proposal?.side !== "after" || document.isDirty) {
      // The stops are those of the saved text. Until it is saved, the editor moves the marks along with the typing.
      const stale = document.isDirty ? [this.types.current] : Object.values(this.types);
      for (const type of stale) this.set(editor, type, []);
      return;
    }
    const stops = await this.proposals.stops(proposal);
    if (this.proposals.at(document.uri)?.file !== proposal.file) return this.schedule();
    const current = editor === vscode.window.activeTextEditor && stopAt(stops, editor.selection.active.line);
    const marks = new Map(Object.values(this.types).map((type) => [type, [] as vscode.DecorationOptions[]]));
    const mark = (name: keyof HunkMarks["types"], options: vscode.DecorationOptions) =>
      marks.get(this.types[name])?.push(options);
    for (const stop of stops) {
      const first = document.lineAt(lineOf(stop, editor)).range;
      const range = first.with({
        end: document.validatePosition(new vscode.Position(Math.max(stop.start, stop.end - 1), 1e9)),
      });
      const state = stateOf(proposal.file, stop);
      if (state) mark(state, { range: first });
      if (state && state !== "kept" && stop.end > stop.start) mark("struck", { range });
      if (stop === current) mark("current", { range });
      const contentText = labelOf(proposal.file, stop, stop === current);
      mark("label", {
        range: first.with({ start: first.end }),
        renderOptions: { after: { contentText } },
      });
    }
    for (const [type, options] of marks) this.set(editor, type, options);
  }

  /** Each call is a message to the window, and every move of the cursor paints all the editors in sight. */
  private set(
    editor: vscode.TextEditor,
    type: vscode.TextEditorDecorationType,
    marks: vscode.DecorationOptions[],
  ): void {
    const painted = this.painted.get(editor) ?? new Map<string, string | undefined>();
    const now = marks.length > 0 ? JSON.stringify([editor.document.version, marks]) : undefined;
    if (painted.get(type.key) === now) return;
    this.painted.set(editor, painted.set(type.key, now));
    editor.setDecorations(type, marks);
  }
}

function stateOf(file: ReviewFile, { hunk }: Stop): "kept" | "dropped" | "conflict" | undefined {
  if (file.dropped || (hunk && file.droppedHunks.includes(hunk.id))) return "dropped";
  if (hunk ? isDropped(file, hunk) : file.conflict) return "conflict";
  return (hunk ? file.keptHunks.includes(hunk.id) : file.viewed) ? "kept" : undefined;
}

function labelOf(file: ReviewFile, stop: Stop, isCurrent: boolean): string {
  const state = stateOf(file, stop);
  if (state === "conflict") return isCurrent ? `conflict · ${ALT}+Y this · ${ALT}+N yours` : "conflicts with your edit";
  const what = file.kind === "deleted" ? "deletes the file" : !stop.hunk && file.from ? `renames ${file.from}` : "";
  const restores = state === "dropped" && stop.hunk && stop.start === stop.end;
  const keys = { dropped: `${ALT}+Y keeps`, kept: `${ALT}+N drops` };
  const hint = isCurrent && (state ? keys[state] : `${ALT}+Y keep · ${ALT}+N drop`);
  return [what, restores ? "dropped, so the old lines stay" : state, hint].filter(Boolean).join(" · ");
}

function linksOf({ file }: Proposal, uri: vscode.Uri, { hunk }: Stop): vscode.MarkdownString {
  const target: HunkTarget = { uri: uri.toString(), hunk: hunk?.id };
  const argument = encodeURIComponent(JSON.stringify([target]))
    .replaceAll("(", "%28")
    .replaceAll(")", "%29");
  const [keep, drop] = hunk?.conflict ? ["Use Drydock's", "Keep mine"] : ["Keep", "Drop"];
  const links = new vscode.MarkdownString("", true);
  links.isTrusted = { enabledCommands: ["drydock.keepHunk", "drydock.dropHunk"] };
  if (hunk?.conflict) links.appendText(`${describeConflict(file)}\n`);
  return links.appendMarkdown(
    `[$(check) ${keep}](command:drydock.keepHunk?${argument}) · [$(discard) ${drop}](command:drydock.dropHunk?${argument})`,
  );
}
