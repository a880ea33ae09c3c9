import type { ChatStore } from "../../chat/chat-store.ts";
import { enqueue } from "../../chat/queue.ts";
import { receiptOf } from "../../chat/receipt.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { counted, isDoubt } from "../../protocol/evidence.ts";
import { canAdopt, type Job } from "../../protocol/jobs.ts";
import { receiptLines } from "../../protocol/receipt.ts";
import { jobsOf } from "../subtasks/job-controls.ts";

/** What tries are compared by, in order. Lower is better, and the words say why a try won on it. */
const CRITERIA: [words: string, score: (job: Job) => number][] = [
  ["it passed where others did not", ({ phase }) => Number(phase !== "accepted")],
  [
    "it passed more checks",
    ({ checks }) => -checks.filter(({ status, failedBefore }) => status === "passed" || failedBefore).length,
  ],
  ["its tests raise fewer doubts", ({ findings = [] }) => findings.filter(isDoubt).length],
  [
    "its tests fail before and pass after",
    ({ findings = [] }) => -findings.some(({ code }) => code === "tests.red_green"),
  ],
  ["its diff is the smallest", ({ files }) => files.reduce((lines, { added, removed }) => lines + added + removed, 0)],
];

/** The best of the tries that left a draft, and what set it apart from the next best. */
export function bestTry(jobs: Job[]): { job: Job; reason: string } | undefined {
  const deciding = (a: Job, b: Job) => CRITERIA.find(([, score]) => score(a) !== score(b));
  const [job, next] = jobs.filter(canAdopt).sort((a, b) => {
    const score = deciding(a, b)?.[1];
    return score ? score(a) - score(b) : 0;
  });
  return job && { job, reason: next ? (deciding(job, next)?.[0] ?? "no other is better") : "no other changed a file" };
}

/** Once all tries have ended: opens the review of the best. The others can still be adopted if the user rejects it. */
export async function reviewBestTry(chat: ChatStore, jobs: Job[], task: string, signal: AbortSignal): Promise<void> {
  const since = chat.transcript.events.at(-1)?.seq ?? 0;
  const best = bestTry(jobs);
  const passed = jobs.filter(({ phase }) => phase === "accepted").length;
  if (!best) throw new DrydockError("race.no_winner", "No try changed a file. No files changed.");
  const { job, reason } = best;
  if (job.phase !== "accepted") return escalateOrFail(chat, job, task);

  const text = `${passed} of ${counted(jobs.length, "attempt")} passed. ${job.id} (${job.model}) goes to review: ${reason}.`;
  chat.emit({ type: "notice", text });
  const review = jobsOf(chat).adoptTask(job.id);
  await review.begin?.();
  await review.run(signal);
  if (chat.state.requests.length > 0) return;
  chat.emit({ type: "notice", text: receiptLines(await receiptOf(chat, since, signal)).join("\n") });
}

async function escalateOrFail(chat: ChatStore, job: Job, task: string): Promise<void> {
  const { model, thinking } = chat.services.options.settings().roles?.escalate ?? {};
  if (!model) {
    const message = `No try passed, and no files changed. The drafts are kept; the closest is ${job.id}. To review it anyway: /adopt ${job.id}`;
    throw new DrydockError("race.no_winner", message);
  }
  await jobsOf(chat).adopt(job.id);
  const failures = job.problems.map(({ path, message }) => (path ? `${path}: ${message}` : message)).join("\n");
  chat.emit({ type: "notice", text: `No try passed, so ${model} takes over the closest draft, ${job.id}.` });
  await enqueue(chat, {
    ...{ model, thinking, profile: job.profile, delivery: "queue" },
    text: `Take over this task. The draft holds the best attempt so far. Fix it without weakening the tests, and commit.\n\n${task}\n\nIt fails with:\n${failures}`,
  });
}
