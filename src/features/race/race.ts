import { randomUUID } from "node:crypto";
import type { ChatStore } from "../../chat/chat-store.ts";
import { messageEvent, type UserMessage } from "../../chat/messages.ts";
import { closeWaitingRun } from "../../chat/rewind.ts";
import { modelAccess, planRun } from "../../chat/run-plan.ts";
import type { ChatTask } from "../../chat/scheduler.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Job } from "../../protocol/jobs.ts";
import type { SubtaskSpec } from "../subtasks/contract.ts";
import { contractOf } from "../subtasks/contract.ts";
import { jobsOf } from "../subtasks/job-controls.ts";
import { reviewBestTry } from "./best-try.ts";

/** More than this cannot be compared side by side, and each one is paid for. */
const MAX_ENTRANTS = 6;
/** A try stands for a whole run, which takes more turns than a subtask's errand. */
const TRY_TURNS = 60;
const USAGE = "/race [--tries N] [--models a,b] [--checks x,y] <task>";

const OPTION = /^\s*--(models|checks|tries)[=\s]\s*(?:"([^"]*)"|((?:[^\s,]+,\s*)*[^\s,]+))/;

/** What follows `/race`: options, each with a list (quoted if a name has spaces), then the task. */
export function parseRace(args: string): { task: string; models?: string[]; checks?: string[]; tries?: string[] } {
  const [whole, option, quoted, bare = ""] = OPTION.exec(args) ?? [];
  if (!whole || !option) return { task: args.trim() };
  return { [option]: (quoted ?? bare).split(/,\s*/).filter(Boolean), ...parseRace(args.slice(whole.length)) };
}

/**
 * `/race` starts one background subtask for each model, and the user keeps one. With `--tries`, the checks choose.
 * Throws, with nothing journaled, if any cannot start.
 */
export async function raceTask(chat: ChatStore, args: string, message: UserMessage): Promise<ChatTask> {
  const { services } = chat;
  const settings = services.options.settings();
  const { task, models, checks: named, tries } = parseRace(args);
  if (!task || task.startsWith("--")) throw new DrydockError("command.usage", `Say what to race on: ${USAGE}`);
  const refs = tries ? dealTries(tries.join(), models ?? [message.model]) : await rivalModels(chat, models);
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
    refs.map((model) =>
      planRun(services, library, { ...message, profile: profile.name, model }, chat.state.run?.setup),
    ),
  );
  const [judge] = plans;
  if (!judge) throw new Error("A race has at least two entrants.");
  const usual = checks.gates.length > 0 ? checks.gates : checks.names;
  const contract = contractOf(
    { checks: named ?? usual, ...(tries && { max_turns: TRY_TURNS }) },
    profile,
    settings,
    checks,
  );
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
  let outcomes: Promise<Job>[] = [];
  return {
    kind: "race",
    begin() {
      closeWaitingRun(chat);
      chat.emit(event);
      chat.limitDraft(library, profile);
      outcomes = plans.map(({ model }) => scheduler.start({ ...shared, model }).outcome);
    },
    async run(signal) {
      // Where the user chooses, the entrants work in the background, and the chat is free again at once.
      if (!tries) return;
      const jobs = await Promise.all(outcomes);
      if (!signal.aborted) await reviewBestTry(chat, jobs, shared.task, signal);
    },
  };
}

async function rivalModels({ services: { options } }: ChatStore, named?: string[]): Promise<string[]> {
  const models = named ?? options.settings().raceModels ?? [];
  const refs = [...new Set(models.length > 0 ? models : await options.pickModels?.("Race which models?"))];
  if (refs.length >= 2 && refs.length <= MAX_ENTRANTS) return refs;
  throw new DrydockError(
    "command.usage",
    `A race needs 2 to ${MAX_ENTRANTS} different models, or --tries. Set drydock.raceModels, or name them: ${USAGE}`,
  );
}

/** The models take the tries in turn. Undefined stands for the model that a run would take. */
function dealTries(given: string, models: (string | undefined)[]): (string | undefined)[] {
  const [count, least] = [/^\d+$/.test(given) ? Number(given) : 0, Math.max(2, models.length)];
  if (count < least || count > MAX_ENTRANTS) {
    const message = `--tries is "${given}". Give a whole number from 2 to ${MAX_ENTRANTS}, with at least one try for each model.`;
    throw new DrydockError("command.usage", message);
  }
  return Array.from({ length: count }, (_, index) => models[index % models.length]);
}
