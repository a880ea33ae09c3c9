import path from "node:path";
import type { RoleModel } from "../../agent/model-access.ts";
import type { ChatStore } from "../../chat/chat-store.ts";
import type { ParentAgent } from "../../chat/feature.ts";
import { isListed } from "../../library/profile-rules.ts";
import { type Ask, Suspended } from "../../protocol/ask.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Profile } from "../../protocol/profile.ts";
import { matchKnown } from "../../tools/repair/known-value.ts";
import type { ToolContext, ToolOutput } from "../../tools/tool.ts";
import type { Draft } from "../../workspace/draft.ts";
import { contractOf } from "./contract.ts";
import { type Delegation, delegatesOf } from "./delegation.ts";
import { outcomeOf } from "./reports.ts";
import type { SubtaskScheduler } from "./subtask-scheduler.ts";

const MAX_GLOB_CHARS = 4096;

/** Carries out a `delegate` call. Whatever can refuse it or suspend the run comes before anything starts. */
export async function delegate(
  args: Delegation,
  context: ToolContext,
  parent: ParentAgent,
  scheduler: SubtaskScheduler,
): Promise<ToolOutput> {
  const { task, background = false, acceptance = {} } = args;
  const { checks, signal, callId } = context;
  const { chat } = scheduler;
  if (!task.trim()) throw new DrydockError("subtask.empty", "The task is empty. Say all that the subagent must know.");
  const profile = profileFor(args.profile?.trim(), parent);
  const contract = contractOf(acceptance, profile, chat.services.options.settings(), checks);
  // Models fill optional lists with [], and mean nothing by it.
  const write = args.write?.length ? args.write.map((glob) => globOf(glob, context.draft)) : undefined;

  // In the order of the calls, so that they also start in that order.
  const subtask = await scheduler.admissions.run(async () => {
    const model = await modelFor(profile, parent, chat);
    for (const name of contract.checks)
      await checks.approve(name, { draft: context.draft, ask: askOnce(context, chat) });
    signal.throwIfAborted();
    return scheduler.start({ parent, task, profile, model, contract, checks, write, background, call: callId });
  });
  if (background) {
    const wait = context.toolbox.get("jobs") ? " To wait for it, call jobs with wait: true." : "";
    return {
      text: `Started job ${subtask.id}. Its result will reach you as a message, even after you end your turn.${wait}`,
    };
  }
  const abort = () => subtask.abort("aborted");
  if (signal.aborted) abort();
  signal.addEventListener("abort", abort);
  const job = await context.shield(subtask.outcome).finally(() => signal.removeEventListener("abort", abort));
  const text = outcomeOf(job, "The subtask");
  if (job.phase === "accepted") return { text };
  return { text, code: `subtask.${job.stopReason ?? (job.phase === "rejected" ? "failed" : job.phase)}` };
}

function profileFor(given: string | undefined, { profile: own, library }: ParentAgent): Profile {
  const names = delegatesOf(own, library).map(({ name }) => name);
  // A `code` that is broken is not among the names, and must fail rather than give way to another profile.
  const usual = isListed(own.delegates, "code") ? "code" : names[0];
  const profile = library.profile((given ? matchKnown(given, names) : usual) ?? given ?? "");
  if (names.includes(profile.name)) return profile;
  throw new DrydockError("subtask.profile", `You may not start ${profile.name}. Use one of: ${names.join(", ")}.`);
}

/** Takes the spellings that file tools take: absolute paths inside the workspace, and backslashes. */
function globOf(given: string, { workspace }: Draft): string {
  if (given.length > MAX_GLOB_CHARS)
    throw new DrydockError("subtask.write", "write takes paths or globs, not content.");
  return ((path.isAbsolute(given) ? workspace.relative(given) : undefined) ?? given).replaceAll("\\", "/");
}

async function modelFor(profile: Profile, parent: ParentAgent, chat: ChatStore): Promise<RoleModel> {
  const usual = await parent.access.forRole("subagent", parent.model);
  const client = profile.model ? await chat.services.models.open(profile.model) : usual.client;
  return { client, thinking: profile.thinking ?? usual.thinking };
}

/** Calls of one round that need the same approval wait on one card. */
function askOnce({ ask, callId }: ToolContext, { transcript }: ChatStore): Ask {
  return async (key, request) => {
    if (transcript.state.requests.some(({ id, call }) => call !== callId && id === `${call}/${key}`)) {
      throw new Suspended();
    }
    return ask(key, request);
  };
}
