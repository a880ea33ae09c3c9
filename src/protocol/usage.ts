import { type Static, Type } from "@sinclair/typebox";
import { nullable } from "./schema.ts";

/** Null is "not reported", which is not zero. Cost is in US dollars. */
export const Usage = Type.Object({
  input: nullable(Type.Number()),
  output: nullable(Type.Number()),
  cacheRead: nullable(Type.Number()),
  cacheWrite: nullable(Type.Number()),
  cost: nullable(Type.Number()),
  /** A sum that leaves out requests whose figures were not reported: a lower bound. */
  partial: Type.Optional(Type.Boolean()),
});
export type Usage = Static<typeof Usage>;

export const unknownUsage: Usage = { input: null, output: null, cacheRead: null, cacheWrite: null, cost: null };

/** Of a reply that took no request. It adds nothing to a sum, and does not make an unknown cost known. */
export const NO_USAGE: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cost: null };

const isNone = (usage: Usage) => contextTokens(usage) === 0 && !usage.cost;

export function addUsage(a: Usage | undefined, b: Usage): Usage {
  if (!a || isNone(a)) return b;
  if (isNone(b)) return a;
  const sum = (x: number | null, y: number | null) => (x === null && y === null ? null : (x ?? 0) + (y ?? 0));
  const uneven = (a.input === null) !== (b.input === null) || (a.cost === null) !== (b.cost === null);
  return {
    input: sum(a.input, b.input),
    output: sum(a.output, b.output),
    cacheRead: sum(a.cacheRead, b.cacheRead),
    cacheWrite: sum(a.cacheWrite, b.cacheWrite),
    cost: sum(a.cost, b.cost),
    ...(a.partial || b.partial || uneven ? { partial: true } : {}),
  };
}

/** The tokens that a request and its reply took up in the context window. */
export function contextTokens({ input, output, cacheRead, cacheWrite }: Usage): number | null {
  return input === null ? null : input + (output ?? 0) + (cacheRead ?? 0) + (cacheWrite ?? 0);
}
