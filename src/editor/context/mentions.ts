import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import * as vscode from "vscode";
import { DrydockError } from "../../protocol/errors.ts";
import type { Chip, Mention } from "../../protocol/messages.ts";
import type { McpServers } from "../../tools/providers/mcp/mcp-servers.ts";
import { listResources, readResource } from "../../tools/providers/mcp/prompts-and-resources.ts";
import { unlessRefused } from "../../workspace/draft/view.ts";
import type { Draft } from "../../workspace/draft.ts";
import { ancestorsOf, nameOf } from "../../workspace/paths/roots.ts";
import { currentDocument, textTabs } from "../documents.ts";
import type { TextAttachment } from "../editor-actions.ts";
import { publishedFindings } from "../language/diagnostics.ts";
import { workspaceSymbols } from "../language/language-tools.ts";
import type { WorkspaceView } from "../workspace-view.ts";
import { linesAttachment, pathAttachment, pathChip, problemsAttachment } from "./attachments.ts";
import { diffOf, repositories } from "./git.ts";
import { rankPaths, typedPaths } from "./rank-paths.ts";
import type { TerminalOutput } from "./terminal-output.ts";

const MAX_PATHS = 15;
const MAX_SYMBOLS = 8;
const MAX_RESOURCES = 8;
/** Ranking this many takes a few milliseconds. In a larger workspace, each query is also put to the file search. */
const MAX_LISTED = 20_000;
/** One listing serves all the keystrokes of a mention. */
const LISTING_MS = 10_000;
/** A language server that is still starting, or a slow MCP server, must not hold up the files. */
const SYMBOLS_MS = 400;

const FIXED: Mention[] = [
  { id: "problems", kind: "problems", label: "problems", detail: "Errors and warnings in the Problems view" },
  { id: "diff", kind: "diff", label: "git diff", detail: "Uncommitted changes" },
  { id: "terminal", kind: "terminal", label: "terminal", detail: "The last command and its output" },
];

interface Entry {
  path: string;
  directory: boolean;
}

/** What `@` offers, and what each offer attaches. */
export class Mentions {
  private listing?: { at: number; result: Promise<{ entries: Entry[]; more: boolean }> };
  private offered?: { at: number; result: ReturnType<typeof listResources> };

  constructor(
    private readonly view: WorkspaceView,
    private readonly terminal: TerminalOutput,
    private readonly mcp: McpServers,
  ) {}

  async find(typed: string): Promise<Mention[]> {
    const query = typed.trim();
    const [paths, symbols, resources] = await Promise.all([
      this.paths(query),
      query.length < 2 ? [] : Promise.race([this.symbols(query).catch(() => []), sleep(SYMBOLS_MS, [])]),
      Promise.race([this.resources(query), sleep(SYMBOLS_MS, [])]),
    ]);
    const fixed = FIXED.filter(({ label }) => label.split(" ").some((word) => word.startsWith(query.toLowerCase())));
    return [...fixed, ...paths, ...resources, ...symbols];
  }

  /** The terminal's output is taken now, since the next command replaces it. The rest is read again by `read`. */
  async chip(id: string): Promise<Chip> {
    if (id.startsWith("path:")) return pathChip(this.view, `./${id.slice("path:".length)}`);
    const { label, text } = await this.resolve(id);
    return id === "terminal" ? { label, text } : { label, mention: id };
  }

  /** The chips as they are now, and one more for each path that the text spells out after an `@`. */
  async read(draft: Draft, text: string, chips: Chip[]): Promise<Chip[]> {
    const all = [...chips];
    for (const word of typedPaths(text)) {
      const names = ({ label }: Chip) => [label, nameOf(label.replace(/\/$/, ""))].includes(word);
      // Most such words are no path at all, as in `@types/node` or `@param`.
      const chip = all.some(names) ? undefined : await pathChip(this.view, word).catch(unlessRefused);
      if (chip && !all.some(({ label }) => label === chip.label)) all.push(chip);
    }
    const read: Chip[] = [];
    for (const { mention, ...chip } of all) {
      const current = mention ? await this.resolve(mention) : chip;
      const isDrafted = mention?.startsWith("path:") && draft.entries.has(current.label);
      const lead = "[This is the user's file, without the changes in your draft.]";
      read.push(isDrafted ? { ...current, text: `${lead}\n${current.text}` } : current);
    }
    return read;
  }

  private async resolve(id: string): Promise<TextAttachment> {
    const { view } = this;
    if (id.startsWith("path:")) return pathAttachment(view, `./${id.slice("path:".length)}`);
    const [, server, uri] = /^resource:([^:]+):(.+)$/.exec(id) ?? [];
    if (server && uri) {
      const name = decodeURIComponent(server);
      return { label: `${name}:${uri}`, text: await readResource(this.mcp, name, uri) };
    }
    if (id === "terminal") return this.lastCommand();
    if (id === "problems") {
      return (
        (await problemsAttachment(view, publishedFindings())) ?? { label: "Problems", text: "[The editor shows none.]" }
      );
    }
    if (id === "diff") {
      const diffs = await Promise.all((await repositories()).map((repository) => diffOf(view, repository, "all")));
      return { label: "Git diff", text: diffs.join("\n").trim() || "[There are no uncommitted changes.]" };
    }
    const [, line, name = "", file] = /^symbol:(\d+):([^:]*):(.+)$/.exec(id) ?? [];
    const path = file && (await view.visiblePath(view.uriOf(file)));
    const document = path && (await currentDocument(view.uriOf(path)));
    if (!document) throw new DrydockError("mention.unknown", "That is no longer in the workspace. Mention it again.");
    return linesAttachment(path, document, await extentOf(document, decodeURIComponent(name), Number(line)));
  }

