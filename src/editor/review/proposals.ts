import * as vscode from "vscode";
import { type Review, reviewOf } from "../../app/review/review.ts";
import type { Chat } from "../../chat/chat.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { type ReviewFile, type ReviewHunk, spanOf } from "../../protocol/review.ts";
import { diffHunks } from "../../workspace/text-work.ts";
import { type Version, versionOf, versionUri } from "../diff/versions.ts";
import type { EditorHost } from "../host.ts";

/** A document that shows one side of a drafted change. */
export interface Proposal {
  review: Review;
  file: ReviewFile;
  side: Version["side"];
}

/** A place that Next and Previous go to: a hunk, or the whole of a file that has none. Lines count from 0. */
export interface Stop {
  hunk?: ReviewHunk;
  start: number;
  end: number;
}

/** The reviews that this window has looked at, and the documents that show them. */
export class Proposals implements vscode.Disposable {
  private readonly reviews = new Map<string, Review>();
  private readonly loading = new Map<string, Promise<Review>>();
  private readonly changes = new vscode.EventEmitter<Review>();
  readonly onChange = this.changes.event;
  private readonly hunkCache = new Map<string, Promise<ReviewHunk[]>>();

  constructor(private readonly host: EditorHost) {}

  get all(): Review[] {
    return [...this.reviews.values()];
  }

  of(chat: Chat): Review {
    const review = reviewOf(chat);
    if (this.reviews.get(chat.id) !== review) {
      this.reviews.set(chat.id, review);
      review.onChange(() => this.changes.fire(review));
    }
    return review;
  }

  /** For a document that a reload has restored. The thousands of one tab share a single load. */
  load(id: string): Promise<Review> {
    const loading =
      this.loading.get(id) ??
      this.host.engine().then(async (engine) => {
        const review = this.of(await engine.chat(id));
        await review.sync();
        this.changes.fire(review);
        return review;
      });
    this.loading.set(id, loading);
    return loading.catch((error: unknown) => {
      this.loading.delete(id);
      throw error;
    });
  }

  at(uri: vscode.Uri | undefined): Proposal | undefined {
    const version = uri && versionOf(uri);
    const review = version?.of === "draft" ? this.reviews.get(version.id) : undefined;
    const file = version && review?.file(version.path);
    return version && review && file && { review, file, side: version.side };
  }

  /** In order, and never empty. Beside the last look, only the hunks that are new since then are stops. */
  async stops({ review, file, side }: Proposal): Promise<Stop[]> {
    let hunks = await this.hunks(review, file);
    const looked = showsLastLook(review.chat, file.path) && (await review.atLastLook(file.path));
    if (looked) {
      const before = (await review.versions(file.path))?.before ?? null;
      const seen = new Set((await diffHunks(before, looked)).map(({ id }) => id));
      hunks = hunks.filter(({ id }) => !seen.has(id));
    }
    const stops = hunks.map((hunk) => ({ hunk, ...spanOf(hunk)[side === "before" ? "before" : "after"] }));
    return stops.length > 0 ? stops : [{ start: 0, end: 0 }];
  }

  dispose(): void {
    this.changes.dispose();
  }

  /** Every move of the cursor asks for them, so those of the last few files are kept. */
  private hunks(review: Review, { path, version }: ReviewFile): Promise<ReviewHunk[]> {
    const key = `${path}\0${version}`;
    if (this.hunkCache.size > 100) this.hunkCache.clear();
    const hunks = this.hunkCache.get(key) ?? review.hunks(path);
    this.hunkCache.set(key, hunks);
    return hunks;
  }
}

export function proposalUri(chat: Chat, path: string): vscode.Uri {
  return versionUri({ of: "draft", id: chat.id, side: "after", path });
}

/** The stop that a line is in, or else the nearest one. */
export function stopAt(stops: Stop[], line: number): Stop {
  const distance = ({ start, end }: Stop) => Math.max(start - line, line - Math.max(start, end - 1), 0);
  return stops.reduce((nearest, stop) => (distance(stop) < distance(nearest) ? stop : nearest));
}

/** Saves edited proposals, so that what is decided is what the user sees. */
export async function saveProposals(chat: Chat): Promise<void> {
  for (const document of vscode.workspace.textDocuments) {
    const version = document.isDirty ? versionOf(document.uri) : undefined;
    if (version?.of !== "draft" || version.id !== chat.id || !chat.draft.entries.has(version.path)) continue;
    // `save` is also false when auto-save got there first.
    if ((await document.save()) || !document.isDirty) continue;
    throw new DrydockError(
      "review.unsaved",
      `Your edits to the proposal for ${version.path} could not be saved. Save or revert them, then try again.`,
    );
  }
}

function showsLastLook(chat: Chat, path: string): boolean {
  return vscode.window.visibleTextEditors.some(({ document }) => {
    const version = versionOf(document.uri);
    return version?.side === "looked" && version.id === chat.id && version.path === path;
  });
}
