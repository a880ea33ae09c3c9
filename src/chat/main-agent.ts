import path from "node:path";
import { submissionOf } from "../agent/acceptance.ts";
import { type Agent, createAgent } from "../agent/agent.ts";
import { mainAgentEnding } from "../agent/completion.ts";
import { journaledRequests } from "../agent/requests.ts";
import { activateRules, noteUse } from "../agent/rules.ts";
import { refuseOverspending } from "../agent/stuck.ts";
import { ProviderLog } from "../models/provider-log.ts";
import { Suspended } from "../protocol/ask.ts";
import { DrydockError, messageOf } from "../protocol/errors.ts";
import type { QueuedMessage } from "../protocol/events.ts";
import { reportsToAgent } from "../protocol/jobs.ts";
import { isDefaultProfile } from "../protocol/profile.ts";
import type { Submission } from "../publish/checks/check.ts";
import type { CheckSet } from "../publish/checks/checks.ts";
import { handoffTool } from "../tools/built-in/handoff.ts";
import type { Requests } from "../tools/context.ts";
import { BUILT_IN, type ToolSource, wantsTools } from "../tools/toolbox.ts";
import type { ChatStore } from "./chat-store.ts";
import type { Feature } from "./feature.ts";
import { messageEvent, profileFor } from "./messages.ts";
import { changeQueued } from "./queue.ts";
import { modelAccess, type RunPlan } from "./run-plan.ts";

/** Makes a chat's main agent for each run: its tools, its gates, and what reaches it between rounds. */
export class MainAgent {
  readonly log: ProviderLog;
  /** A run keeps the tools that it started with, also while it waits for the user. */
  private provided?: { run: number; profile: string; sources: ToolSource[] };

  constructor(
    readonly chat: ChatStore,
    readonly features: Feature[],
    /** Whether the chat itself carries out this message, as a slash command. */
    private readonly isCommand: (text: string) => boolean,
  ) {
    const { folder, services } = chat;
    this.log = new ProviderLog(path.join(folder.dir, "provider.jsonl"), (text) => services.models.redact(text));
  }

  /** `provided` are the tools of extensions and MCP servers. */
  async create(plan: RunPlan, signal: AbortSignal, provided: ToolSource[] = []): Promise<Agent> {
    const { chat, features } = this;
    const { services, transcript } = chat;
    const { library, profile, model, settings } = plan;
    const access = modelAccess(services, settings, chat.id, settings.logProviderEvents ? this.log : undefined);
    const tools = [
      ...services.tools,
      ...features.flatMap(
        (feature) => feature.toolsForRun?.(chat, { profile, library, model, access, provided }) ?? [],
      ),
      handoffTool(library, () => chat.state.activeJobs.some(reportsToAgent)),
    ];
    const checks = await services.checks.load({ chat: chat.id });
    chat.limitDraft(library, profile);
    return createAgent(chat, {
      ...{ transcript, library, profile, model, access, checks, signal },
      name: "main",
      draft: chat.draft,
      tools: [{ source: BUILT_IN, tools }, ...provided],
      extendChecks: (loaded) => this.withProfileGates(loaded, plan),
      requests: (call) => chatRequests(chat, call),
      beforeRequest: async () => {
        refuseOverspending(services.options.settings(), chat.state.run?.usage);
        for (const feature of features) await feature.betweenRounds?.(chat);
        await this.steer(plan);
      },
      afterRound: mainAgentEnding,
    });
  }

