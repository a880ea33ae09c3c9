import { DEFAULT_REPAIRS, problemLines, workUntilAccepted } from "../../agent/acceptance.ts";
import type { Agent } from "../../agent/agent.ts";
import { type Ending, endingOf } from "../../agent/ending.ts";
import { runRounds } from "../../agent/loop.ts";
import { abandonRound } from "../../agent/requests.ts";
import { activateRules, noteUse } from "../../agent/rules.ts";
import { REPAIR_TOPIC } from "../../agent/run-state.ts";
import { refuseEndlessHandoffs, textOf } from "../../agent/stuck.ts";
import type { Expansion } from "../../library/commands.ts";
import type { Library } from "../../library/library.ts";
import { describeProblem } from "../../library/problems.ts";
import { absentTools } from "../../library/profile-rules.ts";
import type { Problem } from "../../protocol/checks.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { isDefaultProfile } from "../../protocol/profile.ts";
import type { Submission } from "../../publish/checks/check.ts";
import { elide, resultLimit } from "../../tools/spill.ts";
import type { ChatStore } from "../chat-store.ts";
import { escalate } from "../escalation.ts";
import type { MainAgent } from "../main-agent.ts";
import { messageEvent, profileFor, type UserMessage } from "../messages.ts";
import { receiptOf } from "../receipt.ts";
import { closeWaitingRun } from "../rewind.ts";
import { planResume, planRun, type RunOptions, type RunPlan } from "../run-plan.ts";
import type { ChatTask } from "../scheduler.ts";
import { tellUserChanges } from "../user-changes.ts";

const FAILURE_CHARS = 1500;

/** A new run of the main agent for a message. `expansion` is what its slash command stands for, if it has one. */
export async function runTask(
  main: MainAgent,
  library: Library,
  message: UserMessage,
  expansion: Expansion | undefined,
): Promise<ChatTask> {
  const { chat } = main;
  const options = { ...message, profile: profileFor(library, message, expansion) };
  const plan = await planRun(chat.services, library, options, chat.state.run?.setup);
  const event = await messageEvent(chat, plan, message, expansion);
  return {
    kind: "run",
    begin() {
      closeWaitingRun(chat);
      for (const feature of main.features) feature.beforeRun?.(chat);
      chat.emit(event);
      journalStart(chat, plan, false);
      if (expansion?.skill) noteUse(chat.transcript, "skill", expansion.skill);
    },
    run: (signal) => runToEnd(main, plan, signal, false),
  };
}

/** Goes on with the latest run: after an answer, a failure, Stop or a crash. */
export async function resumeTask(main: MainAgent, options: RunOptions): Promise<ChatTask> {
  const { chat } = main;
  const plan = await planResume(chat, options);
  let wasWaiting = false;
  return {
    kind: "run",
    begin() {
      wasWaiting = chat.state.run?.status === "waiting";
      journalStart(chat, plan, true);
    },
    run: (signal) => runToEnd(main, plan, signal, wasWaiting),
  };
}

function journalStart(chat: ChatStore, { model: { client, thinking }, profile }: RunPlan, resumed: boolean): void {
  const { contextWindow } = client.model;
  chat.emit({ type: "run.started", resumed, model: client.ref, thinking, contextWindow, profile });
}

async function runToEnd(main: MainAgent, plan: RunPlan, signal: AbortSignal, resumeRound: boolean): Promise<void> {
  const { chat } = main;
  const { state } = chat;
  const ending = await runProfile(main, plan, signal, resumeRound).catch((error) => endingOf(error, signal));
  if (ending.status !== "waiting") abandonRound(chat.transcript, "interrupted");
  await main.log.flush();
  const receipt = ending.status === "waiting" ? undefined : await receiptOf(chat, state.run?.seq ?? 0, signal);
  chat.emit({
    type: "run.ended",
    status: ending.status,
    ...(ending.status === "completed" && { summary: ending.summary }),
    ...(ending.status === "failed" && { failure: ending.failure }),
    commits: (state.run?.commits ?? []).filter((id) => state.commits.get(id)?.commit.state !== "undone"),
    ...(receipt && { receipt }),
  });
}

