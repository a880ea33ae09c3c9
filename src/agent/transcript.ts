import type { ChatEvent, ChatUpdate, EventBody, LiveUpdate } from "../protocol/events.ts";
import type { BlobStore } from "../storage/blobs.ts";
import { Journal } from "../storage/journal.ts";
import { History } from "./history.ts";
import { RunState } from "./run-state.ts";

/** The events of one agent, on disk and in memory, with the two projections that the engine works from. */
export class Transcript {
  readonly journal: Journal;
  readonly events: ChatEvent[] = [];
  readonly state = new RunState();
  private builtHistory?: History;
  private readonly listeners = new Set<(updates: ChatUpdate[]) => void>();

  constructor(options: { file: string; blobs: BlobStore; redact(text: string): string }) {
    this.journal = new Journal(options.file, options.blobs, {
      redact: options.redact,
      onProblem: (problem) => this.live({ type: "live.storage", problem }),
    });
  }

  /** Built at the first request, so that merely showing a long chat does not pay for it. */
  get history(): History {
    if (this.builtHistory) return this.builtHistory;
    this.builtHistory = new History();
    for (const event of this.state.conversation.events) this.builtHistory.apply(event);
    return this.builtHistory;
  }

  subscribe(listener: (updates: ChatUpdate[]) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  emit(body: EventBody): void {
    const event = { seq: (this.events.at(-1)?.seq ?? 0) + 1, at: Date.now(), ...body };
    this.journal.append(event);
    this.project(event);
    this.announce([event]);
  }

  /** Passes an update on to listeners without storing it. */
  live(update: LiveUpdate): void {
    this.announce([update]);
  }

  /** Reads the events that another process has written. Returns whether there were any. */
  async catchUp(): Promise<boolean> {
    const events = await this.journal.readNew();
    for (const event of events) this.project(event);
    if (events.length > 0) this.announce(events);
    return events.length > 0;
  }

  private project(event: ChatEvent): void {
    this.events.push(event);
    this.state.apply(event);
    if (event.type === "chat.rewound") this.builtHistory = undefined;
    else this.builtHistory?.apply(event);
  }

  private announce(updates: ChatUpdate[]): void {
    for (const listener of this.listeners) listener(updates);
  }
}
