import { Type } from "@sinclair/typebox";
import { reasonOf } from "../../protocol/ask.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { defineTool } from "../tool.ts";

export const askUserTool = defineTool({
  name: "ask_user",
  label: { icon: "question", doing: "Asking", done: "Asked", subject: ["question"], quiet: true },
  description: "Ask the user about a choice that the code cannot settle.",
  parameters: Type.Object({
    question: Type.String(),
    options: Type.Optional(Type.Array(Type.String())),
    multi_select: Type.Optional(Type.Boolean()),
  }),
  effect: "read",
  subagents: "if-named",
  async run({ question, options = [], multi_select }, { ask }) {
    if (!question.trim()) throw new DrydockError("arguments.invalid", "question is empty. Say what you need to know.");
    const distinct = [...new Set(options.filter((option) => option.trim()))];
    const answer = await ask("question", {
      kind: "question",
      question,
      ...(distinct.length > 0 && { options: distinct, multiSelect: multi_select }),
    });
    const text =
      answer.kind === "reply" ? `The user answered: ${answer.values.join("\n")}` : "The user did not answer.";
    // A commit or finish in the same round was written before the answer was known.
    return { text: text + reasonOf(answer), attention: true };
  },
});
