import { approve } from "../../protocol/ask.ts";
import type { Approvals } from "../../storage/approvals.ts";
import type { ToolContext } from "../tool.ts";

interface OutsideCall {
  /** Whose tool it is, for the card's title. */
  owner: string;
  tool: string;
  args: unknown;
  /** The kind of its stored approvals. */
  kind: string;
  /** The approval of this one tool. */
  rule: { value: string; label: string };
  /** The approval of all the owner's tools, where that is offered. */
  wider?: { value: string; label: string; button: string };
}

/** Asks before a call that acts outside the draft, unless the user has allowed it for good. */
export async function approveCall(call: OutsideCall, approvals: Approvals, context: ToolContext): Promise<void> {
  const { owner, tool, args, kind, rule, wider } = call;
  const isStored = async () =>
    (await approvals.has(kind, rule.value)) || (wider && (await approvals.has(kind, wider.value)));
  // An answer stands, even if a rule has been added since the question was put.
  if (!context.recall(rule.value) && (await isStored())) return;
  const choice = await approve(context.ask, rule.value, {
    kind: "approval",
    topic: "tool",
    title: `Call this tool of ${owner}?`,
    subject: `${tool} ${JSON.stringify(args, null, 2)}`,
    note: "It acts outside the draft, so Undo cannot take back what it does.",
    choices: [
      { id: "once", label: "Allow" },
      { id: "always", label: "Always allow this tool" },
      ...(wider ? [{ id: "server", label: wider.button }] : []),
    ],
  });
  const chosen = choice === "always" ? rule : choice === "server" && wider;
  if (chosen) await approvals.add(kind, chosen.value, chosen.label);
}
