import { type Static, type TProperties, Type } from "@sinclair/typebox";
import type { BackgroundCommand } from "./background.ts";
import { CommitSummary, DraftPatch, Hunk } from "./changes.ts";
import { CheckResult } from "./checks.ts";
import { Failure } from "./errors.ts";
import { Finding } from "./evidence.ts";
import { Job } from "./jobs.ts";
import { Profile } from "./profile.ts";
import { Grade } from "./quiz.ts";
import { Receipt } from "./receipt.ts";
import { Answer, UserRequest } from "./requests.ts";
import { nullable, oneOf } from "./schema.ts";
import { Role, Thinking } from "./settings.ts";
import { Usage } from "./usage.ts";

/** An image in the chat's `@output/` mount. History holds this; bytes join only the outgoing request. */
export const ImageRef = Type.Object({ path: Type.String(), mimeType: Type.String() });
export type ImageRef = Static<typeof ImageRef>;

/** Context that the user attached to a message: a file, a selection, problems, a diff, or an image. */
export const Attachment = Type.Object({
  label: Type.String(),
  text: Type.Optional(Type.String()),
  image: Type.Optional(ImageRef),
});
export type Attachment = Static<typeof Attachment>;

/** A message that was sent while the chat was working, and that the model has not seen. */
export const QueuedMessage = Type.Object({
  id: Type.String(),
  text: Type.String(),
  /** `steer` joins the run at its next round, `queue` starts a run after it, and `held` waits for the user to send it. */
  delivery: oneOf("steer", "queue", "held"),
  attachments: Type.Optional(Type.Array(Attachment)),
  model: Type.Optional(Type.String()),
  profile: Type.Optional(Type.String()),
  thinking: Type.Optional(Thinking),
});
export type QueuedMessage = Static<typeof QueuedMessage>;

/** Front ends get the event without its text. See sealed.ts. */
const sealed = Type.Optional(Type.Boolean());
const signature = Type.Optional(Type.String());

export const ToolCall = Type.Object({
  type: Type.Literal("call"),
  id: Type.String(),
  /** The name and arguments after repair: what the panel shows and the provider is replayed. */
  name: Type.String(),
  args: Type.Record(Type.String(), Type.Unknown()),
  /** What the model really sent, kept where it differs. */
  raw: Type.Optional(Type.Object({ name: Type.String(), args: Type.String() })),
  repairs: Type.Optional(Type.Array(Type.String())),
  /** Why the call cannot run: an unknown tool, or cut-off, ambiguous or invalid arguments. */
  fault: Type.Optional(Type.Object({ code: Type.String(), message: Type.String() })),
  signature,
  /** OpenAI's, for a tool that was declared after the start. It is replayed with the call. */
  namespace: Type.Optional(Type.String()),
});
export type ToolCall = Static<typeof ToolCall>;

export const ReplyPart = Type.Union([
  Type.Object({ type: Type.Literal("text"), text: Type.String(), signature }),
  Type.Object({
    type: Type.Literal("thinking"),
    text: Type.String(),
    signature,
    redacted: Type.Optional(Type.Boolean()),
  }),
  ToolCall,
]);
export type ReplyPart = Static<typeof ReplyPart>;

/** What a card shows beyond the text that the model gets. */
const CallDetail = Type.Union([
  Type.Object({ kind: Type.Literal("diff"), path: Type.String(), hunks: Type.Array(Hunk) }),
  Type.Object({ kind: Type.Literal("checks"), results: Type.Array(CheckResult) }),
  Type.Object({ kind: Type.Literal("page"), path: Type.String() }),
  /** A page of the chat's own server, as it looked after the call. */
  Type.Object({ kind: Type.Literal("screenshot"), path: Type.String(), url: Type.String() }),
  /** The result's images are what the call was for, so they show at once. */
  Type.Object({ kind: Type.Literal("picture"), path: Type.Optional(Type.String()) }),
  Grade,
]);

