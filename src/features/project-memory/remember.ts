import path from "node:path";
import type { ChatStore } from "../../chat/chat-store.ts";
import type { UserMessage } from "../../chat/messages.ts";
import { modelAccess, planRun, type RunPlan } from "../../chat/run-plan.ts";
import type { ChatTask } from "../../chat/scheduler.ts";
import { reviewTask } from "../../chat/tasks/review.ts";
import { decodeUserText } from "../../library/user-files.ts";
import { codeOf, DrydockError, messageOf } from "../../protocol/errors.ts";
import type { ChatEvent } from "../../protocol/events.ts";
import { type Lock, tryLock } from "../../storage/lock.ts";
import { jobsOf } from "../subtasks/job-controls.ts";
import { extractFacts } from "./extraction.ts";
import { memoryLine } from "./facts.ts";
import { MEMORY_FILE, MEMORY_TOPIC } from "./offer.ts";

const HEADING =
  "# Project memory\n\nFacts from earlier chats, each with its source. Where the code disagrees, trust the code.\n\n";

/**
 * Extracts facts: from the whole chat for a `/remember` message, and otherwise from the latest run. It ends in a review
 * of the memory file, or changes nothing. Throws, with nothing journaled, if it cannot start.
 */
export async function rememberTask(chat: ChatStore, message?: UserMessage): Promise<ChatTask> {
  const { services, transcript, state } = chat;
  refuseNow(chat);
  const { setup, seq = 0 } = state.run ?? {};
  const options = { model: message?.model, profile: message?.profile, thinking: message?.thinking };
  const plan = await planRun(services, await services.library(), options, setup, { resumed: true });
  // The lock is tried here for a refusal that journals nothing, and kept only once the task begins.
  await (await lockMemory(chat)).release();
  const runStart = state.conversation.events.findLastIndex((event) => event.type === "user.message" && event.seq < seq);
  let lock: Lock | undefined;
  return {
    kind: "remember",
    isAutomatic: !message,
    async begin() {
      lock = await lockMemory(chat);
      const text = "I had the host update the project's memory. There is nothing for you to do about it.";
      if (message) chat.emit({ type: "user.message", text, typed: message.text });
      transcript.live({ type: "live.activity", text: "Updating the project's memory" });
    },
    async run(signal) {
      const log = (line: string, code?: string) => chat.emit({ type: "notice", text: `Memory: ${line}`, code });
      const events = state.conversation.events.slice(message ? 0 : runStart);
      const drafted = await draftFacts(chat, plan, { events, signal, log }).catch((error: unknown) => {
        if (signal.aborted) log("stopped, and nothing was changed.");
        else log(`nothing was changed. ${messageOf(error)}`, codeOf(error) ?? "memory.failed");
      });
      await lock?.release();
      transcript.live({ type: "live.activity", text: undefined });
      if (!drafted) return;
      const review = reviewTask(chat, "Add to the project's memory");
      await review.begin?.();
      await review.run(signal);
    },
  };
}

async function lockMemory({ services }: ChatStore): Promise<Lock> {
  const lock = await tryLock(path.join(services.workspace.storageDir, "memory.lock"));
  if (lock) return lock;
  throw new DrydockError("memory.busy", "Another chat is updating the project's memory. Try again after it.");
}

function refuseNow(chat: ChatStore): void {
  const { services, state } = chat;
  if ((services.options.settings().projectMemory ?? "off") === "off") {
    throw new DrydockError("memory.off", 'Project memory is off. Set drydock.projectMemory to "manual" or "auto".');
  }
  if (state.conversation.requests.size > 0 || state.activeJobs.length > 0) {
    throw new DrydockError("chat.busy", "Answer the open request and let subtasks end, then send /remember again.");
  }
  // The review covers the whole draft, so rejecting the facts would throw other work away.
  if (chat.draft.changes.length > 0) {
    throw new DrydockError("draft.uncommitted", "Commit or discard the draft, then send /remember again.");
  }
}

/** Returns whether it put anything in the draft. */
async function draftFacts(
  chat: ChatStore,
  { settings, library, profile, model: main }: RunPlan,
  stage: { events: ChatEvent[]; signal: AbortSignal; log(line: string): void },
): Promise<boolean> {
  const { services } = chat;
  const { workspace, models } = services;
  const [first, second] = workspace.folders;
  const file = second ? `${first?.name}/${MEMORY_FILE}` : MEMORY_FILE;
  const access = modelAccess(services, settings, chat.id);
  const [scheduler, checks, model, bytes] = await Promise.all([
    jobsOf(chat).scheduler(),
    services.checks.load(),
    access.forRole("subagent", main),
    workspace.read(file),
  ]);
  const memory = bytes ? await decodeUserText(bytes) : "";
  // The agents may read only what the chat's profile may. The one write is the host's own.
  chat.limitDraft(library, profile);
  const parent = { profile, library, model, access, provided: [] };
  const facts = await extractFacts({ ...stage, scheduler, parent, checks, memory });
  stage.signal.throwIfAborted();
  if (facts.length === 0) return false;

  chat.limitDraft(library, { ...profile, read: undefined, write: undefined });
  const lead = !memory.trim() ? HEADING : memory.endsWith("\n") ? "" : "\n";
  await chat.draft.writeText(file, lead + models.redact(facts.map(memoryLine).join("")), { append: true });
  chat.emit({
    type: "note",
    topic: MEMORY_TOPIC,
    text: `The host has put new facts for ${file} in the draft, for the user to review.`,
  });
  stage.log(`${facts.length} offered for ${file}.`);
  return true;
}
