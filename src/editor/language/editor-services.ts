import type * as vscode from "vscode";
import type { Problem } from "../../protocol/checks.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { EditorServices } from "../../publish/context.ts";
import { lstatIfExists } from "../../storage/files.ts";
import { diffItems, originsOf } from "../../workspace/text/diff.ts";
import { currentDocument, documentAt, linesOf, textTabs } from "../documents.ts";
import type { WorkspaceView } from "../workspace-view.ts";
import { type Analysis, analyse, awaitReports, type Finding } from "./diagnostics.ts";

/** The user has clicked Accept and is waiting, so the errors from before are not waited for any longer than this. */
const BASELINE_MS = 1500;
const REPORT_MS = 8000;
/** A commit may touch thousands of files; each one watched is a document loaded. */
const MAX_DOCUMENTS = 30;
/** The editor loads a document, and each change to it, in one step that holds up every extension. */
const MAX_DOCUMENT_BYTES = 1024 * 1024;
const MAX_PROBLEMS = 20;

export class LanguageServices implements EditorServices {
  constructor(private readonly view: () => Promise<WorkspaceView>) {}

  async save(paths: string[]): Promise<void> {
    for (const path of paths) {
      const document = documentAt(path);
      if (document?.isDirty && !(await document.save()) && document.isDirty) {
        throw new DrydockError("file.unsaved", `${path} could not be saved. Save it in the editor, then try again.`);
      }
    }
  }

  /** Starts the language servers while the user reviews, so that they are ready when the commit comes. */
  async prepare(paths: string[]): Promise<void> {
    await analyse(await this.load(paths), AbortSignal.timeout(REPORT_MS));
  }

  async watchErrors(paths: string[]): Promise<(signal: AbortSignal) => Promise<Problem[]>> {
    const view = await this.view();
    // A change also breaks the files that use it; those that the user has open are the ones that can be afforded.
    const watched = [...new Set([...paths, ...textTabs().flatMap(({ uri }) => view.pathOf(uri) ?? [])])];
    const documents = await this.load(watched);
    const texts = new Map(documents.map((document) => [document.uri.fsPath, document.getText()]));
    const before = await analyse(documents, AbortSignal.timeout(BASELINE_MS));

    return async (stop) => {
      const signal = AbortSignal.any([stop, AbortSignal.timeout(REPORT_MS)]);
      const changed = await this.load(watched);
      await awaitReports(changed, signal);
      const errors = newErrors(before, await analyse(changed, signal));
      const caused = new Set(changed.flatMap((document) => blamed(document, errors, before, texts)));
      const problems: Problem[] = [];
      for (const error of errors.filter((one) => caused.has(one) || !texts.has(one.uri.fsPath))) {
        const path = await view.visiblePath(error.uri);
        if (path) problems.push({ path, code: error.code, message: `line ${error.line + 1}: ${error.message}` });
        if (problems.length === MAX_PROBLEMS) break;
      }
      return problems;
    };
  }

  private async load(paths: string[]): Promise<vscode.TextDocument[]> {
    const view = await this.view();
    const isSmall = (path: string) => (lstatIfExists(view.workspace.absolute(path))?.size ?? 0) <= MAX_DOCUMENT_BYTES;
    const affordable = paths.slice(0, MAX_DOCUMENTS).filter(isSmall);
    const documents = await Promise.all(affordable.map((path) => currentDocument(view.uriOf(path))));
    return documents.filter((document) => document !== undefined);
  }
}

/** Errors are matched without their lines, which a commit moves. */
function newErrors(before: Analysis, after: Analysis): Finding[] {
  const keyOf = ({ uri, code, message }: Finding) => [uri.fsPath, code, message].join("\n");
  const old = Map.groupBy(before.findings, keyOf);
  return after.findings.filter((finding) => finding.severity === "error" && !old.get(keyOf(finding))?.pop());
}

/** In a file that nothing had analysed before, an error counts as new only on a line that the commit wrote. */
function blamed(document: vscode.TextDocument, errors: Finding[], before: Analysis, texts: Map<string, string>) {
  const own = errors.filter(({ uri }) => uri.fsPath === document.uri.fsPath);
  if (own.length === 0 || before.covers(document.uri)) return own;
  const lines = linesOf(document.getText());
  const origins = originsOf(diffItems(linesOf(texts.get(document.uri.fsPath) ?? ""), lines), lines.length);
  return own.filter(({ line }) => origins[line] === -1);
}
