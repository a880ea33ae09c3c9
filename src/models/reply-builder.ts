import type { Api, AssistantMessage, Model, Usage } from "@earendil-works/pi-ai";
import { AssistantMessageEventStream } from "@earendil-works/pi-ai/utils/event-stream";
import type { Failure } from "../protocol/errors.ts";
import { isRecord, parseJson } from "../protocol/schema.ts";
import { emptyReply } from "./model-client.ts";

type Block = AssistantMessage["content"][number];

/**
 * Makes pi's events and message from the pieces of a reply, which has one block of text, one of thinking, and
 * numbered calls. Once the reply has ended, whatever else arrives is ignored.
 */
export class ReplyBuilder {
  readonly events = new AssistantMessageEventStream();
  private readonly partial: AssistantMessage;
  private readonly blocks = new Map<string | number, { block: Block; contentIndex: number; written: string }>();

  constructor(model: Model<Api>) {
    this.partial = emptyReply(model);
    this.events.push({ type: "start", partial: this.partial });
  }

  get ended(): boolean {
    return this.partial.stopReason !== "pending";
  }

  get isEmpty(): boolean {
    return this.blocks.size === 0;
  }

  text(delta: string): void {
    this.write("text", { type: "text", text: "" }, {}, delta);
  }

  thinking(delta: string, thinkingSignature?: string): void {
    this.write("thinking", { type: "thinking", thinking: "" }, { thinkingSignature }, delta);
  }

  /** Adds to a call's arguments. Its other fields may come with any piece. */
  call(index: number, fields: { id?: string; name?: string; thoughtSignature?: string }, delta: string): void {
    this.write(index, { type: "toolCall", id: "", name: "", arguments: {} }, fields, delta);
  }

  count(figures: Partial<Usage>): void {
    if (this.ended) return;
    const usage = Object.assign(this.partial.usage, figures);
    usage.totalTokens = usage.input + usage.cacheRead + usage.cacheWrite + usage.output;
  }

  finish(cutOff: boolean): void {
    if (this.ended) return;
    const { partial, events } = this;
    for (const { block, contentIndex, written } of this.blocks.values()) {
      if (block.type === "toolCall") {
        const args = parseJson(written);
        if (isRecord(args)) block.arguments = args as typeof block.arguments;
        events.push({ type: "toolcall_end", contentIndex, toolCall: block, partial });
      } else events.push({ type: `${block.type}_end`, contentIndex, content: written, partial });
    }
    const reason = cutOff ? "length" : partial.content.some(({ type }) => type === "toolCall") ? "toolUse" : "stop";
    partial.stopReason = reason;
    events.push({ type: "done", reason, message: partial });
  }

  abort(): void {
    if (this.ended) return;
    this.partial.stopReason = "aborted";
    this.events.push({ type: "error", reason: "aborted", error: this.partial });
  }

  /** Without a `failure`, the message is classified like a provider's. */
  fail(errorMessage: string, failure?: Failure): void {
    if (this.ended) return;
    const error = Object.assign(this.partial, { stopReason: "error" as const, errorMessage, failure });
    this.events.push({ type: "error", reason: "error", error });
  }

  private write(key: string | number, blank: Block, fields: Record<string, string | undefined>, delta: string): void {
    if (this.ended) return;
    const { partial, events } = this;
    const known = this.blocks.get(key);
    const entry = known ?? { block: blank, contentIndex: partial.content.push(blank) - 1, written: "" };
    const { block, contentIndex } = entry;
    for (const [name, value] of Object.entries(fields)) if (value) Object.assign(block, { [name]: value });
    const kind = block.type === "toolCall" ? "toolcall" : block.type;
    if (!known) events.push({ type: `${kind}_start`, contentIndex, partial });
    this.blocks.set(key, entry);
    entry.written += delta;
    if (block.type === "text") block.text = entry.written;
    if (block.type === "thinking") block.thinking = entry.written;
    events.push({ type: `${kind}_delta`, contentIndex, delta, partial });
  }
}
