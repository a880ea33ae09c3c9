import * as vscode from "vscode";
import type { Review } from "../../app/review/review.ts";
import { openReview } from "../../app/review/verdict.ts";
import type { Chat } from "../../chat/chat.ts";
import { Mutex } from "../../platform/concurrency.ts";
import { logged } from "../../platform/log.ts";
import type { ChatUpdate } from "../../protocol/events.ts";
import { VersionFiles } from "../diff/version-files.ts";
import { versionOf } from "../diff/versions.ts";
import { textTabs } from "../documents.ts";
import type { EditorHost } from "../host.ts";
import { Badges } from "./badges.ts";
import { Comments } from "./comments.ts";
import { HunkMarks } from "./hunk-marks.ts";
import { Navigator } from "./navigator.ts";
import { Proposals } from "./proposals.ts";
import { ReviewTab } from "./review-tab.ts";

const HINT_MS = 10_000;

/** Reviewing in the editor: it keeps the diffs, marks, comments and badges in step with the drafts. */
export class ReviewEditor implements vscode.Disposable {
  readonly proposals: Proposals;
  readonly files: VersionFiles;
  readonly tab: ReviewTab;
  readonly navigator: Navigator;
  readonly comments: Comments;
  /** Keys come faster than moves between files end, and each must act on where the last one led. */
  readonly keys = new Mutex();
  private readonly badges: Badges;
  private readonly owned: vscode.Disposable[];
  /** The version of each file that a review's documents were last told of. */
  private readonly versions = new WeakMap<Review, Map<string, string>>();
  /** Chats that were asked for changes from the multi-file diff, which shows their answer when it comes. */
  private readonly revising = new WeakSet<Chat>();
  private readonly context = new Map<string, boolean>();
  private shownHint?: vscode.Disposable;

  /** `chats` are those that the user has in front of them or that wait for them, the current one first. */
  constructor(
    host: EditorHost,
    memento: vscode.Memento,
    private readonly chats: () => Chat[],
  ) {
    this.proposals = new Proposals(host);
    this.files = new VersionFiles(host, this.proposals);
    this.tab = new ReviewTab(memento);
    this.navigator = new Navigator(this.proposals, this.tab);
    this.comments = new Comments(this.proposals);
    this.badges = new Badges(() => host.view());
    this.owned = [
      ...[this.proposals, this.files, this.comments, this.badges, new HunkMarks(this.proposals)],
      this.proposals.onChange((review) => {
        this.refresh();
        this.followDocuments(review).catch(logged("Updating the draft's diffs"));
      }),
      vscode.window.tabGroups.onDidChangeTabs(() => this.refresh()),
      // The editor gives an edited file of the multi-file diff a tab of its own, behind it.
      vscode.workspace.onDidSaveTextDocument(({ uri }) => {
        const isSpare = (one: { tab: vscode.Tab; uri: vscode.Uri }) =>
          one.tab.input instanceof vscode.TabInputText && !one.tab.isActive && one.uri.toString() === uri.toString();
        const spare = this.tab.isActive && this.proposals.at(uri) ? textTabs().filter(isSpare) : [];
        for (const { tab } of spare) void vscode.window.tabGroups.close(tab, true);
      }),
      vscode.window.onDidChangeActiveTextEditor((editor) => {
        this.setContext();
        // The left side must show what the user has typed in their own file since.
        const proposal = this.proposals.at(editor?.document.uri);
        proposal?.review.chat.draft.versions(proposal.file.path).catch(logged("Merging the user's changes"));
      }),
    ];
  }

  /** The review that the user is looking at in the editor. */
  get focused(): Review | undefined {
    const inTab = this.tab.isActive && this.proposals.all.find(({ chat }) => chat.id === this.tab.listing?.chat);
    return inTab || this.proposals.at(vscode.window.activeTextEditor?.document.uri)?.review;
  }

