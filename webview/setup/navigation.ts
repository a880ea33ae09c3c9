import { act, call, showTrouble } from "../bridge.ts";
import { compose, sendTyped } from "../composer/sending.ts";
import { current, raise, shownProfile, update } from "../store.ts";

/** The model that stopped the chat, if one did: it refused the message that is in the input, or failed the last run. */
function failedModel(): string | undefined {
  const state = current();
  const { chat, setup, awaitsModel, text } = state;
  if (awaitsModel && text.trim()) {
    return setup?.profiles.find(({ name }) => name === shownProfile(state))?.model ?? setup?.model ?? "";
  }
  const last = chat.items.findLast(({ kind }) => kind === "end" || kind === "user");
  const failed = chat.run?.status === "failed" && last?.kind === "end" && last.failure?.code.startsWith("model.");
  return failed ? chat.run?.model : undefined;
}

export function openSetup(connection?: string): void {
  update({ page: "models", connection, trouble: undefined });
}

/** Opens the form of the connection that failed, which under a profile need not be the chosen model's. */
export function openFailedConnection(): void {
  openSetup((failedModel() ?? current().setup?.model)?.split("/")[0]);
}

export async function selectModel(): Promise<void> {
  if (await call("selectModel", {}).catch(showTrouble)) await goOn();
}

/** After a fix, takes up what a model had stopped. With a `connection`, only if the failure was that one's. */
export async function goOn(connection?: string): Promise<void> {
  const model = failedModel();
  compose({});
  if (model === undefined || (connection && !model.startsWith(`${connection}/`))) return;
  if (current().awaitsModel && current().text.trim()) return sendTyped("queue");
  raise("showLatest");
  await act("resume", {});
}
