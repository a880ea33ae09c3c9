// OpenAI's patch format, on which GPT models are trained:
//
//   *** Begin Patch
//   *** Add File: path        then "+" lines
//   *** Delete File: path
//   *** Update File: path     then perhaps "*** Move to: path", then hunks
//   @@ class Name             a line above the hunk, which tells it from others like it
//    context, -removed and +added lines, then perhaps "*** End of File"
//   *** End Patch

import { DrydockError } from "../../protocol/errors.ts";
import { isBlank, lineStart } from "./lines.ts";
import { findMatches, type Range } from "./match.ts";

/** Where a hunk's whole lines are, besides being after those of the hunk before it. */
export interface HunkPlace {
  /** Lines above it, from the outermost in. */
  anchors: string[];
  atEnd: boolean;
}

export interface PatchHunk {
  oldText: string;
  newText: string;
  place: HunkPlace;
}

export type FilePatch =
  | { kind: "add"; path: string; content: string }
  | { kind: "delete"; path: string }
  | { kind: "update"; path: string; moveTo?: string; hunks: PatchHunk[] };

const HEADER = /^\*\*\* (Add|Delete|Update) File:\s*(\S.*?)\s*$/;
const MOVE = /^\*\*\* Move to:\s*(\S.*?)\s*$/;
/** The numbers of a unified diff say nothing that can be trusted, and are dropped. */
const HUNK_START = /^@@(?: *-\d+(?:,\d+)? \+\d+(?:,\d+)? *@@)?(.*?)(?: @@)?\s*$/;
/** What a shell or Markdown habit puts round a patch. */
const WRAPPING = /^\s*(```\w*|(apply_patch\s*)?<<\s*['"]?\w+['"]?|EOF|PATCH|\*\*\* End Patch)?\s*$/;
/** More places than a message could list. */
const MAX_PLACES = 1000;

/** Throws `patch.invalid`. */
export function parsePatch(input: string): FilePatch[] {
  const lines = input.split(/\r?\n/);
  const begin = lines.findIndex((line) => line.trim() === "*** Begin Patch");
  const end = lines.findLastIndex((line) => line.trim() === "*** End Patch");
  if (begin < 0) throw invalid('It must start with "*** Begin Patch".');
  if (end < begin) throw invalid('It has no "*** End Patch", so it may have been cut off.');
  const stray = [...lines.slice(0, begin), ...lines.slice(end + 1)].find((line) => !WRAPPING.test(line));
  if (stray !== undefined) throw invalid(`This line is outside the patch: ${stray.slice(0, 200)}`);

  const sections: { header: RegExpExecArray; body: string[] }[] = [];
  for (const line of lines.slice(begin + 1, end)) {
    const header = HEADER.exec(line);
    if (header) sections.push({ header, body: [] });
    else if (/^\*\*\* (Begin|End) Patch\s*$/.test(line)) continue;
    else if (sections.length > 0) sections.at(-1)?.body.push(line);
    else if (!isBlank(line)) throw unexpected(line, '"*** Add File:", "*** Update File:" or "*** Delete File:"');
  }
  if (sections.length === 0) throw invalid("It names no file.");
  return sections.map(({ header: [, kind, path = ""], body }) => {
    while (body.at(-1) === "") body.pop();
    if (kind === "Update") return parseUpdate(path, body);
    const wrong = body.find((line) => kind === "Delete" || (line !== "" && !line.startsWith("+")));
    if (wrong !== undefined) throw unexpected(wrong, kind === "Add" ? `"+", in the new file ${path}` : '"***"');
    if (kind === "Delete") return { kind: "delete", path };
    return { kind: "add", path, content: body.map((line) => `${line.slice(1)}\n`).join("") };
  });
}

function parseUpdate(path: string, body: string[]): FilePatch {
  const moveTo = MOVE.exec(body[0] ?? "")?.[1];
  const hunks: PatchHunk[] = [];
  const blank = (): PatchHunk => ({ oldText: "", newText: "", place: { anchors: [], atEnd: false } });
  let hunk = blank();
  const lines = body.slice(moveTo ? 1 : 0);
  for (const [index, line] of lines.entries()) {
    const anchor = HUNK_START.exec(line)?.[1]?.trim();
    if (anchor !== undefined) {
      if (hunk === hunks.at(-1)) hunk = blank();
      if (anchor) hunk.place.anchors.push(anchor);
    } else if (line.trimEnd() === "*** End of File") hunk.place.atEnd = true;
    // Models leave an empty line between hunks, and leave the space off an empty line of context.
    else if (line === "" && (hunk !== hunks.at(-1) || lines[index + 1]?.startsWith("@@"))) continue;
    else if (/^[ +-]|^$/.test(line)) {
      if (hunk !== hunks.at(-1)) hunks.push(hunk);
      if (!line.startsWith("+")) hunk.oldText += `${line.slice(1)}\n`;
      if (!line.startsWith("-")) hunk.newText += `${line.slice(1)}\n`;
    } else if (!line.startsWith("\\ No newline")) throw unexpected(line, `" ", "-", "+" or "@@", in ${path}`);
  }
  if (hunks.length === 0 && !moveTo) throw invalid(`The update of ${path} has no hunks.`);
  return { kind: "update", path, moveTo, hunks };
}

/**
 * The places of a hunk in `text`, which ends in a newline. `from` is where the hunk before it ended. An anchor picks
 * the first place below it. Without one, all places are returned, for the caller to refuse as ambiguous.
 */
export function findHunk(text: string, { oldText, place }: PatchHunk, from: number): Range[] {
  let anchor: Range | undefined;
  for (const line of place.anchors) {
    const after = anchor?.end ?? from;
    // An anchor may be the start of its line only, and may lie above the previous hunk, in the same function.
    const find = (wanted: string, start: number) => findLines(text, wanted, (found) => found.start >= start)[0];
    anchor = find(`${line}\n`, after) ?? find(line, after) ?? (anchor ? undefined : find(line, 0));
    if (!anchor) break;
  }
  if (oldText === "") {
    if (place.anchors.length > 0 && !anchor) return [];
    const start = anchor && !place.atEnd ? lineEnd(text, anchor.end - 1) : text.length;
    return [{ start, end: start }];
  }
  const fits = (start: number) => (found: Range) =>
    found.start >= start && (!place.atEnd || isBlank(text.slice(found.end)));
  const below = findLines(text, oldText, fits(Math.max(from, anchor ? lineStart(text, anchor.start) : 0)));
  if (below.length > 0) return anchor ? below.slice(0, 1) : below;
  // Hunks out of order, or sharing their context, are taken where that leaves no doubt. An anchor still binds.
  return findLines(text, oldText, fits(anchor ? lineStart(text, anchor.start) : 0));
}

/** Matches that begin a line. Those with the very indentation that was quoted come first. */
function findLines(text: string, wanted: string, accept: (found: Range) => boolean): Range[] {
  const margin = ({ start }: Range) => text.slice(lineStart(text, start), start);
  const find = (isMargin: (before: string) => boolean) =>
    findMatches(text, text, wanted, MAX_PLACES, true, (found) => accept(found) && isMargin(margin(found)));
  const flush = find((before) => before === "");
  return flush.length > 0 ? flush : find(isBlank);
}

function lineEnd(text: string, offset: number): number {
  const ending = /\r\n?|\n/g;
  ending.lastIndex = offset;
  return ending.test(text) ? ending.lastIndex : text.length;
}

function unexpected(line: string, expected: string): DrydockError {
  return invalid(`This line should start with ${expected}: ${line.slice(0, 200)}`);
}

function invalid(cause: string): DrydockError {
  return new DrydockError("patch.invalid", `The patch was not applied. ${cause}\nSend all of it again, corrected.`);
}