  private async paths(query: string): Promise<Mention[]> {
    if (!this.listing || Date.now() - this.listing.at > LISTING_MS)
      this.listing = { at: Date.now(), result: this.list("**") };
    const { entries, more } = await this.listing.result;
    const word = /[\w.-]+$/.exec(query)?.[0];
    const searched = more && word ? (await this.list(`**/*${word}*`)).entries : [];
    const open = new Set(query ? [] : textTabs().map(({ uri }) => this.view.pathOf(uri)));
    const ranked = [
      ...entries.filter(({ path }) => open.has(path)),
      ...rankPaths([...entries, ...searched], query, MAX_PATHS),
    ];
    return [...new Map(ranked.map((entry) => [entry.path, entry])).values()].map(({ path, directory }) => ({
      id: `path:${path}`,
      kind: directory ? "folder" : "file",
      label: nameOf(path),
      detail: path,
    }));
  }

  private async list(glob: string): Promise<{ entries: Entry[]; more: boolean }> {
    const { entries, more } = await this.view.files.list({
      glob,
      limit: MAX_LISTED,
      signal: new AbortController().signal,
    });
    const folders = [...new Set(entries.flatMap(({ path }) => ancestorsOf(path)))];
    return { entries: [...entries, ...folders.map((path) => ({ path, directory: true }))], more };
  }

  private async resources(query: string): Promise<Mention[]> {
    if (!this.offered || Date.now() - this.offered.at > LISTING_MS)
      this.offered = { at: Date.now(), result: listResources(this.mcp) };
    return (await this.offered.result)
      .filter(({ server, uri, name }) =>
        `${server}:${uri} ${server}:${name}`.toLowerCase().includes(query.toLowerCase()),
      )
      .slice(0, MAX_RESOURCES)
      .map(({ server, uri, name }) => ({
        id: `resource:${encodeURIComponent(server)}:${uri}`,
        kind: "resource",
        label: name,
        detail: `${server}:${uri}`,
      }));
  }

  private async symbols(query: string): Promise<Mention[]> {
    const mentions: Mention[] = [];
    for (const { name, location } of (await workspaceSymbols(query)).slice(0, MAX_SYMBOLS)) {
      const path = await this.view.visiblePath(location.uri);
      const { line } = location.range.start;
      if (path)
        mentions.push({
          id: `symbol:${line}:${encodeURIComponent(name)}:${path}`,
          kind: "symbol",
          label: name,
          detail: `${path}:${line + 1}`,
        });
    }
    return mentions;
  }

  private lastCommand(): TextAttachment {
    const command = this.terminal.latest();
    if (!command) {
      throw new DrydockError(
        "terminal.empty",
        "No terminal command has been seen. Run one in a terminal that has shell integration, then mention it again.",
      );
    }
    // Shell integration's own sequences hold characters that Node's stripping stops at. A carriage return redraws a line.
    // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is removed
    const plain = stripVTControlCharacters(command.output.replace(/\x1b\][^\x07\x1b]*(\x07|\x1b\\)/g, ""));
    const output = plain.split("\n").map((line) => line.replace(/\r+$/, "").split("\r").at(-1));
    const lines = [`$ ${command.commandLine}`, ...(command.cut ? ["[Earlier output is left out.]"] : []), ...output];
    const exit = command.exitCode === undefined ? "" : `\n[Exit code ${command.exitCode}]`;
    return { label: "Terminal", text: lines.join("\n").trimEnd() + exit };
  }
}

/** The whole of the symbol with this name that is now nearest to a line, or else of the outermost one declared there. */
async function extentOf(document: vscode.TextDocument, name: string, line: number): Promise<vscode.Range> {
  const command = "vscode.executeDocumentSymbolProvider";
  const outline = await vscode.commands.executeCommand<vscode.DocumentSymbol[] | undefined>(command, document.uri);
  const flatten = (symbols: vscode.DocumentSymbol[]): vscode.DocumentSymbol[] =>
    symbols.flatMap((symbol) => [symbol, ...flatten(symbol.children ?? [])]);
  const symbols = flatten(outline ?? []);
  const distance = ({ range }: vscode.DocumentSymbol) => Math.abs(range.start.line - line);
  // A search of the workspace gives a function's name with brackets, and an outline without.
  const [named] = symbols
    .filter((one) => one.name === name.replace(/\(\)$/, ""))
    .sort((a, b) => distance(a) - distance(b));
  const symbol =
    named ?? symbols.find(({ range, selectionRange }) => range.start.line <= line && line <= selectionRange.end.line);
  return symbol?.range ?? document.validateRange(new vscode.Range(line, 0, line, 0));
}
