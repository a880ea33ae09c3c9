import type { Static, TSchema } from "@sinclair/typebox";
import type { Ask } from "../protocol/ask.ts";
import type { CheckResult } from "../protocol/checks.ts";
import type { CallResult, EventBody } from "../protocol/events.ts";
import type { Profile } from "../protocol/profile.ts";
import type { Answer } from "../protocol/requests.ts";
import type { ReviewMode } from "../protocol/settings.ts";
import type { CheckSet } from "../publish/checks/checks.ts";
import type { Draft } from "../workspace/draft.ts";
import type { EditorServices } from "./editor-services.ts";
import type { Toolbox } from "./toolbox.ts";

/** A tool is data and one function. Repair, ordering, timeout, result size and journaling belong to the pipeline. */
export interface Tool<Args = unknown> {
  name: string;
  description: string;
  /** A JSON Schema. `run` only ever gets arguments that satisfy it. */
  parameters: object;
  /**
   * `read` changes nothing, `draft` changes only the draft, `host` reaches outside it, and `control` commits or ends
   * the run, which is refused once an earlier call of the round has failed.
   */
  effect: "read" | "draft" | "host" | "control";
  /** May run at the same time as its concurrent neighbours in the round. */
  concurrent?: boolean;
  /** 30 s unless set; Infinity for a tool that keeps its own time. Waiting for the user is not counted. */
  timeoutMs?: number;
  /** A few words for the catalogue. A tool that has them is declared to the model only once it is loaded. */
  loadable?: string;
  /** A profile has it only if its `allow` list names it. */
  onlyIfNamed?: boolean;
  /** Its calls hold what the user must not see, in the fields with these lower-case names. See agent/sealing.ts. */
  sealed?: string[];
  /** Where it comes from, if that is narrower than its provider: one MCP server, one extension. */
  source?: string;
  /** Fails by throwing a DrydockError, or by returning a `code` when there is more to show than a message. */
  run(args: Args, context: ToolContext): Promise<ToolOutput>;
}

export function defineTool<P extends TSchema>(tool: Tool<Static<P>> & { parameters: P }): Tool {
  return tool;
}

export interface ToolOutput extends Omit<CallResult, "images"> {
  /** Encoded images (PNG, JPEG and so on), which the pipeline checks, scales and stores. */
  images?: Uint8Array[];
  /** Canonical paths that the call read or wrote, which may bring rules into play. */
  paths?: string[];
}

export interface ToolContext {
  callId: string;
  chatId: string;
  draft: Draft;
  /** Aborts on Stop or timeout, after which the tool has 250 ms to return what it has. */
  signal: AbortSignal;
  /** Makes the guard wait for work that must not be left half done, even past Stop. */
  shield<T>(work: Promise<T>): Promise<T>;
  contextWindow: number;
  /** How long a result may be before it spills to `@output/`. */
  resultChars: number;
  toolbox: Toolbox;
  /** The name under which the model knows another tool. */
  nameOf(name: string): string;
  ask: Ask;
  /** The answer that `ask` would return without asking. */
  recall(key: string): Answer | undefined;
  emit(event: EventBody): void;
  /** Streams text to the call's card. It is neither stored nor shown to the model. */
  output(text: string): void;
  /** The checks as they were when the run began, or when the user last approved a change to them. */
  checks: CheckSet;
  /** An earlier call of this round failed, so nothing may be committed. To commit, see publish.ts. */
  roundFailed: boolean;
  run: RunFacts;
  editor?: EditorServices;
}

/** What tools may know of the run that they are in. */
export interface RunFacts {
  profile: Profile;
  review: ReviewMode;
  /** Approvals are given in the user's place, as by `--yes`, so none of them may lift a limit of the profile. */
  unattended?: boolean;
  /** This run, resumes included, wrote to files that are still in the draft. */
  hasUncommittedWork(): boolean;
  /** The latest result of each check since the last commit. */
  checkResults(): CheckResult[];
  /** The results that this run's latest commit was made with; undefined if it has made none. */
  lastCommitChecks(): CheckResult[] | undefined;
  gatesOverridden(): boolean;
  /** Resolves once the journal is on disk, and throws if it cannot be written. */
  persist(): Promise<void>;
  reloadChecks(): Promise<void>;
  /** What `CheckResult.tree` is for a result that is still fresh. */
  treeOf(draft: Draft): Promise<string>;
}

/** A source of tools other than the built-in ones: the editor, the webview, an extension, an MCP server. */
export interface ToolProvider {
  /** With a tool's name, this is its stable id. */
  source: string;
  /** Called at the start of each run, which keeps what it gets. `notify` tells the user of a problem. */
  tools(options: {
    signal: AbortSignal;
    ask: Ask;
    notify(text: string): void;
    /** False if the run can use no tool whose name starts like this, so nothing need be started for them. */
    wants?(prefix: string): boolean;
  }): Promise<Tool[]>;
}
