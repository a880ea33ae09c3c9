import type { CallHost } from "../tools/context.ts";
import type { Ending } from "./ending.ts";
import type { OpenRound } from "./ledger.ts";
import type { ModelAccess, RoleModel } from "./model-access.ts";
import type { Transcript } from "./transcript.ts";

/** All that the runner needs. The main agent, subagents and reviewers differ only in what they put here. */
export interface AgentSetup {
  /** Names it in the provider log. */
  name: string;
  transcript: Transcript;
  model: RoleModel;
  access: ModelAccess;
  system: string;
  host: CallHost;
  installDir: string;
  /** Whether slips in calls are repaired. Only the eval turns this off. */
  repair: boolean;
  /** At each round boundary: the place to add messages, or to throw because a budget is spent. */
  beforeRequest(): Promise<void> | void;
  /**
   * Decides what follows a round whose calls all have results: an ending, or undefined for another round.
   * It may ask the user, and is then called again for the same round.
   */
  conclude(round: OpenRound): Promise<Ending | undefined>;
}
