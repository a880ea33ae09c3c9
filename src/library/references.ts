import { fencedLines } from "../workspace/text/fences.ts";

/** An `@path` in Markdown. */
export interface Reference {
  path: string;
  /** From 1. */
  line: number;
}

const CODE_SPAN = /(`+).*?\1/g;
/** Not an e-mail address, since it starts a word. A space in the path has a backslash before it. */
const REFERENCE = /(?<=^|[\s(*])@((?:\\ |[^\s`<>"|\0])+)/g;

/** The files that a text names with `@`, outside code and comments. Most such words are not files. */
export function referencesIn(text: string): Reference[] {
  const lines = text.replace(/<!--.*?(?:-->|$)/gs, (comment) => comment.replace(/[^\n]/g, "")).split("\n");
  const fenced = fencedLines(lines);
  return lines.flatMap((line, index) =>
    fenced[index] || !line.includes("@")
      ? []
      : [...line.replace(CODE_SPAN, " ").matchAll(REFERENCE)]
          .map(([, word = ""]) => ({ path: pathIn(word), line: index + 1 }))
          .filter(({ path }) => /[^./~]/.test(path)),
  );
}

/** Whether the text holds nothing but references. */
export function isOnlyReferences(text: string): boolean {
  return text.replace(REFERENCE, "").trim() === "";
}

function pathIn(word: string): string {
  return word
    .slice(0, 1000)
    .replace(/#.*/, "")
    .replace(/[.,;:!?)\]*'。，]+$/, "")
    .replaceAll("\\ ", " ")
    .replaceAll("\\", "/");
}
