import type { Ask } from "../../protocol/ask.ts";
import type { ServerPort } from "../../protocol/background.ts";
import type { CheckResult, Problem } from "../../protocol/checks.ts";
import type { CallResult } from "../../protocol/events.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Approvals } from "../../storage/approvals.ts";
import { hashOf } from "../../storage/blobs.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { Root } from "../../workspace/paths/roots.ts";
import type { Workspace } from "../../workspace/workspace.ts";

export const CHECKS_FILE = ".drydock/checks.json";
export const ARGS_SLOT = "{args}";
export const DEFAULT_TIMEOUT_S = 300;
/** The kind of approval that lets a command run with the user's access. */
export const CHECK_APPROVAL = "check";

/** What an agent handed in, and every call that it made on the way, in order. */
export interface Submission {
  task: string;
  summary: string;
  result: unknown;
  /** Every answer with which it has tried to end this run. */
  answers: string[];
  /** A call is `seen` once a later request has carried its result to the agent. */
  calls: { name: string; args: Record<string, unknown>; result: CallResult; seen: boolean }[];
  /** It is a subtask's, and not the main agent's. */
  delegated: boolean;
  /** The agent made calls in an earlier run, and may be drawing on their results. */
  followsUp: boolean;
  /** The agent's model takes images, or another model has described them to it. */
  seesImages: boolean;
}

/** A check that runs inside Drydock. It passes by finding no problems. `submission` is set when it judges an agent's work. */
export type HostRule = (options: { draft: Draft; signal: AbortSignal; submission?: Submission }) => Promise<Problem[]>;

export type Action =
  /** With `pages`, the command is a server, from which they must load cleanly. */
  | { kind: "command"; command: string; pages?: string[] }
  | { kind: "exists"; paths: string[] }
  | { kind: "json"; path: string; schema: object | string }
  | { kind: "only"; globs: string[] }
  | { kind: "registered"; rule: string }
  /** Stands for a checks.json that cannot be used, whose gates are therefore unknown. */
  | { kind: "broken"; problems: string[] };

/** What an entry says about its tests. */
export interface TestOptions {
  /** The JUnit file that its command writes. */
  junit?: string;
  /** As a gate, it also fails while the draft's tests are in doubt. */
  evidence?: boolean;
  /** As a gate, it passes if it fails only as it did before the chat's changes. */
  allowExistingFailures?: boolean;
}

export interface Check extends TestOptions {
  name: string;
  /** The workspace folder that it runs in, and that its paths start from. */
  root: Root;
  gate: boolean;
  timeoutS: number;
  action: Action;
  /** Where the machine can confine its command. Unset, the command has the user's access, and needs their approval. */
  confinement?: "always" | "unless-approved";
}

export interface ChecksOptions {
  workspace: Workspace;
  approvals: Approvals;
  sandbox: Sandbox;
  env(): Promise<NodeJS.ProcessEnv>;
  loadPages: LoadPages;
}

/** Opens each of these paths of the first server in a browser. `notes` are what went wrong through no fault of a page. */
export type LoadPages = (
  pages: string[],
  servers: () => Promise<ServerPort[]>,
  signal: AbortSignal,
) => Promise<{ problems: Problem[]; notes: string[] }>;

export interface RunOptions {
  draft: Draft;
  args?: string[];
  submission?: Submission;
  ask: Ask;
  signal: AbortSignal;
  output?(text: string): void;
}

export interface RunOnOptions extends Pick<RunOptions, "draft" | "args" | "signal"> {
  /** The draft's paths that stay as the workspace has them. */
  without: string[];
  /** More variables for the command. */
  env?: NodeJS.ProcessEnv;
}

export interface CheckOutcome {
  result: CheckResult;
  /** For the model: the verdict, then the evidence. */
  text: string;
  problems: Problem[];
}

/** The value under which a command's approval is stored. */
export function approvalOf(command: string, root: Root): string {
  return root.prefix ? `${command} (in ${root.prefix})` : command;
}

export function definitionOf({ root, action }: Check): string {
  return hashOf(JSON.stringify([root.path, action])).slice(0, 16);
}
