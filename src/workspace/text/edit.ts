import { DrydockError } from "../../protocol/errors.ts";
import {
  encodeDocument,
  openDocument,
  type Replacement,
  refuseLostEchoes,
  replaceRanges,
  type TextDocument,
  withoutSecondBom,
} from "./document.ts";
import { fitEdit } from "./fit.ts";
import { isBinary } from "./frame.ts";
import { endingNear, isBlank, lacksFinalNewline, withoutEnding } from "./lines.ts";
import { findMatches, type Range } from "./match.ts";
import { listPlaces, nearestLines } from "./mismatch.ts";
import { findHunk, type HunkPlace, type PatchHunk } from "./patch.ts";
import { refusePlaceholders } from "./placeholder.ts";
import { Surroundings } from "./surroundings.ts";

export interface TextEdit {
  oldText: string;
  newText: string;
  replaceAll?: boolean;
  /** Makes it a hunk of a patch, which is whole lines. */
  place?: HunkPlace;
}

/** More places than this is a job for the shell, which does not hold up the editor. */
const MAX_MATCHES = 50_000;

/**
 * Applies the edits in order, each to the result of the one before, all or none.
 * Throws `edit.empty`, `edit.no_change`, `edit.no_match`, `edit.ambiguous`, `edit.too_many`, `edit.placeholder`,
 * `text.unencodable` or `file.binary`.
 */
export async function applyEdits(bytes: Uint8Array, edits: TextEdit[], hint?: string): Promise<Uint8Array> {
  if (edits.length === 0) throw new DrydockError("edit.empty", "There are no edits. Give at least one.");
  const original = await openDocument(bytes, hint);
  const noun = edits[0]?.place ? "Hunk" : "Edit";
  const lastHunk = { end: 0 };
  const edited = edits.reduce((document, { place, ...edit }, index) => {
    try {
      return place ? applyHunk(document, { ...edit, place }, lastHunk) : applyEdit(document, edit);
    } catch (error) {
      if (edits.length === 1 || !(error instanceof DrydockError)) throw error;
      const which = `${noun} ${index + 1} of ${edits.length} failed, so none was applied.`;
      throw new DrydockError(error.code, `${which} ${error.message}`);
    }
  }, original);
  if (edited.text === original.text) {
    if (noun === "Hunk") throw new DrydockError("edit.no_change", 'The hunks change nothing. Mark lines "-" and "+".');
    throw new DrydockError(
      "edit.no_change",
      "The edit changes nothing: the file already reads as new_text does, line endings aside. " +
        "If it still needs changing, give the changed text in new_text.",
    );
  }
  refusePlaceholders(original.text, edited.text);
  refuseLostEchoes(original, edited);
  const result = encodeDocument(edited);
  if (isBinary(result, hint)) {
    throw new DrydockError("text.unencodable", "A NUL character would make the file binary. Write it as an escape.");
  }
  return result;
}

function applyEdit(document: TextDocument, edit: TextEdit): TextDocument {
  const { text } = document;
  const { replaceAll } = edit;
  const [oldText, newText] = [withoutSecondBom(document, edit.oldText), withoutSecondBom(document, edit.newText)];
  if (oldText === "") {
    if (text === "") return replaceRanges(document, [{ start: 0, end: 0, text: newText }]);
    throw new DrydockError(
      "edit.empty",
      "old_text is empty. To insert, quote a neighbouring line in old_text and repeat it in new_text with the new " +
        "lines. To add to the end of the file, use write_file with append.",
    );
  }
  const closed = withFinalNewline(text);
  const matches = findMatches(text, closed, oldText, MAX_MATCHES + 1, replaceAll);
  if (matches.length === 0) throw noMatch(text, oldText, newText);
  if (matches.length > 1 && !replaceAll) throw ambiguous(closed, matches);
  if (matches.length > MAX_MATCHES) {
    throw new DrydockError("edit.too_many", `old_text is in over ${MAX_MATCHES} places. Use sed in the shell tool.`);
  }

  const replacements: Replacement[] = [];
  const file = new Surroundings(closed);
  for (const match of matches) {
    if (match.start < (replacements.at(-1)?.end ?? 0)) continue;
    const replacement = fitEdit(file, match, oldText, newText);
    if (replacement.start < (replacements.at(-1)?.end ?? 0)) continue;
    replacements.push(replacement.end > text.length ? withoutFinalNewline(text, replacement) : replacement);
  }
  return replaceRanges(document, replacements);
}