/** Runs the agent under one profile, and then under the next if it hands the run over, or with a stronger model. */
async function runProfile(main: MainAgent, plan: RunPlan, signal: AbortSignal, resumeRound: boolean): Promise<Ending> {
  const { chat } = main;
  const agent = await main.create(plan, signal, await main.providedTools(plan, signal));
  agent.access.log?.mark(`Run ${chat.state.run?.seq} on ${plan.model.client.ref}`);
  if (!resumeRound || !chat.state.conversation.round) await brief(main, agent, plan);
  const ending = await runUntilAccepted(main, agent, plan, resumeRound);
  const isDefault = isDefaultProfile(plan.profile.name) && plan.library.profile("code").origin === "built-in";
  const standIn = isDefault && agent.hooks.map((hook) => hook.takeOver?.(agent, ending)).find(Boolean);
  if (standIn) {
    const next = { ...plan, profile: { ...plan.library.profile(standIn), standsIn: true } };
    journalStart(chat, next, true);
    return runProfile(main, next, signal, false);
  }
  const stronger = await escalate(chat, plan, ending);
  if (stronger) {
    journalStart(chat, stronger, true);
    return runProfile(main, stronger, signal, false);
  }
  if (ending.status !== "completed" || !ending.handoff) return ending;

  refuseEndlessHandoffs(chat.state.run);
  const { name, model = plan.model.client.ref, thinking = plan.model.thinking } = plan.library.profile(ending.handoff);
  const next = await planRun(chat.services, plan.library, { profile: name, model, thinking });
  journalStart(chat, next, true);
  chat.emit({ type: "notice", text: `Handed over to the ${name} profile.` });
  return runProfile(main, next, signal, false);
}

/** Tells the model and the user what each must know as a run begins. */
async function brief(main: MainAgent, agent: Agent, { library, profile }: RunPlan): Promise<void> {
  const { chat } = main;
  for (const rule of agent.systemRules) noteUse(chat.transcript, "rule", rule);
  const absent = absentTools(profile, agent.toolbox.existing);
  if (absent.length > 0) {
    main.notifyOnce(`The ${profile.name} profile names tools that are absent now: ${absent.join(", ")}.`);
  }
  for (const problem of [...library.problems, ...agent.checks().problems]) main.notifyOnce(describeProblem(problem));
  await chat.syncCommits();
  await tellUserChanges(chat, agent);
  const text = chat.state.conversation.events.findLast((event) => event.type === "user.message")?.text ?? "";
  await activateRules(chat.transcript, library, { text });
}

/** The host's own rules in a profile's `acceptance.checks` judge the answer with which the agent ends. */
async function runUntilAccepted(main: MainAgent, agent: Agent, plan: RunPlan, resumeRound: boolean): Promise<Ending> {
  const { state } = main.chat;
  const { checks = [], max_repairs: maxRepairs = DEFAULT_REPAIRS } = plan.profile.acceptance ?? {};
  const rules = checks.filter((name) => !agent.checks().names.includes(name));
  const list = (problems: Problem[], limit: number) => elide(problemLines(problems).join("\n"), limit);
  let ending: Ending = { status: "cancelled" };
  await workUntilAccepted({
    maxRepairs,
    repairs: () => state.run?.attempt.repairs ?? 0,
    async attempt(feedback) {
      ending = await runRounds(agent, { resumeRound: resumeRound && !feedback });
      if (ending.status !== "completed" || rules.length === 0 || state.gates.overridden) return [];
      return applyRules(
        agent,
        rules,
        main.submission(plan, `${textOf(state.conversation.round)}\n${ending.summary ?? ""}`),
      );
    },
    sendBack(problems, repair) {
      const text = `The host's checks did not accept this:\n${list(problems, resultLimit(agent.contextWindow))}\nFix these problems, then give your whole answer again.`;
      const label = `That did not pass ${rules.join(", ")}, and went back for repair ${repair} of ${maxRepairs}.`;
      agent.emit({ type: "note", topic: REPAIR_TOPIC, text, label });
      return text;
    },
    giveUp(problems) {
      const lead = "The result did not pass the host's checks, and no repairs are left. Retry to allow more.";
      return new DrydockError("acceptance.failed", `${lead}\n${list(problems, FAILURE_CHARS)}`);
    },
  });
  return ending;
}

async function applyRules(agent: Agent, rules: string[], submission: Submission): Promise<Problem[]> {
  const options = { draft: agent.draft, submission, signal: agent.signal, ask: agent.requests().ask };
  const problems: Problem[] = [];
  for (const name of rules) {
    const { result, text, problems: found } = await agent.checks().run(name, options);
    if (result.status === "error" || result.status === "unverified") throw new DrydockError("acceptance.error", text);
    problems.push(...found);
  }
  return problems;
}
