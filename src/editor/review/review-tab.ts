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
/** The editor loads and compares every file of a multi-file diff before it shows one, so a larger draft comes in parts. */
const FILES_A_PART = 100;

/** What the tab was opened with. The editor fixes its list of files at that moment. */
export interface Listing {
  chat: string;
  since: boolean;
  /** From 0. */
  part: number;
  parts: number;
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
    return listing?.chat === review.chat.id && !isSame(listing, listingOf(review, listing.since, listing.part));
  }

  /**
   * With `since`, it shows only what has changed since the user last asked for changes. Without a `part`, it stays on the
   * open one, or else takes that of the first file not yet viewed. Resolves, once it has loaded, to whether it is a new tab.
   */
  async open(review: Review, since: boolean, part?: number): Promise<boolean> {
    const earlier = this.listing?.chat === review.chat.id && this.listing.since === since ? this.listing : undefined;
    const unviewed = pathsOf(review, since).findIndex((path) => !review.file(path)?.viewed);
    const listing = listingOf(review, since, part ?? earlier?.part ?? partOf(Math.max(unviewed, 0)));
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
    const ofParts = listing.parts > 1 ? `, Part ${listing.part + 1} of ${listing.parts}` : "";
    // The command returns before the tab is there.
    const appeared = until(() => this.isActive, vscode.window.tabGroups.onDidChangeTabs);
    await executeCommand("vscode.changes", LABELS[since ? "since" : "whole"] + ofParts, rows);
    if (await appeared) await executeCommand("workbench.action.keepEditor");
    // The editor puts the cursor in the first file when all have loaded.
    const { window } = vscode;
    const hasCursor = () => window.activeTextEditor?.document.uri.toString() === String(rows[0]?.[0]);
    await until(
      () => !this.isActive || hasCursor(),
      window.onDidChangeActiveTextEditor,
      window.tabGroups.onDidChangeTabs,
    );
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

/** The files of all the parts. */
export function pathsOf(review: Review, since: boolean): string[] {
  const paths = review.state.files.filter(({ revised }) => revised || !since).map(({ path }) => path);
  return since ? [...paths, ...review.withdrawn] : paths;
}

export const partOf = (index: number): number => Math.floor(index / FILES_A_PART);

function listingOf(review: Review, since: boolean, wanted: number): Listing {
  const all = pathsOf(review, since);
  const parts = Math.ceil(all.length / FILES_A_PART);
  const part = Math.min(wanted, parts - 1);
  return { chat: review.chat.id, since, part, parts, paths: all.slice(part * FILES_A_PART, (part + 1) * FILES_A_PART) };
}

/** Resolves to true once an event finds the condition met, or to false if that takes too long. */
function until(condition: () => boolean, ...events: vscode.Event<unknown>[]): Promise<boolean> {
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
