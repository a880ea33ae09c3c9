import type { Library } from "../library/library.ts";
import { reviewModeOf } from "../library/profile-rules.ts";
import { fitToWindow } from "../library/small-window.ts";
import type { ModelClient } from "../models/model-client.ts";
import type { EventBody, LiveUpdate } from "../protocol/events.ts";
import type { Profile } from "../protocol/profile.ts";
import type { Settings } from "../protocol/settings.ts";
import type { CheckSet, Checks } from "../publish/checks/checks.ts";
import type { EditorServices, RunFacts } from "../publish/context.ts";
import type { CallHost, CallWrapper, Requests } from "../tools/context.ts";
import type { Tool } from "../tools/tool.ts";
import { Toolbox, type ToolSource } from "../tools/toolbox.ts";
import type { Draft } from "../workspace/draft.ts";
import type { Ending } from "./ending.ts";
import type { ModelAccess, RoleModel } from "./model-access.ts";
import { systemPrompt } from "./prompts.ts";
import type { AutoAnswer } from "./requests.ts";
import { activateRules } from "./rules.ts";
import type { Round } from "./run-state.ts";
import type { Transcript } from "./transcript.ts";

/** What all agents of one chat share. */
export interface AgentEnvironment {
  readonly id: string;
  /** The chat's own, which also records the gates that a subagent's calls incur. */
  readonly transcript: Transcript;
  readonly outputDir: string;
  readonly services: {
    checks: Checks;
    models: { redact(text: string): string };
    hooks: AgentHooks[];
    hasBackgroundCommands(chatId: string): boolean;
    options: {
      installDir: string;
      settings(): Settings;
      editor?: EditorServices;
      autoAnswer?: AutoAnswer;
    };
  };
  emptyDraft(): Draft;
}

/** How a feature takes part in the work of every agent. */
export interface AgentHooks {
  wrapCall?: CallWrapper;
  /** Before each request: the place to add a note for the model. It may ask the user, or throw to fail the run. */
  beforeRequest?(agent: Agent): Promise<void>;
  /** When the agent would complete. A text that it returns goes to the model, which then goes on. */
  beforeEnd?(agent: Agent, ending: Ending): Promise<string | undefined>;
  /** Returns what writes this agent's replies in the model's place, if the host is to decide its steps. */
  driver?(agent: Agent): (() => Promise<HostReply>) | undefined;
  /** The built-in profile that stands in for the default one with this model. */
  profileFor?(model: ModelClient): string | undefined;
  /** The built-in profile under which a run that began under the default one should go on, rather than end like this. */
  takeOver?(agent: Agent, ending: Ending): string | undefined;
  /** Returns a filter for all that an agent with these tools journals and streams, if it needs one. */
  outputFilter?(toolbox: Toolbox, transcript: Transcript): OutputFilter | undefined;
}

/** The calls go through the pipeline like a model's. */
export interface HostReply {
  text?: string;
  calls?: { name: string; args: Record<string, unknown> }[];
}

export interface OutputFilter {
  event(event: EventBody): EventBody;
  /** Undefined drops the update. */
  live(update: LiveUpdate): LiveUpdate | undefined;
}

/** All that sets the main agent, a subagent and a reviewer apart. */
export interface AgentRole {
  /** Names it in the provider log. */
  name: string;
  transcript: Transcript;
  draft: Draft;
  library: Library;
  profile: Profile;
  model: RoleModel;
  access: ModelAccess;
  checks: CheckSet;
  /** Adds to the checks, each time that they are loaded. */
  extendChecks?(checks: CheckSet): CheckSet;
  tools: ToolSource[];
  /** The tool with which it ends, which no profile can take away. */
  endTool?: Tool;
  /** Stands before and after the profile's prompt, in place of the default prompt. */
  frame?: { header: string; footer: string };
  signal: AbortSignal;
  requests(callId?: string): Requests;
  /** Between rounds: the place to add messages, or to throw because a budget is spent. */
  beforeRequest(): Promise<void> | void;
  /**
   * Decides what follows a round whose calls all have results: an ending, or undefined for another round.
   * It may ask the user, and is then called again for the same round.
   */
  afterRound(agent: Agent, round: Round): Promise<Ending | undefined>;
}

