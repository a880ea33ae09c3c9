import { runContext } from "../agent/agent.ts";
import { logError } from "../platform/log.ts";
import { draftKey, reportEvidence } from "../publish/evidence/report.ts";
import type { ChatStore } from "./chat-store.ts";

const TRIGGERS = ["request.opened", "request.answered", "draft.changed"];

/**
 * Completes the evidence of a review that is already open in the editor. It is no task, because the user must stay free
 * to answer. It stops when they do, and starts again when they edit the draft.
 */
export class ReviewEvidence {
  private working?: { draft: string; abort: AbortController; done: Promise<void> };

  constructor(private readonly chat: ChatStore) {
    if (!chat.services.options.editor) return;
    chat.transcript.subscribe((updates) => updates.some(({ type }) => TRIGGERS.includes(type)) && this.start());
  }

  /** Starts the work if the open review lacks it, and stops work that is about an earlier draft. */
  start(): void {
    const { chat, working } = this;
    const { options } = chat.services;
    const isOpen = chat.state.requests.some(({ request }) => request.kind === "review");
    const draft = isOpen && chat.draft.changes.length > 0 ? draftKey(chat.draft) : undefined;
    if (working && working.draft === draft && !working.abort.signal.aborted) return;
    working?.abort.abort();
    if (!draft || !options.editor || options.settings().evidence === false || this.isComplete(draft)) return;
    const abort = new AbortController();
    const done = Promise.resolve(working?.done)
      .then(() => chat.ifFree(() => this.complete(draft, abort.signal)))
      .catch((error: unknown) => void (abort.signal.aborted || logError("Completing a review's evidence", error)))
      .finally(() => abort.abort());
    this.working = { draft, abort, done };
  }

  async stop(): Promise<void> {
    this.working?.abort.abort();
    await this.working?.done;
  }

  private isComplete(draft: string): boolean {
    const { evidence } = this.chat.state;
    return evidence?.draft === draft && !evidence.pending;
  }

  private async complete(key: string, signal: AbortSignal): Promise<void> {
    const { chat } = this;
    const { services, transcript, draft } = chat;
    const [library, checks] = await Promise.all([services.library(), services.checks.load({ chat: chat.id })]);
    const { run } = runContext(chat, { transcript, draft, checks, profile: library.profile("code") });
    const context = { draft, checks, run, signal, emit: chat.emit.bind(chat) };
    if (chat.state.evidence?.draft !== key) await reportEvidence(context, { readOnly: true });
    if (!this.isComplete(key)) await reportEvidence(context);
  }
}
