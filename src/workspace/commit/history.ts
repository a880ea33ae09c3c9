import type { CommitSummary, UndoState } from "../../protocol/changes.ts";
import type { CommitRecord, LogRecord, Undone } from "./log-file.ts";

/** A commit, with what the later records have done to it. */
export interface Commit extends CommitRecord {
  /** By path. A file that is fully applied is absent. */
  undone: Map<string, Undone>;
  /** Among the log's records. */
  position: number;
  /** The position of its latest undo. */
  lastUndo: number;
}

/** The commits of a log, oldest first. */
export function replay(records: readonly LogRecord[]): Commit[] {
  const commits = new Map<string, Commit>();
  for (const [position, record] of records.entries()) {
    if (record.type === "commit") {
      commits.set(record.id, { ...record, undone: new Map(), position, lastUndo: -1 });
      continue;
    }
    for (const { commit: id, path, undone } of record.files) {
      const commit = commits.get(id);
      if (!commit) continue;
      if (undone.length > 0) commit.undone.set(path, undone);
      else commit.undone.delete(path);
      if (record.type === "undo") commit.lastUndo = position;
    }
  }
  return [...commits.values()];
}

export function summarise({ id, chat, message, at, files, undone }: Commit): CommitSummary {
  const summaries = files.map(({ change }) => ({ ...change, state: stateOf(undone.get(change.path)) }));
  const all = (state: UndoState) => summaries.every((file) => file.state === state);
  const state = all("applied") ? "applied" : all("undone") ? "undone" : "partly-undone";
  return { id, chat, message, at, state, files: summaries };
}

export function isUndone({ files, undone }: Commit): boolean {
  return files.every(({ change }) => undone.get(change.path) === "all");
}

function stateOf(undone: Undone | undefined): UndoState {
  if (undone === undefined) return "applied";
  return undone === "all" ? "undone" : "partly-undone";
}

/** What no chat shows any more can still be undone for this long, and for as long as it is among the latest. */
const RETENTION_DAYS = 30;
const RETAINED_COMMITS = 20;

/** The commits that may be dropped unless a chat shows them. */
export function pastRetention(commits: Commit[]): Commit[] {
  const cutOff = Date.now() - RETENTION_DAYS * 24 * 60 * 60 * 1000;
  return commits.slice(0, -RETAINED_COMMITS).filter(({ at }) => at < cutOff);
}

/** The log as it would be had these commits never been made. */
export function without(records: readonly LogRecord[], ids: ReadonlySet<string>): LogRecord[] {
  return records.flatMap((record): LogRecord[] => {
    if (record.type === "commit") return ids.has(record.id) ? [] : [record];
    const files = record.files.filter(({ commit }) => !ids.has(commit));
    return files.length > 0 ? [{ ...record, files }] : [];
  });
}