/** An agent that is ready for `runRounds`. */
export interface Agent
  extends CallHost,
    Pick<AgentRole, "name" | "transcript" | "model" | "access" | "beforeRequest" | "afterRound"> {
  system: string;
  /** The rules that the system prompt holds. */
  systemRules: string[];
  hooks: AgentHooks[];
  installDir: string;
}

export async function createAgent(chat: AgentEnvironment, role: AgentRole): Promise<Agent> {
  const { name, transcript, draft, library, profile, model, access, signal, requests, beforeRequest, afterRound } =
    role;
  const { hooks, options } = chat.services;
  const { installDir, editor } = options;
  const { contextWindow } = model.client.model;
  const required = role.endTool ? [role.endTool] : [];
  const toolbox = new Toolbox(role.tools, fitToWindow(profile, contextWindow), required, model.client.editTool);
  const { checks, run } = runContext(chat, role);
  const { folders } = draft.workspace;
  const prompt = await systemPrompt({
    installDir,
    folders,
    library,
    profile,
    toolbox,
    checks: checks(),
    contextWindow,
    frame: role.frame,
  });
  const filters = hooks.flatMap((hook) => hook.outputFilter?.(toolbox, transcript) ?? []);

  const agent: Agent = {
    ...{ name, transcript, draft, library, model, access, signal, requests, beforeRequest, afterRound },
    ...{ hooks, installDir, editor, contextWindow, toolbox, checks, run },
    chatId: chat.id,
    outputDir: chat.outputDir,
    system: prompt.text,
    systemRules: prompt.rules,
    wrappers: hooks.flatMap(({ wrapCall }) => wrapCall ?? []),
    emit: (event) => transcript.emit(filters.reduce((filtered, filter) => filter.event(filtered), event)),
    live(update) {
      const shown = filters.reduce<LiveUpdate | undefined>((left, filter) => left && filter.live(left), update);
      if (shown) transcript.live(shown);
    },
    redact: (text) => chat.services.models.redact(text),
    flush: () => transcript.journal.flush(),
    touched: (paths) => activateRules(transcript, library, { paths, host: agent }),
  };
  return agent;
}

/** A run's checks, and the facts about it that tools and publishing go by. */
export function runContext(
  chat: AgentEnvironment,
  role: Pick<AgentRole, "transcript" | "draft" | "profile" | "checks" | "extendChecks">,
): { checks(): CheckSet; run: RunFacts } {
  const { transcript, draft, profile, extendChecks = (checks) => checks } = role;
  const { state } = transcript;
  const { services } = chat;
  let checks = extendChecks(role.checks);
  const run: RunFacts = {
    profile,
    unattended: services.options.autoAnswer !== undefined,
    review: reviewModeOf(profile, services.options.settings().review ?? "ask"),
    gates: { state: chat.transcript.state.gates, emit: (event) => chat.transcript.emit(event) },
    canEscalate: () => transcript === chat.transcript && state.escalation(services.options.settings()) !== undefined,
    evidence: { enabled: services.options.settings().evidence !== false, latest: () => state.evidence },
    // A background job's files may arrive in a run that has no way to commit them.
    hasUncommittedWork: () =>
      profile.write?.length !== 0 && draft.changes.some(({ path }) => state.run?.written.has(path)),
    checkResults: () => [...state.checks.values()],
    reviewRemarks: (callId) => state.conversation.reviewRemarks.get(callId || state.conversation.hostScope),
    hasBackgroundCommands: () => services.hasBackgroundCommands(chat.id),
    persist: () => transcript.journal.persist(),
    loadChecks: (sources) => services.checks.load({ sources, chat: chat.id }),
    async reloadChecks() {
      checks = extendChecks(await services.checks.load({ chat: chat.id }));
    },
    treeOf: (of) => services.checks.treeOf(of),
    emptyDraft: () => chat.emptyDraft(),
  };
  return { checks: () => checks, run };
}
