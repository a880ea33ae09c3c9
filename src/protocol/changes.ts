import { type Static, Type } from "@sinclair/typebox";
import { nullable, oneOf } from "./schema.ts";

/** One changed file, as a card lists it. */
export const FileChange = Type.Object({
  path: Type.String(),
  kind: oneOf("added", "modified", "deleted"),
  added: Type.Integer(),
  removed: Type.Integer(),
  binary: Type.Optional(Type.Boolean()),
});
export type FileChange = Static<typeof FileChange>;

/** A run of changed lines. The id comes from the content, so it survives edits elsewhere in the file. */
export const Hunk = Type.Object({
  id: Type.String(),
  oldStart: Type.Integer(),
  newStart: Type.Integer(),
  /** Without line endings, each led by " ", "-" or "+". */
  lines: Type.Array(Type.String()),
  /** Set on a commit's hunk that is currently undone. */
  undone: Type.Optional(Type.Boolean()),
});
export type Hunk = Static<typeof Hunk>;

/** Parts of a draft or a commit: whole files, or some of their hunks. */
export const Selection = Type.Array(
  Type.Object({ path: Type.String(), hunks: Type.Optional(Type.Array(Type.String())) }),
);
export type Selection = Static<typeof Selection>;

/** What the user did to a file that the draft also changes. `unusable`: the path can no longer hold the file. */
export const ConflictCause = oneOf("edited", "deleted", "created", "unusable");
export type ConflictCause = Static<typeof ConflictCause>;

/** A drafted file as the journal keeps it. `base` and `content` are blob hashes; null means no such file. */
export const DraftEntry = Type.Object({
  change: FileChange,
  base: nullable(Type.String()),
  content: nullable(Type.String()),
  mode: Type.Optional(Type.Integer()),
  /** Names this change. A commit logs it, so a draft that outlived its commit in a crash can tell. */
  stamp: Type.Optional(Type.String()),
  /** The base is a symbolic link, and `base` is the hash of its target's name. */
  link: Type.Optional(Type.Boolean()),
  /** The file is one of those that ask in every review mode, by its name or through a link. */
  protected: Type.Optional(Type.Boolean()),
  /** While a conflict blocks the file: its cause, and the change as it was drafted before the user's displaced it. */
  conflict: Type.Optional(
    Type.Object({
      cause: ConflictCause,
      base: nullable(Type.String()),
      content: nullable(Type.String()),
      mode: Type.Optional(Type.Integer()),
    }),
  ),
});
export type DraftEntry = Static<typeof DraftEntry>;

/** One step in a draft's life. Replaying the patches in order gives the draft back. */
export const DraftPatch = Type.Object({
  set: Type.Optional(Type.Array(DraftEntry)),
  drop: Type.Optional(Type.Array(Type.String())),
  /** Files whose whole content the model has seen, which is what lets it replace them. */
  seen: Type.Optional(Type.Array(Type.Object({ path: Type.String(), hash: nullable(Type.String()) }))),
  /** Files that block commits after a conflict, with what the model must be told. Null lifts the block. */
  blocked: Type.Optional(Type.Array(Type.Object({ path: Type.String(), message: nullable(Type.String()) }))),
  /** The user's edits of the proposal that the model has not been told of. Replaces the earlier list. */
  amendments: Type.Optional(Type.Array(Type.Object({ path: Type.String(), hunks: Type.Array(Hunk) }))),
});
export type DraftPatch = Static<typeof DraftPatch>;

export const UndoState = oneOf("applied", "partly-undone", "undone");
export type UndoState = Static<typeof UndoState>;

export const CommitSummary = Type.Object({
  id: Type.String(),
  chat: Type.String(),
  message: Type.String(),
  at: Type.Number(),
  state: UndoState,
  files: Type.Array(Type.Composite([FileChange, Type.Object({ state: UndoState })])),
});
export type CommitSummary = Static<typeof CommitSummary>;
