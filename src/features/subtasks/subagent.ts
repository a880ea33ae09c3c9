import path from "node:path";
import { type Agent, createAgent } from "../../agent/agent.ts";
import type { Ending } from "../../agent/ending.ts";
import { runRounds } from "../../agent/loop.ts";
import type { RoleModel } from "../../agent/model-access.ts";
import { readPrompt } from "../../agent/prompts.ts";
import { activateRules } from "../../agent/rules.ts";
import type { Round } from "../../agent/run-state.ts";
import { remind, textOf } from "../../agent/stuck.ts";
import { Transcript } from "../../agent/transcript.ts";
import type { ChatStore } from "../../chat/chat-store.ts";
import { logged } from "../../platform/log.ts";
import { validate } from "../../platform/validate.ts";
import type { DraftPatch } from "../../protocol/changes.ts";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import type { Profile } from "../../protocol/profile.ts";
import { isRecord, parseJson } from "../../protocol/schema.ts";
import { writeAtomic } from "../../storage/files.ts";
import { JOURNAL_FORMAT } from "../../storage/journal.ts";
import { contextFor } from "../../tools/context.ts";
import type { Tool } from "../../tools/tool.ts";
import type { ToolSource } from "../../tools/toolbox.ts";
import type { Draft, Mount, Scope } from "../../workspace/draft.ts";
import type { SubtaskSpec } from "./contract.ts";
import type { JobCard } from "./job-card.ts";
import { jobFolder, TRANSCRIPT } from "./places.ts";

/** What the agents of one subtask share. */
export interface JobScope {
  chat: ChatStore;
  spec: SubtaskSpec;
  card: JobCard;
  signal: AbortSignal;
  /** Counts a model request, or throws because the budget is spent. */
  takeTurn(): void;
}

/** What sets a worker and a reviewer apart. */
interface SubagentRole {
  /** Also names its file in prompts/system/. */
  kind: "subagent" | "reviewer";
  /** Its folder in the job's. */
  name: string;
  profile: Profile;
  model: RoleModel;
  tools: ToolSource[];
  endTool: Tool;
  /** Its draft lies over this one. */
  over: Draft;
  scopes: Scope[];
  mounts: Mount[];
  /** The lines of the header that follow the workspace. */
  header: string[];
  signal: AbortSignal;
  beforeRequest(): void;
}

interface Outcome {
  text: string;
  value?: unknown;
  /** `completed`, `cancelled`, or the code of the failure. */
  stopReason: string;
}

/** An agent with a fresh context and a draft of its own. It keeps both from one `run` to the next. */
export class Subagent {
  readonly transcript: Transcript;
  readonly draft: Draft;
  private readonly dir: string;
  private agent?: Agent;
  private last?: Outcome;

  constructor(
    private readonly job: JobScope,
    private readonly role: SubagentRole,
  ) {
    const { chat, card } = job;
    const { name, kind, over, scopes, mounts, model } = role;
    this.dir = path.join(jobFolder(chat, card.job.id), name);
    const redact = (text: string) => chat.services.models.redact(text);
    this.transcript = new Transcript({ file: path.join(this.dir, TRANSCRIPT), blobs: chat.folder.blobs, redact });
    this.transcript.subscribe((updates) => {
      for (const update of updates) card.follow(update, kind, model.client.model.contextWindow);
    });
    const onPatch = (patch: DraftPatch) => this.transcript.emit({ type: "draft.changed", patch });
    this.draft = over.child({ scopes, mounts, onPatch });
  }

  /** Gives it a message and runs it until it calls its end tool. Throws if it gets no further. */
  async run(message: string): Promise<Outcome> {
    const { transcript } = this;
    const { model, profile, signal } = this.role;
    signal.throwIfAborted();
    const resumed = this.agent !== undefined;
    this.agent ??= await this.create(message);
    const { ref, model: facts } = model.client;
    transcript.emit({ type: "user.message", text: message });
    const { contextWindow } = facts;
    transcript.emit({ type: "run.started", resumed, model: ref, thinking: model.thinking, contextWindow, profile });
    await activateRules(transcript, this.job.spec.parent.library, { text: message });

    const ending = await runRounds(this.agent);
    transcript.emit({
      type: "run.ended",
      status: ending.status,
      ...(ending.status === "failed" && { failure: ending.failure }),
      commits: [],
    });
    this.last = outcomeOf(ending);
    await transcript.journal.flush();
    if (ending.status !== "completed") throw new DrydockError(this.last.stopReason, this.last.text);
    return this.last;
  }

