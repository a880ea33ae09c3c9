import { randomUUID } from "node:crypto";
import type { Chat } from "../../chat/chat.ts";
import { Mutex } from "../../platform/concurrency.ts";
import type { Hunk, Selection } from "../../protocol/changes.ts";
import { DrydockError } from "../../protocol/errors.ts";
import {
  EMPTY_REVIEW,
  type LineComment,
  type ReviewFile,
  type ReviewHunk,
  type ReviewState,
  spanOf,
} from "../../protocol/review.ts";
import { hashOf } from "../../storage/blobs.ts";
import { merge, withoutHunks } from "../../workspace/text-work.ts";
import { type Choices, type FileChoices, readChoices, type Snapshot, writeChoices } from "./choices.ts";
import { type DraftChange, DraftChanges, type Versions } from "./draft-changes.ts";

const reviews = new WeakMap<Chat, Review>();

/** The same object for the same chat. */
export function reviewOf(chat: Chat): Review {
  const review = reviews.get(chat) ?? new Review(chat);
  reviews.set(chat, review);
  return review;
}

/**
 * The user's choices about a chat's draft. They belong to the draft, not to one request for review, and are stored in the
 * chat's folder, so they outlast a question, a reload and a change of front end. Choosing leaves the draft as it is.
 */
export class Review {
  /** As of the last call that has resolved. */
  state: ReviewState = EMPTY_REVIEW;
  private readonly mutex = new Mutex();
  private readonly listeners = new Set<() => void>();
  private readonly reader: DraftChanges;
  private changes = new Map<string, DraftChange>();
  private files = new Map<string, ReviewFile>();
  private published = JSON.stringify(EMPTY_REVIEW);
  private lastLook: Choices["lastLook"] = [];
  private waitingSync?: Promise<void>;

  constructor(readonly chat: Chat) {
    this.reader = new DraftChanges(chat);
  }

