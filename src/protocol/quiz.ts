import { type Static, Type } from "@sinclair/typebox";
import { oneOf } from "./schema.ts";

export const DONT_KNOW = "I don't know";

/** A quiz as the user sees it before replying: shuffled, ending with DONT_KNOW, and without its answer. */
export const Quiz = Type.Object({
  kind: Type.Literal("quiz"),
  /** `predict` asks what some code will do; `check` asks about what has been taught. */
  purpose: oneOf("predict", "check"),
  question: Type.String(),
  options: Type.Array(Type.String()),
});
export type Quiz = Static<typeof Quiz>;

/** What the host reveals once the user has chosen. */
export const Grade = Type.Object({
  kind: Type.Literal("grade"),
  verdict: oneOf("right", "wrong", "unknown"),
  chosen: Type.String(),
  answer: Type.String(),
  explanation: Type.String(),
});
export type Grade = Static<typeof Grade>;

export const VERDICTS: Record<Grade["verdict"], string> = {
  right: "Right.",
  wrong: "Not quite.",
  unknown: "Here is the answer.",
};

/** What the user may type for each option. No label is ever the text of an option, with or without its quotes. */
export function labelsOf(options: string[]): string[] {
  const taken = new Set(options.map((option) => option.replace(/[\s"'`:“”‘’]/g, "").toUpperCase()));
  const letters = options.map((_, index) => String.fromCharCode(65 + index));
  const numbers = options.map((_, index) => String(index + 1));
  const free = [letters, numbers].find((labels) => !labels.some((label) => taken.has(label)));
  return free ?? numbers.map((number) => `#${number}`);
}
