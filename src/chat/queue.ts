import { randomUUID } from "node:crypto";
import type { QueuedMessage } from "../protocol/events.ts";
import { storeImage } from "../tools/media/images.ts";
import type { ChatStore } from "./chat-store.ts";
import type { UserMessage } from "./messages.ts";

// Messages that wait for the agent are in the journal, so they outlast a reload. One leaves the queue in the same event
// that gives it to the model.

/** Adds a message behind the others. */
export async function enqueue(chat: ChatStore, message: UserMessage): Promise<void> {
  const { text, delivery = "steer", model, profile, thinking } = message;
  const attachments = await Promise.all(
    (message.attachments ?? []).map(async ({ label, text, image }) => ({
      label,
      text,
      image: image instanceof Uint8Array ? await storeImage(image, chat.outputDir) : image,
    })),
  );
  const queued = { id: randomUUID(), text, delivery, model, profile, thinking, attachments };
  await chat.hold(() => chat.emit({ type: "message.queued", message: queued }));
}

/** These do nothing to a message that has left the queue meanwhile. The caller holds the chat. */
export function changeQueued(chat: ChatStore, id: string, change: Partial<QueuedMessage>): void {
  const message = chat.state.queue.find((other) => other.id === id);
  if (message) chat.emit({ type: "message.queued", message: { ...message, ...change } });
}

export function unqueue(chat: ChatStore, id: string): void {
  if (chat.state.queue.some((message) => message.id === id)) chat.emit({ type: "message.unqueued", id });
}

/** Gives the waiting messages back to the user, who can send, edit or drop each. */
export function holdQueued(chat: ChatStore): void {
  for (const { id } of sendable(chat)) changeQueued(chat, id, { delivery: "held" });
}

/** The messages that go to the agent by themselves, oldest first. */
export function sendable(chat: ChatStore): QueuedMessage[] {
  return chat.state.queue.filter(({ delivery }) => delivery !== "held");
}