  async providedTools({ profile, library }: RunPlan, signal: AbortSignal): Promise<ToolSource[]> {
    const { transcript, services, state } = this.chat;
    const run = state.run?.seq ?? 0;
    if (this.provided?.run === run && this.provided.profile === profile.name) return this.provided.sources;
    const { autoAnswer } = services.options;
    const { ask } = journaledRequests(transcript, { scope: () => `run@${run}`, autoAnswer });
    const wants = (prefix: string) => wantsTools(profile, library.profiles, prefix);
    const sources: ToolSource[] = [];
    for (const provider of services.providers) {
      try {
        const tools = await provider.tools({ signal, ask, wants, notify: (text) => this.notifyOnce(text) });
        sources.push({ source: provider.source, tools });
      } catch (error) {
        if (error instanceof Suspended || signal.aborted) throw error;
        this.notifyOnce(`The tools of ${provider.source} are unavailable: ${messageOf(error)}`);
      }
    }
    this.provided = { run, profile: profile.name, sources };
    return sources;
  }

  /** Tells the user something that this chat has not told them yet. */
  notifyOnce(text: string): void {
    const told = this.chat.state.conversation.events.some((event) => event.type === "notice" && event.text === text);
    if (!told) this.chat.emit({ type: "notice", text });
  }

  /** The run's work so far, as the host's rules judge it. */
  submission({ model }: RunPlan, summary: string): Submission {
    const { transcript, state } = this.chat;
    const task = state.conversation.events.findLast((event) => event.type === "user.message")?.text ?? "";
    return submissionOf(transcript, model, { task, summary, result: undefined, delegated: false });
  }

  /** A profile's `acceptance.checks` also gate the main agent's commits. */
  private withProfileGates(checks: CheckSet, plan: RunPlan): CheckSet {
    const { name: profile, acceptance } = plan.profile;
    const own = acceptance?.checks ?? [];
    if (own.length === 0) return checks;
    for (const name of own) {
      try {
        checks.definitionOf(name);
      } catch (cause) {
        const message = `The ${profile} profile's acceptance names the check "${name}", which this project lacks. Add it, or choose another profile.`;
        throw new DrydockError("contract.invalid", message, { cause });
      }
    }
    return {
      ...checks,
      gates: [...new Set([...checks.gates, ...own])],
      run: (name, options) => checks.run(name, { submission: this.submission(plan, ""), ...options }),
    };
  }

  /** Adds the waiting messages that steer the run. It stops at one that cannot join, so that none overtakes it. */
  private async steer(plan: RunPlan): Promise<void> {
    const { chat } = this;
    const next = () => chat.state.queue.find(({ delivery }) => delivery === "steer");
    for (let message = next(); message && !this.isCommand(message.text); message = next()) {
      try {
        if (!(await this.join(plan, message))) return;
      } catch (error) {
        holdUnsent(chat, message, error);
      }
    }
  }

  /** Returns false if the message is for another profile, and so must wait for a run of its own. */
  private async join(plan: RunPlan, message: QueuedMessage): Promise<boolean> {
    const { chat } = this;
    const { library, profile } = plan;
    const expansion = await library.expand(message.text);
    const wanted = profileFor(library, message, expansion);
    const same =
      wanted === undefined || wanted === profile.name || (wanted === "code" && isDefaultProfile(profile.name));
    if (!same) return false;
    const event = await messageEvent(chat, plan, message, expansion);
    // The user may have edited or withdrawn it meanwhile.
    if (!chat.state.queue.includes(message)) return true;
    chat.emit(event);
    if (expansion?.skill) noteUse(chat.transcript, "skill", expansion.skill);
    await activateRules(chat.transcript, library, { text: message.text });
    return true;
  }
}

/** Requests of a call or, without one, of the host. They wait in the journal. */
export function chatRequests({ transcript, state, services }: ChatStore, call?: string): Requests {
  const { autoAnswer } = services.options;
  return journaledRequests(transcript, { call, autoAnswer, scope: () => call ?? state.conversation.hostScope });
}

/** A waiting message that cannot be sent goes back to the user, with the reason. */
export function holdUnsent(chat: ChatStore, { id, text }: QueuedMessage, error: unknown): void {
  changeQueued(chat, id, { delivery: "held" });
  chat.emit({ type: "notice", text: `${messageOf(error)} This was not sent: ${text}` });
}
