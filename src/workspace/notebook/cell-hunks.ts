// A notebook's change as one hunk for each cell, so that it reads as cells and any choice of hunks is still a notebook.

import { createHash } from "node:crypto";
import type { Hunk } from "../../protocol/changes.ts";
import { diffItems } from "../text/diff.ts";
import { LINE_BREAK, withoutEnding } from "../text/lines.ts";
import { markFor, showCell } from "./cell-text.ts";
import { bytesOfNotebook, type Cell, emptyNotebook, type Notebook, parseNotebook } from "./notebook.ts";

/** A cell that stays, is changed, is added or is removed. `id` is set unless it stays. */
interface Row {
  before?: Cell;
  after?: Cell;
  id?: string;
}

interface Comparison {
  before: Notebook;
  after: Notebook;
  rows: Row[];
  /** Set if the text around the cells differs. */
  frameId?: string;
}

/** Undefined unless the versions are notebooks. A hunk's line numbers are those of its cell in the JSON. */
export function cellHunks(beforeBytes: Uint8Array | null, afterBytes: Uint8Array | null): Hunk[] | undefined {
  const comparison = compare(beforeBytes, afterBytes);
  if (!comparison) return undefined;
  const { before, after, rows, frameId } = comparison;
  const mark = markFor([...before.cells, ...after.cells]);
  const [oldStarts, newStarts] = [startLines(before), startLines(after)];
  const hunks: Hunk[] = [];
  let [oldIndex, newIndex] = [0, 0];
  for (const row of rows) {
    if (row.id) {
      const number = (row.after ? newIndex : oldIndex) + 1;
      const show = (cell?: Cell) => (cell ? linesOf(showCell(cell, number, mark, true)) : []);
      const lines = signed(show(row.before), show(row.after));
      if (row.before && row.after && rest(row.before) !== rest(row.after)) {
        lines.push(`+${mark}> [The cell's outputs or metadata change.]`);
      } else if (lines.every((line) => line.startsWith(" "))) {
        lines.push(`+${mark}> [The layout of the cell's JSON changes.]`);
      }
      hunks.push({ id: row.id, oldStart: oldStarts[oldIndex] ?? 1, newStart: newStarts[newIndex] ?? 1, lines });
    }
    if (row.before) oldIndex++;
    if (row.after) newIndex++;
  }
  if (frameId) {
    const lines = signed(linesOf(`${before.head}…${before.tail}`), linesOf(`${after.head}…${after.tail}`));
    hunks.push({ id: frameId, oldStart: oldStarts.at(-1) ?? 1, newStart: newStarts.at(-1) ?? 1, lines });
  }
  return hunks.length > 0 ? hunks : undefined;
}

/** `after` with those hunks taken back. Undefined unless they are all hunks of cells. */
export function withoutCellHunks(
  before: Uint8Array,
  after: Uint8Array,
  ids: readonly string[],
): Uint8Array | undefined {
  const comparison = compare(before, after);
  if (!comparison) return undefined;
  const { rows, frameId } = comparison;
  const all = [...rows.map(({ id }) => id), frameId].filter((id) => id !== undefined);
  if (!ids.every((id) => all.includes(id))) return undefined;
  if (all.every((id) => ids.includes(id))) return before;
  const cells = rows.flatMap((row) => (row.id && ids.includes(row.id) ? row.before : row.after) ?? []);
  return bytesOfNotebook({ ...(frameId && ids.includes(frameId) ? comparison.before : comparison.after), cells });
}

function compare(beforeBytes: Uint8Array | null, afterBytes: Uint8Array | null): Comparison | undefined {
  const next = parseNotebook(afterBytes);
  const old = next || !afterBytes ? parseNotebook(beforeBytes) : undefined;
  if (!(old ?? next) || (beforeBytes && !old)) return undefined;
  const [before, after] = [old ?? emptyNotebook(), next ?? emptyNotebook()];
  const rows = align(before.cells, after.cells);
  const counts = new Map<string, number>();
  // Twins are told apart by their place in the old version, which does not move when another hunk is taken back.
  let place = 0;
  for (const row of rows) {
    if (row.before?.json !== row.after?.json) {
      const id = digest(String(place), row.before?.json ?? "", row.after?.json ?? "");
      counts.set(id, (counts.get(id) ?? 0) + 1);
      row.id = `${id}-${counts.get(id)}`;
    }
    if (row.before) place++;
  }
  const frames = [before, after].map(({ head, tail }) => head + tail);
  return { before, after, rows, frameId: frames[0] === frames[1] ? undefined : digest(...frames) };
}

/** Cells are paired by id, or by source where they have none. Those left between two pairs are paired in order. */
function align(before: Cell[], after: Cell[]): Row[] {
  const keyOf = ({ id, source }: Cell) => id ?? source;
  const end = { oldStart: before.length, oldEnd: before.length, newStart: after.length, newEnd: after.length };
  const rows: Row[] = [];
  let [old, next] = [0, 0];
  for (const { oldEnd, newEnd } of [...diffItems(before.map(keyOf), after.map(keyOf)), end]) {
    while (old < oldEnd || next < newEnd) {
      rows.push({ before: old < oldEnd ? before[old++] : undefined, after: next < newEnd ? after[next++] : undefined });
    }
  }
  return rows;
}

/** The first line, which names the cell, and the lines that differ with those near them. */
function signed(before: string[], after: string[]): string[] {
  const lines: string[] = [];
  let position = 0;
  const keep = (same: string[], isLast: boolean) => {
    const shown = same.length > 7 ? [...same.slice(0, 3), "…", ...(isLast ? [] : same.slice(-3))] : same;
    for (const line of shown) lines.push(` ${line}`);
  };
  for (const { oldStart, oldEnd, newStart, newEnd } of diffItems(before, after)) {
    keep(before.slice(position, oldStart), false);
    for (const line of before.slice(oldStart, oldEnd)) lines.push(`-${line}`);
    for (const line of after.slice(newStart, newEnd)) lines.push(`+${line}`);
    position = oldEnd;
  }
  keep(before.slice(position), true);
  return lines;
}

/** The line on which each cell starts, and then the line on which they end. */
function startLines({ head, lead, cells }: Notebook): number[] {
  const breaks = (text: string) => text.split("\n").length - 1;
  const starts = [1 + breaks(head + lead)];
  for (const { json } of cells) starts.push((starts.at(-1) ?? 1) + breaks(json + lead));
  return starts;
}

const linesOf = (text: string) => withoutEnding(text).split(LINE_BREAK);

const rest = ({ json }: Cell) => JSON.stringify({ ...JSON.parse(json), source: undefined });

const digest = (...parts: string[]) => createHash("sha256").update(parts.join("\0")).digest("hex").slice(0, 12);
