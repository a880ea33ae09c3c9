import path from "node:path";
import { extractFacts } from "../agent/memory/extraction.ts";
import { memoryLine } from "../agent/memory/facts.ts";
import { decodeUserText } from "../library/user-files.ts";
import type { Item } from "../protocol/chat-state.ts";
import { codeOf, DrydockError, messageOf } from "../protocol/errors.ts";
import { tryLock } from "../storage/lock.ts";
import type { Activity } from "./activity.ts";
import type { ChatJobs } from "./chat-jobs.ts";
import type { ChatRecord } from "./chat-record.ts";
import { reviewDraft } from "./draft-review.ts";
import { MEMORY_TOPIC } from "./memory-offer.ts";
import type { UserMessage } from "./messages.ts";
import { modelAccess, planRun, type RunPlan } from "./run-plan.ts";
import type { Services } from "./services.ts";

const MEMORY_FILE = ".drydock/rules/memory.md";
const HEADING =
  "# Project memory\n\nFacts from earlier chats, each with its source. Where the code disagrees, trust the code.\n\n";

interface Parts {
  services: Services;
  record: ChatRecord;
  jobs: ChatJobs;
  activity: Activity;
}

/**
 * Starts an extraction: over the whole chat for a `/remember` message, and else over the latest run. It ends in a review
 * of the memory file, or changes nothing. Throws, with nothing journaled, if it cannot start.
 */
export async function remember(parts: Parts, message?: UserMessage): Promise<void> {
  const { services, record, activity } = parts;
  const { transcript } = record;
  refuseNow(parts);
  const { run, items } = transcript.state;
  const options = { model: message?.model, profile: message?.profile, thinking: message?.thinking };
  const plan = await planRun(services, await services.library(), options, { model: run?.model, stored: run?.profile });
  const lock = await tryLock(path.join(services.workspace.storageDir, "memory.lock"));
  if (!lock)
    throw new DrydockError("memory.busy", "Another chat is updating the project's memory. Try again after it.");

  const start = items.findLastIndex(({ kind, seq }) => kind === "user" && seq < (transcript.ledger.run?.seq ?? 0));
  const begin = () => {
    const text = "I had the host update the project's memory. There is nothing for you to do about it.";
    if (message) transcript.emit({ type: "user.message", text, typed: message.text });
    transcript.live({ type: "live.activity", text: "Updating the project's memory" });
  };
  const work = async (signal: AbortSignal) => {
    const log = (line: string, code?: string) => transcript.emit({ type: "notice", text: `Memory: ${line}`, code });
    let drafted = false;
    try {
      drafted = await draftFacts(parts, plan, {
        items: transcript.state.items.slice(message ? 0 : start),
        signal,
        log,
      });
    } catch (error) {
      if (signal.aborted) log("stopped, and nothing was changed.");
      else log(`nothing was changed. ${messageOf(error)}`, codeOf(error) ?? "memory.failed");
    }
    await lock.release();
    transcript.live({ type: "live.activity", text: undefined });
    if (drafted) await reviewDraft(services, record, signal, "Add to the project's memory");
  };
  await activity.launch(begin, work, !message).catch(async (error) => {
    await lock.release();
    throw error;
  });
}

function refuseNow({ services, record }: Parts): void {
  if ((services.options.settings().projectMemory ?? "off") === "off") {
    throw new DrydockError("memory.off", 'Project memory is off. Set drydock.projectMemory to "manual" or "auto".');
  }
  const { requests, jobs } = record.transcript.state;
  if (requests.length > 0 || jobs.length > 0) {
    throw new DrydockError("chat.busy", "Answer the open request and let subtasks end, then send /remember again.");
  }
  // The review covers the whole draft, so rejecting the facts would throw other work away.
  if (record.draft.changes.length > 0) {
    throw new DrydockError("draft.uncommitted", "Commit or discard the draft, then send /remember again.");
  }
}

/** Returns whether it put anything in the draft. */
async function draftFacts(
  { services, record, jobs }: Parts,
  { settings, library, profile, model: main }: RunPlan,
  stage: { items: Item[]; signal: AbortSignal; log(line: string): void },
): Promise<boolean> {
  const { workspace, models } = services;
  const [first, second] = workspace.folders;
  const file = second ? `${first?.name}/${MEMORY_FILE}` : MEMORY_FILE;
  const access = modelAccess(services, settings, record.folder.id);
  const [board, checks, model, bytes] = await Promise.all([
    jobs.board(),
    services.checks.load(),
    access.forRole("subagent", main),
    workspace.read(file),
  ]);
  const memory = bytes ? await decodeUserText(bytes) : "";
  // The agents may read only what the chat's profile may. The one write is the host's own.
  record.limitDraft(library, profile);
  const parent = { profile, library, model, access, provided: [] };
  const facts = await extractFacts({ ...stage, board, parent, checks, memory });
  stage.signal.throwIfAborted();
  if (facts.length === 0) return false;

  record.limitDraft(library, { ...profile, read: undefined, write: undefined });
  const lead = !memory.trim() ? HEADING : memory.endsWith("\n") ? "" : "\n";
  await record.draft.writeText(file, lead + models.redact(facts.map(memoryLine).join("")), { append: true });
  record.transcript.emit({
    type: "note",
    topic: MEMORY_TOPIC,
    text: `The host has put new facts for ${file} in the draft, for the user to review.`,
  });
  stage.log(`${facts.length} offered for ${file}.`);
  return true;
}
