import { type Job, nameOf } from "../../src/protocol/jobs.ts";
import { act } from "../bridge.ts";
import { PhaseIcon } from "../cards/job.tsx";
import { stepOf } from "../cards/job-words.ts";
import { Fold } from "../controls/fold.tsx";
import { Icon, IconButton } from "../controls/icon.tsx";
import { cost, plural } from "../format.ts";
import { usePanel } from "../store.ts";

/** The dock: the subtasks that have not ended. */
export function JobsBar() {
  const jobs = usePanel(({ chat }) => chat.jobs);
  if (jobs.length === 0) return null;
  const summary = (
    <>
      <Icon name="type-hierarchy-sub" />
      <span class="subject-text">{plural(jobs.length, "subtask")}</span>
    </>
  );
  return (
    <section class="bar" aria-label="Subtasks">
      <Fold name="jobs" summary={summary} open>
        <ul>
          {jobs.map((job) => (
            <Docked key={job.id} job={job} />
          ))}
        </ul>
      </Fold>
    </section>
  );
}

function Docked({ job }: { job: Job }) {
  const { id, phase, usage, context } = job;
  const name = nameOf(job);
  const full = context.tokens !== null && `${Math.ceil((100 * context.tokens) / context.window)}% context`;
  return (
    <li class="docked">
      <PhaseIcon job={job} />
      <span class="ellipsis" title={name}>
        {name}
      </span>
      <span class="tag">{phase}</span>
      <IconButton
        icon="stop-circle"
        label={`Abort ${name}`}
        hint="Abort"
        onClick={() => act("abortJob", { job: id })}
      />
      <span class="progress muted small">
        <span class="ellipsis grow">{stepOf(job)}</span>
        <span class="nowrap">{[full, typeof usage?.cost === "number" && cost(usage)].filter(Boolean).join(" · ")}</span>
      </span>
    </li>
  );
}
