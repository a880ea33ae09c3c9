// A Jupyter notebook as pieces of its own JSON text, so that a change to one cell leaves every other byte as it was.

import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { findNodeAtLocation, type Node, parseTree } from "jsonc-parser";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { isRecord } from "../../protocol/schema.ts";

export interface CellContent {
  type: string;
  source: string;
}

export interface Cell extends CellContent {
  id?: string;
  outputs: unknown[];
  json: string;
  /** The comma and space before it. A first or new cell has none of its own. */
  gap?: string;
}

export interface Notebook {
  /** The text up to and including the bracket that opens the cells, and from the one that closes them. */
  head: string;
  tail: string;
  /** The space inside those brackets. */
  lead: string;
  trail: string;
  cells: Cell[];
}

/** A cell as it is to be: `from` with this content, or else a new one. */
export interface WantedCell extends CellContent {
  from?: Cell;
  id?: string;
}

const EMPTY = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n';
/** The format's keys are sorted or start with `cells`, so one of the two ends of a notebook has `nbformat`. */
const SNIFF_BYTES = 16_384;

export const isNotebookPath = (file: string): boolean => /\.ipynb$/i.test(file);

export const emptyNotebook = (): Notebook => parseNotebook(Buffer.from(EMPTY)) as Notebook;

/** Undefined for anything but a sound notebook of format 4. It is quick to say so of other files. */
export function parseNotebook(bytes: Uint8Array | null | undefined): Notebook | undefined {
  if (!bytes) return undefined;
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const ends = [buffer.subarray(0, SNIFF_BYTES), buffer.subarray(-SNIFF_BYTES)];
  if (!ends.some((end) => end.includes('"nbformat"')) || faultOf(buffer)) return undefined;
  const text = buffer.toString();
  const list = nodeAt(text.replace(/^\ufeff/, " "), "cells");
  if (list?.type !== "array") return undefined;
  const nodes = list.children ?? [];
  const [open, close] = [list.offset + 1, endOf(list) - 1];
  const cells = nodes.map((node, index) => {
    const before = nodes[index - 1];
    return { ...cellOf(text.slice(node.offset, endOf(node))), gap: before && text.slice(endOf(before), node.offset) };
  });
  const [first, last] = [nodes[0], nodes.at(-1)];
  const [, eol = "", indent = ""] = /(\r?\n)([ \t]*)/.exec(text.trim()) ?? [];
  return {
    head: text.slice(0, open),
    tail: text.slice(close),
    lead: first ? text.slice(open, first.offset) : eol + indent + indent,
    trail: last ? text.slice(endOf(last), close) : eol + indent,
    cells,
  };
}

export function bytesOfNotebook({ head, lead, cells, trail, tail }: Notebook): Uint8Array {
  const body = cells.map(({ gap = `,${lead}`, json }, index) => (index === 0 ? lead : gap) + json).join("");
  return Buffer.from(head + (body && body + trail) + tail);
}

/** Throws `notebook.broken` if a change would leave a notebook that cannot be opened. One that was broken may stay so. */
export function refuseBrokenNotebook(
  path: string,
  before: Uint8Array | undefined,
  after: Uint8Array | undefined,
): void {
  const fault = isNotebookPath(path) && after?.length ? faultOf(after) : undefined;
  if (!fault || (before?.length && faultOf(before))) return;
  throw new DrydockError(
    "notebook.broken",
    `${path} would no longer open as a notebook: ${fault}. Change it by the text of its cells, as read_file shows them.`,
  );
}

