import { logError } from "../platform/log.ts";
import type { CommitSummary } from "../protocol/changes.ts";
import { DrydockError } from "../protocol/errors.ts";
import type { ChatEvent } from "../protocol/events.ts";
import { hashOf } from "../storage/blobs.ts";
import type { CallHost } from "../tools/context.ts";
import { elide, resultLimit } from "../tools/spill.ts";
import { formatHunks } from "../workspace/text/hunks.ts";
import { diffHunks } from "../workspace/text-work.ts";
import type { ChatStore } from "./chat-store.ts";

/** The most recent files are the ones that the model's picture rests on. */
const MAX_FILES = 300;

/** Where the model's idea of a committed file comes from: the commit, or a later note that named a blob. */
interface Known {
  commit: CommitSummary;
  noted?: { hash: string | null };
}

/** Tells the model what the user has undone or changed by hand since it last looked, and what is left in the draft. */
export async function tellUserChanges(chat: ChatStore, host: CallHost): Promise<void> {
  const { events: current, run } = chat.state.conversation;
  const committed = committedFiles(current);
  const reports: string[] = [];
  const files: { path: string; hash: string | null }[] = [];
  for (const [path, known] of [...committed].slice(-MAX_FILES)) {
    // A file that is hidden from this profile, too large, or of a deleted chat's commit has nothing to tell.
    const change = await describeChange(chat, path, known).catch(unlessRefused);
    if (!change) continue;
    reports.push(change.text);
    files.push({ path, hash: change.hash });
  }
  const stale = await changedSinceRead(chat, committed);
  if (stale.length > 0)
    reports.push(`These files changed after you read them, so read them again: ${stale.join(", ")}`);
  if (reports.length > 0) {
    const text = `Since your last turn the user changed these files. Keep their changes.\n${reports.join("\n")}`;
    host.emit({ type: "note", topic: "user-changes", text: elide(text, resultLimit(host.contextWindow)) });
  }
  if (files.length > 0) host.emit({ type: "files.noted", files });

  const left = host.draft.changes.map(({ path }) => path).filter((path) => !run?.written.has(path));
  if (left.length > 0) {
    const text = `The draft still holds earlier, uncommitted changes to: ${elide(left.join(", "), 1000)}`;
    // Once per run. A note also starts a new scope for the host's requests, so a repeat would void the user's answer.
    const isRepeat = current.some(
      (event) => event.seq > (run?.seq ?? 0) && event.type === "note" && event.text === text,
    );
    if (!isRepeat) host.emit({ type: "note", topic: "draft", text });
  }
}

function committedFiles(events: ChatEvent[]): Map<string, Known> {
  const files = new Map<string, Known>();
  for (const event of events) {
    if (event.type === "commit.changed") {
      for (const { path } of event.commit.files) {
        const known = files.get(path);
        if (event.checks) {
          files.delete(path);
          files.set(path, { commit: event.commit });
        } else if (known?.commit.id === event.commit.id) known.commit = event.commit;
      }
    } else if (event.type === "files.noted") {
      for (const { path, hash } of event.files) {
        const known = files.get(path);
        if (known) known.noted = { hash };
      }
    }
  }
  return files;
}

async function describeChange(
  { draft, folder: { blobs } }: ChatStore,
  path: string,
  { commit, noted }: Known,
): Promise<{ text: string; hash: string | null } | undefined> {
  const { workspace } = draft;
  const { secret } = await draft.locate(path);
  const now = await workspace.read(path);
  const was = noted
    ? noted.hash && (await blobs.get(noted.hash))
    : (await workspace.commits.versions(commit.id, path)).after;
  if ((was ? hashOf(was) : null) === (now && hashOf(now))) return undefined;

  const state = commit.files.find((file) => file.path === path)?.state ?? "applied";
  const undid = `The user undid ${state === "undone" ? "" : "part of "}your change to ${path} ("${commit.message}")`;
  const lead = state === "applied" ? `The user ${now ? "changed" : "deleted"} ${path}` : undid;
  const diff = secret || !now ? "" : formatHunks(await diffHunks(was || null, now));
  return { text: diff ? `${lead}:\n${diff}` : `${lead}.`, hash: now && (await blobs.put(now)) };
}

async function changedSinceRead({ state, draft }: ChatStore, skip: Map<string, Known>): Promise<string[]> {
  const { events } = state.conversation;
  const since = events.findLast(({ type }) => type === "run.ended")?.at;
  if (since === undefined) return [];
  const read = [...state.conversation.readPaths];
  const places = await Promise.all(read.slice(-MAX_FILES).map((path) => draft.locate(path).catch(unlessRefused)));
  const drafted = new Set(draft.changes.map(({ path }) => path));
  return places.flatMap((place) =>
    place?.stat?.kind === "file" && place.stat.mtimeMs > since && !skip.has(place.path) && !drafted.has(place.path)
      ? place.path
      : [],
  );
}

/** A refusal by the path rules or a limit is expected here. Anything else is logged. */
function unlessRefused(error: unknown): undefined {
  if (!(error instanceof DrydockError)) logError("Looking for the user's changes", error);
}
