import path from "node:path";
import type { AgentSetup } from "../agent/agent-setup.ts";
import { concludeMain } from "../agent/conclude-main.ts";
import { type Ending, endingOf } from "../agent/ending.ts";
import { activateRules, noteUse } from "../agent/library-use.ts";
import { concludeAccepted, withProfileGates } from "../agent/profile-acceptance.ts";
import { systemPrompt } from "../agent/prompts.ts";
import { abandonRound, journaledRequests } from "../agent/requests.ts";
import { runRounds } from "../agent/runner.ts";
import { sealing } from "../agent/sealing.ts";
import { refuseOverspending } from "../agent/spending.ts";
import { describeProblem } from "../library/problems.ts";
import { absentTools } from "../library/profile-rules.ts";
import { fitToWindow } from "../library/small-window.ts";
import { ProviderLog } from "../models/provider-log.ts";
import { Suspended } from "../protocol/ask.ts";
import { messageOf } from "../protocol/errors.ts";
import { handoffTool } from "../tools/built-in/handoff.ts";
import { BUILT_IN, Toolbox, type ToolSource, wantsTools } from "../tools/toolbox.ts";
import { callHost } from "./call-host.ts";
import type { ChatJobs } from "./chat-jobs.ts";
import type { ChatRecord } from "./chat-record.ts";
import { modelAccess, planRun, type RunPlan } from "./run-plan.ts";
import type { Services } from "./services.ts";
import { tellUserChanges } from "./user-changes.ts";

/** Runs a chat's main agent, from `run.started` to `run.ended`. */
export class MainRun {
  /** A run keeps the tools that it started with, also while it waits for the user. */
  private provided?: { run: number; profile: string; sources: ToolSource[] };
  private readonly log: ProviderLog;

  constructor(
    private readonly services: Services,
    private readonly record: ChatRecord,
    private readonly jobs: ChatJobs,
    /** Adds the messages that have come in during the last round. */
    private readonly steer: (plan: RunPlan) => Promise<void>,
  ) {
    this.log = new ProviderLog(path.join(record.folder.dir, "provider.jsonl"), (text) => services.models.redact(text));
  }

  start({ model, profile }: RunPlan, resumed: boolean): void {
    const { ref, model: facts } = model.client;
    const { contextWindow } = facts;
    this.record.transcript.emit({
      type: "run.started",
      resumed,
      model: ref,
      thinking: model.thinking,
      contextWindow,
      profile,
    });
  }

  /** Goes on from `start`. With `takeUp`, the run was waiting for an answer, which the journal now has. */
  async drive(plan: RunPlan, signal: AbortSignal, takeUp: boolean): Promise<void> {
    const { transcript } = this.record;
    const ending = await this.rounds(plan, signal, takeUp).catch((error) => endingOf(error, signal));
    if (ending.status !== "waiting") abandonRound(transcript, "interrupted");
    await this.log.flush();
    const undone = (id: string) =>
      transcript.state.items.some(
        (item) => item.kind === "commit" && item.commit.id === id && item.commit.state === "undone",
      );
    transcript.emit({
      type: "run.ended",
      status: ending.status,
      ...(ending.status === "completed" && { summary: ending.summary }),
      ...(ending.status === "failed" && { failure: ending.failure }),
      commits: (transcript.ledger.run?.commits ?? []).filter((id) => !undone(id)),
    });
  }