  /** The job's records, and the outcome that this agent writes when it is closed. */
  get finalRecords(): string[] {
    const { records } = this.job.card.job;
    return this.agent ? [...records, `${this.role.name}/${this.outcomeFile}`] : records;
  }

  /** Writes the outcome of its last run, and releases its transcript. */
  async close(): Promise<void> {
    const { text, value, stopReason } = this.last ?? outcomeOf({ status: "cancelled" });
    const json = value === undefined ? "" : `\n\`\`\`json\n${JSON.stringify(value, null, 2)}\n\`\`\`\n`;
    const outcome = this.succeeded ? `${text}\n${json}` : `${stopReason}: ${text}\n`;
    if (this.agent) await this.writeRecord(this.outcomeFile, outcome);
    await this.transcript.journal.release();
  }

  private get succeeded(): boolean {
    return this.last?.stopReason === "completed" && this.transcript.state.run?.status === "completed";
  }

  private get outcomeFile(): string {
    return this.succeeded ? "result.md" : "error.txt";
  }

  private async create(message: string): Promise<Agent> {
    const { transcript, draft } = this;
    const { chat, spec, card } = this.job;
    const { kind, name, profile, model, tools, endTool, header, signal, beforeRequest } = this.role;
    const { library, access } = spec.parent;
    const id = `${card.job.id}-${name}`;
    const folders = draft.workspace.folders.map((folder) => folder.name);
    const agent = await createAgent(chat, {
      ...{ transcript, draft, library, profile, model, tools, endTool, signal, beforeRequest },
      name: id,
      access: { ...access, sessionId: `${access.sessionId}-${id}` },
      checks: spec.checks,
      frame: {
        header: [`Workspace: ${folders.join(", ")}`, ...header].join("\n"),
        footer: await readPrompt(chat.services.options.installDir, kind),
      },
      requests: () => card.requests(signal),
      afterRound: (agent, round) => this.afterRound(agent, round),
    });
    await this.writeRecord("prompt.md", `# System\n\n${agent.system}\n\n# Task\n\n${message}\n`);
    transcript.emit({ type: "chat.created", format: JOURNAL_FORMAT, id });
    card.update({ records: [...card.job.records, `${name}/prompt.md`, `${name}/${TRANSCRIPT}`] });
    return agent;
  }

  private async afterRound(agent: Agent, round: Round): Promise<Ending | undefined> {
    const { endTool, kind } = this.role;
    const end = [...round.results.values()].find((result) => result.end)?.end;
    if (end || round.calls.length > 0) return end && { status: "completed", ...end };

    let text = `Nobody reads a plain reply. Go on by calling tools, and call ${endTool.name} when you are done.`;
    const bare = bareArguments(textOf(round), endTool);
    // A submission is checked whatever its form. A verdict among other words may be a quotation.
    if (bare && (kind === "subagent" || !bare.lead)) {
      const output = await endTool
        .run(bare.args, contextFor(agent))
        .catch((error) => ({ text: messageOf(error), end }));
      if (output.end) return { status: "completed", ...output.end };
      text = output.text;
    }
    remind(agent, round, { text, giveUp: `The model would not call ${endTool.name}.` });
    return undefined;
  }

  /** These files are only for the user to read, so a disk that cannot hold them changes no outcome. */
  private writeRecord(file: string, text: string): Promise<void> {
    const redacted = this.job.chat.services.models.redact(text);
    return writeAtomic(path.join(this.dir, file), redacted).catch(logged("Writing a subtask's record"));
  }
}

function outcomeOf(ending: Ending): Outcome {
  if (ending.status === "completed")
    return { text: ending.summary ?? "", value: ending.value, stopReason: "completed" };
  if (ending.status === "failed") return { text: ending.failure.message, stopReason: ending.failure.code };
  return { text: "It was stopped.", stopReason: "cancelled" };
}

/**
 * Small models often end by writing their last tool's arguments as JSON, with no call around them. Returns those
 * arguments if the reply ends in just that, and the words before them.
 */
function bareArguments(reply: string, { parameters }: Tool): { lead: string; args: unknown } | undefined {
  const text = reply.trim().replace(/\s*```$/, "");
  const start = text.search(/^\{/m);
  if (start < 0) return undefined;
  const args = parseJson(text.slice(start));
  if (!isRecord(args) || validate({ ...parameters, additionalProperties: false }, args).length > 0) return undefined;
  return {
    lead: text
      .slice(0, start)
      .replace(/```\w*\s*$/, "")
      .trim(),
    args,
  };
}