  /** The reviews that have files and that the user may mean, the likeliest first. */
  get active(): Review[] {
    const inTab = this.proposals.all.filter(({ chat }) => chat.id === this.tab.listing?.chat);
    const reviews = [this.focused ?? [], this.chats().map((chat) => this.proposals.of(chat)), inTab].flat();
    return [...new Set(reviews)].filter(({ state }) => state.files.length > 0);
  }

  async open(chat: Chat, since = false, part?: number): Promise<void> {
    const review = this.proposals.of(chat);
    await review.refresh();
    await this.keys.run(() => this.navigator.open(review, since, part));
  }

  /** Shows a line in the status bar for a while, or until the user leaves the review. */
  hint(text: string): void {
    this.shownHint?.dispose();
    this.shownHint = vscode.window.setStatusBarMessage(text, HINT_MS);
  }

  /** To be called when the user has asked for changes. */
  expectRevision(chat: Chat): void {
    this.revising.add(chat);
  }

  async follow(chat: Chat, updates: ChatUpdate[]): Promise<void> {
    const opened = updates.some(({ type }) => type === "request.opened") && openReview(chat);
    if (!opened && !updates.some(({ type }) => type === "draft.changed")) return;
    const review = this.proposals.of(chat);
    await review.sync();
    const { listing } = this.tab;
    if (!opened || listing?.chat !== chat.id) return;
    const revised = review.state.files.some((file) => file.revised);
    const isAnswer = this.revising.delete(chat) && revised;
    if (!isAnswer && !this.tab.isOutdated(review)) return;
    // A list that lacks a file must not stay, or that file would be accepted unseen.
    if (this.tab.isActive) await this.open(chat, isAnswer || (listing.since && revised));
    else if (!this.tab.isDirty) await this.tab.close();
  }

  /** The user has changed files of their own, which may conflict with a draft. */
  async filesChanged(paths: () => string[]): Promise<void> {
    for (const { chat } of this.active) {
      for (const path of paths()) if (chat.draft.entries.has(path)) await chat.draft.versions(path);
    }
  }

  /** Brings the badges and the keys up to date with the chats that are shown. */
  refresh(): void {
    this.badges.show(this.active);
    this.setContext();
  }

  dispose(): void {
    vscode.Disposable.from(...this.owned).dispose();
  }

  private setContext(): void {
    const reviewing = this.focused !== undefined;
    if (!reviewing) this.shownHint?.dispose();
    const reviewHasParts = this.tab.isActive && (this.tab.listing?.parts ?? 0) > 1;
    for (const [key, value] of Object.entries({ reviewing, reviewHasParts })) {
      if (this.context.get(key) !== value) void vscode.commands.executeCommand("setContext", `drydock.${key}`, value);
      this.context.set(key, value);
    }
  }

  /** Has changed documents read again, and closes the diffs of what has left the draft, unless they hold edits. */
  private async followDocuments(review: Review): Promise<void> {
    const { chat, state } = review;
    const earlier = this.versions.get(review) ?? new Map<string, string>();
    const now = new Map(
      state.files.flatMap(({ path, from = path, version }) => [path, from].map((one) => [one, version])),
    );
    this.versions.set(review, now);
    const pathOf = (uri: vscode.Uri) => {
      const version = versionOf(uri);
      return version?.of === "draft" && version.id === chat.id ? version.path : undefined;
    };
    const ended = textTabs().filter(({ tab, uri }) => !tab.isDirty && pathOf(uri) && !now.has(pathOf(uri) ?? ""));
    if (ended.length > 0) {
      await vscode.window.tabGroups.close(
        ended.map(({ tab }) => tab),
        true,
      );
    }
    if (now.size === 0 && this.tab.listing?.chat === chat.id && !this.tab.isDirty) return void (await this.tab.close());
    if (now.size === earlier.size && [...now].every(([path, version]) => earlier.get(path) === version)) return;
    const changed = vscode.workspace.textDocuments.flatMap(({ uri }) => {
      const path = pathOf(uri);
      return path && earlier.get(path) !== now.get(path) ? uri : [];
    });
    if (changed.length > 0) this.files.reload(changed);
  }
}
