import { randomUUID } from "node:crypto";
import type { ChatStore } from "../../chat/chat-store.ts";
import { messageEvent, type UserMessage } from "../../chat/messages.ts";
import { closeWaitingRun } from "../../chat/rewind.ts";
import { modelAccess, planRun } from "../../chat/run-plan.ts";
import type { ChatTask } from "../../chat/scheduler.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { SubtaskSpec } from "../subtasks/contract.ts";
import { contractOf } from "../subtasks/contract.ts";
import { jobsOf } from "../subtasks/job-controls.ts";

/** More than this cannot be compared side by side, and each one is paid for. */
const MAX_ENTRANTS = 6;
const USAGE = "/race [--models a,b] [--checks x,y] <task>";

const OPTION = /^\s*--(models|checks)[=\s]\s*(?:"([^"]*)"|((?:[^\s,]+,\s*)*[^\s,]+))/;

/** What follows `/race`: `--models` and `--checks`, each with a list (quoted if a name has spaces), then the task. */
export function parseRace(args: string): { task: string; models?: string[]; checks?: string[] } {
  const [whole, option, quoted, bare = ""] = OPTION.exec(args) ?? [];
  if (!whole || !option) return { task: args.trim() };
  return { [option]: (quoted ?? bare).split(/,\s*/).filter(Boolean), ...parseRace(args.slice(whole.length)) };
}

/** `/race` starts one background subtask for each model. Throws, with nothing journaled, if any cannot start. */
export async function raceTask(chat: ChatStore, args: string, message: UserMessage): Promise<ChatTask> {
  const { services } = chat;
  const settings = services.options.settings();
  const { task, models = settings.raceModels ?? [], checks: named } = parseRace(args);
  if (!task || task.startsWith("--")) throw new DrydockError("command.usage", `Say what to race on: ${USAGE}`);
  const refs = [...new Set(models.length > 0 ? models : await services.options.pickModels?.("Race which models?"))];
  if (refs.length < 2 || refs.length > MAX_ENTRANTS) {
    throw new DrydockError(
      "command.usage",
      `A race needs 2 to ${MAX_ENTRANTS} different models. Set drydock.raceModels, or name them: ${USAGE}`,
    );
  }
  if (message.attachments?.some(({ image }) => image)) {
    throw new DrydockError(
      "command.usage",
      "A race takes no attached images. Save the image in the project, and name its path.",
    );
  }
  const [library, checks, scheduler] = await Promise.all([
    services.library(),
    services.checks.load({ chat: chat.id }),
    jobsOf(chat).scheduler(),
  ]);
  const profile = library.profile(message.profile ?? "code");
  const plans = await Promise.all(
    refs.map((model) => planRun(services, library, { ...message, profile: profile.name, model })),
  );
  const [judge] = plans;
  if (!judge) throw new Error("A race has at least two entrants.");
  const usual = checks.gates.length > 0 ? checks.gates : checks.names;
  const contract = contractOf({ checks: named ?? usual }, profile, settings, checks);
  const text = `I am having other agents race on this task, so do not start on it yourself: ${task}`;
  const event = await messageEvent(chat, judge, message, { text });
  const attached = event.type === "user.message" ? (event.attachments ?? []) : [];
  const shared: Omit<SubtaskSpec, "model"> = {
    // One reviewer for all, if there is to be one.
    parent: {
      profile,
      library,
      model: judge.model,
      access: modelAccess(services, settings, chat.id),
      provided: [],
    },
    task: [task, ...attached.map(({ label, text }) => `[${label}]\n${text}`)].join("\n\n"),
    ...{ profile, contract, checks, background: true, race: randomUUID() },
  };
  return {
    kind: "race",
    begin() {
      closeWaitingRun(chat);
      chat.emit(event);
      chat.limitDraft(library, profile);
      for (const { model } of plans) scheduler.start({ ...shared, model });
    },
    // The entrants work in the background, so the chat is free again at once.
    run: async () => {},
  };
}
