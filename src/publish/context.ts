import type { Ask } from "../protocol/ask.ts";
import type { CheckResult, Problem } from "../protocol/checks.ts";
import type { EventBody, EventOf } from "../protocol/events.ts";
import type { Profile } from "../protocol/profile.ts";
import type { Answer } from "../protocol/requests.ts";
import type { ReviewMode } from "../protocol/settings.ts";
import type { Draft } from "../workspace/draft.ts";
import type { CheckSet } from "./checks/checks.ts";
import type { GateState } from "./gate-state.ts";

/** What publishing a draft needs. A tool's context is one of these, with more. */
export interface PublishContext {
  /** Empty when the host acts between rounds, or for the user. */
  callId: string;
  chatId: string;
  draft: Draft;
  /** Aborts on Stop or timeout, after which a tool has 250 ms to return what it has. */
  signal: AbortSignal;
  /** Marks work that must not be left half done, so that even Stop waits for it. */
  shield<T>(work: Promise<T>): Promise<T>;
  ask: Ask;
  /** The answer that `ask` would return without asking. */
  recall(key: string): Answer | undefined;
  emit(event: EventBody): void;
  /** Streams text to the call's card. It is neither stored nor shown to the model. */
  output(text: string): void;
  /** The checks as they were when the run began, or when it last committed a change to them. */
  checks: CheckSet;
  /** An earlier call of this round failed, so nothing may be committed. */
  roundFailed: boolean;
  run: RunFacts;
  editor?: EditorServices;
}

/** The run that a call is part of. */
export interface RunFacts {
  profile: Profile;
  review: ReviewMode;
  /** Approvals are given in the user's place, as by `--yes`, so none of them may lift a limit of the profile. */
  unattended?: boolean;
  /** The chat's gates. A subagent shares them with its parent. */
  gates: { state: GateState; emit(event: EventBody): void };
  /** Another model would take the run over if this one gave up on the gates. */
  canEscalate?(): boolean;
  /** `enabled` is the user's setting. `latest` is the evidence that was journaled for the draft as it is. */
  evidence?: { enabled: boolean; latest(): EventOf<"evidence"> | undefined };
  /** This run, resumes included, wrote to files that are still in the draft. */
  hasUncommittedWork(): boolean;
  /** The latest result of each check since the last commit. */
  checkResults(): CheckResult[];
  /** Set once this call has taken the parts that the user left out from the draft: what the model must be told. */
  reviewRemarks(callId: string): string[] | undefined;
  /** A command that the chat started in the background may still be writing to the workspace. */
  hasBackgroundCommands(): boolean;
  /** Resolves once the journal is on disk, and throws if it cannot be written. */
  persist(): Promise<void>;
  /** The checks that these texts of checks.json define, by folder. Without them, the workspace's own. */
  loadChecks(sources?: CheckSet["sources"]): Promise<CheckSet>;
  /** Makes the workspace's present checks the run's. */
  reloadChecks(): Promise<void>;
  /** What `CheckResult.tree` is for a result that is still fresh. */
  treeOf(draft: Draft): Promise<string>;
  /** A draft with no changes, for checking the workspace as it is. */
  emptyDraft(): Draft;
}

/** What the engine needs from an editor. The CLI has none. */
export interface EditorServices {
  /** Saves the unsaved documents at these absolute paths. */
  save(paths: string[]): Promise<void>;
  /** Called before a commit of these workspace paths. The function it returns gives the errors that are new since. */
  watchErrors(paths: string[]): Promise<(signal: AbortSignal) => Promise<Problem[]>>;
}
