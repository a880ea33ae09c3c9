import { declaredName, definedName, headOf, isImport, kindOf, type Part, sizeOf, type TextFile } from "./outline.ts";
import { type RankedPart, scoreParts } from "./scoring.ts";
import { adds, definitionAskedFor, isEverywhere, onlyAdds, type Task, type Term } from "./task.ts";

// Which lines of a file the model is shown. It must write all of them again, at a few tokens a second.

/** A file this short is always shown whole. */
const SHORT_FILE_CHARS = 320;
/** About the most that a small model copies without a slip. */
export const MAX_REGION_CHARS = 1500;
/** A lone line gets its neighbours, which show how such lines are written. */
const MIN_REGION_CHARS = 90;
/** A longer comment above a function is not worth the time that copying it takes. */
const MAX_COMMENT_CHARS = 120;
/** Parts that score this share of the best are as likely as it is. */
const CLOSE = 0.75;

/** Either the regions to rewrite, in order, or the parts among which the model must choose, best first. */
export type Choice = { regions: Part[] } | { candidates: RankedPart[] };

export function chooseRegions(file: TextFile, task: Task): Choice {
  const { lines } = file;
  const whole = { start: 0, end: lines.length, parents: [] };
  const parts = scoreParts(file, task.terms);
  const { selection } = task;
  const selected = parts.filter(
    ({ start, end }) => selection?.path === file.path && start < selection.end && end > selection.start,
  );
  if (selected.length > 0) return { regions: joined(lines, selected) };
  const isNew = newDefinition(file, task) !== undefined;
  const place = isNew && onlyAdds(task) && placeForDefinition(file, parts, task);
  if (place) return { regions: [place] };
  const isShort = sizeOf(lines) <= (isNew ? MAX_REGION_CHARS : SHORT_FILE_CHARS);
  if (isShort || parts.length === 0) return { regions: [whole] };
  if (parts.every(({ score }) => score === 0) && adds(task) && kindOf(file.path) !== "code") {
    return { regions: [pad(file, parts.at(-1) as Part, task)] };
  }
  return chooseWithin(file, task, task.terms, whole);
}

/** `scope` is the file, or a long function or class that the task names. */
function chooseWithin(file: TextFile, task: Task, terms: Term[], scope: Part): Choice {
  const { lines } = file;
  const parts = scoreParts(file, terms, scope);
  const ranked = parts.toSorted((a, b) => b.score - a.score);
  const [best] = ranked as [RankedPart];
  const regions = (chosen: Part[]) => ({
    regions: joined(
      lines,
      chosen.map((part) => pad(file, part, task)),
    ),
  });
  const allOrElse = (choice: Choice) => (sizeOf(lines, scope) <= MAX_REGION_CHARS ? { regions: [scope] } : choice);
  const named = ranked.filter((part) => declaresName(lines, part));
  const owner = named.filter(({ blockEnd }) => blockEnd).toSorted((a, b) => a.parents.length - b.parents.length)[0];
  if (owner?.blockEnd && !isEverywhere(task)) {
    const name = declaredName(lines[headOf(lines, owner)] ?? "");
    const block = { start: owner.start, end: owner.blockEnd, parents: owner.parents };
    return chooseWithin(
      file,
      task,
      terms.filter(({ text }) => text !== name),
      block,
    );
  }
  // With nothing else to go by, a change to a function is most often a check at its start.
  if (best.score === 0) return allOrElse(scope.start > 0 ? regions(parts.slice(0, 1)) : { candidates: ranked });
  if (isEverywhere(task)) return allOrElse(regions(parts.filter(({ terms }) => terms.includes(best.terms[0] as Term))));

  // The task may name something that the best part lacks, as in "move the limit from LIMITS into check".
  const close = ranked.filter(({ score }) => score >= best.score * CLOSE);
  const hasName = ({ terms }: RankedPart) => terms.some(({ isName }) => isName);
  const likely = [...new Set([...close, ...named.filter((part) => hasName(part) || !hasName(best))])].sort(
    (a, b) => a.start - b.start,
  );
  const [first, last] = [likely[0], likely.at(-1)] as [Part, Part];
  if (first === last) return regions(likely);
  const span = { start: first.start, end: last.end, parents: first.parents };
  const isRun = likely.every((part) => areSiblings(part, first) && !part.blockEnd);
  if (isRun && sizeOf(lines, span) <= MAX_REGION_CHARS / 2) return regions([span]);
  return allOrElse({ candidates: ranked.filter(({ score }) => score >= best.score / 3) });
}