  /** The agent as a plan describes it, with the tools that need no provider unless `sources` are given. */
  async setUp(
    plan: RunPlan,
    signal: AbortSignal,
    sources: ToolSource[] = [],
  ): Promise<AgentSetup & { rules: string[] }> {
    const { services, record } = this;
    const { transcript } = record;
    const { library, profile, model, settings } = plan;
    const { installDir, repair = true } = services.options;
    const { contextWindow } = model.client.model;
    const access = modelAccess(services, settings, record.folder.id, settings.logProviderEvents ? this.log : undefined);
    const tools = [
      ...services.tools,
      ...this.jobs.tools({ profile, library, model, access, provided: sources }),
      handoffTool(library, () => transcript.state.jobs.some(({ race }) => !race)),
    ];
    const toolbox = new Toolbox([{ source: BUILT_IN, tools }, ...sources], fitToWindow(profile, contextWindow));
    const [checks, prompt] = await Promise.all([
      services.checks.load(),
      systemPrompt({ installDir, folders: services.workspace.folders, library, profile, toolbox, contextWindow }),
    ]);
    const plain = callHost(services, record, { library, profile, toolbox, checks, contextWindow, signal });
    const host = sealing(withProfileGates(plain, transcript, model), transcript);
    return {
      name: "main",
      transcript,
      model,
      access,
      system: prompt.text,
      rules: prompt.rules,
      host,
      installDir,
      repair,
      beforeRequest: async () => {
        refuseOverspending(services.options.settings(), transcript.state.run?.usage);
        await this.jobs.deliver();
        await this.steer(plan);
      },
      conclude: concludeAccepted(concludeMain(host), { host, transcript, model }),
    };
  }

  private async rounds(plan: RunPlan, signal: AbortSignal, takeUp: boolean): Promise<Ending> {
    const { services, record } = this;
    const { transcript } = record;
    const agent = await this.setUp(plan, signal, await this.providedTools(plan, signal));
    agent.access.log?.mark(`Run ${transcript.ledger.run?.seq} on ${plan.model.client.ref}`);
    if (!takeUp || !transcript.ledger.round) await this.brief(agent, plan);
    const ending = await runRounds(agent, { takeUp });

    const results = [...(transcript.ledger.round?.results.values() ?? [])];
    const handoff = ending.status === "completed" && results.find((result) => result.handoff)?.handoff;
    if (!handoff) return ending;
    const model = plan.library.profile(handoff).model ?? plan.model.client.ref;
    const next = await planRun(services, plan.library, { profile: handoff, model });
    this.start(next, true);
    transcript.emit({ type: "notice", text: `Handed over to the ${next.profile.name} profile.` });
    return this.rounds(next, signal, false);
  }

  /** Tells the model and the user what each must know as a run begins. */
  private async brief({ host, rules }: AgentSetup & { rules: string[] }, { library, profile }: RunPlan): Promise<void> {
    const { transcript } = this.record;
    for (const rule of rules) noteUse(transcript, "rule", rule);
    const absent = absentTools(profile, host.toolbox.existing);
    if (absent.length > 0)
      this.notify(`The ${profile.name} profile names tools that are absent now: ${absent.join(", ")}.`);
    for (const problem of [...library.problems, ...host.checks().problems]) this.notify(describeProblem(problem));
    await this.record.syncCommits();
    await tellUserChanges(this.record, host);
    const text = transcript.current.findLast((event) => event.type === "user.message")?.text ?? "";
    await activateRules(transcript, library, { text });
  }

  private async providedTools({ profile, library }: RunPlan, signal: AbortSignal): Promise<ToolSource[]> {
    const { transcript } = this.record;
    const run = transcript.ledger.run?.seq ?? 0;
    if (this.provided?.run === run && this.provided.profile === profile.name) return this.provided.sources;
    const { autoAnswer } = this.services.options;
    const { ask } = journaledRequests(transcript, { scope: () => `run@${run}`, autoAnswer });
    const wants = (prefix: string) => wantsTools(profile, library.profiles, prefix);
    const sources: ToolSource[] = [];
    for (const provider of this.services.providers) {
      try {
        const tools = await provider.tools({ signal, ask, wants, notify: (text) => this.notify(text) });
        sources.push({ source: provider.source, tools });
      } catch (error) {
        if (error instanceof Suspended || signal.aborted) throw error;
        this.notify(`The tools of ${provider.source} are unavailable: ${messageOf(error)}`);
      }
    }
    this.provided = { run, profile: profile.name, sources };
    return sources;
  }

  /** Says a thing once per chat. */
  private notify(text: string): void {
    const { transcript } = this.record;
    if (transcript.current.some((event) => event.type === "notice" && event.text === text)) return;
    transcript.emit({ type: "notice", text });
  }
}
