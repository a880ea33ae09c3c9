import type { ChatState, Item } from "../protocol/chat-state.ts";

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
    case "end":
      return item.summary ?? (item.failure ? `**Failed (${item.failure.code}):** ${item.failure.message}` : "");
    default:
      return "";
  }
}

/** The fence is longer than any run of backticks inside it. */
function fenced(text: string): string {
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), 3));
  return `${fence}\n${text.trimEnd()}\n${fence}`;
}
