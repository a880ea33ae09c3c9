import type { Transcript } from "../agent/transcript.ts";
import { type ChatState, emptyChat, type Item } from "../protocol/chat-state.ts";
import type { ChatUpdate } from "../protocol/events.ts";
import { receiptLines } from "../protocol/receipt.ts";
import { reduce } from "../protocol/reducer.ts";
import { withoutSealed } from "../protocol/sealed.ts";

/** The state is worked out when it is read, or when this many updates have piled up unread. */
const MAX_UNREDUCED = 500;

/** A chat as front ends see it. Nothing sealed reaches them, and the engine decides nothing by it. */
export class ChatView {
  private reduced: ChatState;
  private readonly unreduced: ChatUpdate[] = [];
  private readonly listeners = new Set<(updates: ChatUpdate[]) => void>();

  constructor(id: string, transcript: Transcript) {
    this.reduced = emptyChat(id);
    transcript.subscribe((whole) => {
      const updates = whole.map(withoutSealed);
      for (const update of updates) this.unreduced.push(update);
      if (this.unreduced.length > MAX_UNREDUCED) void this.state;
      for (const listener of this.listeners) listener(updates);
    });
  }

  get state(): ChatState {
    if (this.unreduced.length > 0) this.reduced = reduce(this.reduced, this.unreduced.splice(0));
    return this.reduced;
  }

  subscribe(listener: (updates: ChatUpdate[]) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

/** The conversation as a person would read it. */
export function toMarkdown({ title, items }: ChatState): string {
  return `${[`# ${title || "Chat"}`, ...items.map(sectionOf)].filter(Boolean).join("\n\n")}\n`;
}

function sectionOf(item: Item): string {
  switch (item.kind) {
    case "user":
      return ["## You", item.text, ...item.attachments.map(({ label }) => `Attached: ${label}`), "## Drydock"].join(
        "\n\n",
      );
    case "reply":
      return item.stopped ? `${item.text}\n\n*Stopped.*` : item.text;
    case "call":
      return `**${item.call.name}**\n\n${fenced([JSON.stringify(item.call.args), item.result?.text ?? ""].join("\n\n"))}`;
    case "commit": {
      const { message, state, files } = item.commit;
      const lines = files.map(({ path, added, removed }) => `${path} +${added} -${removed}`);
      return `**Commit (${state}):** ${message}\n\n${fenced(lines.join("\n"))}`;
    }
    case "job":
      return `**Subtask (${item.job.phase}):** ${item.job.task}`;
    case "notice":
      return `*${item.text}*`;
    case "end": {
      const ending = item.summary ?? (item.failure && `**Failed (${item.failure.code}):** ${item.failure.message}`);
      const receipt = item.receipt && `> ${receiptLines(item.receipt).join(" ")}`;
      return [ending, receipt].filter(Boolean).join("\n\n");
    }
    default:
      return "";
  }
}

/** The fence is longer than any run of backticks inside it. */
function fenced(text: string): string {
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), 3));
  return `${fence}\n${text.trimEnd()}\n${fence}`;
}
