import { DrydockError } from "../../protocol/errors.ts";
import { hasEnded, type Job } from "../../protocol/jobs.ts";
import { matchKnown } from "../../tools/repair/known-value.ts";
import type { ToolContext, ToolOutput } from "../../tools/tool.ts";
import type { Transcript } from "../transcript.ts";
import type { Board } from "./board.ts";
import { jobName } from "./reports.ts";

/** Carries out a `jobs` call. Results are not in its text: each goes to the parent once, as a note after the round. */
export async function reportJobs(
  { wait, ids = [] }: { wait?: boolean; ids?: string[] },
  { signal, shield }: ToolContext,
  board: Board,
): Promise<ToolOutput> {
  const { transcript } = board.host;
  const all = () =>
    transcript.state.items.flatMap((item) =>
      item.kind === "job" && item.job.background && !item.job.race ? item.job : [],
    );
  const known = all().map(({ id }) => id);
  if (known.length === 0) return { text: "There are no background jobs." };
  const wanted = ids.map((id) => matchKnown(id, known) ?? refuse(id, known));
  const chosen = () => all().filter(({ id }) => wanted.length === 0 || wanted.includes(id));
  const userSpoke = () => transcript.state.queue.some(({ delivery }) => delivery === "steer");

  while (wait && !userSpoke() && !chosen().every(hasEnded)) {
    signal.throwIfAborted();
    if (transcript.state.jobs.some(({ phase }) => phase === "ready")) await shield(board.mergeReady());
    else await nextUpdate(transcript, signal);
  }
  const { untold } = transcript.ledger;
  const lines = chosen().map(
    (job) => `${jobName(job)}: ${stateOf(job)}${untold.has(job.id) ? " Its result follows." : ""}`,
  );
  if (wait && userSpoke()) lines.push("The wait ended because the user has sent a message.");
  return { text: lines.join("\n"), ...(untold.size > 0 && { attention: true }) };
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
