import path from "node:path";
import { abandonRound } from "../agent/requests.ts";
import { hasWorkingJobs, interruptJobs } from "../agent/subtasks/interruption.ts";
import { memoryMounts } from "../agent/subtasks/memory-place.ts";
import { Transcript } from "../agent/transcript.ts";
import type { Library } from "../library/library.ts";
import type { CommitSummary, DraftPatch } from "../protocol/changes.ts";
import type { ChatEvent } from "../protocol/events.ts";
import type { Profile } from "../protocol/profile.ts";
import { type ChatFolder, chatLocked } from "../storage/chat-store.ts";
import { JOURNAL_FORMAT } from "../storage/journal.ts";
import { Draft, type Mount } from "../workspace/draft.ts";
import type { Services } from "./services.ts";

/**
 * A chat's journal and draft, kept in step with the disk. Writing needs `hold`, which keeps other processes out only
 * for that long, so the panel and the CLI can take turns at one chat.
 */
export class ChatRecord {
  readonly transcript: Transcript;
  draft: Draft;
  readonly outputDir: string;
  private holders = 0;
  private isHeld = false;
  private acquired?: Promise<void>;
  private released: Promise<void> = Promise.resolve();
  /** Patches made outside `hold`, when a look at the draft made it follow the user. */
  private unwritten: DraftPatch[] = [];

  constructor(
    readonly folder: ChatFolder,
    private readonly services: Services,
  ) {
    const { id, journal: file, blobs, dir } = folder;
    this.transcript = new Transcript({ id, file, blobs, redact: (text) => services.models.redact(text) });
    this.outputDir = path.join(dir, "output");
    this.draft = this.openDraft();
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
    const { workspace, options } = this.services;
    const mounts = [
      ...this.mounts,
      ...library.mounts(profile),
      ...memoryMounts(workspace.storageDir, options.settings()),
    ];
    this.draft.configure({ scopes: [profile], mounts });
  }

  /** Takes in what other processes have done, and closes a run that crashed. Writes only if there is need. */
  async refresh(): Promise<void> {
    if (this.holders === 0) await this.catchUp();
    const crashed =
      this.holders === 0 && (this.transcript.state.run?.status === "running" || hasWorkingJobs(this.transcript));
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

  /** For upkeep, which can be left to whoever holds the chat now. */
  async ifFree(work: () => unknown): Promise<void> {
    await this.hold(work).catch(() => {});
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

  /** Journals undos and redos, which the workspace's commit log learns of first. */
  async syncCommits(): Promise<void> {
    for (const commit of await this.changedCommits()) this.transcript.emit({ type: "commit.changed", commit });
  }

  private async changedCommits(): Promise<CommitSummary[]> {
    const shown = new Map<string, string>();
    const states = ({ state, files }: CommitSummary) => [state, ...files.map((file) => file.state)].join();
    for (const item of this.transcript.state.items)
      if (item.kind === "commit") shown.set(item.commit.id, states(item.commit));
    if (shown.size === 0) return [];
    const logged = await this.services.workspace.commits.list();
    return logged.filter((commit) => shown.has(commit.id) && shown.get(commit.id) !== states(commit));
  }

  private async acquire(): Promise<void> {
    const { transcript } = this;
    await this.released;
    if (!(await transcript.journal.acquire())) throw chatLocked();
    await this.catchUp();
    this.isHeld = true;
    if (transcript.events.length === 0)
      transcript.emit({ type: "chat.created", format: JOURNAL_FORMAT, id: this.folder.id });
    for (const patch of this.unwritten.splice(0)) transcript.emit({ type: "draft.changed", patch });
    // Nobody else holds the chat, so nobody is running it.
    interruptJobs(transcript);
    if (transcript.state.run?.status === "running") await this.closeCrashedRun();
    else await this.dropPublished();
  }

  private async catchUp(): Promise<void> {
    if (await this.transcript.catchUp()) this.reopenDraft();
  }

  private async closeCrashedRun(): Promise<void> {
    const { transcript } = this;
    await this.dropPublished();
    const waitingCalls = new Set(transcript.state.requests.flatMap(({ call, job }) => (job ? [] : [call])));
    const { round } = transcript.ledger;
    const cutShort = [...(round?.started ?? [])].some((id) => !round?.results.has(id) && !waitingCalls.has(id));
    const status = waitingCalls.size > 0 && !cutShort ? "waiting" : "cancelled";
    if (status === "cancelled") abandonRound(transcript, "interrupted");
    transcript.emit({ type: "run.ended", status, commits: [...(transcript.ledger.run?.commits ?? [])] });
  }

  /** A crash between a commit and its journal line leaves the committed files in the draft. */
  private async dropPublished(): Promise<void> {
    if (this.draft.changes.length === 0) return;
    for (const commit of await this.draft.dropPublished(this.folder.id)) {
      const known = this.transcript.state.items.some(({ key }) => key === `commit:${commit.id}`);
      if (!known) this.transcript.emit({ type: "commit.changed", commit, checks: [] });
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
        if (this.transcript.events.length > 0) void this.ifFree(() => {});
      },
    });
    draft.configure({ scopes: [], mounts: this.mounts });
    return draft;
  }
}
