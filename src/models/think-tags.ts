import type { AssistantMessage, AssistantMessageEvent } from "@earendil-works/pi-ai";

const OPEN = "<think>";
const CLOSE = "</think>";
/** A template that opens the tag in the prompt leaves the reply only its end, which starts a line or precedes a call. */
const LONE_CLOSE = /^<\/think>|<\/think>(?=\s*<tool_call>)/m;

/** The thinking and the answer in a text. While it is `unfinished`, what may be the start of a tag is held back. */
function splitText(written: string, unfinished: boolean): { thinking: string; text: string } | undefined {
  const rest = written.trimStart();
  if (unfinished && OPEN.startsWith(rest)) return { thinking: "", text: "" };
  const start = rest.startsWith(OPEN) ? OPEN.length : 0;
  const end = start ? rest.indexOf(CLOSE) : unfinished ? -1 : rest.search(LONE_CLOSE);
  if (!start && (end < 0 || /```|<think>/.test(rest.slice(0, end)))) return undefined;
  if (end >= 0) return { thinking: rest.slice(start, end).trim(), text: rest.slice(end + CLOSE.length).trimStart() };
  return { thinking: rest.slice(start, unfinished ? 1 - CLOSE.length : undefined).trim(), text: "" };
}

/** Moves what a reply's first text has in `<think>` tags into a thinking block. Servers without a parser leave it there. */
export function separateThinking(reply: AssistantMessage): void {
  const index = reply.content.findIndex(({ type }) => type === "text");
  const block = reply.content[index];
  const split = block?.type === "text" && splitText(block.text, false);
  if (!split) return;
  const { thinking, text } = split;
  reply.content = reply.content.toSpliced(
    index,
    1,
    ...(thinking ? [{ type: "thinking" as const, thinking }] : []),
    ...(text ? [{ type: "text" as const, text }] : []),
  );
}

/** The same for the events of a reply as it streams: the tagged text becomes two blocks, and later ones move up. */
export class ThinkTagStream {
  private index?: number;
  private written = "";
  private state: "undecided" | "plain" | "tagged" = "undecided";
  private shown = { thinking: "", text: "" };

  translate(event: Exclude<AssistantMessageEvent, { type: "done" | "error" }>): AssistantMessageEvent[] {
    if (this.state === "plain" || event.type === "start") return [event];
    if (event.type === "text_delta") this.index ??= event.contentIndex;
    const { index, shown: before } = this;
    if (index === undefined) return [event];
    if (event.type !== "text_delta" || event.contentIndex !== index) {
      if (this.state === "undecided") return [event];
      const contentIndex = event.contentIndex + (event.contentIndex >= index ? 1 : 0);
      return [{ ...event, contentIndex, partial: this.partialOf(event.partial, index) }];
    }
    this.written += event.delta;
    const split = before.text ? { ...before, text: before.text + event.delta } : splitText(this.written, true);
    if (!split) {
      this.state = "plain";
      return [{ ...event, delta: this.written }];
    }
    if (!split.thinking && !split.text) return [];
    this.state = "tagged";
    this.shown = split;
    const partial = this.partialOf(event.partial, index);
    const deltas = [
      { type: "thinking_delta", contentIndex: index, delta: split.thinking.slice(before.thinking.length), partial },
      { type: "text_delta", contentIndex: index + 1, delta: split.text.slice(before.text.length), partial },
    ] as const;
    return deltas.filter(({ delta }) => delta);
  }

  private partialOf(partial: AssistantMessage, index: number): AssistantMessage {
    const { thinking, text } = this.shown;
    const content = partial.content.toSpliced(index, 1, { type: "thinking", thinking }, { type: "text", text });
    return { ...partial, content };
  }
}
