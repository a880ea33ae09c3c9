import { type ChatState, emptyChat } from "../protocol/chat-state.ts";
import type { ChatEvent, ChatUpdate, EventBody, LiveUpdate } from "../protocol/events.ts";
import { reduce } from "../protocol/reducer.ts";
import { withoutSealed } from "../protocol/sealed.ts";
import type { BlobStore } from "../storage/blobs.ts";
import { Journal } from "../storage/journal.ts";
import { History } from "./history.ts";
import { Ledger } from "./ledger.ts";

/** State is worked out when it is read, or when this many updates have piled up unread. */
const MAX_UNREDUCED = 500;

/** The events of one agent, on disk and in memory, with their projections. */
export class Transcript {
  readonly journal: Journal;
  readonly events: ChatEvent[] = [];
  /** The events that make up the conversation: all but those that were rewound. */
  current: ChatEvent[] = [];
  /** Built at the first use, which showing a chat is not, and kept up to date from then on. */
  private forRunner?: { ledger: Ledger; history: History };
  /** Rewound calls count too: a request's id is made from its call's. */
  readonly callIds = new Set<string>();
  private reduced: ChatState;
  private readonly unreduced: ChatUpdate[] = [];
  private readonly listeners = new Set<(updates: ChatUpdate[]) => void>();

  constructor(options: { id: string; file: string; blobs: BlobStore; redact(text: string): string }) {
    this.reduced = emptyChat(options.id);
    this.journal = new Journal(options.file, options.blobs, {
      redact: options.redact,
      onProblem: (problem) => this.live({ type: "live.storage", problem }),
    });
  }

  get state(): ChatState {
    if (this.unreduced.length > 0) this.reduced = reduce(this.reduced, this.unreduced.splice(0));
    return this.reduced;
  }

  get ledger(): Ledger {
    return this.projections().ledger;
  }

  get history(): History {
    return this.projections().history;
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

  live(update: LiveUpdate): void {
    this.announce([update]);
  }

  /** Takes in what is on disk and not yet in memory. Returns whether there was any. */
  async catchUp(): Promise<boolean> {
    const events = await this.journal.readNew();
    for (const event of events) this.project(event);
    if (events.length > 0) this.announce(events);
    return events.length > 0;
  }

  private project(event: ChatEvent): void {
    this.events.push(event);
    if (event.type === "reply") for (const part of event.parts) if (part.type === "call") this.callIds.add(part.id);
    if (event.type === "chat.rewound") {
      this.current = this.current.filter(({ seq }) => seq < event.to);
      this.forRunner = undefined;
      this.ledger.round = undefined;
      this.ledger.epoch = event.seq;
    } else {
      this.current.push(event);
      this.follow(event);
    }
  }

  private projections(): { ledger: Ledger; history: History } {
    if (this.forRunner) return this.forRunner;
    this.forRunner = { ledger: new Ledger(), history: new History() };
    for (const event of this.current) this.follow(event);
    return this.forRunner;
  }

  private follow(event: ChatEvent): void {
    this.forRunner?.ledger.apply(event);
    this.forRunner?.history.apply(event);
  }

  /** `state` and listeners are for front ends, so nothing sealed reaches them. */
  private announce(whole: ChatUpdate[]): void {
    const updates = whole.map(withoutSealed);
    for (const update of updates) this.unreduced.push(update);
    if (this.unreduced.length > MAX_UNREDUCED) void this.state;
    for (const listener of this.listeners) listener(updates);
  }
}
