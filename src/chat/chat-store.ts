import path from "node:path";
import { abandonRound } from "../agent/requests.ts";
import type { RunState } from "../agent/run-state.ts";
import { Transcript } from "../agent/transcript.ts";
import type { Library } from "../library/library.ts";
import { logged } from "../platform/log.ts";
import type { CommitSummary, DraftEntry, DraftPatch } from "../protocol/changes.ts";
import { codeOf } from "../protocol/errors.ts";
import type { ChatEvent, EventBody } from "../protocol/events.ts";
import type { Profile } from "../protocol/profile.ts";
import { collectChatBlobs } from "../storage/chat-blobs.ts";
import { type ChatFolder, chatLocked } from "../storage/chat-folders.ts";
import { JOURNAL_FORMAT } from "../storage/journal.ts";
import { Draft, type Mount } from "../workspace/draft.ts";
import { receiptOf } from "./receipt.ts";
import type { Services } from "./services.ts";

/** Finding unused blobs reads the whole journal, which is worth doing only after this much was stored. */
const COLLECT_AFTER_BYTES = 100_000;

/**
 * A chat's journal and draft, kept in step with the disk. Writing needs `hold`, which keeps other processes out only
 * for that long, so the panel and the CLI can take turns at one chat.
 */
export class ChatStore {
  readonly id: string;
  readonly transcript: Transcript;
  draft: Draft;
  readonly outputDir: string;
  /** Has the chat look for something to do, if it is free. */
  wake = (): void => {};
  private holders = 0;
  private isHeld = false;
  private acquired?: Promise<void>;
  private released: Promise<void> = Promise.resolve();
  /** Patches made outside `hold`, as when the draft merged an edit of the user's. They are written at the next hold. */
  private unwritten: DraftPatch[] = [];

  constructor(
    readonly folder: ChatFolder,
    readonly services: Services,
  ) {
    const { id, journal: file, blobs, dir } = folder;
    this.id = id;
    this.transcript = new Transcript({ file, blobs, redact: (text) => services.models.redact(text) });
    this.outputDir = path.join(dir, "output");
    this.draft = this.openDraft();
  }

  get state(): RunState {
    return this.transcript.state;
  }

  /** The caller must be holding the chat. */
  emit(event: EventBody): void {
    this.transcript.emit(event);
  }

  /** The mounts that belong to the chat rather than to a profile. */
  get mounts(): Mount[] {
    return [
      { name: "@output", dir: this.outputDir },
      { name: "@artifacts", dir: path.join(this.folder.dir, "artifacts"), writable: true },
    ];
  }

  /** Puts the draft under a profile's limits, with the mounts that go with it. */
  limitDraft(library: Library, profile: Profile): void {
    const mounts = [...this.mounts, ...library.mounts(profile), ...this.services.mounts()];
    this.draft.configure({ scopes: [profile], mounts });
  }

  emptyDraft(): Draft {
    return new Draft({ workspace: this.services.workspace, blobs: this.folder.blobs, onPatch: () => {} });
  }

  /** Merges files that another draft held into this one, all or none. Returns the paths that overlap. */
  async mergeEntries(entries: DraftEntry[]): Promise<string[]> {
    const { draft } = this;
    const merged = await draft.absorb(draft.child({ scopes: [], patches: [{ set: entries }], onPatch: () => {} }));
    return merged.kind === "merged" ? [] : merged.files.map(({ path }) => path);
  }

  /** Reads what other processes have written, and closes a run that crashed. Writes only if there is need. */
  async refresh(): Promise<void> {
    if (this.holders === 0) await this.catchUp();
    const { run, activeJobs } = this.state;
    const crashed =
      this.holders === 0 && (run?.status === "running" || activeJobs.some(({ phase }) => phase !== "ready"));
    if (crashed || (await this.changedCommits()).length > 0) await this.ifFree(() => this.syncCommits());
  }

  /** Throws `chat.locked` while another process is writing to the chat. */
  async hold<T>(work: () => T | Promise<T>): Promise<T> {
    this.holders++;
    try {
      this.acquired ??= this.acquire();
      await this.acquired;
      return await work();
    } finally {
      if (--this.holders === 0) {
        this.isHeld = false;
        this.acquired = undefined;
        this.released = this.transcript.journal.release();
        await this.released;
      }
    }
  }

  /** For work that can be left to the process that holds the chat now. */
  async ifFree(work: () => unknown): Promise<void> {
    await this.hold(work).catch((error: unknown) => {
      if (codeOf(error) !== "chat.locked") throw error;
    });
  }