/** A part with enough of its neighbours to make sense, and without a long comment that the task is not about. */
export function pad(file: TextFile, part: Part, { text }: Task): Part {
  const { lines } = file;
  const head = headOf(lines, part);
  const skips =
    sizeOf(lines, { start: part.start, end: head }) > MAX_COMMENT_CHARS && !/\b(?:comment|doc|jsdoc|typo)/i.test(text);
  const region = { start: skips ? head : part.start, end: part.end, parents: part.parents };
  const parts = scoreParts(file, []);
  const before = parts.filter(({ end }) => end <= part.start).reverse();
  const after = parts.filter(({ start }) => start >= part.end);
  if (part.blockEnd) {
    // Opening lines make no sense without the start of their body.
    for (const { end, blockEnd } of after) {
      if (end > part.blockEnd || blockEnd || sizeOf(lines, { ...region, end }) > MAX_REGION_CHARS / 2) break;
      region.end = end;
    }
    return region;
  }
  const take = (side: Part[]) => {
    const [next] = side;
    if (!next || !areSiblings(next, part) || next.blockEnd || sizeOf(lines, next) > MIN_REGION_CHARS) return false;
    side.shift();
    Object.assign(region, { start: Math.min(region.start, next.start), end: Math.max(region.end, next.end) });
    return true;
  };
  while (
    part.end - part.start === 1 &&
    sizeOf(lines, region) < MIN_REGION_CHARS &&
    [take(before), take(after)].includes(true)
  );
  return region;
}

/** The name of a function, method or class that the task asks for and the file lacks. */
export function newDefinition({ path, lines }: TextFile, task: Task): string | undefined {
  const name = definitionAskedFor(task);
  return kindOf(path) === "code" && !lines.some((line) => definedName(line) === name) ? name : undefined;
}

/** A new definition goes after a short one of its kind, which also shows the model the file's style. */
function placeForDefinition({ lines }: TextFile, parts: RankedPart[], task: Task): Part | undefined {
  const headIn = (part: Part) => lines[headOf(lines, part)] ?? "";
  const isClass = (part: Part) => /\b(?:class|impl)\b/.test(headIn(part));
  const definitions = parts.filter((part) => definedName(headIn(part)));
  const classes = definitions.filter(isClass);
  const owner =
    classes.find((part) => declaresName(lines, part)) ??
    (/\b(?:method|getter)\b/i.test(task.text) ? classes.at(-1) : undefined);
  if (owner && !owner.blockEnd) return owner;
  const inside = owner ? [...owner.parents, headIn(owner).trim()] : [];
  const siblings = parts.filter((part) => !part.blockEnd && areSiblings(part, { ...part, parents: inside }));
  const fitting = siblings.filter((part) => definitions.includes(part));
  const short = fitting.findLast((part) => sizeOf(lines, part) <= MAX_REGION_CHARS / 3);
  return fitting.find((part) => declaresName(lines, part)) ?? short ?? fitting.at(-1) ?? siblings.at(-1);
}

function declaresName(lines: string[], part: RankedPart): boolean {
  const head = lines[headOf(lines, part)] ?? "";
  const name = !isImport(head) && declaredName(head);
  const isDefinition = definedName(head) !== undefined;
  const isOuter = part.parents.every((parent) => !definedName(parent) || /\bclass\b/.test(parent));
  return part.terms.some(({ text, isName }) => text === name && (isDefinition || (isName && isOuter)));
}

function areSiblings(one: Part, other: Part): boolean {
  return one.parents.join("\n") === other.parents.join("\n");
}

/** In order, with those that touch made one. */
function joined(lines: string[], parts: Part[]): Part[] {
  const regions: Part[] = [];
  for (const { start, end, parents } of parts.toSorted((a, b) => a.start - b.start)) {
    const last = regions.at(-1);
    const touches = last && lines.slice(last.end, start).join("").trim() === "";
    if (last && (start < last.end || (touches && sizeOf(lines, { start: last.start, end }) <= MAX_REGION_CHARS))) {
      last.end = Math.max(last.end, end);
    } else regions.push({ start, end, parents });
  }
  return regions;
}

/** The parts of a file that bear most on these terms, in their order, in about `maxChars`. */
export function excerpt(file: TextFile, terms: Term[], maxChars: number): string {
  const { lines } = file;
  if (sizeOf(lines) <= Math.min(maxChars, SHORT_FILE_CHARS)) return lines.join("\n");
  const parts = scoreParts(file, terms);
  const top = parts.reduce((most, { score }) => Math.max(most, score), 0);
  let room = maxChars;
  const chosen = parts
    .filter(({ score }) => score >= top / 3)
    .sort((a, b) => b.score - a.score)
    .filter((part, index) => {
      room -= sizeOf(lines, part);
      return room >= 0 || index === 0;
    });
  const shown = new Set<string>();
  return joined(lines, chosen)
    .map(({ start, end, parents }) => {
      const own = lines.slice(start, end);
      const headings = parents.filter((parent) => !shown.has(parent) && parent !== own[0]?.trim());
      for (const line of [...parents, ...own]) shown.add(line.trim());
      return [...headings, ...own].join("\n");
    })
    .join("\n…\n")
    .slice(0, maxChars * 2);
}
