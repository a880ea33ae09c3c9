import { stripVTControlCharacters } from "node:util";

/** The start says what ran and the end says how it went. Together they hold a long test log, but not an endless one. */
const HEAD_CHARS = 200_000;
const TAIL_CHARS = 800_000;

/** Keeps the start and the end of a stream of text, in bounded memory. */
export class OutputBuffer {
  private head = "";
  private tail = "";
  private dropped = 0;

  add(text: string): void {
    const room = HEAD_CHARS - this.head.length;
    this.head += text.slice(0, room);
    this.tail += text.slice(room);
    if (this.tail.length > 2 * TAIL_CHARS) this.trim();
  }

  /** As a terminal would leave it: a line redrawn after a carriage return shows its last state only. */
  get text(): string {
    this.trim();
    const gap = this.dropped > 0 ? `\n[${this.dropped} characters left out]\n` : "";
    const text = this.head + gap + this.tail;
    if (!text.includes("\r")) return text;
    return text
      .split("\n")
      .map((line) => line.split("\r").findLast(Boolean) ?? "")
      .join("\n");
  }

  private trim(): void {
    this.dropped += Math.max(0, this.tail.length - TAIL_CHARS);
    this.tail = this.tail.slice(-TAIL_CHARS);
  }
}

/** A function that strips terminal escapes from successive chunks, holding back one that a chunk cuts in two. */
export function escapeStripper(): (chunk: string) => string {
  let held = "";
  return (chunk) => {
    const text = held + chunk;
    const last = text.lastIndexOf("\u001b");
    held = last >= 0 && /^(\[[\d;?]{0,32})?$/.test(text.slice(last + 1)) ? text.slice(last) : "";
    return stripVTControlCharacters(text.slice(0, text.length - held.length));
  };
}
