import { Type } from "@sinclair/typebox";
import * as vscode from "vscode";
import { defineTool, type Tool, type ToolContext } from "../../tools/tool.ts";
import type { Draft } from "../../workspace/draft.ts";
import { clip } from "../../workspace/text/lines.ts";
import type { WorkspaceView } from "../workspace-view.ts";
import { analyse, awaitReports, describeFinding } from "./diagnostics.ts";
import { renameTool } from "./rename-tool.ts";
import { SourceFile } from "./source-file.ts";
import { symbolPlace } from "./symbol-place.ts";

const MAX_RESULTS = 100;
const MAX_LINE_CHARS = 200;
/** Leaves time to answer within the call's own limit when a language server is still starting. */
const ANALYSIS_MS = 20_000;

interface Hit {
  uri: vscode.Uri;
  /** From 0, in the committed text. */
  line: number;
  /** Shown in place of the line's text. */
  label?: string;
}

/** Loadable tools on the editor's language features. */
export function languageTools(view: WorkspaceView): Tool[] {
  const lookUp = (name: string, command: string, what: string, description: string) =>
    defineTool({
      name,
      loadable: `a symbol's ${what}`,
      description,
      parameters: Type.Object(symbolPlace),
      effect: "read",
      concurrent: true,
      async run({ path, symbol, line }, context) {
        const file = await SourceFile.open(view, context.draft, path);
        const found = await vscode.commands.executeCommand<(vscode.Location | vscode.LocationLink)[] | undefined>(
          command,
          file.document.uri,
          file.positionOf(symbol, line),
        );
        const hits = (found ?? []).map((place) =>
          "targetUri" in place
            ? { uri: place.targetUri, line: (place.targetSelectionRange ?? place.targetRange).start.line }
            : { uri: place.uri, line: place.range.start.line },
        );
        return report(view, context, hits, what);
      },
    });

  return [
    diagnosticsTool(view),
    lookUp("find_definition", "vscode.executeDefinitionProvider", "definition", "Find where a symbol is defined."),
    lookUp("find_references", "vscode.executeReferenceProvider", "references", "Find every use of a symbol."),
    defineTool({
      name: "find_symbols",
      loadable: "symbols by name",
      description: "Find classes, functions and other symbols in the workspace by name.",
      parameters: Type.Object({ query: Type.String({ minLength: 1 }) }),
      effect: "read",
      concurrent: true,
      async run({ query }, context) {
        await wakeLanguage(view, context, query);
        const hits = (await workspaceSymbols(query)).map(({ location, kind, name, containerName }) => ({
          uri: location.uri,
          line: location.range.start.line,
          label: `${vscode.SymbolKind[kind]?.toLowerCase()} ${name}${containerName ? ` in ${containerName}` : ""}`,
        }));
        return report(view, context, hits, "symbols");
      },
    }),
    renameTool(view),
  ];
}

export async function workspaceSymbols(query: string): Promise<vscode.SymbolInformation[]> {
  const command = "vscode.executeWorkspaceSymbolProvider";
  return (await vscode.commands.executeCommand<vscode.SymbolInformation[] | undefined>(command, query)) ?? [];
}

/** A language server starts only once a file of its language is loaded, so this loads some that mention the name. */
async function wakeLanguage(view: WorkspaceView, { draft, signal }: ToolContext, query: string): Promise<void> {
  const { lines } = await draft.search({ query, limit: 20, signal });
  const paths = [...new Set(lines.map(({ path }) => path))].slice(0, 5);
  const files = await Promise.allSettled(paths.map((path) => SourceFile.open(view, draft, path)));
  const documents = files.flatMap((file) => (file.status === "fulfilled" ? [file.value.document] : []));
  // Asking for an outline waits for the language's extension to start.
  await Promise.allSettled(
    documents.map(({ uri }) => vscode.commands.executeCommand("vscode.executeDocumentSymbolProvider", uri)),
  );
}

function diagnosticsTool(view: WorkspaceView): Tool {
  return defineTool({
    name: "diagnostics",
    loadable: "editor errors and warnings",
    description:
      "The editor's errors and warnings for a file, or all that it has found under a folder or the workspace.",
    parameters: Type.Object({ path: Type.Optional(Type.String()) }),
    effect: "read",
    concurrent: true,
    async run({ path: input = "" }, { draft, signal: stop }) {
      const signal = AbortSignal.any([stop, AbortSignal.timeout(ANALYSIS_MS)]);
      const { path: scope, stat } = await draft.locate(input);
      const file = stat?.kind === "directory" ? undefined : await SourceFile.open(view, draft, input);
      const documents = file ? [file.document] : [];
      await awaitReports(documents, signal);
      const { findings, covers } = await analyse(documents, signal);

      const lines: string[] = [];
      for (const finding of findings.toSorted((a, b) => a.severity.localeCompare(b.severity))) {
        const path = view.pathOf(finding.uri);
        const inScope = path !== undefined && (scope === "" || `${path}/`.startsWith(`${scope}/`));
        if (inScope && (await view.visiblePath(finding.uri, draft))) lines.push(describeFinding(path, finding));
        if (lines.length > MAX_RESULTS) break;
      }
      if (lines.length > MAX_RESULTS) lines[MAX_RESULTS] = "There are more. Narrow the path.";
      if (!file)
        lines.push(
          `${lines.length > 0 ? "" : "None found. "}Files that the editor has not analysed are unknown: ask by file.`,
        );
      else if (lines.length === 0) {
        const unknown = `Unknown: no language support has reported on ${scope}. Run the project's checks instead.`;
        lines.push(covers(file.document.uri) ? `The editor reports no errors in ${scope}.` : unknown);
      }
      return { text: [...lines, ...committedNote(draft)].join("\n") };
    },
  });
}

async function report(view: WorkspaceView, { draft, nameOf }: ToolContext, hits: Hit[], what: string) {
  const files = new Map<string, SourceFile | undefined>();
  const lines: string[] = [];
  let unseen = 0;
  for (const { uri, line, label } of hits.slice(0, MAX_RESULTS)) {
    const path = await view.visiblePath(uri, draft);
    if (path && !files.has(path)) files.set(path, await SourceFile.open(view, draft, path).catch(() => undefined));
    const file = files.get(path ?? "");
    if (!file || line >= file.document.lineCount) {
      unseen++;
      continue;
    }
    const drafted = file.inDraft(line);
    const text = label ?? clip(file.document.lineAt(line).text.trim(), MAX_LINE_CHARS);
    lines.push(`${path}:${(drafted ?? line) + 1}: ${text}${drafted === undefined ? " (changed in the draft)" : ""}`);
  }
  if (hits.length > MAX_RESULTS) lines.push(`${hits.length - MAX_RESULTS} more are not shown.`);
  if (unseen > 0) lines.push(`${unseen} in files that you cannot read, such as a library outside the workspace.`);
  if (hits.length === 0) {
    lines.push(`The editor found no ${what}. It may lack support for this language, so try ${nameOf("search_files")}.`);
  }
  return { text: [...lines, ...committedNote(draft)].join("\n") };
}

function committedNote(draft: Draft): string[] {
  return draft.changes.length > 0 ? ["This describes the committed text, without your draft."] : [];
}
