import type { Transcript } from "../transcript.ts";

/** Whether the journal shows subtasks at work. In a chat that nobody holds, their process has died. */
export function hasWorkingJobs({ state }: Transcript): boolean {
  return state.jobs.some(({ phase }) => phase !== "ready");
}

/** Ends the subtasks that a dead process left, and closes their requests. */
export function interruptJobs(transcript: Transcript): void {
  const { jobs, requests } = transcript.state;
  for (const { id, job } of requests)
    if (job) transcript.emit({ type: "request.answered", id, answer: { kind: "skip" } });
  for (const job of jobs) {
    if (job.phase !== "ready")
      transcript.emit({ type: "job.changed", job: { ...job, phase: "interrupted", step: undefined } });
  }
}
