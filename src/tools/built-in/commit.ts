import { Type } from "@sinclair/typebox";
import { passGates } from "../../publish/gates.ts";
import { publish, REVIEW, refuseConflicts } from "../../publish/publish.ts";
import { defineTool } from "../tool.ts";

export const commitTool = defineTool({
  name: "commit",
  description: "Publish the draft to the user's files (not a git commit), or drop it with discard.",
  parameters: Type.Object({ message: Type.String(), discard: Type.Optional(Type.Boolean()) }),
  effect: "control",
  timeoutMs: Number.POSITIVE_INFINITY,
  async run({ message, discard }, context) {
    const { draft, nameOf } = context;
    const next = `Go on with the task or, if it is done, call ${nameOf("finish")}.`;
    if (discard) {
      draft.discard();
      return { text: `The draft is discarded and the user's files are untouched. ${next}` };
    }
    // The gates ran before the review that the user has now answered.
    if (draft.changes.length > 0 && !context.recall(REVIEW)) {
      await refuseConflicts(context);
      await passGates(context);
    }
    const { text, attention } = await publish(context, { message });
    return {
      text: `${text || "The draft is empty, so nothing was committed."}\n${next}`,
      ...(attention && { attention }),
    };
  },
});
