import * as vscode from "vscode";
import { DrydockError } from "../../protocol/errors.ts";
import type { Chip } from "../../protocol/messages.ts";
import type { Draft } from "../../workspace/draft.ts";
import { decodeText, isBinary } from "../../workspace/text/codec.ts";
import type { TextAttachment } from "../editor-actions.ts";
import { describeFinding, type Finding } from "../language/diagnostics.ts";
import type { WorkspaceView } from "../workspace-view.ts";

/** About 6,000 tokens. The model can read on with its tools, which keep to its window. */
const MAX_CHARS = 24_000;
const MAX_ENTRIES = 200;
const MAX_PROBLEMS = 100;

export function bounded(text: string, next: string): string {
  if (text.length <= MAX_CHARS) return text;
  const head = text.slice(0, text.lastIndexOf("\n", MAX_CHARS) + 1 || MAX_CHARS).toWellFormed();
  return `${head}\n[${text.length - head.length} more characters are left out. ${next}]`;
}

/** The selected lines, whole, so that their numbers and indentation are true. */
export function linesAttachment(name: string, document: vscode.TextDocument, range: vscode.Range): TextAttachment {
  const first = range.start.line;
  const last = range.end.character === 0 && range.end.line > first ? range.end.line - 1 : range.end.line;
  const text = document.getText(document.validateRange(new vscode.Range(first, 0, last, Number.MAX_SAFE_INTEGER)));
  const label = `${name}:${first + 1}${last > first ? `-${last + 1}` : ""}`;
  return { label, text: bounded(text, "Read the file for the rest.") };
}

async function existing(files: Draft, input: string) {
  const { path, secret, stat } = await files.locate(input);
  if (!stat) throw new DrydockError("file.missing", `${path} no longer exists. Remove it, or choose another file.`);
  return { path, secret, stat, label: stat.kind === "directory" ? `${path || "."}/` : path };
}

/** Stands for a file or a folder until the message is sent. */
export async function pathChip({ files }: WorkspaceView, input: string): Promise<Chip> {
  const { path, label } = await existing(files, input);
  return { label, mention: `path:${path}` };
}

/** A file's text, or a folder's listing. A secret is only named, so that reading it still asks. */
export async function pathAttachment({ files, workspace }: WorkspaceView, input: string): Promise<TextAttachment> {
  const { path, secret, stat, label } = await existing(files, input);
  if (stat.kind === "directory") {
    const { entries, more } = await files.list({ path, limit: MAX_ENTRIES, signal: new AbortController().signal });
    const names = entries.map((entry) => entry.path + (entry.directory ? "/" : ""));
    return {
      label,
      text: [...names, ...(more ? ["[There are more.]"] : [])].join("\n") || "[Empty]",
    };
  }
  const named = { label: path, text: `[Not included. Read ${path} if you need its content.]` };
  if (secret || stat.size > 100 * MAX_CHARS || /\.pdf$/i.test(path)) return named;
  const [{ bytes }, hint] = [await files.readBytes(path), workspace.files.hint(path)];
  if (isBinary(bytes, hint)) return named;
  return { label: path, text: bounded((await decodeText(bytes, hint)).text, "Read the file for the rest.") };
}

/** Errors first. Undefined if there are none that a model may see. */
export async function problemsAttachment(
  view: WorkspaceView,
  findings: Finding[],
): Promise<TextAttachment | undefined> {
  const lines: string[] = [];
  for (const finding of findings.toSorted((a, b) => a.severity.localeCompare(b.severity))) {
    const path = await view.visiblePath(finding.uri);
    if (path) lines.push(describeFinding(path, finding));
    if (lines.length === MAX_PROBLEMS) break;
  }
  if (lines.length === MAX_PROBLEMS) lines.push("[There may be more.]");
  return lines.length > 0 ? { label: "Problems", text: bounded(lines.join("\n"), "") } : undefined;
}
