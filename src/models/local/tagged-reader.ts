import { parseJson } from "../../protocol/schema.ts";
import type { Piece } from "./messages.ts";

type State = "text" | "thinking" | "call";

/** The tags that each state looks for, and where they lead. */
const TAGS: Record<Exclude<State, "call">, [string, State][]> = {
  text: [
    ["<think>", "thinking"],
    ["<tool_call>", "call"],
    ["</tool_call>", "text"],
  ],
  thinking: [["</think>", "text"]],
};

const CALL_HEAD = /^\s*\{\s*"name":\s*("[^"]*"),\s*"arguments":\s*(?=\{)/;

/** Splits a reply in Qwen's format into text, thinking and calls, as it is written. */
export class TaggedReader {
  private state: State = "text";
  /** In a call, all of its JSON so far. Elsewhere, what may be the start of a tag. */
  private held = "";
  private calls = 0;
  private argumentsSent = 0;

  constructor(
    private readonly hasTools: boolean,
    private readonly emit: (piece: Piece) => void,
  ) {}

  /** The next token belongs to a call's JSON. */
  get inCall(): boolean {
    return this.state === "call";
  }

  add(text: string): void {
    this.held += text;
    if (this.state === "call") this.readCall();
    else this.readProse(this.state);
  }

  end(): void {
    if (this.state !== "call") this.emit({ type: this.state, text: this.held });
  }

  private readProse(type: "text" | "thinking"): void {
    const { held } = this;
    const tags = TAGS[type].filter(([tag]) => this.hasTools || !tag.includes("tool_call"));
    for (let at = held.indexOf("<"); at >= 0; at = held.indexOf("<", at + 1)) {
      const rest = held.slice(at);
      const [tag, next] = tags.find(([tag]) => rest.startsWith(tag) || tag.startsWith(rest)) ?? [];
      // A grammar cannot take over a call that has already begun, so that one stays text, for repair to find.
      if (!tag || !next || (next === "call" && rest.slice(tag.length).trim())) continue;
      this.emit({ type, text: held.slice(0, at) });
      this.held = rest;
      if (rest.length < tag.length) return;
      this.state = next;
      this.held = "";
      this.add(rest.slice(tag.length));
      return;
    }
    this.held = "";
    this.emit({ type, text: held });
  }

  private readCall(): void {
    const [head, name] = CALL_HEAD.exec(this.held) ?? [];
    if (!head || !name) return;
    const whole = /\}\s*\}\s*$/.test(this.held) && parseJson(this.held) !== undefined;
    const written = this.held.slice(head.length).trimEnd();
    // The last brace may turn out to close the call and not its arguments.
    const args = written.endsWith("}") ? written.slice(0, -1) : written;
    this.emit({ type: "call", index: this.calls, name: JSON.parse(name), text: args.slice(this.argumentsSent) });
    this.argumentsSent = args.length;
    if (!whole) return;
    this.state = "text";
    this.held = "";
    this.calls++;
    this.argumentsSent = 0;
  }
}
