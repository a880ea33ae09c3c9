// A notebook as the text that a model reads and edits:
//
//   # %% cell 1 (code)
//   print(1 + 1)
//   # %%> 2

import { stripVTControlCharacters } from "node:util";
import { codeOf, DrydockError } from "../../protocol/errors.ts";
import { isRecord } from "../../protocol/schema.ts";
import { applyEdits, type TextEdit } from "../text/edit.ts";
import { clip, LINE_BREAK, splitLines, withoutEnding } from "../text/lines.ts";
import {
  bytesOfNotebook,
  type Cell,
  type CellContent,
  emptyNotebook,
  joined,
  type Notebook,
  pairCells,
  parseNotebook,
  withCells,
} from "./notebook.ts";

/** The start of an output says what it is, and the end of a traceback says what went wrong. */
const OUTPUT_LINES = { first: 8, last: 4 };
const MAX_OUTPUT_LINE_CHARS = 200;
/** Stands between cells while their text is edited, where a heading could be matched by mistake. */
const BOUNDARY = { text: "\ue000\n", pattern: /\ue000\r?\n/ };

interface Heading extends CellContent {
  number?: number;
}

/** The cells with their outputs shortened. Undefined unless the bytes are a notebook. */
export function cellText(bytes: Uint8Array): string | undefined {
  const cells = parseNotebook(bytes)?.cells;
  const mark = markFor(cells ?? []);
  return cells?.map((cell, index) => showCell(cell, index + 1, mark, true)).join("");
}

export function showCell(cell: Cell, number: number | undefined, mark: string, withOutputs: boolean): string {
  const outputs = withOutputs ? shortened(cell.outputs.flatMap(outputLines)) : [];
  const heading = `${mark} cell${number ? ` ${number}` : ""} (${cell.type})`;
  return [heading, cell.source, ...outputs.map((line) => `${mark}> ${line}`.trimEnd()), ""].join("\n");
}

/**
 * As `applyEdits`, on the text of a notebook's cells. Adding or removing a heading adds or removes a cell. An edit that
 * quotes the JSON instead, as one of the metadata must, is applied to that.
 */
export async function editNotebook(bytes: Uint8Array, edits: TextEdit[]): Promise<Uint8Array> {
  const original = parseNotebook(bytes);
  if (!original || edits.length === 0) return applyEdits(bytes, edits);
  // Cells keep the numbers that the model saw until all of its edits are made.
  let notebook = original;
  let numbers: (number | undefined)[] = original.cells.map((_, index) => index + 1);
  for (const [index, edit] of edits.entries()) {
    try {
      ({ notebook, numbers } = await editCells(notebook, numbers, edit));
    } catch (error) {
      if (!(error instanceof DrydockError)) throw error;
      const which = edits.length > 1 ? `Edit ${index + 1} of ${edits.length} failed, so none was applied. ` : "";
      const failure = new DrydockError(error.code, which + error.message);
      if (error.code !== "edit.no_match" || !edit.oldText.includes('"')) throw failure;
      return applyEdits(bytes, edits).catch((raw) => Promise.reject(codeOf(raw) === "edit.no_match" ? failure : raw));
    }
  }
  if (notebook.cells.length === original.cells.length && notebook.cells.every((c, i) => c === original.cells[i])) {
    throw new DrydockError("edit.no_change", "The edit changes no cell. Outputs change only when the notebook is run.");
  }
  return bytesOfNotebook(notebook);
}

