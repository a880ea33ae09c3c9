import * as vscode from "vscode";
import type { Review } from "../../app/review/review.ts";
import { logged } from "../../platform/log.ts";
import { describeProgress, type ReviewFile } from "../../protocol/review.ts";
import type { WorkspaceView } from "../workspace-view.ts";
import { ALT } from "./hunk-marks.ts";

const KEYS = [
  [`${ALT}+J, ${ALT}+K`, "Next and previous hunk"],
  [`${ALT}+Y, ${ALT}+N`, "Keep or drop it; with Shift, the file"],
  [`${ALT}+M`, "Comment"],
  [`Shift+${ALT}+Enter`, "Request changes"],
  [`${ALT}+Enter`, "Accept"],
];

/** How far a review has come: a badge on each of its files in the explorer, and a line in the status bar. */
export class Badges implements vscode.FileDecorationProvider, vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<vscode.Uri[]>();
  readonly onDidChangeFileDecorations = this.changes.event;
  private readonly registration = vscode.window.registerFileDecorationProvider(this);
  private readonly item = vscode.window.createStatusBarItem("drydock.review", vscode.StatusBarAlignment.Left, 0);
  /** By URI. */
  private badges = new Map<string, { uri: vscode.Uri; decoration: vscode.FileDecoration }>();
  private readonly uris = new Map<string, vscode.Uri>();

  constructor(private readonly view: () => Promise<WorkspaceView>) {
    this.item.name = "Drydock Review";
    this.item.command = "drydock.openReview";
    this.item.tooltip = ["Open the review", "", ...KEYS.map((row) => row.join(": "))].join("\n");
  }

  /** The first of the reviews speaks in the status bar, and for a file that several of them change. */
  show(reviews: Review[]): void {
    const [first] = reviews;
    if (first) {
      const failed = first.chat.state.checks.filter(({ status, stale }) => status === "failed" && !stale);
      const warning = failed.length > 0 ? ` $(error) ${failed.map(({ name }) => name).join(", ")} failed` : "";
      this.item.text = `$(git-pull-request) Draft: ${describeProgress(first.state)}${warning}`;
      this.item.show();
    } else this.item.hide();
    const files = reviews.toReversed().flatMap(({ state }) => state.files);
    if (files.length + this.badges.size === 0) return;
    this.view()
      .then((view) => this.decorate(view, files))
      .catch(logged("Showing the draft in the explorer"));
  }

  provideFileDecoration(uri: vscode.Uri): vscode.FileDecoration | undefined {
    return this.badges.get(uri.toString())?.decoration;
  }

  dispose(): void {
    vscode.Disposable.from(this.registration, this.item, this.changes).dispose();
  }

  private decorate(view: WorkspaceView, files: ReviewFile[]): void {
    const earlier = this.badges;
    this.badges = new Map();
    if (files.length === 0) this.uris.clear();
    for (const file of files) {
      const path = file.from ?? file.path;
      const uri = this.uris.get(path) ?? view.uriOf(path);
      this.uris.set(path, uri);
      this.badges.set(uri.toString(), { uri, decoration: decorationOf(file) });
    }
    const changed = [...new Map([...earlier, ...this.badges])].filter(
      ([key]) => earlier.get(key)?.decoration.tooltip !== this.badges.get(key)?.decoration.tooltip,
    );
    if (changed.length > 0) this.changes.fire(changed.map(([, { uri }]) => uri));
  }
}

function decorationOf({ conflict, dropped, viewed, kind, from, path }: ReviewFile): vscode.FileDecoration {
  const what = from ? `Drydock's draft moves this to ${path}` : `Drydock's draft ${VERBS[kind]} this`;
  const tinted = (id: string) => ({ color: new vscode.ThemeColor(id), propagate: true });
  if (conflict) return { badge: "!", tooltip: `${what}, in conflict with you`, ...tinted("list.warningForeground") };
  if (dropped) return { badge: "✕", tooltip: `${what}; dropped` };
  if (viewed) return { badge: "✓", tooltip: `${what}; viewed` };
  return { badge: "◆", tooltip: `${what}; not viewed`, ...tinted("textLink.foreground") };
}

const VERBS = { added: "adds", modified: "changes", deleted: "deletes" };
