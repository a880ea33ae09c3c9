import { Type } from "@sinclair/typebox";
import { defineTool } from "../tool.ts";

export const planTool = defineTool({
  name: "plan",
  label: { icon: "checklist", doing: "Planning", done: "Planned", quiet: true },
  description: "Set the checklist that the user sees. Send the whole list each time that a step changes.",
  loadable: "show a checklist for a long task",
  parameters: Type.Object({
    steps: Type.Array(
      Type.Object({
        text: Type.String(),
        status: Type.Optional(
          Type.Unsafe<"todo" | "doing" | "done">({ type: "string", enum: ["todo", "doing", "done"] }),
        ),
      }),
      { maxItems: 50 },
    ),
  }),
  effect: "read",
  subagents: "if-named",
  async run({ steps }, { emit }) {
    emit({ type: "plan.changed", steps: steps.map(({ text, status = "todo" }) => ({ text, status })) });
    return { text: `${steps.filter(({ status }) => status === "done").length} of ${steps.length} steps are done.` };
  },
});