/** The JSON of a notebook with the cells that `text` shows. Undefined unless the text starts with a cell's heading. */
export function notebookFromCells(current: Uint8Array | null, text: string, append: boolean): string | undefined {
  const notebook = current?.length ? parseNotebook(current) : emptyNotebook();
  const mark = /^\s*(# %%+) cell\b/.exec(text)?.[1];
  if (!notebook || !mark) return undefined;
  const { cells } = notebook;
  const given = parseCells(text.trimStart(), mark);
  const wanted = append
    ? [...cells.map((from) => ({ ...from, from })), ...given]
    : pairCells(cells, given, ({ number }) => (number ? cells[number - 1] : undefined));
  return Buffer.from(bytesOfNotebook(withCells(notebook, wanted.map(withoutBlankEnd)))).toString();
}

async function editCells(notebook: Notebook, numbers: (number | undefined)[], edit: TextEdit) {
  const { cells } = notebook;
  const mark = markFor(cells);
  const apply = async (text: string) => Buffer.from(await applyEdits(Buffer.from(text), [edit], "utf8")).toString();
  const quoted = `${edit.oldText}\n${edit.newText}`;
  if (!quoted.includes(`${mark} cell`) && !quoted.includes(`${mark}>`)) {
    const sources = (await apply(cells.map(({ source }) => `${source}\n`).join(BOUNDARY.text))).split(BOUNDARY.pattern);
    if (sources.length === cells.length) {
      const wanted = cells.map((from, index) => {
        const text = sources[index] ?? "";
        return { from, type: from.type, source: text === `${from.source}\n` ? from.source : withoutEnding(text) };
      });
      return { notebook: withCells(notebook, wanted), numbers };
    }
  }
  const shown = cells.map((cell, index) => showCell(cell, numbers[index], mark, edit.oldText.includes(`${mark}>`)));
  const named = ({ number }: Heading) => (number ? cells[numbers.indexOf(number)] : undefined);
  const wanted = pairCells(cells, parseCells(await apply(shown.join("")), mark), named).map(withoutBlankEnd);
  return {
    notebook: withCells(notebook, wanted),
    numbers: wanted.map(({ from }) => from && numbers[cells.indexOf(from)]),
  };
}

function parseCells(text: string, mark: string): Heading[] {
  const cells: Heading[] = [];
  for (const line of splitLines(text)) {
    const cell = cells.at(-1);
    const heading = line.startsWith(`${mark} cell`) && /^# %+ cell(?: +(\d+))? *(?:\((\w+)\))?\s*$/.exec(line);
    if (heading && /^(code|markdown|raw)$/.test(heading[2] ?? "code")) {
      cells.push({ number: Number(heading[1]) || undefined, type: heading[2] ?? "code", source: "" });
    } else if (line.startsWith(`${mark} cell`) || (!cell && line.trim())) {
      throw new DrydockError(
        "notebook.broken",
        `Each cell starts with a line such as "${mark} cell (code)" or "${mark} cell (markdown)", and "${clip(line.trim(), 80)}" does not fit. Nothing was changed.`,
      );
    } else if (cell && !line.startsWith(`${mark}>`)) {
      cell.source += line;
    }
  }
  return cells.map((cell) => ({ ...cell, source: withoutEnding(cell.source) }));
}

/** A blank line before the next heading is layout, not content. */
function withoutBlankEnd<T extends CellContent & { from?: Cell }>(cell: T): T {
  if (cell.from?.source.endsWith("\n")) return cell;
  let { source } = cell;
  while (source.endsWith("\n")) source = withoutEnding(source);
  return { ...cell, source };
}

/** Longer than usual if a cell holds a line that would read as a heading or an output. */
export function markFor(cells: Cell[]): string {
  let mark = "# %%";
  while (cells.some(({ source }) => source.includes(`${mark} cell`) || source.includes(`${mark}>`))) mark += "%";
  return mark;
}

function outputLines(output: unknown): string[] {
  if (!isRecord(output)) return [];
  const data = isRecord(output.data) ? output.data : {};
  const traceback = Array.isArray(output.traceback) ? output.traceback.join("\n") : "";
  const error = output.ename === undefined ? undefined : traceback || `${output.ename}: ${output.evalue}`;
  const text = stripVTControlCharacters(error ?? joined(output.text ?? data["text/plain"])).trimEnd();
  const others = Object.keys(data).filter((type) => type !== "text/plain");
  return [...(text ? text.split(LINE_BREAK) : []), ...(others.length > 0 ? [`[${others.join(", ")}]`] : [])];
}

function shortened(lines: string[]): string[] {
  const { first, last } = OUTPUT_LINES;
  const left = lines.length - first - last;
  const kept = left > 1 ? [...lines.slice(0, first), `[${left} more lines]`, ...lines.slice(-last)] : lines;
  return kept.map((line) => clip(line, MAX_OUTPUT_LINE_CHARS));
}
