import type { AgentHooks } from "../agent/agent.ts";
import type { ModelAccess, RoleModel } from "../agent/model-access.ts";
import type { Library } from "../library/library.ts";
import type { Hunk } from "../protocol/changes.ts";
import type { Job } from "../protocol/jobs.ts";
import type { Profile } from "../protocol/profile.ts";
import type { HostRule } from "../publish/checks/check.ts";
import type { Tool } from "../tools/tool.ts";
import type { ToolSource } from "../tools/toolbox.ts";
import type { Mount } from "../workspace/draft.ts";
import type { ChatStore } from "./chat-store.ts";
import type { UserMessage } from "./messages.ts";
import type { ChatTask } from "./scheduler.ts";
import type { Services } from "./services.ts";

/** An optional part of Drydock. The engine knows features only through this, and `app/features.ts` lists them. */
export interface Feature {
  tools?: Tool[];
  /** Tools that are made for one run of the main agent. */
  toolsForRun?(chat: ChatStore, parent: ParentAgent): Tool[];
  /** Their names and labels, which the panel needs before any run. */
  labels?: Pick<Tool, "name" | "label">[];
  commands?: Record<string, SlashCommand>;
  /** Checks that a profile's `acceptance` can name. */
  rules?: Record<string, HostRule>;
  /** Folders that every agent may read. */
  mounts?(services: Services): Mount[];
  hooks?: AgentHooks;

  /** Just before a message starts a run. */
  beforeRun?(chat: ChatStore): void;
  /** Between the main agent's rounds, where its draft may change. */
  betweenRounds?(chat: ChatStore): Promise<void>;
  /** After each task, and after the user discards the draft. The chat is still held. */
  afterTask?(chat: ChatStore): void;
  /** Whether there is something that a completed run should be resumed for. Call `chat.wake` to be asked again. */
  hasNews?(chat: ChatStore): Promise<boolean>;
  /** A task to start when a run has completed and nothing else is waiting. */
  afterRun?(chat: ChatStore): Promise<ChatTask | undefined>;
  /** The chat's work in the background. One feature at most provides it. */
  jobs?(chat: ChatStore): Jobs;
  /** Deletes the statistics that it keeps for a workspace. */
  clearStatistics?(services: Services): Promise<void>;
}

export interface SlashCommand {
  description: string;
  /** Throws, with nothing journaled, if the command cannot start. */
  task(chat: ChatStore, args: string, message: UserMessage): Promise<ChatTask>;
}

/** The main agent as it was set up for its run, from which a subtask takes its limits and defaults. */
export interface ParentAgent {
  profile: Profile;
  library: Library;
  model: RoleModel;
  access: ModelAccess;
  /** The tools of extensions and MCP servers. */
  provided: ToolSource[];
}

/** What a chat and its front ends can do with its subtasks. */
export interface Jobs {
  /** Throws `job.unknown`. */
  get(id: string): Job;
  /** Resolves once nothing of the job is running. One that has ended meanwhile stays as it ended. */
  abort(id: string): Promise<void>;
  /** Ends them all. `interrupted` is for when Drydock closes, and the user has not given them up. */
  stop(phase: "aborted" | "interrupted"): Promise<void>;
  /** Undefined if none is at work. Otherwise resolves when one has ended, or is ready to be merged. */
  progress(): Promise<unknown> | undefined;
  /** The task that takes a job's draft into the chat's, and opens its review. */
  adoptTask(id: string): ChatTask;
  /** A file as the job left it, and what that was based on. */
  versions(id: string, file: string): Promise<{ before: Uint8Array | null; after: Uint8Array | null }>;
  hunks(id: string, file: string): Promise<Hunk[]>;
  /** Where one of a job's `records` is. */
  recordFile(id: string, name: string): string;
}
