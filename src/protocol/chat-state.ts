import type { BackgroundCommand } from "./background.ts";
import type { CommitSummary, FileChange } from "./changes.ts";
import type { CheckResult } from "./checks.ts";
import type { Failure } from "./errors.ts";
import type { Attachment, CallResult, PlanStep, QueuedMessage, ReplyPart, RunStatus, ToolCall } from "./events.ts";
import type { Finding } from "./evidence.ts";
import type { Job } from "./jobs.ts";
import type { Profile } from "./profile.ts";
import type { Receipt } from "./receipt.ts";
import type { Answer, UserRequest } from "./requests.ts";
import type { Usage } from "./usage.ts";

export interface OpenRequest {
  id: string;
  call?: string;
  job?: string;
  request: UserRequest;
}

export type ItemBody =
  | { kind: "user"; text: string; attachments: Attachment[] }
  | { kind: "reply"; text: string; thinking: string; stopped: boolean; usage: Usage }
  | {
      kind: "call";
      call: ToolCall;
      status: "pending" | "running" | "waiting" | "done";
      /** The tail of what a running call has streamed. */
      output?: string;
      result?: CallResult;
    }
  | ({ kind: "request"; answer?: Answer } & OpenRequest)
  | { kind: "commit"; commit: CommitSummary; checks: CheckResult[]; unsaved?: string[] }
  | { kind: "job"; job: Job }
  | { kind: "notice"; text: string }
  | {
      kind: "end";
      status: Exclude<RunStatus, "waiting">;
      summary?: string;
      failure?: Failure;
      commits: string[];
      receipt?: Receipt;
      usage?: Usage;
      used: Run["used"];
      /** The checks that the run's profile had to pass. */
      required: string[];
    };

/** One row of the conversation. `key` is unique in the chat; `seq` is the event that added the row. */
export type Item = ItemBody & { key: string; seq: number };
export type ItemOf<K extends Item["kind"]> = Extract<Item, { kind: K }>;

export interface Run {
  status: RunStatus | "running";
  model: string;
  profile: Profile;
  usage?: Usage;
  /** The rules and skills that the run has drawn on. */
  used: { kind: "rule" | "skill"; name: string }[];
  gatesOverridden?: boolean;
  escalated?: boolean;
  /** Set while the host waits to send a failed request again. */
  retry?: { attempt: number; until: number; failure: Failure };
}

/** What a front end shows of a chat: a projection of its events. */
export interface ChatState {
  id: string;
  title: string;
  items: Item[];
  /** The latest run. */
  run?: Run;
  /** The reply being streamed, by part number. */
  streaming: { part: ReplyPart["type"]; text: string; name?: string }[];
  /** The kind of task that the chat is working on in this process. */
  task?: string;
  activity?: string;
  requests: OpenRequest[];
  draft: FileChange[];
  /** The files of the last rejected or discarded draft, which can be brought back. */
  discarded?: string[];
  /** The latest result of each check since the last commit. */
  checks: CheckResult[];
  /** What the tests of the draft, as it is, show. */
  evidence?: { findings: Finding[]; pending?: boolean };
  plan: PlanStep[];
  /** Subtasks that have not ended. */
  jobs: Job[];
  /** The commands that this process runs for the chat in the background. */
  background: BackgroundCommand[];
  /** The screenshot of the page that the agent last looked at. It is stale once the draft has changed. */
  lastLook?: { path: string; url: string; stale?: boolean };
  queue: QueuedMessage[];
  usage?: Usage;
  context: { tokens: number | null; window: number };
  storageProblem?: string;
}

/** Whether the chat itself is at work, whatever its subtasks do. A run may be another process's. */
export function isWorking({ task, run }: ChatState): boolean {
  return task !== undefined || run?.status === "running";
}

/** `waiting` comes first, since a subtask may ask while the main agent works. */
export function chatStatus(state: ChatState): "waiting" | "running" | "idle" {
  if (state.requests.length > 0) return "waiting";
  return isWorking(state) || state.jobs.some(({ phase }) => phase !== "ready") ? "running" : "idle";
}

export function emptyChat(id: string): ChatState {
  return {
    id,
    title: "",
    items: [],
    streaming: [],
    requests: [],
    draft: [],
    checks: [],
    plan: [],
    jobs: [],
    background: [],
    queue: [],
    context: { tokens: null, window: 0 },
  };
}
