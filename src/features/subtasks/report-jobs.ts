import type { Transcript } from "../../agent/transcript.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { hasEnded, type Job, jobName, reportsToAgent } from "../../protocol/jobs.ts";
import { matchKnown } from "../../tools/repair/known-value.ts";
import type { ToolContext, ToolOutput } from "../../tools/tool.ts";
import type { SubtaskScheduler } from "./subtask-scheduler.ts";

/** Carries out a `jobs` call. Results are not in its text: each goes to the parent once, as a note after the round. */
export async function reportJobs(
  { wait, ids = [] }: { wait?: boolean; ids?: string[] },
  { signal, shield }: ToolContext,
  scheduler: SubtaskScheduler,
): Promise<ToolOutput> {
  const { transcript } = scheduler.chat;
  const all = () => transcript.state.allJobs.filter((job) => job.background && reportsToAgent(job));
  const known = all().map(({ id }) => id);
  if (known.length === 0) return { text: "There are no background jobs." };
  const wanted = ids.map((id) => matchKnown(id, known) ?? refuse(id, known));
  const chosen = () => all().filter(({ id }) => wanted.length === 0 || wanted.includes(id));
  const userSpoke = () => transcript.state.queue.some(({ delivery }) => delivery === "steer");

  while (wait && !userSpoke() && !chosen().every(hasEnded)) {
    signal.throwIfAborted();
    if (transcript.state.activeJobs.some(({ phase }) => phase === "ready")) await shield(scheduler.mergeReady());
    else await nextUpdate(transcript, signal);
  }
  const { unreportedJobs } = transcript.state.conversation;
  const lines = chosen().map(
    (job) => `${jobName(job)}: ${stateOf(job)}${unreportedJobs.has(job.id) ? " Its result follows." : ""}`,
  );
  if (wait && userSpoke()) lines.push("The wait ended because the user has sent a message.");
  return { text: lines.join("\n"), ...(unreportedJobs.size > 0 && { attention: true }) };
}

function stateOf(job: Job): string {
  if (hasEnded(job)) return `${job.phase}.`;
  return `${job.phase}, after ${job.turns} turns and ${job.repairs} repairs.`;
}

function refuse(id: string, known: string[]): never {
  throw new DrydockError("job.unknown", `There is no job ${id}. The jobs are: ${known.join(", ")}.`);
}

function nextUpdate(transcript: Transcript, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      unsubscribe();
      signal.removeEventListener("abort", done);
      resolve();
    };
    const unsubscribe = transcript.subscribe(done);
    signal.addEventListener("abort", done);
  });
}