/** The notebook with these cells. One that is unchanged keeps its bytes, and a changed one all but its source. */
export function withCells(notebook: Notebook, wanted: WantedCell[]): Notebook {
  const { head, tail, lead } = notebook;
  const hasIds = Number(/"nbformat_minor":\s*(\d+)/.exec(head + tail)?.[1]) >= 5;
  const taken = new Set(wanted.map(({ from }) => from?.id));
  const cells = wanted.map(({ from, type, source, id }): Cell => {
    if (from?.type === type) return from.source === source ? from : { ...from, ...withSource(from, source, lead) };
    let fresh = from?.id ?? id;
    for (let n = 0; hasIds && !from?.id && (!fresh || taken.has(fresh)); n++) {
      fresh = createHash("sha256").update(`${n}:${source}`).digest("hex").slice(0, 8);
    }
    taken.add(fresh);
    const isCode = type === "code";
    const value = {
      cell_type: type,
      ...(isCode && { execution_count: null }),
      ...(hasIds && { id: fresh }),
      metadata: from ? JSON.parse(from.json).metadata : {},
      ...(isCode && { outputs: [] }),
      source: linesOf(source),
    };
    return cellOf(JSON.stringify(value, null, indentOf(lead)).replaceAll("\n", lead));
  });
  return { ...notebook, cells };
}

/** For each content, the cell that it comes from: one that reads the same, else the one that `named` gives. */
export function pairCells<T extends CellContent>(
  cells: Cell[],
  contents: T[],
  named: (content: T, index: number) => Cell | undefined,
): (T & WantedCell)[] {
  const unused = new Set(cells);
  const same = (cell: Cell | undefined, { type, source }: T) => cell?.type === type && cell.source === source;
  const origins: (Cell | undefined)[] = [];
  const passes: ((content: T, index: number) => Cell | undefined)[] = [
    (content, index) => (same(named(content, index), content) ? named(content, index) : undefined),
    (content) => [...unused].find((cell) => same(cell, content)),
    named,
  ];
  for (const find of passes) {
    for (const [index, content] of contents.entries()) {
      const cell = origins[index] ? undefined : find(content, index);
      if (cell && unused.delete(cell)) origins[index] = cell;
    }
  }
  return contents.map((content, index) => ({ ...content, from: origins[index] }));
}

/** The format lets any text be a string or a list of them. */
export const joined = (text: unknown): string => [text ?? ""].flat().join("");

function faultOf(bytes: Uint8Array): string | undefined {
  if (!isUtf8(bytes)) return "it is not UTF-8";
  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder().decode(bytes));
  } catch (error) {
    return `it is not valid JSON (${messageOf(error).slice(0, 200)})`;
  }
  const { cells, worksheets } = isRecord(value) ? value : {};
  if (Array.isArray(worksheets)) return undefined;
  const isCell = (cell: unknown) => isRecord(cell) && typeof cell.cell_type === "string" && "source" in cell;
  return Array.isArray(cells) && cells.every(isCell)
    ? undefined
    : 'its JSON needs a list of "cells", each with "cell_type" and "source"';
}

function cellOf(json: string): Cell {
  const { cell_type: type, source, id, outputs } = JSON.parse(json);
  return { json, type, source: joined(source), id, outputs: Array.isArray(outputs) ? outputs : [] };
}

/** A line that stays keeps its spelling, such as `\u00e9` for `é`. */
function withSource({ json }: Cell, source: string, lead: string): Pick<Cell, "json" | "source"> {
  const node = nodeAt(json, "source") as Node;
  const spelled = new Map(node.children?.map((line) => [line.value, json.slice(line.offset, endOf(line))]));
  const indent = indentOf(lead);
  const lines = linesOf(source).map((line) => lead + indent + indent + (spelled.get(line) ?? JSON.stringify(line)));
  const list = lines.length > 0 ? `[${lines.join(",")}${lead}${indent}]` : "[]";
  const value = node.type === "string" ? JSON.stringify(source) : list;
  return { source, json: json.slice(0, node.offset) + value + json.slice(endOf(node)) };
}

function nodeAt(json: string, key: string): Node | undefined {
  const tree = parseTree(json);
  return tree && findNodeAtLocation(tree, [key]);
}

/** One level of indentation. The cells are two levels deep. */
function indentOf(lead: string): string {
  const space = lead.includes("\n") ? lead.slice(lead.lastIndexOf("\n") + 1) : "";
  return space.slice(0, space.length / 2);
}

const endOf = (node: Node) => node.offset + node.length;

const linesOf = (source: string) => source.match(/[^\n]*\n|[^\n]+/g) ?? [];