/** Moves `lastHunk.end` to the end of this one. */
function applyHunk(document: TextDocument, hunk: PatchHunk, lastHunk: { end: number }): TextDocument {
  const { text } = document;
  const [oldText, newText] = [withoutSecondBom(document, hunk.oldText), withoutSecondBom(document, hunk.newText)];
  const closed = withFinalNewline(text);
  const matches = findHunk(closed, { ...hunk, oldText }, lastHunk.end);
  const [match] = matches;
  if (!match) {
    const nearest = nearestLines(text, oldText || hunk.place.anchors.join("\n"));
    const advice = nearest ? `Copy them from the nearest lines:\n${nearest}` : "Read the file again.";
    throw new DrydockError("edit.no_match", `The hunk's context and "-" lines are not at that place. ${advice}`);
  }
  if (matches.length > 1) {
    const advice = 'Add context, or an "@@" line that quotes the function above it. They begin on these lines:';
    throw new DrydockError(
      "edit.ambiguous",
      `The hunk fits ${matches.length} places. ${advice}\n${listPlaces(closed, matches)}`,
    );
  }
  const file = new Surroundings(closed);
  const ending = endingNear(text, Math.max(0, match.start - 2)) ?? "\n";
  const fitted = oldText
    ? fitEdit(file, match, oldText, newText)
    : { ...match, text: newText.replaceAll("\n", ending) };
  // Lines added after a last line that has no newline need one before them.
  const joined = fitted.start > text.length ? { ...fitted, text: ending + fitted.text } : fitted;
  const replacement = joined.end > text.length ? withoutFinalNewline(text, joined) : joined;
  lastHunk.end = replacement.start + replacement.text.length;
  return replaceRanges(document, [replacement]);
}

function withFinalNewline(text: string): string {
  return lacksFinalNewline(text) ? text + (endingNear(text, text.length) ?? "\n") : text;
}

/** For a match that took in a final newline which the file does not have, and is not to gain. */
function withoutFinalNewline(text: string, { start, text: next }: Replacement): Replacement {
  const from = next === "" ? withoutEnding(text.slice(0, start)).length : start;
  return { start: Math.min(from, text.length), end: text.length, text: withoutEnding(next) };
}

function noMatch(text: string, oldText: string, newText: string): DrydockError {
  const nearest = nearestLines(text, oldText);
  const numbered = oldText.split("\n").every((line) => isBlank(line) || /^\s*\d+[:|\t→]/.test(line));
  const applied = newText.trim().length >= oldText.trim().length / 2 && !isBlank(newText) && text.includes(newText);
  const sentences = [
    "old_text is not in the file.",
    applied && "new_text is, so this edit may have been made already.",
    numbered && !isBlank(oldText) && "Line numbers are not part of the text: leave them out.",
    nearest
      ? `Copy old_text from the nearest lines, without their numbers:\n${nearest}`
      : "Nothing in it is similar. Check the path, and read the file again.",
  ];
  return new DrydockError("edit.no_match", sentences.filter(Boolean).join(" "));
}

function ambiguous(text: string, matches: Range[]): DrydockError {
  const count = matches.length > MAX_MATCHES ? `over ${MAX_MATCHES}` : matches.length;
  return new DrydockError(
    "edit.ambiguous",
    `old_text is in ${count} places. Add neighbouring lines to pick one, or set replace_all to change them all. ` +
      `They begin on these lines:\n${listPlaces(text, matches)}`,
  );
}
