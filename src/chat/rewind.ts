import fs from "node:fs/promises";
import path from "node:path";
import { abandonRound } from "../agent/requests.ts";
import type { CommitSummary } from "../protocol/changes.ts";
import { DrydockError } from "../protocol/errors.ts";
import type { ChatEvent } from "../protocol/events.ts";
import { named } from "../publish/publish.ts";
import { ifExists } from "../storage/files.ts";
import type { ChatStore } from "./chat-store.ts";
import { holdQueued } from "./queue.ts";

export type RestoreResult = { kind: "done" } | { kind: "conflict"; paths: string[] };

/** Goes back to just before a message of the user's. If the files cannot go back, nothing does. */
export async function restore(chat: ChatStore, seq: number, what: "chat" | "files" | "both"): Promise<RestoreResult> {
  refuseOtherThanMessage(chat.state.conversation.events, seq);
  await chat.syncCommits();
  const later = [...chat.state.commits.values()].filter((made) => made.seq > seq && made.commit.state !== "undone");
  const commits = later.map(({ commit }) => commit);
  if (what !== "chat") {
    const undone = await undoCommits(chat, commits);
    if (undone.kind === "conflict") return undone;
    const paths = chat.draft.changes.map(({ path }) => path);
    if (paths.length > 0) chat.emit({ type: "draft.discarded", paths });
    chat.draft.restore(chat.patchesBefore(seq));
    await chat.syncCommits();
  }
  closeWaitingRun(chat);
  holdQueued(chat);
  if (what === "files") {
    const text = "The user put the files and the draft back as they were before an earlier message. Read them again.";
    chat.emit({ type: "note", topic: "restore", text, label: "The files were restored." });
    return { kind: "done" };
  }
  chat.emit({ type: "chat.rewound", to: seq });
  if (what === "chat") {
    const committed = [...new Set(commits.flatMap(({ files }) => files.map(({ path }) => path)))];
    const drafted = chat.draft.changes.map(({ path }) => path);
    const kept = [
      committed.length > 0 && `kept the changes that it made to: ${named(committed)}`,
      drafted.length > 0 && `kept your uncommitted draft of: ${named(drafted)}`,
    ].filter(Boolean);
    const text = `The user took back a later part of this chat, and ${kept.join(", and ")}. Read these files again.`;
    if (kept.length > 0) chat.emit({ type: "note", topic: "restore", text });
  }
  return { kind: "done" };
}

/** A fork's history holds commits of the chat that it came from, and those are undone too. */
async function undoCommits(chat: ChatStore, commits: CommitSummary[]): Promise<RestoreResult> {
  if (commits.length === 0) return { kind: "done" };
  const log = chat.services.workspace.commits;
  const logged = new Set((await log.list()).map(({ id }) => id));
  const gone = commits.find(({ id }) => !logged.has(id));
  if (gone) {
    throw new DrydockError(
      "restore.unavailable",
      `Nothing was restored, because the commit "${gone.message}" is no longer in the undo history. Restore only the chat, or use git for the files.`,
    );
  }
  return log.undoAll(commits.map(({ id }) => id));
}

/** Merges the files that were last rejected or discarded back into the draft, all or none. */
export async function restoreDraft(chat: ChatStore): Promise<void> {
  const { discarded } = chat.state;
  if (!discarded) throw new DrydockError("draft.nothing_discarded", "This chat has no discarded draft to bring back.");
  const drafted = chat.patchesBefore(discarded.seq).flatMap(({ set = [] }) => set);
  const latest = new Map(drafted.map((entry) => [entry.change.path, entry]));
  const overlaps = await chat.mergeEntries(discarded.paths.flatMap((path) => latest.get(path) ?? []));
  if (overlaps.length > 0) {
    throw new DrydockError(
      "draft.conflict",
      `The draft was not brought back, because these files have changed in the same places since: ${named(overlaps)}. Undo or discard those changes, then try again.`,
    );
  }
  chat.emit({ type: "draft.discarded", paths: [] });
  closeWaitingRun(chat);
  const text = `The user brought these discarded changes back into the draft: ${named(discarded.paths)}`;
  chat.emit({ type: "note", topic: "draft", text, label: "The draft was brought back." });
}

/** Ends a run that waits for an answer which is not going to come. */
export function closeWaitingRun({ transcript }: ChatStore): void {
  abandonRound(transcript, "superseded");
  if (transcript.state.run?.status !== "waiting") return;
  transcript.emit({ type: "run.ended", status: "cancelled", commits: [...(transcript.state.run?.commits ?? [])] });
}

/** Fills an empty chat with another's conversation and draft: all of it, or what came before the message `seq`. */
export async function copyChat(from: ChatStore, to: ChatStore, seq = Number.POSITIVE_INFINITY): Promise<void> {
  const { events, state } = from.transcript;
  if (Number.isFinite(seq)) refuseOtherThanMessage(state.conversation.events, seq);
  // A run may be going on, and its later events would name blobs that the copy has missed.
  const copied = events.slice(1).filter((event) => event.seq < seq);
  await to.hold(async () => {
    for (const name of ["blobs", "output", "artifacts", "jobs", "review.json"]) {
      await ifExists(fs.cp(path.join(from.folder.dir, name), path.join(to.folder.dir, name), { recursive: true }));
    }
    // Both journals begin with their own first event and have no gaps, so each copy keeps its number.
    for (const { seq: _seq, at: _at, ...body } of copied) to.transcript.emit(body);
    holdQueued(to);
    to.transcript.emit({ type: "chat.renamed", title: `${state.title} (fork)` });
  });
  to.reopenDraft();
  await to.refresh();
}

function refuseOtherThanMessage(events: ChatEvent[], seq: number): void {
  if (events.some((event) => event.seq === seq && event.type === "user.message")) return;
  throw new DrydockError("chat.no_such_message", "That message is no longer in the chat.");
}
