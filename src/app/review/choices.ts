import fs from "node:fs/promises";
import path from "node:path";
import { type Static, Type } from "@sinclair/typebox";
import { isValid } from "../../platform/validate.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { nullable, parseJson } from "../../protocol/schema.ts";
import { ifExists, writeAtomic } from "../../storage/files.ts";

const Ids = Type.Array(Type.String());

/** One state of a drafted change. `stamp` lasts for as long as the file stays in the draft; the others name blobs. */
const Snapshot = Type.Object({
  path: Type.String(),
  stamp: Type.Optional(Type.String()),
  base: nullable(Type.String()),
  content: nullable(Type.String()),
});
export type Snapshot = Static<typeof Snapshot>;

/** The user's choices for a file, as of that state of it. */
const FileChoices = Type.Object({
  ...Snapshot.properties,
  dropped: Type.Boolean(),
  droppedHunks: Ids,
  keptHunks: Ids,
  viewed: Type.Boolean(),
  returned: Type.Optional(Type.Boolean()),
  comments: Type.Array(
    Type.Object({ id: Type.String(), line: Type.Integer(), endLine: Type.Integer(), text: Type.String() }),
  ),
});
export type FileChoices = Static<typeof FileChoices>;

const Choices = Type.Object({
  format: Type.Literal(1),
  reason: Type.String(),
  files: Type.Array(FileChoices),
  /** The draft when the user last asked for changes. `result` is the hash of `content` without the dropped hunks. */
  lastLook: Type.Array(Type.Object({ ...Snapshot.properties, droppedHunks: Ids, result: nullable(Type.String()) })),
});
export type Choices = Static<typeof Choices>;

const fileIn = (chatDir: string) => path.join(chatDir, "review.json");

export async function readChoices(chatDir: string): Promise<Choices> {
  const text = await ifExists(fs.readFile(fileIn(chatDir), "utf8"));
  const choices = text === undefined ? { format: 1, reason: "", files: [], lastLook: [] } : parseJson(text);
  if (isValid(Choices, choices)) return choices;
  // Going on without them would accept what the user has dropped.
  throw new DrydockError(
    "review.unreadable",
    `Your choices in this review cannot be read: ${fileIn(chatDir)} is damaged, or from a newer Drydock. Delete that file to begin the review again.`,
  );
}

export function writeChoices(chatDir: string, choices: Choices): Promise<void> {
  return writeAtomic(fileIn(chatDir), JSON.stringify(choices));
}
