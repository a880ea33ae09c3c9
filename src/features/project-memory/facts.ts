import { type Static, Type } from "@sinclair/typebox";
import type { Draft } from "../../workspace/draft.ts";
import { parseCitation } from "../specialists/citations.ts";
import { lookUp } from "../specialists/cited-lines.ts";

/** Every request carries the memory, so it grows by little at a time. */
const MAX_FACTS = 8;
const MAX_FACT_CHARS = 300;
/** Shorter words would be found in almost any message, so they count only as the whole of one. */
const MIN_QUOTE_BYTES = 8;
/** The auditor sees this much on each side of a quote, which may have left out a "never". */
const CONTEXT_CHARS = 200;
const MAX_QUOTE_WORDS = 100;

export const Proposals = Type.Object({
  facts: Type.Array(
    Type.Object({
      fact: Type.String({ minLength: 1, maxLength: MAX_FACT_CHARS }),
      source: Type.String({ description: "The user's exact words, or a file and line such as src/app.js:12" }),
    }),
    { maxItems: MAX_FACTS },
  ),
});
export type Proposals = Static<typeof Proposals>;

export const Verdicts = Type.Object({
  verdicts: Type.Array(
    Type.Object({ number: Type.Integer(), keep: Type.Boolean(), reason: Type.Optional(Type.String()) }),
  ),
});
export type Verdicts = Static<typeof Verdicts>;

export interface Fact {
  text: string;
  /** As the memory file gives it. */
  source: string;
  /** What the host found there, for the auditor. */
  evidence: string;
}

export interface Sorted {
  kept: Fact[];
  dropped: { text: string; reason: string }[];
}

/** Drops what needs no model to refute: a repeat word for word, a line that is not there, words the user never wrote. */
export async function screen(
  { facts }: Proposals,
  { draft, memory, said }: { draft: Draft; memory: string; said: string[] },
): Promise<Sorted> {
  const sorted: Sorted = { kept: [], dropped: [] };
  const known = new Set(memory.split("\n").map((line) => fold(line.replace(/ \((`.*`|the user)\)\s*$/, ""))));
  for (const { fact, source } of facts) {
    const text = fact.replace(/\s+/g, " ").trim();
    const backing = known.has(fold(text)) ? "already known" : await backingOf(source, draft, said);
    if (typeof backing === "string") sorted.dropped.push({ text, reason: backing });
    else {
      sorted.kept.push({ text, ...backing });
      known.add(fold(text));
    }
  }
  return sorted;
}

/** The auditor can only keep or drop. A fact that it passes over, or also votes against, is dropped. */
export function applyVerdicts(facts: Fact[], { verdicts }: Verdicts): Sorted {
  const sorted: Sorted = { kept: [], dropped: [] };
  for (const [index, fact] of facts.entries()) {
    const own = verdicts.filter(({ number }) => number === index + 1);
    const against = own.find(({ keep }) => !keep);
    if (own.length > 0 && !against) sorted.kept.push(fact);
    else sorted.dropped.push({ text: fact.text, reason: against ? against.reason || "refused" : "no verdict" });
  }
  return sorted;
}

export function memoryLine({ text, source }: Fact): string {
  return `- ${text} (${source})\n`;
}

/** A string says why the source does not hold. */
async function backingOf(source: string, draft: Draft, said: string[]): Promise<Omit<Fact, "text"> | string> {
  const citation = parseCitation(source.trim().replaceAll("`", ""));
  const found = citation && (await lookUp(citation, draft));
  if (citation && found && "excerpt" in found) {
    const lines = citation.last > citation.first ? `${citation.first}-${citation.last}` : citation.first;
    return { source: `\`${found.path}:${lines}\``, evidence: found.excerpt.trimEnd() };
  }
  const quote = wordsOf(source.replace(/^\W*(the )?user( said| wrote)?:/i, "")).slice(0, MAX_QUOTE_WORDS);
  const pattern = new RegExp(quote.join(String.raw`[^\p{L}\p{M}\p{N}]+`), "iu");
  const isShort = Buffer.byteLength(quote.join(" ")) < MIN_QUOTE_BYTES;
  for (const message of quote.length > 0 ? said.toReversed() : []) {
    const match = pattern.exec(message);
    if (!match || (isShort && wordsOf(message.replace(/^\s*\/remember/, "")).length > quote.length)) continue;
    const evidence = message.slice(
      Math.max(0, match.index - CONTEXT_CHARS),
      match.index + match[0].length + CONTEXT_CHARS,
    );
    return { source: "the user", evidence: evidence.toWellFormed() };
  }
  return isShort && quote.length > 0 && !citation ? "its source is too short to trace" : "its source was not found";
}

function wordsOf(text: string): string[] {
  return text.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
}

/** Leaves symbols in, since they tell C# from C++. */
function fold(text: string): string {
  return text
    .toLowerCase()
    .replace(/[\s`"'*]+/g, " ")
    .replace(/^ ?- |[.!。] ?$/g, "")
    .trim();
}
