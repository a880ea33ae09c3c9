import { canAdopt, hasEnded, type Job, nameOf } from "../../src/protocol/jobs.ts";
import { act } from "../bridge.ts";
import { Fold } from "../controls/fold.tsx";
import { Icon } from "../controls/icon.tsx";
import { LongText } from "../controls/long-text.tsx";
import { Button } from "../controls/toolkit.tsx";
import { duration, plural, usageLine } from "../format.ts";
import { Markdown } from "../markdown/markdown.tsx";
import { Checks } from "./checks.tsx";
import { Files } from "./files.tsx";
import { phaseOf, stepOf, verdictOf } from "./job-words.ts";
import { Made } from "./made.tsx";
import { projectPages } from "./made-pages.ts";
import { Output } from "./output.tsx";

export function JobCard({ job }: { job: Job }) {
  return (
    <section class="card job" aria-label={`Subtask: ${nameOf(job)}`}>
      <header>
        <PhaseIcon job={job} />
        <strong class="clamped" title={job.task}>
          {nameOf(job)}
        </strong>
        <span class="tag">{phaseOf(job)}</span>
      </header>
      <JobFiles job={job} />
      <div class="card-body">
        <Findings job={job} />
        <Details job={job} />
        {canAdopt(job) && (
          <div class="buttons">
            <span class="muted small grow">Its draft is kept aside.</span>
            <Button
              title="Merge its files into the draft, and review them"
              onClick={() => act("adoptJob", { job: job.id })}
            >
              Adopt
            </Button>
          </div>
        )}
      </div>
    </section>
  );
}

export function PhaseIcon({ job: { phase, unverified } }: { job: Job }) {
  if (phase === "accepted")
    return unverified ? <Icon name="unverified" tone="warn" /> : <Icon name="pass-filled" tone="good" />;
  if (phase === "rejected") return <Icon name="error" tone="bad" />;
  if (phase === "aborted" || phase === "interrupted") return <Icon name="circle-slash" />;
  return <Icon name={phase === "queued" || phase === "ready" ? "watch" : "loading"} />;
}

export function JobFiles({ job: { id, files } }: { job: Job }) {
  return files.length > 0 ? <Files name={`job:${id}`} job={id} files={files} /> : null;
}

/** Where the job stands, and the evidence for it. */
export function Findings({ job }: { job: Job }) {
  const { id, problems, checks, artifacts } = job;
  const words = hasEnded(job) ? verdictOf(job) : stepOf(job);
  return (
    <>
      {words && <p class={hasEnded(job) ? "muted" : "muted ellipsis"}>{words}</p>}
      <Checks results={checks} />
      {hasEnded(job) && <Made paths={[...artifacts, ...projectPages(job)]} pictures={job.pictures} />}
      {problems.length > 0 && (
        <Fold
          name={`problems:${id}`}
          open={job.phase === "rejected"}
          summary={
            <>
              <Icon name="warning" tone="warn" />
              <span class="ellipsis">{plural(problems.length, "problem")}</span>
            </>
          }
        >
          <ul class="stack" aria-label="Problems">
            {problems.map(({ path, code, message }, index) => (
              <li key={index} class="small" title={code}>
                {path && <strong>{path}:</strong>}
                <LongText text={message} />
              </li>
            ))}
          </ul>
        </Fold>
      )}
    </>
  );
}

export function Details({ job }: { job: Job }) {
  const { id, profile, model, turns, usage, durationMs, summary, result, trail, history, records } = job;
  const facts = [profile, plural(turns, "turn"), hasEnded(job) && duration(durationMs), usage && usageLine(usage)];
  const line = facts.filter(Boolean).join(" · ");
  return (
    <Fold name={`job:${id}`} title={line} summary={<span class="ellipsis small">{job.race ? "Details" : line}</span>}>
      <div class="stack">
        {summary && <Markdown text={summary} />}
        {result && <Output text={result} language="json" />}
        <p class="muted small">
          {model}
          {history && `, which had passed this contract ${history.firstTime} of ${history.total} first time`}
        </p>
        {trail.length > 0 && (
          <ol class="trail muted" aria-label="Latest calls">
            {trail.map((call, index) => (
              <li key={index} class="ellipsis" title={call}>
                {call}
              </li>
            ))}
          </ol>
        )}
        <div class="records small">
          {records.map((name) => (
            <button key={name} type="button" class="link" onClick={() => act("openJobRecord", { job: id, name })}>
              {name}
            </button>
          ))}
        </div>
      </div>
    </Fold>
  );
}
