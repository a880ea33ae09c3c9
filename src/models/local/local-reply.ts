import type { Api, AssistantMessage, Model } from "@earendil-works/pi-ai";
import { AssistantMessageEventStream } from "@earendil-works/pi-ai/utils/event-stream";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { isRecord, parseJson } from "../json.ts";
import { emptyReply, newCallId } from "../model-client.ts";
import type { Piece } from "./messages.ts";

const RETRYABLE = ["model.crashed", "model.unreachable"];

/** Turns the pieces of a reply into pi's events. Once it has ended, it ignores whatever else arrives. */
export class LocalReply {
  readonly events = new AssistantMessageEventStream();
  private readonly partial: AssistantMessage;
  /** What the last block holds: "text", "thinking" or a call's number. */
  private open?: string | number;
  private written = "";

  constructor(model: Model<Api>) {
    this.partial = emptyReply(model);
    // Free, which is not the same as having no known price.
    this.partial.usage.cost.totalFromProvider = true;
    this.events.push({ type: "start", partial: this.partial });
  }

  get ended(): boolean {
    return this.partial.stopReason !== "pending";
  }

  count(tokens: { input: number; cacheRead: number } | { output: number }): void {
    if (this.ended) return;
    const usage = Object.assign(this.partial.usage, tokens);
    usage.totalTokens = usage.input + usage.cacheRead + usage.output;
  }

  add(piece: Piece): void {
    if (this.ended) return;
    const { partial, events } = this;
    const kind = piece.type === "call" ? "toolcall" : piece.type;
    const key = piece.type === "call" ? piece.index : piece.type;
    if (key !== this.open) {
      // Chat formats put blank lines between the parts of a reply.
      if (piece.type !== "call" && !piece.text.trim()) return;
      this.closeBlock();
      this.open = key;
      if (piece.type === "call")
        partial.content.push({ type: "toolCall", id: newCallId(), name: piece.name, arguments: {} });
      else
        partial.content.push(piece.type === "text" ? { type: "text", text: "" } : { type: "thinking", thinking: "" });
      events.push({ type: `${kind}_start`, contentIndex: partial.content.length - 1, partial });
    }
    this.written += piece.text;
    const block = partial.content.at(-1);
    if (block?.type === "text") block.text = this.written;
    if (block?.type === "thinking") block.thinking = this.written;
    events.push({ type: `${kind}_delta`, contentIndex: partial.content.length - 1, delta: piece.text, partial });
  }

  finish(cutOff: boolean): void {
    if (this.ended) return;
    this.closeBlock();
    const hasCalls = this.partial.content.some(({ type }) => type === "toolCall");
    const reason = cutOff ? "length" : hasCalls ? "toolUse" : "stop";
    this.partial.stopReason = reason;
    this.events.push({ type: "done", reason, message: this.partial });
  }

  abort(): void {
    if (this.ended) return;
    this.partial.stopReason = "aborted";
    this.events.push({ type: "error", reason: "aborted", error: this.partial });
  }

  fail(error: unknown): void {
    if (this.ended) return;
    const known = error instanceof DrydockError;
    const code = known ? error.code : "model.unavailable";
    const message = known ? error.message : `The built-in model failed (${messageOf(error)}). Fix that, then retry.`;
    const failure = { code, message, retryable: RETRYABLE.includes(code), userRetryable: true };
    const failed = Object.assign(this.partial, { stopReason: "error" as const, errorMessage: message, failure });
    this.events.push({ type: "error", reason: "error", error: failed });
  }

  private closeBlock(): void {
    const { partial, written } = this;
    const block = partial.content.at(-1);
    const contentIndex = partial.content.length - 1;
    this.written = "";
    if (block?.type === "toolCall") {
      const args = parseJson(written);
      if (isRecord(args)) block.arguments = args as typeof block.arguments;
      this.events.push({ type: "toolcall_end", contentIndex, toolCall: block, partial });
    } else if (block) this.events.push({ type: `${block.type}_end`, contentIndex, content: written, partial });
  }
}
