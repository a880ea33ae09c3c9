import { type Static, Type } from "@sinclair/typebox";
import { lookUp, parseCitation } from "../../tools/specialists/cited-lines.ts";
import type { Draft } from "../../workspace/draft.ts";

/** Every request carries the memory, so it grows by little at a time. */
const MAX_FACTS = 8;
const MAX_FACT_CHARS = 300;
/** Shorter words would be found in almost any message. */
const MIN_QUOTE_CHARS = 8;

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
  const quote = fold(source.replace(/^\W*(the )?user( said| wrote)?:/i, ""));
  if (quote.length >= MIN_QUOTE_CHARS && said.some((message) => fold(message).includes(quote))) {
    return { source: "the user", evidence: source };
  }
  return "its source was not found";
}

function fold(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim();
}