  onChange(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Brings `state` up to date with the draft and the stored choices. Calls that are still waiting share one pass. */
  sync(): Promise<void> {
    this.waitingSync ??= this.mutex.run(() => {
      this.waitingSync = undefined;
      return this.transact(() => {});
    });
    return this.waitingSync;
  }

  /** Also merges in what the user has changed in their own files, which may bring a conflict to light. */
  async refresh(): Promise<void> {
    await this.chat.draft.refresh();
    await this.sync();
  }

  /** By either of a rename's paths. */
  file(path: string): ReviewFile | undefined {
    return this.files.get(path);
  }

  /** Undefined for a file that is not in the draft. */
  async versions(path: string): Promise<Versions | undefined> {
    const change = this.changes.get(path);
    return change && this.reader.versions(change);
  }

  /** The file before and after an acceptance, which leaves out dropped hunks and what a conflict displaced. */
  async accepted(path: string): Promise<Versions> {
    const snapshot = this.changes.get(path)?.snapshot;
    const { before, after } = snapshot ? await this.reader.stored(snapshot) : { before: null, after: null };
    const present = (await this.reader.diff(path, { before, after })).map(idOf);
    const dropped = (this.file(path)?.droppedHunks ?? []).filter((id) => present.includes(id));
    return { before, after: await without({ before, after }, dropped) };
  }

  async hunks(path: string): Promise<ReviewHunk[]> {
    const change = this.changes.get(path);
    return change ? this.reader.hunks(change) : [];
  }

  /** The file as the user left it when they last asked for changes. Undefined if it was not in that draft. */
  async atLastLook(path: string): Promise<Uint8Array | null | undefined> {
    const look = this.lastLook.find((other) => other.path === path);
    return look && without(await this.reader.stored(look), look.droppedHunks);
  }

  /** Files that were in the draft at the last look, and that the agent has since put back as they were. */
  get withdrawn(): string[] {
    return this.lastLook.map(({ path }) => path).filter((path) => !this.changes.has(path));
  }

  /** Keeps or drops one hunk, or the whole file. To keep a hunk in conflict is to let it replace the user's text. */
  choose(path: string, keep: boolean, hunk?: string): Promise<void> {
    return this.updateFile(path, async (choices, change) => {
      const hunks = await this.reader.hunks(change);
      const all = hunks.map(({ id }) => id);
      if (hunk !== undefined && !all.includes(hunk)) {
        throw new DrydockError("review.changed", `That part of ${path} has just changed. Look at it again.`);
      }
      const chosen = hunk === undefined ? all : [hunk];
      const conflicting = hunks.filter(({ conflict }) => conflict).map(({ id }) => id);
      const others = (ids: string[]) => [...new Set(ids)].filter((id) => !chosen.includes(id));
      const dropped = others(choices.dropped ? all : [...choices.droppedHunks, ...conflicting]);
      choices.droppedHunks = keep ? dropped : [...dropped, ...chosen];
      choices.keptHunks = [...others(choices.keptHunks), ...(keep ? chosen : [])];
      // A rename or a new mode is still a change when no hunk is left.
      const onlyHunks = !change.change.from && (change.entry.mode === undefined || change.change.kind !== "modified");
      choices.dropped = !keep && (hunk === undefined || (onlyHunks && choices.droppedHunks.length === all.length));
      choices.viewed ||= choices.droppedHunks.length + choices.keptHunks.length >= all.length;
      choices.returned = undefined;
      if (choices.dropped) choices.droppedHunks = [];
      if (keep && change.conflict && (hunk === undefined || conflicting.includes(hunk))) {
        await this.chat.draft.resolveConflict(change.change.path, "draft");
        this.adopt(choices);
      }
    });
  }

  /** Says whose text stays where the two overlap. The rest of the file's change, and the choices about it, stay too. */
  resolveConflict(path: string, side: "mine" | "draft"): Promise<void> {
    return this.updateFile(path, async (choices, change) => {
      const conflicting = (await this.reader.hunks(change)).filter(({ conflict }) => conflict).map(idOf);
      choices.droppedHunks = choices.droppedHunks.filter((id) => !conflicting.includes(id));
      choices.dropped &&= side === "mine";
      await this.chat.draft.resolveConflict(change.change.path, side);
      this.adopt(choices);
    });
  }

  setViewed(path: string, viewed: boolean): Promise<void> {
    return this.updateFile(path, (choices) => void Object.assign(choices, { viewed }));
  }

  setReason(reason: string): Promise<void> {
    return this.update((choices) => void Object.assign(choices, { reason }));
  }

  /** Adds a comment, or replaces the one with this id. */
  comment(path: string, { id = randomUUID(), ...comment }: Omit<LineComment, "id"> & { id?: string }): Promise<void> {
    return this.updateFile(path, (choices) => {
      const others = choices.comments.filter((other) => other.id !== id);
      choices.comments = [...others, { ...comment, id }].sort((a, b) => a.line - b.line);
    });
  }

  removeComment(path: string, id: string): Promise<void> {
    return this.updateFile(path, (choices) => {
      choices.comments = choices.comments.filter((other) => other.id !== id);
    });
  }

  /**
   * Takes the user's edit of a proposal that they were `shown`. An edit next to a dropped hunk would fuse with it, so that
   * hunk is taken out now. An edit of its own lines brings it back.
   */
  edit(path: string, shown: Uint8Array, edited: Uint8Array): Promise<void> {
    return this.updateFile(path, async (choices, change) => {
      const hint = this.reader.hint(path);
      const { before, after } = await this.reader.versions(change);
      // The draft follows the user's file and the model, so it may have moved on since the editor read it.
      const merged = after && (await merge(shown, edited, after, hint));
      if (!after || merged?.kind !== "clean") {
        throw new DrydockError(
          "review.changed",
          `The lines of ${path} that you edited have changed in the draft. Copy your edits, then revert the file.`,
        );
      }
      const ids = async (bytes: Uint8Array) => (await this.reader.diff(path, { before, after: bytes })).map(idOf);
      const dropped = (await this.reader.hunks(change))
        .filter(({ id, conflict }) => choices.dropped || conflict || choices.droppedHunks.includes(id))
        .map(idOf);
      const remaining = await ids(merged.bytes);
      const fused = dropped.filter((id) => !remaining.includes(id));
      let { bytes } = merged;
      if (fused.length > 0) {
        const parted = before && (await merge(after, await withoutHunks(before, after, fused), bytes, hint));
        if (parted) bytes = parted.kind === "clean" ? parted.bytes : parted.rebased;
        if (parted?.kind !== "clean") choices.returned = true;
      }
      await this.chat.draft.resolveConflict(path, "draft");
      await this.chat.amend(path, bytes);
      const now = await ids(bytes);
      choices.dropped = false;
      choices.droppedHunks = dropped.filter((id) => now.includes(id));
      choices.keptHunks = choices.keptHunks.filter((id) => now.includes(id));
      choices.comments = moved(choices.comments, await this.reader.diff(path, { before: after, after: bytes }));
      this.adopt(choices);
    });
  }

  /** After the user has been told that dropped parts are back in. */
  clearReturned(): Promise<void> {
    return this.update(({ files }) => {
      for (const file of files) file.returned = undefined;
    });
  }

  /** Takes out of the draft the dropped parts that an answer cannot name: conflicts, and hunks of renamed files. */
  takeOutUnnamed(): Promise<void> {
    return this.update(async ({ files }) => {
      for (const change of new Set(this.changes.values())) {
        const { path, from } = change.change;
        const ids = files.find((file) => file.path === path)?.droppedHunks ?? [];
        if (change.conflict) await this.chat.draft.resolveConflict(path, "mine");
        const bytes = from && ids.length > 0 && (await without(await this.reader.versions(change), ids));
        if (bytes) await this.chat.amend(path, bytes);
      }
    });
  }

  /** What an answer must leave out. */
  get rejected(): Selection {
    return this.state.files.flatMap(({ path, from, dropped, droppedHunks }): Selection => {
      if (dropped) return from ? [{ path }, { path: from }] : [{ path }];
      return droppedHunks.length > 0 ? [{ path, hunks: droppedHunks }] : [];
    });
  }

  /** For `startRound`: the draft as it will be once these parts are out. */
  async look(rejected: Selection): Promise<Choices["lastLook"]> {
    const look: Choices["lastLook"] = [];
    for (const { snapshot } of new Set(this.changes.values())) {
      const part = rejected.find(({ path }) => path === snapshot.path);
      if (part && !part.hunks) continue;
      const droppedHunks = part?.hunks ?? [];
      const bytes = droppedHunks.length > 0 && (await without(await this.reader.stored(snapshot), droppedHunks));
      look.push({ ...snapshot, droppedHunks, result: bytes ? hashOf(bytes) : snapshot.content });
    }
    return look;
  }

  /** The agent has been asked for changes to the draft as in `look`. `sent` says that the feedback went with that. */
  startRound(look: Choices["lastLook"], sent: boolean): Promise<void> {
    return this.update((choices) => {
      choices.lastLook = look;
      if (!sent) return;
      choices.reason = "";
      for (const file of choices.files) file.comments = [];
    });
  }

  private update(work: (choices: Choices) => void | Promise<void>): Promise<void> {
    return this.mutex.run(() => this.transact(work));
  }

  private updateFile(path: string, work: (choices: FileChoices, change: DraftChange) => void | Promise<void>) {
    return this.update((all) => {
      const change = this.changes.get(path);
      if (!change) throw new DrydockError("draft.unknown_file", `${path} is no longer in the draft.`);
      let choices = all.files.find((file) => file.path === change.change.path);
      if (!choices) {
        choices = { ...change.snapshot, dropped: false, droppedHunks: [], keptHunks: [], viewed: false, comments: [] };
        all.files.push(choices);
      }
      return work(choices, change);
    });
  }

  /** The choices are read each time, since a terminal or another window may have changed them. */
  private async transact(work: (choices: Choices) => void | Promise<void>): Promise<void> {
    const choices = await readChoices(this.chat.dir);
    const stored = JSON.stringify(choices);
    const entries = await this.reconcile(choices);
    await work(choices);
    const now = this.chat.draft.entries;
    if (now.size !== entries.length || entries.some((entry) => now.get(entry.change.path) !== entry)) {
      await this.reconcile(choices);
    }
    if (JSON.stringify(choices) !== stored) await writeChoices(this.chat.dir, choices);
    this.publish(choices);
  }

  /** Carries the choices over to the draft as it is now, and returns the entries that this was. */
  private async reconcile(choices: Choices) {
    const entries = [...this.chat.draft.entries.values()];
    const changes = await this.reader.list();
    this.changes = new Map();
    for (const listed of changes) {
      this.changes.set(listed.change.path, listed).set(listed.change.from ?? listed.change.path, listed);
    }
    const isLive = ({ path, stamp }: Snapshot) => {
      const snapshot = this.changes.get(path)?.snapshot;
      return snapshot?.path === path && snapshot.stamp === stamp;
    };
    choices.files = choices.files.filter(isLive);
    if (!choices.lastLook.some(isLive)) choices.lastLook = [];
    if (changes.length === 0) choices.reason = "";
    for (const file of choices.files) {
      const change = this.changes.get(file.path) as DraftChange;
      if (file.base !== change.snapshot.base || file.content !== change.snapshot.content)
        await this.carry(file, change);
    }
    return entries;
  }

  /** A hunk's id comes from its content, so a choice lasts for as long as the hunk does. */
  private async carry(file: FileChoices, change: DraftChange): Promise<void> {
    const [was, now] = [await this.reader.stored(file), await this.reader.versions(change)];
    const earlier = new Set((await this.reader.diff(file.path, was)).map(idOf));
    const ids = (await this.reader.diff(file.path, now)).map(idOf);
    const isNews = change.change.binary || ids.some((id) => !earlier.has(id));
    const lasts = (id: string) => ids.includes(id);
    if (isNews && !file.droppedHunks.every(lasts)) file.returned = true;
    file.viewed &&= !isNews;
    file.droppedHunks = file.droppedHunks.filter(lasts);
    file.keptHunks = file.keptHunks.filter(lasts);
    if (file.comments.length > 0) {
      file.comments = moved(file.comments, await this.reader.diff(file.path, { before: was.after, after: now.after }));
    }
    Object.assign(file, change.snapshot);
  }

  /** Says that the choices already allow for the change that the user has just made to the draft. */
  private adopt(choices: FileChoices): void {
    choices.content = this.chat.draft.entries.get(choices.path)?.content ?? null;
  }

  private publish({ files, reason, lastLook }: Choices): void {
    const byPath = new Map(files.map((file) => [file.path, file]));
    const looked = new Map(lastLook.map(({ path, result }) => [path, result]));
    const shown = [...new Set(this.changes.values())].map(({ change, snapshot, conflict }): ReviewFile => {
      const { dropped = false, viewed = false, returned, ...lists } = byPath.get(change.path) ?? {};
      const { droppedHunks = [], keptHunks = [], comments = [] }: Partial<FileChoices> = lists;
      const version = `${snapshot.base?.slice(0, 12)}:${snapshot.content?.slice(0, 12)}:${conflict ?? ""}`;
      const revised = (looked.size > 0 && looked.get(change.path) !== snapshot.content) || undefined;
      return { ...change, version, dropped, droppedHunks, keptHunks, viewed, comments, conflict, returned, revised };
    });
    this.lastLook = lastLook;
    const state = { files: shown, reason };
    const json = JSON.stringify(state);
    if (json === this.published) return;
    this.published = json;
    this.state = state;
    this.files = new Map();
    for (const file of shown) this.files.set(file.path, file).set(file.from ?? file.path, file);
    for (const listener of this.listeners) listener();
  }
}

const idOf = ({ id }: Hunk) => id;

async function without({ before, after }: Versions, hunks: string[]): Promise<Uint8Array | null> {
  return before && after ? withoutHunks(before, after, hunks) : after;
}

/** Comments stay with their lines through an edit. One on a replaced line goes to the start of the replacement. */
function moved(comments: LineComment[], edit: Hunk[]): LineComment[] {
  const spans = edit.map(spanOf);
  function move(line: number): number {
    const span = spans.findLast(({ before }) => before.start < line);
    if (!span) return line;
    return line > span.before.end ? line + span.after.end - span.before.end : span.after.start + 1;
  }
  return comments.map((comment) => ({ ...comment, line: move(comment.line), endLine: move(comment.endLine) }));
}
