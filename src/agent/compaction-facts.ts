import type { ChatEvent } from "../protocol/events.ts";
import { elide } from "../tools/spill.ts";
import { jobName } from "./subtasks/reports.ts";
import type { Transcript } from "./transcript.ts";

/** What a summary must not be trusted with: the user's own words and the state of the work, in about `limit` characters. */
export function hostFacts({ current, state, ledger }: Transcript, keepFrom: number, limit: number): string {
  const removed = current.filter(({ seq }) => seq < keepFrom);
  const messages = removed.filter((event) => event.type === "user.message");
  // A run's first message comes just before the event that starts it.
  const task = messages.findLast(({ seq }) => seq < (ledger.run?.seq ?? 0)) ?? messages[0];
  const isLatest = !current.some(
    ({ type, seq }) => type === "user.message" && seq >= keepFrom && seq < (ledger.run?.seq ?? 0),
  );
  const others = messages
    .filter((message) => message !== task)
    .map(({ text }) => `- ${elide(text, Math.floor(limit / 4))}`);
  const commits = state.items.flatMap((item) =>
    item.kind === "commit" ? `- ${item.commit.message} (${item.commit.state}): ${pathsOf(item.commit.files)}` : [],
  );
  const sections: [title: string, text: string, share: number][] = [
    [isLatest ? "The task, in the user's words" : "The previous task", task?.text ?? "", 1],
    ["The user's other messages", others.join("\n"), 0.3],
    ["Questions put to the user", answersIn(removed).join("\n"), 0.2],
    ["The plan", state.plan.map(({ text, status }) => `- [${status}] ${text}`).join("\n"), 0.15],
    [
      "Background jobs that have not reported yet",
      state.jobs
        .filter(({ race }) => !race)
        .map(jobName)
        .join("\n"),
      0.1,
    ],
    ["Committed", commits.join("\n"), 0.1],
    ["In the draft, not yet committed", pathsOf(state.draft) || "nothing", 0.15],
  ];
  return sections
    .filter(([, text]) => text)
    .map(([title, text, share]) => `${title}:\n${elide(text, Math.max(200, Math.floor(limit * share)))}`)
    .join("\n\n");
}

function pathsOf(files: { path: string }[]): string {
  return files.map(({ path }) => path).join(", ");
}

function answersIn(events: ChatEvent[]): string[] {
  const answers = new Map<string, { question: string; answer: string }>();
  for (const event of events) {
    if (event.type === "request.opened" && event.request.kind === "question") {
      answers.set(event.id, { question: event.request.question, answer: "(still open)" });
    }
    const asked = event.type === "request.answered" && answers.get(event.id);
    if (asked && event.answer.kind === "reply") asked.answer = event.answer.values.join(", ");
  }
  return [...answers.values()].map(({ question, answer }) => `- ${question} ${answer}`);
}
