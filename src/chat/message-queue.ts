import { randomUUID } from "node:crypto";
import type { QueuedMessage } from "../protocol/events.ts";
import { parseCommand } from "./commands.ts";
import type { UserMessage } from "./messages.ts";

type Entry = UserMessage & QueuedMessage;

/** Messages sent while a run is going. Until one is taken, it can be edited or withdrawn. */
export class MessageQueue {
  private entries: Entry[] = [];

  constructor(private readonly onChange: (messages: QueuedMessage[]) => void) {}

  add(message: UserMessage): void {
    this.set([...this.entries, { delivery: "steer", ...message, id: randomUUID() } as Entry]);
  }

  edit(id: string, text: string): void {
    this.set(this.entries.map((entry) => (entry.id === id ? { ...entry, text } : entry)));
  }

  withdraw(id: string): void {
    this.set(this.entries.filter((entry) => entry.id !== id));
  }

  /** The oldest message, or with `steering` the oldest that may join a run. */
  take({ steering = false } = {}): UserMessage | undefined {
    const steers = ({ delivery, text }: Entry) => delivery !== "queue" && !parseCommand(text);
    const entry = this.entries.find((other) => !steering || steers(other));
    if (entry) this.withdraw(entry.id);
    return entry;
  }

  private set(entries: Entry[]): void {
    this.entries = entries;
    this.onChange(entries.map(({ id, text, delivery }) => ({ id, text, delivery: delivery ?? "steer" })));
  }
}
