import * as vscode from "vscode";
import type { Review } from "../../app/review/review.ts";
import { openDiff } from "../diff/diff-views.ts";
import { versionOf } from "../diff/versions.ts";
import { type Proposals, type Stop, stopAt } from "./proposals.ts";
import { partOf, pathsOf, type ReviewTab } from "./review-tab.ts";

/** The editor's diff may split a file's changes differently, so leaving a file can take it a few steps. */
const MAX_STEPS_IN_FILE = 8;

export type Direction = 1 | -1;

/** Moves the cursor from hunk to hunk and from file to file, in the multi-file diff or in the diffs of single files. */
export class Navigator {
  constructor(
    private readonly proposals: Proposals,
    private readonly tab: ReviewTab,
  ) {}

  /** The proposal that has the cursor, and the stop that keys act on. */
  async here() {
    const editor = vscode.window.activeTextEditor;
    const proposal = this.proposals.at(editor?.document.uri);
    if (!editor || !proposal) return undefined;
    const stops = await this.proposals.stops(proposal);
    return { ...proposal, editor, stops, stop: stopAt(stops, editor.selection.active.line) };
  }

  /** Opens the multi-file diff, at the first of its files that has not been viewed. See `ReviewTab.open`. */
  async open(review: Review, since: boolean, part?: number): Promise<void> {
    if (!(await this.tab.open(review, since, part)) || !this.inTab(review)) return;
    const { paths = [] } = this.tab.listing ?? {};
    const path = paths.find((one) => !review.file(one)?.viewed) ?? paths[0];
    if (path) await this.goTo(review, path, "first");
  }

  /**
   * To the next stop, in this file or another. Going past a file's last one marks it as viewed. False at the end.
   * A stop that the cursor has yet to reach is the next one, unless it has just been `decided`.
   */
  async step(review: Review, direction: Direction, decided = false): Promise<boolean> {
    const here = await this.here();
    if (here) {
      const { editor, stops, stop, file } = here;
      const { line } = editor.selection.active;
      const isAhead = direction === 1 ? line < lineOf(stop, editor) : line > Math.max(stop.start, stop.end - 1);
      const next = isAhead && !decided ? stop : stops[stops.indexOf(stop) + direction];
      if (next) {
        await moveTo(editor, lineOf(next, editor));
        return true;
      }
      if (direction === 1 && !file.viewed) await review.setViewed(file.path, true);
    }
    return this.stepFile(review, direction, direction === 1 ? "first" : "last");
  }

  async stepFile(review: Review, direction: Direction, end: "first" | "last" = "first"): Promise<boolean> {
    const paths = this.paths(review);
    const path = paths[paths.indexOf(this.activePath() ?? "") + direction];
    if (path) await this.goTo(review, path, end);
    return path !== undefined;
  }

  /** To the next file that has not been viewed, going round at the end. */
  async toUnviewed(review: Review): Promise<boolean> {
    const paths = this.paths(review);
    const index = paths.indexOf(this.activePath() ?? "");
    const others = [...paths.slice(index + 1), ...paths.slice(0, Math.max(index, 0))];
    const unviewed = new Set(review.state.files.filter(({ viewed }) => !viewed).map(({ path }) => path));
    const path = others.find((other) => unviewed.has(other));
    if (path) await this.goTo(review, path, "first");
    return path !== undefined;
  }

  /** In the multi-file diff if the user is in it. `at` may be a line, from 1. */
  async goTo(review: Review, path: string, at: "first" | "last" | "conflict" | number): Promise<void> {
    if (!(await this.walkTo(review, path))) {
      await openDiff({ of: "draft", id: review.chat.id, path, from: review.file(path)?.from });
    }
    const here = await this.here();
    if (here?.file.path !== path) return;
    const { stops, editor } = here;
    const conflict = at === "conflict" ? stops.find(({ hunk }) => hunk?.conflict) : undefined;
    const stop = conflict ?? stops.at(at === "last" ? -1 : 0);
    await moveTo(editor, typeof at === "number" ? at - 1 : lineOf(stop ?? here.stop, editor));
  }

  /** The only stable way to another file of a multi-file diff is its own command for the next change. */
  private async walkTo(review: Review, path: string): Promise<boolean> {
    const { listing } = this.tab;
    const index = this.paths(review).indexOf(path);
    if (!listing || !this.inTab(review) || index < 0) return false;
    if (!listing.paths.includes(path)) await this.tab.open(review, listing.since, partOf(index));
    const paths = (this.inTab(review) && this.tab.listing?.paths) || [];
    if (!paths.includes(path)) return false;
    // That command goes round at the ends, which may be the shorter way.
    const distance = () => {
      const ahead = (paths.indexOf(path) - paths.indexOf(this.activePath() ?? "") + paths.length) % paths.length;
      return ahead > paths.length / 2 ? ahead - paths.length : ahead;
    };
    for (let stuck = 0; distance() !== 0; stuck++) {
      const before = distance();
      const here = await this.here();
      if (stuck >= MAX_STEPS_IN_FILE || !this.inTab(review)) return false;
      if (here && stuck === 0) {
        const edge = before > 0 ? (here.stops.at(-1)?.end ?? 0) : (here.stops[0]?.start ?? 0) - 1;
        await moveTo(here.editor, edge, false);
      }
      await vscode.commands.executeCommand(`multiDiffEditor.goTo${before > 0 ? "Next" : "Previous"}Change`);
      if (Math.abs(distance()) < Math.abs(before)) stuck = -1;
    }
    return true;
  }

  private inTab({ chat }: Review): boolean {
    return this.tab.isActive && this.tab.listing?.chat === chat.id;
  }

  private paths(review: Review): string[] {
    return pathsOf(review, this.inTab(review) && this.tab.listing?.since === true);
  }

  private activePath(): string | undefined {
    const uri = vscode.window.activeTextEditor?.document.uri;
    return this.proposals.at(uri)?.file.path ?? (uri && versionOf(uri)?.path);
  }
}

/** Lines that were removed from the end of a file lie past its last line. */
export function lineOf({ start }: Stop, { document }: vscode.TextEditor): number {
  return Math.min(start, document.lineCount - 1);
}

async function moveTo(editor: vscode.TextEditor, line: number, reveal = true): Promise<void> {
  const position = editor.document.validatePosition(new vscode.Position(Math.max(line, 0), 0));
  editor.selection = new vscode.Selection(position, position);
  if (reveal) editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  // The window reports each move back. A late report would put the cursor where it was, under the next key.
  await vscode.commands.executeCommand("noop");
}
