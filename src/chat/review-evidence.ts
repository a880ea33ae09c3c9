import { runContext } from "../agent/agent.ts";
import { logged } from "../platform/log.ts";
import type { ChatUpdate } from "../protocol/events.ts";
import { draftKey, reportEvidence } from "../publish/evidence/report.ts";
import type { ChatStore } from "./chat-store.ts";

/**
 * Completes the evidence of a review that is already open in the editor. It is no task, because the user must stay free
 * to answer, and it stops as soon as they do or the draft changes.
 */
export class ReviewEvidence {
  private working?: { abort: AbortController; done: Promise<void> };

  constructor(private readonly chat: ChatStore) {}

  /** Starts the work if a review is open and lacks it: when the review opens, after an edit in it, or after a reload. */
  start(): void {
    const { chat } = this;
    const { options } = chat.services;
    if (!options.editor || options.settings().evidence === false || !this.isNeeded()) return;
    if (this.working && !this.working.abort.signal.aborted) return;
    const [abort, earlier] = [new AbortController(), this.working?.done];
    const ends = ({ type }: ChatUpdate) => type === "draft.changed" || type === "request.answered";
    const unsubscribe = chat.transcript.subscribe((updates) => updates.some(ends) && !this.isFor(key) && abort.abort());
    const key = draftKey(chat.draft);
    const work = async () => {
      await earlier;
      await chat.ifFree(() => this.complete(abort.signal));
    };
    const done = work()
      .catch((error: unknown) => (abort.signal.aborted ? undefined : logged("Completing a review's evidence")(error)))
      .finally(() => {
        unsubscribe();
        abort.abort();
      });
    this.working = { abort, done };
  }

  async stop(): Promise<void> {
    this.working?.abort.abort();
    await this.working?.done;
  }

  private isFor(key: string): boolean {
    return (
      this.chat.state.requests.some(({ request }) => request.kind === "review") && draftKey(this.chat.draft) === key
    );
  }

  private isNeeded(): boolean {
    const { draft, state } = this.chat;
    const key = draftKey(draft);
    return (
      draft.changes.length > 0 && this.isFor(key) && (state.evidence?.draft !== key || state.evidence.pending === true)
    );
  }

  private async complete(signal: AbortSignal): Promise<void> {
    const { chat } = this;
    if (!this.isNeeded()) return;
    const { services, transcript, draft } = chat;
    const [library, checks] = await Promise.all([services.library(), services.checks.load({ chat: chat.id })]);
    const { run } = runContext(chat, { transcript, draft, checks, profile: library.profile("code") });
    const context = { draft, checks, run, signal, emit: chat.emit.bind(chat) };
    if (chat.state.evidence?.draft !== draftKey(chat.draft)) await reportEvidence(context, { readOnly: true });
    await reportEvidence(context);
  }
}
