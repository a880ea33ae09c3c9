import path from "node:path";
import { fitToWindow } from "../../library/small-window.ts";
import type { DraftPatch } from "../../protocol/changes.ts";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import type { Profile } from "../../protocol/profile.ts";
import type { Usage } from "../../protocol/usage.ts";
import { writeAtomic } from "../../storage/files.ts";
import { JOURNAL_FORMAT } from "../../storage/journal.ts";
import { type CallHost, contextFor } from "../../tools/context.ts";
import type { Tool } from "../../tools/tool.ts";
import { Toolbox, type ToolSource } from "../../tools/toolbox.ts";
import type { Draft, Mount, Scope } from "../../workspace/draft.ts";
import type { AgentSetup } from "../agent-setup.ts";
import { textOf } from "../conclude-main.ts";
import { DriftWatch } from "../drift.ts";
import type { Ending } from "../ending.ts";
import type { OpenRound } from "../ledger.ts";
import { activateRules } from "../library-use.ts";
import type { RoleModel } from "../model-access.ts";
import { readPrompt, systemPrompt } from "../prompts.ts";
import { runRounds } from "../runner.ts";
import { Transcript } from "../transcript.ts";
import { bareArguments } from "./bare-arguments.ts";
import type { JobHost, Order } from "./job-host.ts";
import type { JobRecord } from "./job-record.ts";
import { TRANSCRIPT } from "./kept-draft.ts";

/** What the agents of one subtask share. */
export interface JobScope {
  host: JobHost;
  order: Order;
  record: JobRecord;
  signal: AbortSignal;
  /** Counts a model request, or throws because the budget is spent. */
  takeTurn(): void;
}

/** What sets a worker and a reviewer apart. */
export interface Casting {
  /** Also names its file in prompts/system/. */
  role: "subagent" | "reviewer";
  /** Its folder in the job's. */
  name: string;
  profile: Profile;
  model: RoleModel;
  tools: ToolSource[];
  /** The tool with which it ends. */
  ending: Tool;
  /** Its draft lies over this one. */
  over: Draft;
  scopes: Scope[];
  mounts: Mount[];
  /** The lines of the header that follow the workspace. */
  header: string[];
  signal: AbortSignal;
  beforeRequest(): void;
}

export interface AgentResult {
  text: string;
  value?: unknown;
  /** `completed`, `cancelled`, or the code of the failure. */
  stopReason: string;
  usage?: Usage;
  durationMs: number;
  transcriptPath: string;
}

class AgentError extends DrydockError {
  constructor(readonly result: AgentResult) {
    super(result.stopReason, result.text);
  }
}

/** An agent with a fresh context and a draft of its own. It keeps both from one `run` to the next. */
export class Subagent {
  readonly transcript: Transcript;
  readonly draft: Draft;
  private readonly dir: string;
  private setup?: AgentSetup;
  private drift = new DriftWatch();
  private last?: AgentResult;

  constructor(
    private readonly job: JobScope,
    private readonly casting: Casting,
  ) {
    const { host, record } = job;
    const { name, role, over, scopes, mounts, model } = casting;
    this.dir = path.join(host.dir, record.job.id, name);
    const file = path.join(this.dir, TRANSCRIPT);
    this.transcript = new Transcript({ id: record.job.id, file, blobs: host.blobs, redact: host.redact });
    this.transcript.subscribe((updates) => {
      for (const update of updates) record.follow(update, role, model.client.model.contextWindow);
    });
    const onPatch = (patch: DraftPatch) => this.transcript.emit({ type: "draft.changed", patch });
    this.draft = over.child({ scopes, mounts, onPatch });
  }

  /** Gives it a message and runs it to its ending tool. Throws an `AgentError` if it gets no further. */
  async run(message: string): Promise<AgentResult> {
    const { transcript } = this;
    const { model, profile, signal } = this.casting;
    signal.throwIfAborted();
    const started = performance.now();
    this.drift = new DriftWatch();
    const resumed = this.setup !== undefined;
    this.setup ??= await this.setUp(message);
    const { ref, model: facts } = model.client;
    transcript.emit({ type: "user.message", text: message });
    const { contextWindow } = facts;
    transcript.emit({ type: "run.started", resumed, model: ref, thinking: model.thinking, contextWindow, profile });
    await activateRules(transcript, this.job.order.parent.library, { text: message });

    const ending = await runRounds(this.setup);
    transcript.emit({
      type: "run.ended",
      status: ending.status,
      ...(ending.status === "failed" && { failure: ending.failure }),
      commits: [],
    });
    this.last = {
      ...outcomeOf(ending),
      usage: transcript.state.usage,
      durationMs: Math.round(performance.now() - started),
      transcriptPath: transcript.journal.file,
    };
    await transcript.journal.flush();
    if (ending.status !== "completed") throw new AgentError(this.last);
    return this.last;
  }

  /** The job's records, and the outcome that this agent writes when it is closed. */
  get finalRecords(): string[] {
    const { records } = this.job.record.job;
    return this.setup ? [...records, `${this.casting.name}/${this.outcomeFile}`] : records;
  }

