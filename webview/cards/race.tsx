import { canAdopt, hasEnded, type Job } from "../../src/protocol/jobs.ts";
import { act } from "../bridge.ts";
import { Button } from "../controls/toolkit.tsx";
import { cost, duration } from "../format.ts";
import { Evidence } from "./evidence.tsx";
import { Details, Findings, JobFiles, PhaseIcon } from "./job.tsx";
import { phaseOf } from "./job-words.ts";

/** The entrants of a race: side by side where the panel is wide enough. */
export function Race({ jobs }: { jobs: Job[] }) {
  const decided = jobs.some(({ adopted }) => adopted);
  return (
    <section class="race" aria-label="Race">
      {jobs.map((job) => (
        <Entrant key={job.id} job={job} decided={decided} />
      ))}
    </section>
  );
}

function Entrant({ job, decided }: { job: Job; decided: boolean }) {
  const { id, model, usage, durationMs, phase } = job;
  return (
    <section class={job.adopted ? "card job asking" : "card job"} aria-label={model}>
      <header>
        <PhaseIcon job={job} />
        <strong title={model}>{model.slice(model.indexOf("/") + 1)}</strong>
        <span class="tag">{phaseOf(job)}</span>
      </header>
      <p class="figures muted small">
        {duration(durationMs)} · {usage ? cost(usage) : "no cost yet"}
        {hasEnded(job) && job.files.length === 0 && " · no changes"}
      </p>
      <JobFiles job={job} />
      <div class="card-body">
        <Findings job={job} />
        <Evidence findings={job.findings ?? []} />
        <Details job={job} />
        {!decided && canAdopt(job) && (
          <div class="buttons">
            <Button primary={phase === "accepted"} onClick={() => act("adoptJob", { job: id })}>
              Keep this one
            </Button>
          </div>
        )}
      </div>
    </section>
  );
}
