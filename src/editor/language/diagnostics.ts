import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { textTabs } from "../documents.ts";

export interface Finding {
  uri: vscode.Uri;
  /** From 0. */
  line: number;
  severity: "error" | "warning";
  code: string;
  message: string;
}

/** Most language servers begin to report this soon after a change, and are done once they pause. None says so. */
const FIRST_REPORT_MS = 800;
const QUIET_MS = 300;

const SCRIPTS = /^(typescript|javascript)(react)?$/;

/** The errors and warnings that the Problems view holds. */
export function publishedFindings(): Finding[] {
  return vscode.languages
    .getDiagnostics()
    .flatMap(([uri, diagnostics]) => (uri.scheme === "file" ? findingsOf(uri, diagnostics) : []));
}

export function findingsOf(uri: vscode.Uri, diagnostics: readonly vscode.Diagnostic[]): Finding[] {
  return diagnostics
    .filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning)
    .map(({ range, severity, source, code, message }) => ({
      uri,
      line: range.start.line,
      severity: severity === vscode.DiagnosticSeverity.Error ? "error" : "warning",
      code: [source, typeof code === "object" ? code.value : code].filter(Boolean).join(" "),
      message,
    }));
}

export function describeFinding(path: string, { line, severity, code, message }: Finding): string {
  return `${path}:${line + 1}: ${severity}${code ? ` (${code})` : ""}: ${message}`;
}

export interface Analysis {
  /** Of the whole window. */
  findings: Finding[];
  /** Whether a language service has looked at a file. Of any other, no findings means unknown, not clean. */
  covers(uri: vscode.Uri): boolean;
}

/** What is wrong now, with the latest word on `documents`. Once `signal` aborts, it makes do with what it has. */
export async function analyse(documents: vscode.TextDocument[], signal: AbortSignal): Promise<Analysis> {
  const exact = new Map<string, Finding[]>();
  const asked = documents.map(async (document) => {
    const errors = await askTypeScript(document);
    if (errors) exact.set(document.uri.fsPath, errors);
  });
  if (!signal.aborted) {
    await Promise.race([Promise.all(asked), new Promise((resolve) => signal.addEventListener("abort", resolve))]);
  }
  const published = publishedFindings();
  const superseded = ({ uri, severity, code }: Finding) =>
    exact.has(uri.fsPath) && severity === "error" && code.startsWith("ts ");
  // A tab is what makes a server analyse a file, but TypeScript's silence shows that it is still starting.
  const inTabs = documents.filter(
    ({ uri, languageId }) =>
      !SCRIPTS.test(languageId) && textTabs().some((tab) => tab.uri.toString() === uri.toString()),
  );
  const covered = new Set([...exact.keys(), ...[...inTabs, ...published].map(({ uri }) => uri.fsPath)]);
  return {
    findings: [...published.filter((finding) => !superseded(finding)), ...[...exact.values()].flat()],
    covers: (uri) => covered.has(uri.fsPath),
  };
}

/** Gives language servers time to report on documents that have just changed or loaded. */
export async function awaitReports(documents: vscode.TextDocument[], signal: AbortSignal): Promise<void> {
  if (documents.every(({ languageId }) => languageId === "plaintext")) return;
  let until = Date.now() + FIRST_REPORT_MS;
  const listener = vscode.languages.onDidChangeDiagnostics(() => {
    until = Math.max(until, Date.now() + QUIET_MS);
  });
  while (Date.now() < until && !signal.aborted) await sleep(until - Date.now(), null, { signal }).catch(() => {});
  listener.dispose();
}

interface ServerReply {
  body?: { start: { line: number }; text: string; code: number; category: string }[];
}

/** The built-in TypeScript support reports only on files that have a tab, but it answers a question about any. */
async function askTypeScript(document: vscode.TextDocument): Promise<Finding[] | undefined> {
  const { uri, languageId } = document;
  const language = SCRIPTS.exec(languageId)?.[1];
  const settings = vscode.workspace.getConfiguration(undefined, document);
  if (
    !language ||
    [`${language}.validate.enable`, "js/ts.validate.enabled"].some((key) => settings.get(key) === false)
  ) {
    return undefined;
  }
  const ask = (request: string) =>
    vscode.commands.executeCommand<ServerReply | undefined>("typescript.tsserverRequest", request, { file: uri });
  const replies = await Promise.all([ask("syntacticDiagnosticsSync"), ask("semanticDiagnosticsSync")]).catch(() => []);
  if (replies.length === 0 || replies.some((reply) => !reply?.body)) return undefined;
  // The editor shows these checks of style (unused names, unreachable code) as warnings.
  const style = [6133, 6138, 6192, 6196, 7027, 7028, 7029, 7030];
  return replies
    .flatMap((reply) => reply?.body ?? [])
    .filter(({ category, code }) => category === "error" && !style.includes(code))
    .map(({ start, text, code }) => ({
      uri,
      line: start.line - 1,
      severity: "error",
      code: `ts ${code}`,
      message: text,
    }));
}
