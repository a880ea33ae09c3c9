import { type Static, Type } from "@sinclair/typebox";
import { Selection } from "./changes.ts";
import type { ChatState, Item } from "./chat-state.ts";
import { type ConnectionEntry, ConnectionForm, type TestOutcome } from "./connections.ts";
import type { ChatUpdate } from "./events.ts";
import type { PackedPage } from "./preview.ts";
import { REMEDY_LABELS, type Remedy } from "./remedies.ts";
import { Answer } from "./requests.ts";
import type { Change, ReviewHunk, ReviewState } from "./review.ts";
import { oneOf } from "./schema.ts";
import { Thinking } from "./settings.ts";
import type { ToolLabels } from "./tool-label.ts";

const strict = { additionalProperties: false };
const Nothing = Type.Object({}, strict);
const Name = Type.String({ minLength: 1, maxLength: 4096 });
const Seq = Type.Integer({ minimum: 0 });
const ChatId = Type.String({ pattern: "^[\\w-]{1,128}$" });

/** Context for the next message. `image` is base64. A `mention`, by its id, is read only when the message is sent. */
export const Chip = Type.Object(
  {
    label: Name,
    text: Type.Optional(Type.String()),
    image: Type.Optional(Type.String()),
    mention: Type.Optional(Name),
  },
  strict,
);
export type Chip = Static<typeof Chip>;

const Choices = { profile: Type.Optional(Name), thinking: Type.Optional(Thinking) };
/** A file of the draft, unless a commit or a subtask is named. `from` is its old path, if it was renamed. */
const DiffOf = { path: Name, from: Type.Optional(Name), commit: Type.Optional(Name), job: Type.Optional(Name) };
const Paths = Type.Object({ paths: Type.Array(Name) }, strict);
const OnePath = Type.Object({ path: Name }, strict);
const OneJob = Type.Object({ job: Name }, strict);
const PartsOf = Type.Object({ commit: Name, selection: Type.Optional(Selection) }, strict);
const OneChat = Type.Object({ id: ChatId }, strict);

/** All that a webview can ask of the host, with the parameters of each. */
export const Methods = {
  ready: Type.Object({ chat: Type.Optional(ChatId) }, strict),
  focused: Nothing,

  send: Type.Object(
    {
      text: Type.String(),
      chips: Type.Array(Chip),
      /** Labels from the latest `context` message, whose text stays with the host. */
      context: Type.Array(Name),
      delivery: oneOf("steer", "queue"),
      ...Choices,
    },
    strict,
  ),
  resend: Type.Object({ seq: Seq, text: Type.String(), ...Choices }, strict),
  message: Type.Object({ seq: Seq }, strict),
  resume: Nothing,
  stop: Nothing,
  stopCommand: Type.Object({ call: Name }, strict),
  installOffer: Nothing,
  install: Nothing,
  withdraw: Type.Object({ id: Name }, strict),
  editQueued: Type.Object({ id: Name, text: Type.String() }, strict),
  answer: Type.Object({ id: Name, answer: Answer }, strict),
  sendQueued: Type.Object({ id: Name }, strict),
  overrideGates: Nothing,
  restoreDraft: Nothing,
  older: Type.Object({ before: Name }, strict),
  output: Type.Object({ call: Name }, strict),
  openOutput: Type.Object({ call: Name }, strict),
  image: OnePath,

  reviewDraft: Nothing,
  discardDraft: Nothing,
  openReview: Type.Object({ since: Type.Boolean() }, strict),
  choose: Type.Object({ path: Name, keep: Type.Boolean(), hunk: Type.Optional(Name) }, strict),
  resolveConflict: Type.Object({ path: Name, side: oneOf("mine", "draft") }, strict),
  setViewed: Type.Object({ path: Name, viewed: Type.Boolean() }, strict),
  setReason: Type.Object({ text: Type.String() }, strict),
  removeComment: Type.Object({ path: Name, id: Name }, strict),
  decide: Type.Object(
    {
      verdict: oneOf("accept", "revise", "reject"),
      choice: Type.Optional(Name),
      knownConflicts: Type.Optional(Type.Array(Name)),
    },
    strict,
  ),
  hunks: Type.Object(DiffOf, strict),
  openDiff: Type.Object({ ...DiffOf, line: Type.Optional(Type.Integer({ minimum: 1 })) }, strict),
  renames: Type.Object({ commit: Name }, strict),
  unsaved: Paths,
  save: Paths,
  undo: PartsOf,
  redo: PartsOf,
  undoRun: Type.Object({ commits: Type.Array(Name) }, strict),
  restore: Type.Object({ seq: Seq, what: oneOf("chat", "files", "both") }, strict),

  closeBackground: Type.Object({ id: Type.Integer() }, strict),
  openServer: Type.Object({ port: Type.Integer(), where: oneOf("editor", "browser") }, strict),
  devCommand: Nothing,
  tryDraft: Nothing,

  abortJob: OneJob,
  adoptJob: OneJob,
  openJobRecord: Type.Object({ job: Name, name: Name }, strict),

  chats: Type.Object({ query: Type.String() }, strict),
  newChat: Nothing,
  openChat: OneChat,
  openInTab: OneChat,
  deleteChat: OneChat,
  renameChat: Type.Object({ id: ChatId, title: Name }, strict),
  exportChat: Type.Object({ id: ChatId, format: oneOf("markdown", "json") }, strict),
  fork: Type.Object({ seq: Type.Optional(Seq) }, strict),

  setup: Nothing,
  models: Nothing,
  setModel: Type.Object({ ref: Name }, strict),
  selectModel: Nothing,
  connections: Nothing,
  testConnection: Type.Object({ form: ConnectionForm }, strict),
  saveConnection: Type.Object({ form: ConnectionForm, insist: Type.Boolean(), use: Type.Boolean() }, strict),
  removeConnection: Type.Object({ id: Name }, strict),
  startSignIn: Type.Object({ id: Name }, strict),
  finishSignIn: Type.Object({ address: Type.Optional(Type.String({ maxLength: 16_384 })) }, strict),
  cancelSignIn: Nothing,
  mentions: Type.Object({ query: Type.String() }, strict),
  resolveMention: Type.Object({ id: Name }, strict),
  resolveDrop: Type.Object({ uri: Name }, strict),
  openFile: Type.Object({ path: Name, line: Type.Optional(Type.Integer({ minimum: 1 })) }, strict),
  page: OnePath,
  pageFile: OnePath,
  openPage: OnePath,
  insert: Type.Object({ text: Type.String() }, strict),
  copy: Type.Object({ text: Type.String() }, strict),
  act: Type.Object({ action: oneOf(...(Object.keys(REMEDY_LABELS) as Remedy[]), "openTerminalInDraft") }, strict),
};
export type Method = keyof typeof Methods;
export type Params<M extends Method> = Static<(typeof Methods)[M]>;

