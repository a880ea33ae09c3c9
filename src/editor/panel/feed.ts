import type { ChatState, Item } from "../../protocol/chat-state.ts";
import type { ChatUpdate } from "../../protocol/events.ts";
import type { HostMessage } from "../../protocol/messages.ts";
import { slimItem, slimUpdate } from "./slim.ts";

const PAGE_ITEMS = 100;
/** About two frames: text still flows, and the webview renders once for many deltas. */
const BATCH_MS = 32;

interface Source {
  readonly state: ChatState;
  subscribe(listener: (updates: ChatUpdate[]) => void): () => void;
}

/** Keeps a webview's copy of a chat current: the newest items at once, then the changes in batches. */
export class Feed {
  private pending: ChatUpdate[] = [];
  private timer?: NodeJS.Timeout;
  private readonly unsubscribe: () => void;

  constructor(
    private readonly chat: Source,
    private readonly post: (message: HostMessage) => void,
  ) {
    this.unsubscribe = chat.subscribe((updates) => this.take(updates));
    this.snapshot();
  }

  /** The items before the one with this key, as of the last update posted. */
  older(before: string): { items: Item[]; more: boolean } {
    this.flush();
    const end = this.chat.state.items.findIndex(({ key }) => key === before);
    return this.page(Math.max(end, 0));
  }

  flush(): void {
    const updates = this.drain();
    if (updates.length > 0) this.post({ type: "updates", updates });
  }

  dispose(): void {
    this.unsubscribe();
    this.drain();
  }

  private take(updates: ChatUpdate[]): void {
    // A rewind may take back every item that the webview holds.
    if (updates.some(({ type }) => type === "chat.rewound")) {
      this.snapshot();
      return;
    }
    for (const update of updates) this.add(slimUpdate(update));
    this.timer ??= setTimeout(() => this.flush(), BATCH_MS);
  }

  private add(update: ChatUpdate): void {
    const last = this.pending.at(-1);
    if (update.type === "live.delta" && last?.type === "live.delta" && last.index === update.index) {
      this.pending.splice(-1, 1, { ...update, text: last.text + update.text, name: update.name ?? last.name });
    } else this.pending.push(update);
  }

  private drain(): ChatUpdate[] {
    clearTimeout(this.timer);
    this.timer = undefined;
    return this.pending.splice(0);
  }

  private snapshot(): void {
    this.drain();
    const { items, more } = this.page(this.chat.state.items.length);
    this.post({ type: "snapshot", chat: { ...this.chat.state, items }, more });
  }

  private page(end: number): { items: Item[]; more: boolean } {
    const start = Math.max(0, end - PAGE_ITEMS);
    return { items: this.chat.state.items.slice(start, end).map(slimItem), more: start > 0 };
  }
}
