import { type Static, Type } from "@sinclair/typebox";

export const QuizArgs = Type.Object({
  kind: Type.Unsafe<"predict" | "check">({ type: "string", enum: ["predict", "check"] }),
  topic: Type.Optional(Type.String()),
  question: Type.String(),
  options: Type.Array(Type.String()),
  answer: Type.String(),
  explanation: Type.String(),
});
export type QuizArgs = Static<typeof QuizArgs>;

export const TopicsArgs = Type.Object({
  add: Type.Optional(Type.Array(Type.Object({ name: Type.String(), needs: Type.Optional(Type.Array(Type.String())) }))),
  remove: Type.Optional(Type.Array(Type.String())),
});
export type TopicsArgs = Static<typeof TopicsArgs>;