  /** Writes the outcome of its last run, and lets go of its transcript. */
  async close(): Promise<void> {
    const { text, value, stopReason } = this.last ?? outcomeOf({ status: "cancelled" });
    const json = value === undefined ? "" : `\n\`\`\`json\n${JSON.stringify(value, null, 2)}\n\`\`\`\n`;
    if (this.setup)
      await this.leave(this.outcomeFile, this.succeeded ? `${text}\n${json}` : `${stopReason}: ${text}\n`);
    await this.transcript.journal.release();
  }

  private get succeeded(): boolean {
    return this.last?.stopReason === "completed" && this.transcript.state.run?.status === "completed";
  }

  private get outcomeFile(): string {
    return this.succeeded ? "result.md" : "error.txt";
  }

  private async setUp(message: string): Promise<AgentSetup> {
    const { host, order, record } = this.job;
    const { role, name, profile, model, tools, ending, header, beforeRequest } = this.casting;
    const { installDir, repair } = host;
    const { library, access } = order.parent;
    const { folders } = this.draft.workspace;
    const { contextWindow } = model.client.model;
    const toolbox = new Toolbox(tools, fitToWindow(profile, contextWindow), [ending]);
    const own = { ...profile, replacesPrompt: true, write: undefined };
    const system = [
      [`Workspace: ${folders.map((folder) => folder.name).join(", ")}`, ...header].join("\n"),
      (await systemPrompt({ installDir, folders, library, profile: own, toolbox, contextWindow })).text,
      await readPrompt(installDir, role),
    ]
      .filter(Boolean)
      .join("\n\n");
    await this.leave("prompt.md", `# System\n\n${system}\n\n# Task\n\n${message}\n`);

    const { transcript } = this;
    const id = `${record.job.id}-${name}`;
    transcript.emit({ type: "chat.created", format: JOURNAL_FORMAT, id });
    record.update({ records: [...record.job.records, `${name}/prompt.md`, `${name}/${TRANSCRIPT}`] });
    const callHost = this.callHost(toolbox);
    return {
      name: id,
      transcript,
      model,
      access: { ...access, sessionId: `${access.sessionId}-${id}` },
      system,
      host: callHost,
      installDir,
      repair,
      beforeRequest,
      conclude: (round) => this.conclude(round, callHost),
    };
  }

  private async conclude(round: OpenRound, host: CallHost): Promise<Ending | undefined> {
    const { ending, role } = this.casting;
    const end = [...round.results.values()].find((result) => result.end)?.end;
    if (end || round.calls.length > 0) return end && { status: "completed", ...end };

    let text = `Nobody reads a plain reply. Go on by calling tools, and call ${ending.name} when you are done.`;
    const bare = this.job.host.repair ? bareArguments(textOf(round), ending) : undefined;
    // A submission is checked whatever its form. A verdict among other words may be a quotation.
    if (bare && (role === "subagent" || !bare.lead)) {
      const output = await ending.run(bare.args, contextFor(host)).catch((error) => ({ text: messageOf(error), end }));
      if (output.end) return { status: "completed", ...output.end };
      text = output.text;
    }
    try {
      this.drift.see(textOf(round), ending.name);
    } catch {
      throw new DrydockError("model.tool_call_required", `The model would not call ${ending.name}.`);
    }
    host.emit({ type: "note", topic: "drift", text });
    return undefined;
  }

  private callHost(toolbox: Toolbox): CallHost {
    const { transcript, draft } = this;
    const { host, order, record } = this.job;
    const { profile, model, signal } = this.casting;
    return {
      chatId: host.chatId,
      draft,
      toolbox,
      editor: host.editor,
      signal,
      contextWindow: model.client.model.contextWindow,
      outputDir: host.outputDir,
      checks: () => order.checks,
      requests: () => record.requests(signal),
      emit: (event) => transcript.emit(event),
      live: (update) => transcript.live(update),
      flush: () => transcript.journal.flush(),
      touched(paths) {
        return activateRules(transcript, order.parent.library, { paths, host: this });
      },
      run: {
        profile,
        review: "ask",
        hasUncommittedWork: () => draft.changes.length > 0,
        checkResults: () => transcript.state.checks,
        lastCommitChecks: () => undefined,
        gatesOverridden: () => false,
        persist: () => transcript.journal.persist(),
        reloadChecks: async () => {},
        treeOf: host.treeOf,
      },
    };
  }

  /** These files are for reading only, so a disk that cannot hold them changes no outcome. */
  private leave(file: string, text: string): Promise<void> {
    return writeAtomic(path.join(this.dir, file), this.job.host.redact(text)).catch(() => {});
  }
}

function outcomeOf(ending: Ending): Pick<AgentResult, "text" | "value" | "stopReason"> {
  if (ending.status === "completed")
    return { text: ending.summary ?? "", value: ending.value, stopReason: "completed" };
  if (ending.status === "failed") return { text: ending.failure.message, stopReason: ending.failure.code };
  return { text: "It was stopped.", stopReason: "cancelled" };
}
