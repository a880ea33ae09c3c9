import * as vscode from "vscode";
import type { Review } from "../../app/review/review.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { type Version, versionUri } from "../diff/versions.ts";
import { saveProposals } from "./proposals.ts";

const { executeCommand } = vscode.commands;
const KEY = "drydock.reviewTab";
/** The stable API tells nothing of a multi-file diff's tab but its label. */
const LABELS = { whole: "Drydock Review", since: "Drydock Review, Since Last Look" };

const LOADING_MS = 60_000;

/** What the tab was opened with. The editor fixes its list of files at that moment. */
export interface Listing {
  chat: string;
  since: boolean;
  paths: string[];
}

/** The one multi-file diff of a window that shows a draft. */
export class ReviewTab {
  constructor(private readonly memento: vscode.Memento) {}

  /** Undefined while it is closed. */
  get listing(): Listing | undefined {
    return findTab() && this.memento.get(KEY);
  }

  get isActive(): boolean {
    const tab = findTab();
    return tab !== undefined && tab === vscode.window.tabGroups.activeTabGroup.activeTab;
  }

  /** Whether it shows this review, but no longer lists the right files. */
  isOutdated(review: Review): boolean {
    const { listing } = this;
    return listing?.chat === review.chat.id && !isSame(listing, listingOf(review, listing.since));
  }

  /** With `since`, it shows only what has changed since the user last asked for changes. True if it is a new tab. */
  async open(review: Review, since: boolean): Promise<boolean> {
    const listing = listingOf(review, since);
    if (listing.paths.length === 0) {
      throw since
        ? new DrydockError("review.unchanged", "Nothing in the draft has changed since you last asked for changes.")
        : new DrydockError("draft.empty", "This chat has no draft to review. Ask for a change first.");
    }
    const tab = findTab();
    if (tab?.group.isActive && isSame(this.listing, listing)) {
      await executeCommand("workbench.action.openEditorAtIndex", tab.group.tabs.indexOf(tab));
      await executeCommand("workbench.action.focusActiveEditorGroup");
      return false;
    }
    await saveProposals(review.chat);
    if (!(await this.close())) return false;
    await this.memento.update(KEY, listing);
    const rows = listing.paths.map((path) => {
      const file = review.file(path);
      const uri = (side: Version["side"], of = path) =>
        versionUri({ of: "draft", id: review.chat.id, side, path: of, described: file?.binary });
      const before = since ? uri("looked") : file?.kind === "added" ? undefined : uri("before", file?.from);
      // A deleted file gets an empty right side rather than none, since the cursor must be able to rest there.
      return [uri("after"), before, uri("after")];
    });
    // The command returns before the tab is there.
    const appeared = until(() => this.isActive, vscode.window.tabGroups.onDidChangeTabs);
    await executeCommand("vscode.changes", LABELS[since ? "since" : "whole"], rows);
    if (await appeared) await executeCommand("workbench.action.keepEditor");
    return true;
  }

  /** False if it holds unsaved edits and the user chose to stay. */
  async close(): Promise<boolean> {
    const tab = findTab();
    return !tab || vscode.window.tabGroups.close(tab, true);
  }

  get isDirty(): boolean {
    return findTab()?.isDirty ?? false;
  }
}

function listingOf(review: Review, since: boolean): Listing {
  const paths = review.state.files.filter(({ revised }) => revised || !since).map(({ path }) => path);
  return { chat: review.chat.id, since, paths: since ? [...paths, ...review.withdrawn] : paths };
}

/** Resolves to true once an event finds the condition met, or to false if that takes too long. */
export function until(condition: () => boolean, ...events: vscode.Event<unknown>[]): Promise<boolean> {
  if (condition()) return Promise.resolve(true);
  const { promise, resolve } = Promise.withResolvers<boolean>();
  const timer = setTimeout(() => resolve(false), LOADING_MS);
  const listeners = events.map((event) => event(() => condition() && resolve(true)));
  return promise.finally(() => {
    clearTimeout(timer);
    vscode.Disposable.from(...listeners).dispose();
  });
}

const isSame = (a: Listing | undefined, b: Listing) => JSON.stringify(a) === JSON.stringify(b);

function findTab(): vscode.Tab | undefined {
  const isOurs = ({ label, input }: vscode.Tab) =>
    label.startsWith(LABELS.whole) &&
    !(input instanceof vscode.TabInputText || input instanceof vscode.TabInputWebview);
  return vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs).find(isOurs);
}
