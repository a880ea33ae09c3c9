import type { Problem } from "../../protocol/checks.ts";
import { hashOf } from "../../storage/blobs.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { Root } from "../../workspace/paths/roots.ts";

export const CHECKS_FILE = ".drydock/checks.json";
export const ARGS_SLOT = "{args}";
export const DEFAULT_TIMEOUT_S = 300;

/** A check that runs inside Drydock. It passes by finding no problems. */
export type HostRule = (options: { draft: Draft; signal: AbortSignal }) => Promise<Problem[]>;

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
