import { Type } from "@sinclair/typebox";
import { DrydockError } from "../../protocol/errors.ts";
import { passGates } from "../../publish/gates.ts";
import { type Published, publish } from "../../publish/publish.ts";
import { defineTool, type ToolContext } from "../tool.ts";

export const finishTool = defineTool({
  name: "finish",
  description: "End the run with a summary for the user.",
  parameters: Type.Object({ summary: Type.String() }),
  effect: "control",
  timeoutMs: Number.POSITIVE_INFINITY,
  async run({ summary }, context) {
    const published = await commitEachRound(context);
    if (published?.attention) return { code: "commit.attention", text: published.text };
    if (context.run.hasUncommittedWork()) {
      const commit = context.nameOf("commit");
      throw new DrydockError(
        "draft.uncommitted",
        `The draft has changes that the user's files lack. Call ${commit} first, or ${commit} with discard to drop them.`,
      );
    }
    await passSkippedGates(context);
    return { text: "Finished.", end: { summary } };
  },
});

/** In the `each-round` mode, commits what the round wrote. */
export async function commitEachRound(context: ToolContext): Promise<Published | undefined> {
  const { run, draft, roundFailed } = context;
  if (run.review !== "each-round" || roundFailed || !run.hasUncommittedWork()) return undefined;
  const [first, ...others] = draft.changes;
  return publish(context, {
    message: `Change ${first?.path}${others.length > 0 ? ` and ${others.length} more` : ""}`,
    implicit: true,
  });
}

/** Runs the gates if the run's last commit went without them: an implicit one, or one that the user altered. */
export async function passSkippedGates(context: ToolContext): Promise<void> {
  const results = context.run.lastCommitChecks();
  const fresh = results?.filter(({ status, stale, args }) => status === "passed" && !stale && !args?.length);
  const passed = (gate: string) =>
    fresh?.some(({ name, definition }) => name === gate && definition === context.checks.definitionOf(gate));
  if (results && !context.checks.gates.every(passed)) await passGates(context);
}
