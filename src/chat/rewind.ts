import fs from "node:fs/promises";
import path from "node:path";
import { abandonRound } from "../agent/requests.ts";
import { DrydockError } from "../protocol/errors.ts";
import type { ChatEvent } from "../protocol/events.ts";
import { ifExists } from "../storage/files.ts";
import type { ChatRecord } from "./chat-record.ts";

export type RestoreResult = { kind: "done" } | { kind: "conflict"; paths: string[] };

/** Goes back to just before a message of the user's. If the files cannot go back, nothing does. */
export async function restore(
  record: ChatRecord,
  seq: number,
  what: "chat" | "files" | "both",
): Promise<RestoreResult> {
  const { transcript, draft } = record;
  refuseOtherThanMessage(transcript.current, seq);
  if (what !== "chat") {
    const logged = new Set((await draft.workspace.commits.list(record.folder.id)).map(({ id }) => id));
    const later = transcript.events.flatMap((event) =>
      event.type === "commit.changed" && event.checks && event.seq > seq && logged.has(event.commit.id)
        ? event.commit.id
        : [],
    );
    const undone = later.length > 0 ? await draft.workspace.commits.undoAll(later) : undefined;
    if (undone?.kind === "conflict") return undone;
    draft.restore(record.patchesBefore(seq));
    await record.syncCommits();
  }
  closeWaitingRun(record);
  if (what === "files") {
    const text = "The user put the files and the draft back as they were before an earlier message. Read them again.";
    transcript.emit({ type: "note", topic: "restore", text, label: "The files were restored." });
  } else transcript.emit({ type: "chat.rewound", to: seq });
  return { kind: "done" };
}

/** Ends a run that waits for an answer which is not going to come. */
export function closeWaitingRun({ transcript }: ChatRecord): void {
  abandonRound(transcript, "superseded");
  if (transcript.state.run?.status !== "waiting") return;
  transcript.emit({ type: "run.ended", status: "cancelled", commits: [...(transcript.ledger.run?.commits ?? [])] });
}

/** Fills an empty chat with another's conversation and draft: all of it, or what came before the message `seq`. */
export async function copyChat(from: ChatRecord, to: ChatRecord, seq = Number.POSITIVE_INFINITY): Promise<void> {
  const { events, current, state } = from.transcript;
  if (Number.isFinite(seq)) refuseOtherThanMessage(current, seq);
  await to.hold(async () => {
    for (const name of ["blobs", "output", "artifacts", "jobs"]) {
      await ifExists(fs.cp(path.join(from.folder.dir, name), path.join(to.folder.dir, name), { recursive: true }));
    }
    // Both journals begin with their own first event and have no gaps, so each copy keeps its number.
    for (const { seq: own, at: _at, ...body } of events.slice(1)) if (own < seq) to.transcript.emit(body);
    to.transcript.emit({ type: "chat.renamed", title: `${state.title} (fork)` });
  });
  to.reopenDraft();
  await to.refresh();
}

function refuseOtherThanMessage(events: ChatEvent[], seq: number): void {
  if (events.some((event) => event.seq === seq && event.type === "user.message")) return;
  throw new DrydockError("chat.no_such_message", "That message is no longer in the chat.");
}
