import { compact } from "../agent/compaction.ts";
import { readPrompt } from "../agent/prompts.ts";
import { DrydockError } from "../protocol/errors.ts";
import type { MainAgent } from "./main-agent.ts";
import type { UserMessage } from "./messages.ts";
import { restoreDraft } from "./rewind.ts";
import { planResume } from "./run-plan.ts";
import { andThen, type ChatTask } from "./scheduler.ts";
import { reviewTask } from "./tasks/review.ts";
import { runTask } from "./tasks/run.ts";

type Command = { description: string; task(main: MainAgent, args: string, message: UserMessage): Promise<ChatTask> };

/** The slash commands of the chat itself. Features and the library add theirs. */
export const chatCommands: Record<string, Command> = {
  compact: { description: "Summarise the chat so far to free up context", task: compactTask },
  revise: { description: "Rework the last result, starting from the files as they are now", task: reviseTask },
  "restore-draft": { description: "Bring back the draft that was last rejected or discarded", task: restoreDraftTask },
};

async function compactTask(main: MainAgent, focus: string, { model }: UserMessage): Promise<ChatTask> {
  const { chat } = main;
  if (chat.state.conversation.requests.size > 0) {
    throw new DrydockError("chat.busy", "Answer the open request before you compact.");
  }
  const plan = await planResume(chat, { model });
  return {
    kind: "compact",
    async run(signal) {
      const compacted = await compact(await main.create(plan, signal), { kind: "asked", focus });
      if (!compacted) chat.emit({ type: "notice", text: "There is nothing to compact." });
    },
  };
}

async function reviseTask(main: MainAgent, instruction: string, message: UserMessage): Promise<ChatTask> {
  const { state, services } = main.chat;
  if (!state.run) throw new DrydockError("command.usage", "There is nothing to revise yet. Send a task first.");
  if (!instruction) throw new DrydockError("command.usage", "Say what to change: /revise <instruction>");
  const text = `${await readPrompt(services.options.installDir, "revise")}\n\n${instruction}`;
  return runTask(main, await services.library(), message, { text });
}

/** The draft comes back up for review, since a terminal has no other way to it. */
async function restoreDraftTask({ chat }: MainAgent): Promise<ChatTask> {
  const review = reviewTask(chat);
  return andThen({ ...review, begin: () => restoreDraft(chat) }, () => review.begin?.());
}
