import { type Static, Type } from "@sinclair/typebox";
import { FileChange, Selection } from "./changes.ts";
import { Quiz } from "./quiz.ts";
import { oneOf } from "./schema.ts";

const Question = Type.Object({
  kind: Type.Literal("question"),
  question: Type.String(),
  options: Type.Optional(Type.Array(Type.String())),
  multiSelect: Type.Optional(Type.Boolean()),
});

/** The user's permission for one action. The card shows `title`, `subject` as code, `note`, and a button for each choice. */
const Approval = Type.Object({
  kind: Type.Literal("approval"),
  /** `gate` offers to override a failed gate, which `--yes` never does. */
  topic: oneOf("command", "check", "gate", "secret", "tool", "server", "host", "handoff"),
  title: Type.String(),
  subject: Type.String(),
  note: Type.Optional(Type.String()),
  /** The output of the gates that failed. */
  log: Type.Optional(Type.String()),
  /** The first is the plain, once-only yes. */
  choices: Type.Array(Type.Object({ id: Type.String(), label: Type.String() })),
});
export type Approval = Static<typeof Approval>;

const Review = Type.Object({
  kind: Type.Literal("review"),
  message: Type.String(),
  files: Type.Array(FileChange),
  /** Files that ask in every review mode. */
  protected: Type.Array(Type.String()),
  /** Existing gates whose entries the draft changes. Only a person may accept that, so `--yes` does not. */
  changedGates: Type.Optional(Type.Array(Type.String())),
  /** A command that waits on this commit, approved on the same card. */
  command: Type.Optional(Approval),
});

/** Something that only the user can decide. */
export const UserRequest = Type.Union([Question, Quiz, Approval, Review]);
export type UserRequest = Static<typeof UserRequest>;

/** Whether a typed message answers it, rather than a yes or a no. */
export function takesWords({ kind }: UserRequest): boolean {
  return kind === "question" || kind === "quiz";
}

/** What is to be approved, with the characters that could disguise it written as escapes. */
export function spelledOut(subject: string): string {
  return subject.replace(/[^\P{Cc}\n\t]|\p{Cf}/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
}

/** A remark on the lines of a drafted file, counted from 1 in its proposed text. */
export const ReviewComment = Type.Object({
  path: Type.String(),
  line: Type.Integer(),
  endLine: Type.Optional(Type.Integer()),
  text: Type.String(),
});
export type ReviewComment = Static<typeof ReviewComment>;

export function describeComment({ path, line, endLine = line, text }: ReviewComment): string {
  return `${path}:${line}${endLine > line ? `-${endLine}` : ""}: ${text}`;
}

export const Answer = Type.Union([
  /** To a question or a quiz: the chosen options, or the user's own words. */
  Type.Object({ kind: Type.Literal("reply"), values: Type.Array(Type.String()) }),
  /** To an approval or a review. `choice` is an id from the approval; `rejected` are the parts of a draft left out. */
  Type.Object({
    kind: Type.Literal("accept"),
    choice: Type.Optional(Type.String()),
    rejected: Type.Optional(Selection),
    reason: Type.Optional(Type.String()),
    /** On a review with a command: run it, but keep the draft uncommitted. */
    withoutCommit: Type.Optional(Type.Boolean()),
  }),
  /** To a review: commit nothing, take the `rejected` parts out, and have the agent rework the rest. */
  Type.Object({
    kind: Type.Literal("revise"),
    reason: Type.Optional(Type.String()),
    comments: Type.Optional(Type.Array(ReviewComment)),
    rejected: Type.Optional(Selection),
  }),
  /** On a review with a command, this skips the command and keeps the draft. */
  Type.Object({ kind: Type.Literal("reject"), reason: Type.Optional(Type.String()) }),
  /** The user moved on without deciding. Nothing runs and nothing leaves the draft. */
  Type.Object({ kind: Type.Literal("skip") }),
]);
export type Answer = Static<typeof Answer>;
