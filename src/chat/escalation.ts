import type { Ending } from "../agent/ending.ts";
import type { ChatStore } from "./chat-store.ts";
import { planRun, type RunPlan } from "./run-plan.ts";

/** The ways in which a model gives up, as opposed to a failure of its provider. */
const GAVE_UP = ["gate.failed", "agent.stuck", "model.tool_call_required"];

/**
 * If the run's model has given up with a gate failing, and the `escalate` role names another, hands the run over to that
 * one, once. It gets the whole conversation, so it sees the draft's history and each failure.
 */
export async function escalate(chat: ChatStore, plan: RunPlan, ending: Ending): Promise<RunPlan | undefined> {
  const { state, services } = chat;
  const role = state.escalation(services.options.settings());
  const gaveUp = ending.status === "failed" && GAVE_UP.includes(ending.failure.code);
  if (!role || !gaveUp || state.gates.refusedTree === undefined) return undefined;
  // This comes first, so that a model which cannot be opened is not tried again at each Retry.
  chat.emit({ type: "run.escalated", model: role.model });
  const options = { model: role.model, thinking: role.thinking ?? plan.model.thinking };
  const next = await planRun(
    services,
    plan.library,
    options,
    { model: plan.model.client.ref, profile: plan.profile },
    { resumed: true },
  );
  chat.emit({
    type: "note",
    topic: "escalation",
    text: "Another model made the attempts above, and the gates still fail. You take over, with its draft as it left it. Find the cause in the latest failure, fix it without weakening the tests, and commit.",
    label: `The gates still fail, so ${role.model} takes over the draft.`,
  });
  return next;
}
