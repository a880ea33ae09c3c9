import { Type } from "@sinclair/typebox";
import { DrydockError } from "../../protocol/errors.ts";
import { settleOwedGates } from "../../publish/gates.ts";
import { publishRound } from "../../publish/publish.ts";
import { defineTool } from "../tool.ts";

export const finishTool = defineTool({
  name: "finish",
  label: { icon: "check", doing: "Finishing", done: "Finished", quiet: true },
  description: "End the run with a summary for the user.",
  parameters: Type.Object({ summary: Type.String() }),
  effect: "control",
  timeoutMs: Number.POSITIVE_INFINITY,
  async run({ summary }, context) {
    const published = await publishRound(context);
    if (published?.attention) return { code: "commit.attention", text: published.text };
    if (context.run.hasUncommittedWork()) {
      const commit = context.nameOf("commit");
      throw new DrydockError(
        "draft.uncommitted",
        `The draft has changes that the user's files lack. Call ${commit} first, or ${commit} with discard to drop them.`,
      );
    }
    await settleOwedGates(context);
    return { text: "Finished.", end: { summary } };
  },
});