/** `chat` is the one that the webview shows, so that a click never lands on a chat that replaced it meanwhile. */
export const Call = Type.Object(
  { id: Type.Integer(), chat: Type.Optional(ChatId), method: Type.String(), params: Type.Unknown() },
  strict,
);

export interface ChatListing {
  id: string;
  title: string;
  updatedAt: number;
  snippet?: string;
  problem?: string;
  status?: "running" | "waiting";
}

/** One completion for `@`. Its content is read only when it is resolved. */
export interface Mention {
  id: string;
  label: string;
  kind: "file" | "folder" | "symbol" | "problems" | "diff" | "terminal" | "resource";
  detail?: string;
}

export interface Trouble {
  code?: string;
  message: string;
}

/** What the panel needs besides a chat. */
export interface Setup {
  /** Why there can be no chat, such as that no folder is open. */
  blocked?: Trouble;
  model?: string;
  profiles: { name: string; description: string; model?: string }[];
  commands: { name: string; description: string }[];
  labels: ToolLabels;
  /** What the user sent before in this workspace, newest first. */
  prompts: string[];
}

interface Results {
  /** What "Try it" would run. */
  devCommand: string | undefined;
  /** The command that gives the workspace the packages that were installed for the committed work. */
  installOffer: string | undefined;
  older: { items: Item[]; more: boolean };
  /** A message of the user's, as it goes back into the input. */
  message: Composition;
  /** False if the user backed out. */
  resend: boolean;
  restore: boolean;
  output: { text: string; more: boolean };
  /** A data: URL. */
  image: string;
  page: PackedPage;
  /** A data: URL. */
  pageFile: string;
  hunks: ReviewHunk[];
  renames: Change[];
  /** Those of the paths whose tabs have unsaved changes. */
  unsaved: string[];
  chats: ChatListing[];
  models: { models: { ref: string; name: string; provider: string }[]; problems: string[] };
  /** Whether the model has changed. */
  selectModel: boolean;
  connections: ConnectionEntry[];
  testConnection: TestOutcome;
  saveConnection: TestOutcome & { id?: string };
  removeConnection: boolean;
  /** The address of the provider's page. */
  startSignIn: string;
  finishSignIn: boolean;
  mentions: Mention[];
  resolveMention: Chip;
  resolveDrop: Chip;
}
export type Result<M extends Method> = M extends keyof Results ? Results[M] : unknown;

export interface Composition {
  text?: string;
  attachments?: Chip[];
  send?: boolean;
  profile?: string;
}

export type HostMessage =
  | { type: "result"; id: number; value?: unknown; error?: Trouble }
  /** The newest items of a chat. `more` says that there are older ones. */
  | { type: "snapshot"; chat: ChatState; more: boolean }
  | { type: "updates"; updates: ChatUpdate[] }
  | { type: "review"; review: ReviewState }
  /** A file's tab was saved or closed. */
  | { type: "saved" }
  | { type: "setup"; setup: Setup }
  /** The active file and selection. */
  | { type: "context"; labels: string[] }
  | ({ type: "compose" } & Composition)
  | { type: "history" }
  | { type: "modelSetup"; failed: boolean }
  /** A chat of the list started, ended or began to wait. */
  | { type: "chatsChanged" };
