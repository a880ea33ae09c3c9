import { declaredName, definedName, headOf, isImport, kindOf, type Part, partsOf, sizeOf } from "./outline.ts";
import { adds, isEverywhere, onlyAdds, type Task, type Term } from "./task.ts";

// Which lines of a file the model is shown. It must write all of them again, at a few tokens a second.

/** A file this short is always shown whole. */
const SHORT_FILE_CHARS = 320;
/** About the most that a small model copies without a slip. */
export const MAX_REGION_CHARS = 1500;
/** Settings and prose can be cut much finer than code. */
const MAX_PART_CHARS = { code: 900, data: 200, prose: 600 };
/** A lone line gets its neighbours, which show how such lines are written. */
const MIN_REGION_CHARS = 90;
/** Parts that score this share of the best are as likely as it is. */
const CLOSE = 0.75;
const NAME_WEIGHT = 3;
const DECLARATION_WEIGHT = 2.5;

export interface RankedPart extends Part {
  score: number;
  /** The terms in its own lines. */
  terms: Term[];
}

export interface TextFile {
  path: string;
  /** Without their endings. */
  lines: string[];
}

/** Either the regions to rewrite, in order, or the parts among which the model must choose, best first. */
export type Choice = { regions: Part[] } | { candidates: Part[] };

/** A file's parts in their order, scored by the terms that they hold. A term counts for more the rarer it is. */
export function scoreParts({ path, lines }: TextFile, terms: Term[]): RankedPart[] {
  const kind = kindOf(path);
  const parts = partsOf(lines, kind, MAX_PART_CHARS[kind]).map((part) => {
    const text = lines.slice(part.start, part.end).join("\n");
    return { ...part, score: 0, terms: terms.filter((term) => holds(text, term)) };
  });
  for (const term of terms) {
    const count = parts.filter((part) => part.terms.includes(term)).length;
    const weight = (term.isName ? NAME_WEIGHT : 1) / Math.sqrt(Math.max(count, 1));
    for (const part of parts) {
      const head = lines[headOf(lines, part)] ?? "";
      const name = kind === "prose" || isImport(head) ? undefined : declaredName(head);
      if (name && holds(name, term)) part.score += weight * DECLARATION_WEIGHT;
      else if (part.terms.includes(term)) part.score += isImport(head) ? weight / 2 : weight;
      else if (holds(part.parents.join("\n"), term)) part.score += weight;
    }
  }
  return parts;
}

/** For a word, `maxAge` holds "age". */
export function holds(text: string, { pattern, isName }: Term): boolean {
  return pattern.test(text) || (!isName && pattern.test(text.replace(/([a-z])([A-Z])/g, "$1 $2")));
}

export function chooseRegions(file: TextFile, task: Task): Choice {
  const { lines } = file;
  const whole = { regions: [{ start: 0, end: lines.length, parents: [] }] };
  const fits = sizeOf(lines) <= MAX_REGION_CHARS;
  const parts = scoreParts(file, task.terms);
  const { selection } = task;
  const selected = parts.filter(
    ({ start, end }) => selection?.path === file.path && start < selection.end && end > selection.start,
  );
  if (selected.length > 0) return { regions: joined(lines, selected) };
  const newPlace = placeForDefinition(file, parts, task);
  if (newPlace) return { regions: [newPlace] };
  if (sizeOf(lines) <= SHORT_FILE_CHARS || parts.length === 0) return whole;

  const ranked = parts.toSorted((a, b) => b.score - a.score);
  const [best] = ranked as [RankedPart];
  const close = ranked.filter(({ score }) => score >= best.score * CLOSE);
  const padded = (chosen: Part[]) => ({
    regions: joined(
      lines,
      chosen.map((part) => pad(file, parts, part)),
    ),
  });
  if (newDefinition(file, task) && fits) return whole;
  if (best.score === 0) {
    if (adds(task) && kindOf(file.path) !== "code") return padded(parts.slice(-1));
    return fits ? whole : { candidates: ranked };
  }
  if (isEverywhere(task)) {
    const [strongest] = best.terms;
    return fits
      ? whole
      : padded(parts.filter((part) => part === best || (strongest && part.terms.includes(strongest))));
  }
  // The task may name something that the best part lacks, as in "move the limit from LIMITS into check".
  const others = ranked.filter((part) => declaresName(lines, part) && part !== best);
  if (close.length === 1 && others.length === 0) return padded([best]);
  const likely = [...new Set([...close, ...others])].sort((a, b) => a.start - b.start);
  const [first, last] = [likely[0], likely.at(-1)] as [Part, Part];
  const span = { start: first.start, end: last.end, parents: first.parents };
  if (likely.every((part) => areSiblings(part, first))) {
    if (sizeOf(lines, span) <= MAX_REGION_CHARS / 2) return padded([span]);
  }
  return fits ? whole : { candidates: ranked.filter(({ score }) => score > 0) };
}

