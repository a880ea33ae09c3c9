import type { Library } from "../../library/library.ts";
import type { ModelClient } from "../../models/model-client.ts";
import type { Profile } from "../../protocol/profile.ts";
import type { Settings } from "../../protocol/settings.ts";
import type { CheckSet } from "../../publish/checks/checks.ts";
import type { BlobStore } from "../../storage/blobs.ts";
import type { EditorServices } from "../../tools/editor-services.ts";
import type { Tool } from "../../tools/tool.ts";
import type { ToolSource } from "../../tools/toolbox.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { ModelAccess, RoleModel } from "../model-access.ts";
import type { AutoAnswer } from "../requests.ts";
import type { Transcript } from "../transcript.ts";
import type { Contract } from "./contract.ts";

/** What subtasks need of the chat that they belong to. */
export interface JobHost {
  chatId: string;
  /** Holds a folder for each job. */
  dir: string;
  outputDir: string;
  installDir: string;
  blobs: BlobStore;
  transcript: Transcript;
  /** The built-in tools that keep nothing per chat or run. */
  tools: Tool[];
  repair: boolean;
  editor?: EditorServices;
  autoAnswer?: AutoAnswer;
  draft(): Draft;
  /** Keeps the chat's journal open for writing. */
  hold<T>(work: () => T | Promise<T>): Promise<T>;
  settings(): Settings;
  redact(text: string): string;
  openModel(ref: string): Promise<ModelClient>;
  treeOf(draft: Draft): Promise<string>;
  /** A background job has something for its parent. */
  onNews(): void;
}

/** The agent that starts a subtask, as it was set up for its run. */
export interface Parent {
  profile: Profile;
  library: Library;
  model: RoleModel;
  access: ModelAccess;
  /** The tools of extensions and MCP servers. */
  provided: ToolSource[];
}

/** A subtask with everything resolved and validated. */
export interface Order {
  parent: Parent;
  task: string;
  profile: Profile;
  model: RoleModel;
  contract: Contract;
  checks: CheckSet;
  /** Narrows what the profiles allow it to write. */
  write?: string[];
  background: boolean;
  call?: string;
  race?: string;
}
