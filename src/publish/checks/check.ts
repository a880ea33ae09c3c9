import type { Problem } from "../../protocol/checks.ts";
import type { CallResult } from "../../protocol/events.ts";
import { hashOf } from "../../storage/blobs.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { Root } from "../../workspace/paths/roots.ts";

export const CHECKS_FILE = ".drydock/checks.json";
export const ARGS_SLOT = "{args}";
export const DEFAULT_TIMEOUT_S = 300;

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
  | { kind: "command"; command: string }
  | { kind: "exists"; paths: string[] }
  | { kind: "json"; path: string; schema: object | string }
  | { kind: "only"; globs: string[] }
  | { kind: "registered"; rule: string }
  /** Stands for a checks.json that cannot be used, whose gates are therefore unknown. */
  | { kind: "broken"; problems: string[] };

export interface Check {
  name: string;
  /** The workspace folder that it runs in, and that its paths start from. */
  root: Root;
  gate: boolean;
  timeoutS: number;
  action: Action;
}

export function definitionOf({ root, action }: Check): string {
  return hashOf(JSON.stringify([root.path, action])).slice(0, 16);
}
