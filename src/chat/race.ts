import { randomUUID } from "node:crypto";
import { contractOf } from "../agent/subtasks/contract.ts";
import type { Order } from "../agent/subtasks/job-host.ts";
import { DrydockError } from "../protocol/errors.ts";
import type { ChatJobs } from "./chat-jobs.ts";
import type { ChatRecord } from "./chat-record.ts";
import { messageEvent, type UserMessage } from "./messages.ts";
import { parseRace } from "./race-arguments.ts";
import { closeWaitingRun } from "./rewind.ts";
import { modelAccess, planRun } from "./run-plan.ts";
import type { Services } from "./services.ts";

/** More than this cannot be compared side by side, and each one is paid for. */
const MAX_ENTRANTS = 6;
const USAGE = "/race [--models a,b] [--checks x,y] <task>";

/** Starts `/race`: one background subtask for each model. Throws, with nothing journaled, if any cannot start. */
export async function startRace(
  services: Services,
  record: ChatRecord,
  jobs: ChatJobs,
  message: UserMessage,
  args: string,
): Promise<void> {
  const settings = services.options.settings();
  const { task, models = settings.raceModels ?? [], checks: named } = parseRace(args);
  const refs = [...new Set(models)];
  if (!task || task.startsWith("--")) throw new DrydockError("command.usage", `Say what to race on: ${USAGE}`);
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
  const [library, checks, board] = await Promise.all([services.library(), services.checks.load(), jobs.board()]);
  const profile = library.profile(message.profile ?? "code");
  const plans = await Promise.all(
    refs.map((model) => planRun(services, library, { ...message, profile: profile.name, model })),
  );
  const [judge] = plans;
  if (!judge) return;
  const usual = checks.gates.length > 0 ? checks.gates : checks.names;
  const contract = contractOf({ checks: named ?? usual }, profile, settings, checks);
  const text = `I am having other agents race on this task, so do not start on it yourself: ${task}`;
  const event = await messageEvent(record, judge, message, { text });
  const attached = event.type === "user.message" ? (event.attachments ?? []) : [];
  const shared: Omit<Order, "model"> = {
    // One reviewer for all, if there is to be one.
    parent: {
      profile,
      library,
      model: judge.model,
      access: modelAccess(services, settings, record.folder.id),
      provided: [],
    },
    task: [task, ...attached.map(({ label, text }) => `[${label}]\n${text}`)].join("\n\n"),
    ...{ profile, contract, checks, background: true, race: randomUUID() },
  };
  await record.hold(() => {
    closeWaitingRun(record);
    record.transcript.emit(event);
    record.limitDraft(library, profile);
    for (const { model } of plans) board.start({ ...shared, model });
  });
}