export const CallResult = Type.Object({
  text: Type.String(),
  /** Present on a failure. */
  code: Type.Optional(Type.String()),
  images: Type.Optional(Type.Array(ImageRef)),
  detail: Type.Optional(CallDetail),
  /** A success that the model must read before it may commit or finish. */
  attention: Type.Optional(Type.Boolean()),
  /** The run goes on under this profile. */
  handoff: Type.Optional(Type.String()),
  /** The call ends the run, with this summary and, from a subagent, a structured value. */
  end: Type.Optional(Type.Object({ summary: Type.String(), value: Type.Optional(Type.Unknown()) })),
});
export type CallResult = Static<typeof CallResult>;

export const PlanStep = Type.Object({ text: Type.String(), status: oneOf("todo", "doing", "done") });
export type PlanStep = Static<typeof PlanStep>;

export const RunStatus = oneOf("completed", "failed", "cancelled", "waiting");
export type RunStatus = Static<typeof RunStatus>;

function event<const T extends string, P extends TProperties>(type: T, fields: P) {
  return Type.Object({ type: Type.Literal(type), ...fields });
}

/** What a journal line says, less its `seq` and `at`. Readers skip types and fields that they do not know. */
export const EventBody = Type.Union([
  event("chat.created", { format: Type.Integer(), id: Type.String() }),
  event("chat.renamed", { title: Type.String() }),
  /** The conversation from event `to` on is taken back. */
  event("chat.rewound", { to: Type.Integer() }),
  /** For the model, the summary stands in for everything before event `keepFrom`. */
  event("chat.compacted", { summary: Type.String(), keepFrom: Type.Integer(), sealed }),
  /** A message joins the queue, or replaces the one with its id. */
  event("message.queued", { message: QueuedMessage }),
  event("message.unqueued", { id: Type.String() }),
  /** `typed` is what the user wrote, if a slash command expanded it. `queued` names the message that leaves the queue. */
  event("user.message", {
    text: Type.String(),
    typed: Type.Optional(Type.String()),
    queued: Type.Optional(Type.String()),
    /** What its slash command includes with `@file` and `` !`command` ``. Each becomes a note before the next request. */
    includes: Type.Optional(
      Type.Array(Type.Object({ kind: oneOf("file", "command"), label: Type.String(), value: Type.String() })),
    ),
    attachments: Type.Optional(Type.Array(Attachment)),
  }),
  /** The host speaking to the model, as a user message. The panel shows `label`, if there is one. */
  event("note", { topic: Type.String(), text: Type.String(), label: Type.Optional(Type.String()) }),
  /** The host speaking to the user only. A `code` marks the failure of work outside a run, such as `/remember`. */
  event("notice", { text: Type.String(), code: Type.Optional(Type.String()) }),
  /** A run starts, resumes, or passes to another profile. */
  event("run.started", {
    resumed: Type.Boolean(),
    model: Type.String(),
    thinking: Thinking,
    contextWindow: Type.Integer(),
    profile: Profile,
  }),
  /** The run's model could not pass the gates, and this one takes over for the rest of the run. */
  event("run.escalated", { model: Type.String() }),
  event("run.retrying", { attempt: Type.Integer(), delayMs: Type.Number(), failure: Failure }),
  /** `commits` are those of the whole run, resumes included, that Undo would revert. */
  event("run.ended", {
    status: RunStatus,
    summary: Type.Optional(Type.String()),
    failure: Type.Optional(Failure),
    commits: Type.Array(Type.String()),
    /** Absent while it waits. */
    receipt: Type.Optional(Receipt),
  }),
  /** A stopped reply is shown, but never sent to the model, and has no calls. */
  event("reply", {
    parts: Type.Array(ReplyPart),
    source: Type.Object({
      provider: Type.String(),
      api: Type.String(),
      model: Type.String(),
      /** The effort as the provider was told it. Some providers need it replayed before the reply. */
      providerThinkingLevel: Type.Optional(Type.String()),
    }),
    usage: Usage,
    stopped: Type.Optional(Type.Boolean()),
    /** The host wrote it in the model's place, as guided mode does. */
    byHost: Type.Optional(Type.Boolean()),
    /** The reply hit the output limit. */
    cutOff: Type.Optional(Type.Boolean()),
    /** If set, front ends get neither the thinking nor the arguments of the calls with these ids. */
    sealed: Type.Optional(Type.Array(Type.String())),
  }),
  /** Spending outside the chat's own replies. */
  event("usage", { role: Role, usage: Usage }),
  /** During a read-only call, the draft changes only by following the user. An `untracked` one may write unseen. */
  event("call.started", { id: Type.String(), readOnly: Type.Boolean(), untracked: Type.Optional(Type.Boolean()) }),
  event("call.ended", { id: Type.String(), result: CallResult, sealed }),
  /** `call` is absent when the host asks between rounds; `job` is set when a subtask asks. */
  event("request.opened", {
    id: Type.String(),
    call: Type.Optional(Type.String()),
    job: Type.Optional(Type.String()),
    request: UserRequest,
  }),
  event("request.answered", { id: Type.String(), answer: Answer }),
  /** The user asked for a review of the draft, outside any run. */
  event("review.requested", { message: Type.String() }),
  /** The parts that the user left out are out of the draft. `remarks` tell the model so. */
  event("review.applied", { call: Type.Optional(Type.String()), remarks: Type.Array(Type.String()) }),
  event("draft.changed", { patch: DraftPatch }),
  /** These files are about to leave the draft, and can be brought back as they are now. Empty once they have been. */
  event("draft.discarded", { paths: Type.Array(Type.String()) }),
  /** A commit was made (then `checks` is set), undone or redone. The commit log of the workspace is the authority. */
  event("commit.changed", {
    commit: CommitSummary,
    checks: Type.Optional(Type.Array(CheckResult)),
    /** Files that the commit changed only in an editor tab with unsaved typing. */
    unsaved: Type.Optional(Type.Array(Type.String())),
  }),
  event("check.changed", { result: CheckResult }),
  /** What the tests of the draft with this key show. While `pending`, runs that will say more are still to come. */
  event("evidence", { draft: Type.String(), findings: Type.Array(Finding), pending: Type.Optional(Type.Boolean()) }),
  /** The chat is about to change the workspace, which is now `tree`. `sources` are the files that define the gates. */
  event("gates.owed", {
    gates: Type.Array(Type.String()),
    sources: Type.Record(Type.String(), Type.String()),
    tree: Type.String(),
    /** Not all of the change will be in a commit, so an undo may not take it back. */
    untracked: Type.Optional(Type.Boolean()),
    /** For each gate that allows existing failures, marks of those that it has now. */
    existing: Type.Optional(Type.Record(Type.String(), Type.Array(Type.String()))),
  }),
  /** `escalates`: the model has had its attempts, and the `escalate` role is next. */
  event("gates.failed", {
    gates: Type.Array(Type.String()),
    tree: Type.String(),
    escalates: Type.Optional(Type.Boolean()),
  }),
  /** Nothing is owed any more: the gates passed on the workspace, or were overridden. */
  event("gates.settled", {}),
  /** The user lets the rest of this run commit and complete with failing gates. */
  event("gates.overridden", {}),
  /** The model has been told how these committed files look now. The hashes name blobs; null is a deleted file. */
  event("files.noted", { files: Type.Array(Type.Object({ path: Type.String(), hash: nullable(Type.String()) })) }),
  event("tools.loaded", { names: Type.Array(Type.String()) }),
  event("library.used", { kind: oneOf("rule", "skill"), name: Type.String() }),
  event("plan.changed", { steps: Type.Array(PlanStep) }),
  event("job.changed", { job: Job }),
]);
export type EventBody = Static<typeof EventBody>;

export type ChatEvent = EventBody & { seq: number; at: number };
export type EventOf<T extends ChatEvent["type"]> = Extract<ChatEvent, { type: T }>;

/** Passed on to front ends, but not stored. */
export type LiveUpdate =
  /** More of the reply's part number `index`. A call's text is its arguments so far. */
  | { type: "live.delta"; index: number; part: ReplyPart["type"]; text: string; name?: string }
  | { type: "live.output"; call: string; text: string }
  /** What the run is busy with when nothing streams: compacting, downloading a model. */
  | { type: "live.activity"; text: string | undefined }
  | { type: "live.background"; commands: BackgroundCommand[] }
  /** The kind of task that the chat is working on, or undefined when it has ended. */
  | { type: "live.task"; kind: string | undefined }
  /** Why the journal cannot be written, or undefined once it can again. */
  | { type: "live.storage"; problem: string | undefined };

export type ChatUpdate = ChatEvent | LiveUpdate;
