import type { ChatStore } from "../../chat/chat-store.ts";
import type { Feature } from "../../chat/feature.ts";
import { logged } from "../../platform/log.ts";
import { offerInDraft, withdrawConflictingOffer, withdrawOffer } from "./offer.ts";

/** Builds on subtasks, and on the specialists' citations. */
export const projectMemory: Feature = {
  commands: {
    remember: {
      description: "Propose lasting facts from this chat for the project's memory",
      task: async (chat, _args, message) => (await import("./remember.ts")).rememberTask(chat, message),
    },
  },
  beforeRun(chat) {
    if (offerInDraft(chat) === "auto") withdrawOffer(chat, "You went on without the review.");
  },
  afterTask: withdrawConflictingOffer,
  async afterRun(chat) {
    if (!isWorthRemembering(chat)) return undefined;
    // The user did not ask for this, so a reason why it cannot start now is only logged.
    return (await import("./remember.ts")).rememberTask(chat).catch(logged("Starting to update the project's memory"));
  },
};

function isWorthRemembering({ services, state }: ChatStore): boolean {
  const justEnded = state.conversation.events.at(-1)?.type === "run.ended";
  const usedTools = state.run?.rounds.some(({ results }) => results.size > 0) ?? false;
  return services.options.settings().projectMemory === "auto" && justEnded && usedTools;
}
