import { Type } from "@sinclair/typebox";
import { discardDraft, publish } from "../../publish/publish.ts";
import { defineTool } from "../tool.ts";

export const commitTool = defineTool({
  name: "commit",
  label: { icon: "git-commit", doing: "Committing", done: "Committed", subject: ["message"], quiet: true },
  description: "Publish the draft to the user's files (not a git commit), or drop it with discard.",
  parameters: Type.Object({ message: Type.String(), discard: Type.Optional(Type.Boolean()) }),
  effect: "control",
  timeoutMs: Number.POSITIVE_INFINITY,
  async run({ message, discard }, context) {
    const { nameOf } = context;
    const next = `Go on with the task or, if it is done, call ${nameOf("finish")}.`;
    if (discard) {
      discardDraft(context);
      return { text: `The draft is discarded and the user's files are untouched. ${next}` };
    }
    const { text, attention } = await publish(context, { message, route: "commit" });
    return {
      text: `${text || "The draft is empty, so nothing was committed."}\n${next}`,
      ...(attention && { attention }),
    };
  },
});
