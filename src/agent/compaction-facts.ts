import type { ChatEvent } from "../protocol/events.ts";
import { jobName, reportsToAgent } from "../protocol/jobs.ts";
import { elide } from "../tools/spill.ts";
import type { Transcript } from "./transcript.ts";

/** What a summary must not be trusted with: the user's own words and the state of the work, in about `limit` characters. */
export function hostFacts({ state }: Transcript, keepFrom: number, limit: number): string {
  const { events: current, plan } = state.conversation;
  const removed = current.filter(({ seq }) => seq < keepFrom);
  const messages = removed.filter((event) => event.type === "user.message");
  // A run's first message comes just before the event that starts it.
  const task = messages.findLast(({ seq }) => seq < (state.run?.seq ?? 0)) ?? messages[0];
  const isLatest = !current.some(
    ({ type, seq }) => type === "user.message" && seq >= keepFrom && seq < (state.run?.seq ?? 0),
  );
  const others = messages
    .filter((message) => message !== task)
    .map(({ text }) => `- ${elide(text, Math.floor(limit / 4))}`);
  const commits = [...state.commits.values()].map(
    ({ commit }) => `- ${commit.message} (${commit.state}): ${pathsOf(commit.files)}`,
  );
  const sections: [title: string, text: string, share: number][] = [
    [isLatest ? "The task, in the user's words" : "The previous task", task?.text ?? "", 1],
    ["The user's other messages", others.join("\n"), 0.3],
    ["Questions put to the user", answersIn(removed).join("\n"), 0.2],
    ["The plan", plan.map(({ text, status }) => `- [${status}] ${text}`).join("\n"), 0.15],
    [
      "Background jobs that have not reported yet",
      state.activeJobs.filter(reportsToAgent).map(jobName).join("\n"),
      0.1,
    ],
    ["Committed", commits.join("\n"), 0.1],
    ["In the draft, not yet committed", pathsOf([...state.draft.values()]) || "nothing", 0.15],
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