/** A part with enough of its neighbours to make sense. */
export function pad({ lines }: TextFile, parts: Part[], part: Part): Part {
  const region = { start: part.start, end: part.end, parents: part.parents };
  const before = parts.filter(({ end }) => end <= part.start).reverse();
  const after = parts.filter(({ start }) => start >= part.end);
  // The first line of a block that was split makes no sense without its body.
  const opens = (one: Part) => (parts.find(({ start }) => start >= one.end)?.parents.length ?? 0) > one.parents.length;
  const take = (side: Part[]) => {
    const [next] = side;
    if (!next || !areSiblings(next, part) || opens(next) || sizeOf(lines, next) > MIN_REGION_CHARS) return false;
    side.shift();
    Object.assign(region, { start: Math.min(region.start, next.start), end: Math.max(region.end, next.end) });
    return true;
  };
  if (opens(part)) {
    for (const inner of after) {
      if (inner.parents.length <= part.parents.length || sizeOf(lines, region) > MIN_REGION_CHARS * 4) break;
      region.end = inner.end;
    }
    return region;
  }
  while (
    part.end - part.start === 1 &&
    sizeOf(lines, region) < MIN_REGION_CHARS &&
    [take(before), take(after)].includes(true)
  );
  return region;
}

/** The name of a function, method or class that the task asks for and the file lacks. */
export function newDefinition({ path, lines }: TextFile, task: Task): string | undefined {
  const name =
    /\b(?:add|write|create|implement)\b[^.\n]{0,30}?(?:\b(?:function|method|class|helper|getter) (?:called |named )?(?!(?:to|that|which|in|for|on)\b)`?([\w$]+)|`?([\w$]+)(?:\([^)]*\))?`? (?:function|method|class|helper|getter)\b|\b([\w$]+)\()/i
      .exec(task.text)
      ?.slice(1)
      .find(Boolean);
  const isNew = name && !/^(?:an?|new|the)$/.test(name) && !lines.some((line) => definedName(line) === name);
  return isNew && kindOf(path) === "code" && !/\b(?:to|in|of|for|on) (?:the )?`?[\w$]+\(/.test(task.text)
    ? name
    : undefined;
}

/** A new definition goes after one that the task names, or else after the last, which also shows the file's style. */
function placeForDefinition(file: TextFile, parts: RankedPart[], task: Task): Part | undefined {
  if (!newDefinition(file, task) || !onlyAdds(task)) return undefined;
  const definitions = parts.filter((part) => definedName(file.lines[headOf(file.lines, part)] ?? ""));
  const owner = definitions.findLast((part) => declaresName(file.lines, part));
  const members = definitions.filter(
    ({ parents }) => owner && parents.at(-1) === file.lines[headOf(file.lines, owner)]?.trim(),
  );
  const isMember = /\b(?:method|getter)\b/i.test(task.text);
  const isClass = (part: Part) => /\bclass\b/.test(file.lines[headOf(file.lines, part)] ?? "");
  const fitting = definitions.filter((part) =>
    isMember ? part.parents.length > 0 || isClass(part) : part.parents.length === 0,
  );
  return members.at(-1) ?? owner ?? fitting.at(-1) ?? parts.at(-1);
}

function declaresName(lines: string[], part: RankedPart): boolean {
  const head = lines[headOf(lines, part)] ?? "";
  const name = !isImport(head) && declaredName(head);
  return part.terms.some(({ text, isName }) => text === name && (isName || definedName(head)));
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
