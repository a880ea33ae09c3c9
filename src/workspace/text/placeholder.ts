import { DrydockError } from "../../protocol/errors.ts";
import { KEY_MARK } from "../../protocol/settings.ts";
import { fencedLines } from "./fences.ts";
import { isBlank, LINE_BREAK } from "./lines.ts";

/** A placeholder is a short remark; a longer line is code or prose. */
const MAX_PLACEHOLDER_CHARS = 200;
/** A comment that is only "..." is common in real code. It stands for code when this many lines went with it. */
const MIN_LINES_BEHIND_ELLIPSIS = 5;

const ELLIPSIS = /\.{3}|…/;
/** A cheap test that every placeholder passes, and few other lines. */
const SUSPECT =
  /\.{3}|…|\b(?:rest|remain|existing|previous|original|other|unchanged|unmodified|same|omitted|brevity|changes)/i;

const OPENER = String.raw`(?:\{?/\*+|//+|#+|<!--|--|;+|%+|\(\*|\{#|<#|'|REM\s|\*(?= (?:\.{3}|…)))`;
const CLOSER = String.raw`(?:\*+/\}?|-->|\*\)|#\}|#>)`;
const COMMENT_LINE = new RegExp(`^${OPENER}(.*?)${CLOSER}?$`, "i");
const COMMENT_AFTER_CODE = /^([^"'`]*?)(?:\/\*(.*?)\*\/|<!--(.*?)-->|\s(?:\/\/|#)(.*))/;

const EARLIER = "(?:rest|remainder|remaining|existing|previous|original|other|unchanged)";
const CODE =
  "(?:code|file|contents?|implementation|logic|body|class(?:es)?|components?|module|functions?|methods?|imports|" +
  "exports|lines|styles|css|rules|html|markup|template|page|document|sections?|config|configuration|settings|" +
  "script|query|tests|cases|routes|handlers|fields|columns|properties|props|definitions|entries)";
const STAYS =
  "(?:(?:is|are|remains?|stays?|kept|left|goes|go) )?" +
  "(?:exactly )?(?:unchanged|unmodified|untouched|(?:the )?same(?: as (?:before|above))?|as (?:before|is|it was)|" +
  "omitted|elided|here|continues?)(?: (?:here|above|below|for brevity))?";
const LEAD = "(?:(?:keep|leave|and|all|the|your) )*";
const SUBJECT = `${LEAD}${EARLIER}(?: [\\w'-]+){0,4}?`;

const phrase = (...forms: string[]) => new RegExp(`^(?:${forms.join("|")})$`);
/** Says in so many words that code is left out. */
const EXPLICIT = phrase(
  `${SUBJECT} ${CODE} ${STAYS}`,
  `${LEAD}(?:rest|remainder|everything else) ${STAYS}`,
  "(?:[\\w-]+ ){0,4}(?:omitted|truncated|elided) for brevity",
);
/** Could be a heading or a remark, unless it comes with an ellipsis or in place of deleted lines. */
const SUGGESTIVE = phrase(
  `${LEAD}(?:rest|remainder) of(?: [\\w'-]+){0,3} ${CODE}`,
  `${LEAD}${EARLIER} code`,
  `(?:keep|leave) ${SUBJECT} ${CODE}`,
  `(?:${CODE} )?(?:unchanged|same as before)`,
  "no changes (?:here|above|below)",
);
/** Ordinary words that an ellipsis turns into a placeholder. */
const ELLIPTICAL = phrase(
  `${LEAD}(?:rest|remainder)(?: of(?: [\\w'-]+){1,5})?`,
  "\\d+ (?:more|other) lines",
  `${LEAD}existing(?: [\\w'-]+){1,3}`,
  `${SUBJECT} ${CODE}(?: [\\w'-]+){0,2}`,
  `${SUBJECT} ${STAYS}`,
  "(?:[\\w-]+ ){0,4}(?:unchanged|omitted|(?:the )?same as (?:before|above)|as before)",
);

/** The fewest deleted lines with which `line` counts as a placeholder. Undefined if it never does. */
function lossThatCondemns(line: string, previous: string): number | undefined {
  // After a colon or a docstring, it is the body of a Python stub.
  if (line === "..." || line === "…") return /(?::|"""|''')$/.test(previous) ? undefined : MIN_LINES_BEHIND_ELLIPSIS;
  const trailing = COMMENT_AFTER_CODE.exec(line)?.slice(2).find(Boolean);
  const comment = COMMENT_LINE.exec(line)?.[1] ?? (trailing && ELLIPSIS.test(trailing) ? trailing : undefined);
  // Outside a comment it must be set off from the text, and not be a spread such as `...rest` or `[...other]`.
  const bare =
    /^[[(<]?(?:\.{3}|…)(?:\s|[\w ]+(?:\.{3}|…)$)|^[[(][\w ]+ [\w .…]+[\])]$/.test(line) && /\w \w/.test(line)
      ? line
      : undefined;
  const remark = comment ?? bare;
  if (remark === undefined || line.endsWith("',") || /^'.*'$/.test(line)) return undefined;
  const words = remark
    .toLowerCase()
    .replace(/[.…,:;()[\]<>*]|\s-+\s/g, " ")
    .replace(/\s+/g, " ")
    .trim();
  const elliptical = ELLIPSIS.test(remark);
  if (words === "") return elliptical && COMMENT_LINE.test(line) ? MIN_LINES_BEHIND_ELLIPSIS : undefined;
  if (EXPLICIT.test(words) || (elliptical && (SUGGESTIVE.test(words) || ELLIPTICAL.test(words)))) return 0;
  const isHeading = line.startsWith("## ") || line.startsWith("###");
  return SUGGESTIVE.test(words) && !isHeading ? 1 : undefined;
}

/** Throws `edit.placeholder` if `after` has a new remark, such as "// ... rest unchanged", where code should be. */
export function refusePlaceholders(before: string, after: string): void {
  if (after.includes(KEY_MARK) && !before.includes(KEY_MARK)) {
    throw new DrydockError(
      "edit.placeholder",
      `"${KEY_MARK}" stands in for a key that was taken out of this chat's history. Nothing was changed. ` +
        "Read the file again, or use edit_file on just the lines that change.",
    );
  }
  const suspects = suspectsIn(after);
  if (suspects.length === 0) return;
  const known = new Map<string, number>();
  for (const { line } of suspectsIn(before)) known.set(line, (known.get(line) ?? 0) + 1);
  const countLines = (text: string) => text.split(LINE_BREAK).filter((line) => !isBlank(line)).length;
  const fresh = suspects.filter(({ line }) => (known.set(line, (known.get(line) ?? 0) - 1).get(line) ?? 0) < 0);
  const lost = Math.max(0, countLines(before) - (countLines(after) - fresh.length));
  // An example in a Markdown fence or a doc comment may leave code out, as long as the file itself loses nothing.
  const found = fresh.find(({ threshold, example }) => lost >= Math.max(threshold, example ? 1 : 0));
  if (!found) return;
  throw new DrydockError(
    "edit.placeholder",
    `"${found.line}" stands in for text that was left out, and would be written to the file as it is. ` +
      "Nothing was changed. Give the text in full, or use edit_file on just the lines that change.",
  );
}

function suspectsIn(text: string): { line: string; threshold: number; example: boolean }[] {
  if (!SUSPECT.test(text)) return [];
  const suspects = [];
  const lines = text.split(LINE_BREAK);
  const fenced = fencedLines(lines);
  let previous = "";
  for (const [index, whole] of lines.entries()) {
    const line = whole.trim();
    const threshold =
      line.length <= MAX_PLACEHOLDER_CHARS && SUSPECT.test(line) ? lossThatCondemns(line, previous) : undefined;
    if (threshold !== undefined) suspects.push({ line, threshold, example: fenced[index] || line.startsWith("* ") });
    previous = line || previous;
  }
  return suspects;
}
