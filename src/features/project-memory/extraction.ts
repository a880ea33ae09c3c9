import { DEFAULT_REPAIRS } from "../../agent/acceptance.ts";
import { readPrompt } from "../../agent/prompts.ts";
import type { ParentAgent } from "../../chat/feature.ts";
import { isSmallWindow } from "../../library/small-window.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { ChatEvent } from "../../protocol/events.ts";
import type { Profile } from "../../protocol/profile.ts";
import type { CheckSet } from "../../publish/checks/checks.ts";
import { elide, resultLimit } from "../../tools/spill.ts";
import type { SubtaskScheduler } from "../subtasks/subtask-scheduler.ts";
import { chatLog } from "./chat-log.ts";
import { applyVerdicts, type Fact, Proposals, type Sorted, screen, Verdicts } from "./facts.ts";

const MAX_TURNS = 12;

export interface Extraction {
  scheduler: SubtaskScheduler;
  parent: ParentAgent;
  checks: CheckSet;
  /** The part of the chat to draw on. */
  events: ChatEvent[];
  /** What the memory file holds now. */
  memory: string;
  signal: AbortSignal;
  /** One line for each stage. */
  log(line: string): void;
}

/** The facts that the extractor proposes and that the host and the auditor let through. Changes nothing. */
export async function extractFacts(extraction: Extraction): Promise<Fact[]> {
  const { scheduler, parent, events, memory, log } = extraction;
  const limit = resultLimit(parent.model.client.model.contextWindow);
  const { text: chat, said } = chatLog(events, limit);
  const brief = `Propose facts for this project's memory.\n<log>\n${chat}\n</log>`;
  const proposals = (await consult("extractor", brief, Proposals, extraction)) as Proposals;
  const screened = await screen(proposals, { draft: scheduler.chat.draft, memory, said });
  log(`the extractor proposed ${proposals.facts.length}, and ${screened.kept.length} went on.${losses(screened)}`);
  if (screened.kept.length === 0) return [];

  const list = screened.kept.map(
    ({ text, source, evidence }, index) => `${index + 1}. ${text}\nFrom ${source}:\n${evidence}`,
  );
  const task = `Audit the facts proposed for this project's memory.\n<facts>\n${list.join("\n\n")}\n</facts>\n<memory>\n${elide(memory, limit / 2)}\n</memory>`;
  const audited = applyVerdicts(screened.kept, (await consult("auditor", task, Verdicts, extraction)) as Verdicts);
  log(`the auditor kept ${audited.kept.length} of ${screened.kept.length}.${losses(audited)}`);
  return audited.kept;
}

/** Runs a read-only subtask, and returns its result, which fits the schema. */
async function consult(
  role: "extractor" | "auditor",
  task: string,
  schema: object,
  { scheduler, parent, checks, signal }: Extraction,
): Promise<unknown> {
  // A small model that can search does so until its turns are spent. The brief holds enough to go on.
  const allow = isSmallWindow(parent.model.client.model.contextWindow)
    ? []
    : ["list_files", "search_files", "read_file"];
  const profile: Profile = {
    name: `memory-${role}`,
    description: "",
    origin: "built-in",
    prompt: await readPrompt(scheduler.chat.services.options.installDir, `memory-${role}`),
    replacesPrompt: true,
    tools: { allow, deny: [], descriptions: {} },
    write: [],
    skills: [],
  };
  const contract = { schemas: [schema], checks: [], review: false, maxRepairs: DEFAULT_REPAIRS, maxTurns: MAX_TURNS };
  signal.throwIfAborted();
  const subtask = scheduler.start({ parent, task, profile, model: parent.model, contract, checks, background: false });
  const abort = () => subtask.abort("aborted");
  signal.addEventListener("abort", abort);
  const { phase, problems } = await subtask.outcome.finally(() => signal.removeEventListener("abort", abort));
  if (phase === "accepted") return subtask.result;
  throw new DrydockError("memory.failed", `The ${role} was ${phase}. ${problems[0]?.message ?? ""}`.trim());
}

function losses({ dropped }: Sorted): string {
  return dropped.map(({ text, reason }) => `\nDropped "${text}" (${elide(reason, 200)}).`).join("");
}