  /** The patches that give the draft as it was just before event `seq`. */
  patchesBefore(seq = Number.POSITIVE_INFINITY): DraftPatch[] {
    const isPatch = (event: ChatEvent) => event.type === "draft.changed";
    return this.transcript.events.filter(isPatch).flatMap((event) => (event.seq < seq ? event.patch : []));
  }

  /** For when the journal has gained patches that did not come from this draft. */
  reopenDraft(): void {
    this.unwritten = [];
    this.draft = this.openDraft();
  }

  /** Frees the versions of files that the draft only passed through. The caller must be holding the chat. */
  async collectGarbage(): Promise<void> {
    const { journal } = this.transcript;
    if (this.folder.blobs.addedBytes < COLLECT_AFTER_BYTES) return;
    if (this.state.activeJobs.some(({ phase }) => phase !== "ready")) return;
    await journal.persist();
    await collectChatBlobs(this.folder);
  }

  /** Journals undos and redos, which the workspace's commit log learns of first. */
  async syncCommits(): Promise<void> {
    for (const commit of await this.changedCommits()) this.transcript.emit({ type: "commit.changed", commit });
  }

  private async changedCommits(): Promise<CommitSummary[]> {
    const { commits } = this.state;
    if (commits.size === 0) return [];
    const states = ({ state, files }: CommitSummary) => [state, ...files.map((file) => file.state)].join();
    return (await this.services.workspace.commits.list()).filter((commit) => {
      const known = commits.get(commit.id)?.commit;
      return known && states(known) !== states(commit);
    });
  }

  private async acquire(): Promise<void> {
    const { transcript } = this;
    await this.released;
    if (!(await transcript.journal.acquire())) throw chatLocked();
    await Promise.all([this.catchUp(), this.services.workspace.storage.sign()]);
    this.isHeld = true;
    if (transcript.events.length === 0)
      transcript.emit({ type: "chat.created", format: JOURNAL_FORMAT, id: this.folder.id });
    for (const patch of this.unwritten.splice(0)) transcript.emit({ type: "draft.changed", patch });
    // No other process holds the chat, so whatever the journal shows as running was left by one that died.
    this.closeCrashedJobs();
    if (transcript.state.run?.status === "running") await this.closeCrashedRun();
    else await this.dropPublished();
  }

  private async catchUp(): Promise<void> {
    if (await this.transcript.catchUp()) this.reopenDraft();
  }

  private closeCrashedJobs(): void {
    for (const { id, job } of [...this.state.conversation.requests.values()]) {
      if (job) this.emit({ type: "request.answered", id, answer: { kind: "skip" } });
    }
    for (const job of this.state.activeJobs) {
      if (job.phase !== "ready")
        this.emit({ type: "job.changed", job: { ...job, phase: "interrupted", step: undefined } });
    }
  }

  private async closeCrashedRun(): Promise<void> {
    const { transcript } = this;
    await this.dropPublished();
    const waitingCalls = new Set(transcript.state.requests.map(({ call }) => call));
    const { round } = transcript.state.conversation;
    const cutShort = [...(round?.started ?? [])].some((id) => !round?.results.has(id) && !waitingCalls.has(id));
    const status = waitingCalls.size > 0 && !cutShort ? "waiting" : "cancelled";
    if (status === "cancelled") abandonRound(transcript, "interrupted");
    const { seq = 0, commits = [] } = transcript.state.run ?? {};
    const receipt = status === "cancelled" ? await receiptOf(this, seq, AbortSignal.abort()) : undefined;
    transcript.emit({ type: "run.ended", status, commits: [...commits], ...(receipt && { receipt }) });
  }

  /** A crash between a commit and its journal line leaves the committed files in the draft. */
  private async dropPublished(): Promise<void> {
    if (this.draft.changes.length === 0) return;
    for (const commit of await this.draft.dropPublished(this.folder.id)) {
      if (!this.state.commits.has(commit.id)) this.transcript.emit({ type: "commit.changed", commit, checks: [] });
    }
  }

  private openDraft(): Draft {
    const draft: Draft = new Draft({
      workspace: this.services.workspace,
      blobs: this.folder.blobs,
      patches: this.patchesBefore(),
      onPatch: (patch) => {
        if (draft !== this.draft) return;
        if (this.isHeld) return this.transcript.emit({ type: "draft.changed", patch });
        this.unwritten.push(patch);
        if (this.transcript.events.length > 0) this.ifFree(() => {}).catch(logged("Journaling a change to the draft"));
      },
    });
    draft.configure({ scopes: [], mounts: this.mounts });
    return draft;
  }
}
