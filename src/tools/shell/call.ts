import type { FileChange } from "../../protocol/changes.ts";
import type { Settings } from "../../protocol/settings.ts";
import { named } from "../../publish/publish.ts";
import type { FallbackPrograms } from "../../sandbox/fallback-programs.ts";
import type { Scratch } from "../../sandbox/interpreter/stage.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Approvals } from "../../storage/approvals.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { BackgroundCommands } from "../commands/background-commands.ts";
import type { ToolContext } from "../tool.ts";

export const REFUSALS_SHOWN = 5;
/** A program could not be run or found, or the interpreter reached one of its limits. */
export const CUT_SHORT_CODES = [126, 127];

/** What the calls of one workspace share. */
export interface ShellHost {
  sandbox: Sandbox;
  approvals: Approvals;
  background: BackgroundCommands;
  /** The user's own, which says where their registries are. */
  userEnv: NodeJS.ProcessEnv;
  /** The same without Drydock's provider keys, for commands. */
  env(): Promise<NodeJS.ProcessEnv>;
  settings(): Settings;
  fallbacks(): Promise<FallbackPrograms>;
}

/** What lasts from one call to the next, for a chat's main agent or for one subagent. */
export interface Session {
  /** Names its /tmp and its loopback. */
  name: string;
  scratch: string;
  /** What only the interpreter holds: empty folders, and its files in /tmp. */
  interpreted: Scratch;
  /** The user has been told why commands ask. */
  wasToldWhy?: boolean;
}

/** One call of `shell`, whichever way it runs. */
export interface ShellCall {
  command: string;
  background: boolean;
  network: boolean;
  timeoutS?: number;
  context: ToolContext;
  host: ShellHost;
  session: Session;
  /** Aborts when the user stops the run, or only this command. */
  signal: AbortSignal;
}

/** The result's line about the files that a command changed. */
export function describeChanges(draft: Draft, paths: string[]): string {
  const touched = new Set(paths);
  const describe = ({ path, kind, added, removed, binary }: FileChange) =>
    `${kind} ${path}${kind === "modified" && !binary ? ` (+${added} -${removed})` : ""}`;
  const changes = draft.changes.filter(({ path }) => touched.has(path)).map(describe);
  return changes.length > 0 ? `In the draft: ${named(changes)}.` : "";
}
