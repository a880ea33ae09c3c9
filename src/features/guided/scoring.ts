import {
  declaredName,
  type FileKind,
  headOf,
  isComment,
  isImport,
  isRemark,
  kindOf,
  type Part,
  partsOf,
  type Span,
  type TextFile,
} from "./outline.ts";
import type { Term } from "./task.ts";

// How well a line or a part of a file matches the terms of a task.

/** Settings and prose can be cut much finer than code. */
const MAX_PART_CHARS = { code: 1000, data: 200, prose: 600 };
const NAME_WEIGHT = 3;
const DECLARATION_WEIGHT = 2.5;

export interface RankedPart extends Part {
  score: number;
  /** The terms in its own lines. */
  terms: Term[];
  /** The line that holds most of them. */
  line: number;
}

/** A file's parts in their order, scored by the terms that they hold. A term counts for more the rarer it is. */
export function scoreParts({ path, lines }: TextFile, terms: Term[], within?: Span): RankedPart[] {
  const kind = kindOf(path);
  const parts = partsOf(lines, kind, MAX_PART_CHARS[kind])
    .filter(({ start, end }) => !within || (start >= within.start && end <= within.end))
    .map((part) => {
      const text = lines.slice(part.start, part.end).join("\n");
      return { ...part, terms: terms.filter((term) => holds(text, term)) };
    });
  const weights = new Map(
    terms.map((term) => [term, weightOf(term, parts.filter((part) => part.terms.includes(term)).length)]),
  );
  const sum = (some: Term[]) => some.reduce((total, term) => total + (weights.get(term) ?? 0), 0);
  return parts.map((part) => {
    const own = part.terms.length > 0 ? lines.slice(part.start, part.end) : [];
    const scores = own.map(
      (line) => sum(part.terms.filter((term) => holds(line, term))) * emphasisOf(line, kind, terms),
    );
    const best = scores.reduce((most, score) => Math.max(most, score), 0);
    const inherited = terms.filter((term) => !part.terms.includes(term) && holds(part.parents.join("\n"), term));
    // Terms that share a line say more than the same terms scattered over a long function.
    const score = (best + sum(part.terms) / 3 + sum(inherited)) / (kind === "code" && isRemark(lines, part) ? 3 : 1);
    return { ...part, score, line: best > 0 ? part.start + scores.indexOf(best) : headOf(lines, part) };
  });
}

/** Of a term that is in `count` places. */
export function weightOf({ isName }: Term, count: number): number {
  return (isName ? NAME_WEIGHT : 1) / Math.sqrt(Math.max(count, 1));
}

/** How much a term counts on this line: least in an import or a comment, most where the terms spell the name that it declares. */
export function emphasisOf(line: string, kind: FileKind, terms: Term[]): number {
  if (kind === "prose") return 1;
  if (isImport(line) || isComment(line)) return 0.5;
  const name = declaredName(line) ?? "";
  if (terms.some(({ text }) => text === name)) return DECLARATION_WEIGHT;
  const words = name.split(/[\W_]+|(?<=[a-z])(?=[A-Z])/).filter(Boolean);
  const spelled = words.filter((word) => terms.some((term) => holds(word, term))).length / Math.max(words.length, 1);
  return 1 + (DECLARATION_WEIGHT - 1) * spelled ** 2;
}

/** For a word, `maxAge` holds "age". */
export function holds(text: string, { pattern, isName }: Term): boolean {
  return pattern.test(text) || (!isName && pattern.test(text.replace(/([a-z])([A-Z])/g, "$1 $2")));
}
