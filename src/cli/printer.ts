import type { ChatUpdate, EventOf, ToolCall } from "../protocol/events.ts";
import { describeFinding } from "../protocol/evidence.ts";
import { canAdopt, hasEnded, type Job } from "../protocol/jobs.ts";
import { type Grade, VERDICTS } from "../protocol/quiz.ts";
import { receiptLines } from "../protocol/receipt.ts";
import { replyTexts } from "../protocol/reply-text.ts";
import { jsonLine, oneLine, plain, say } from "./terminal-text.ts";

type Printer = (update: ChatUpdate) => void;

/** The journal's events as they are written. */
export function jsonPrinter(redact: (text: string) => string): Printer {
  return (update) => {
    if ("seq" in update) process.stdout.write(jsonLine(update, redact));
    else if (update.type === "live.storage" && update.problem) say(update.problem);
  };
}

/** The model's words on standard output, and progress on standard error. `again` is the command that goes on. */
export function textPrinter(redact: (text: string) => string, again: string): Printer {
  // Only a terminal gets text as it streams: a pipe should not keep half of a reply that was then retried.
  const streams = process.stdout.isTTY;
  let midLine = false;
  let streamed = "";
  let activity: { text?: string; kind?: string } = {};
  const write = (text: string) => {
    if (text) midLine = !text.endsWith("\n");
    process.stdout.write(plain(redact(text)));
  };
  const endLine = () => midLine && write("\n");
  const tell = (text: string | undefined) => {
    if (!text) return;
    endLine();
    say(redact(text));
  };
  const calls = new Map<string, ToolCall>();
  const phases = new Map<string, Job["phase"]>();

  /** A log gets a line for each new activity, and none for a figure that has moved on. */
  function showActivity(text: string | undefined): void {
    const kind = text?.replace(/\d[\d.,]*(?: ?[kMG]?B\b)?| · .*/g, "");
    if (process.stderr.isTTY ? text !== activity.text : kind !== activity.kind) tell(text);
    activity = { text, kind };
  }

  function printReply({ parts }: EventOf<"reply">): void {
    for (const part of parts) if (part.type === "call") calls.set(part.id, part);
    // The host holds back the end of a stream that may hold a quiz.
    const text = replyTexts(parts).join("");
    if (text.trim() && text.startsWith(streamed)) write(text.slice(streamed.length));
    streamed = "";
    endLine();
  }

  return (update) => {
    switch (update.type) {
      case "live.delta":
        if (!streams || update.part !== "text") return;
        streamed += update.text;
        return write(update.text);
      case "live.activity":
        return showActivity(update.text);
      case "live.storage":
        return tell(update.problem);
      case "reply":
        return printReply(update);
      case "call.started":
        return tell(describeCall(calls.get(update.id)));
      case "call.ended":
        calls.delete(update.id);
        if (update.result.detail?.kind === "grade") write(describeGrade(update.result.detail));
        return update.result.code && tell(`  ${update.result.code}: ${oneLine(update.result.text, 300)}`);
      case "commit.changed":
        return update.checks && tell(`Committed: ${update.commit.files.map(({ path }) => path).join(", ")}`);
      case "check.changed":
        return tell(
          `  ${update.result.name}: ${update.result.status}${update.result.failedBefore ? ", only as it did before" : ""}`,
        );
      case "evidence":
        return tell(update.findings.map((finding) => `  ${describeFinding(finding)}`).join("\n"));
      case "job.changed": {
        const { job } = update;
        const isNews = phases.get(job.id) !== job.phase && !job.adopted;
        phases.set(job.id, job.phase);
        return isNews && tell(describeJob(job, again));
      }
      case "run.retrying":
        streamed = "";
        return tell(`${update.failure.message} Retrying in ${Math.ceil(update.delayMs / 1000)} s.`);
      case "chat.compacted":
        return tell("Earlier messages were summarised.");
      case "note":
        return tell(update.label);
      case "notice":
        return tell(update.text);
      case "run.ended":
        if (update.summary) write(`${update.summary}\n`);
        tell(update.receipt && receiptLines(update.receipt).join("\n"));
        return tell(describeEnd(update, again));
    }
  };
}

function describeCall(call: ToolCall | undefined): string | undefined {
  if (!call || call.name === "finish") return undefined;
  const subject = Object.values(call.args).find((value) => typeof value === "string");
  return `> ${call.name} ${oneLine(subject ?? "")}`.trimEnd();
}

function describeJob(job: Job, again: string): string {
  const { id, race, phase, stopReason, checks, files, usage } = job;
  const lead = `  [${id}] ${race ? job.model : oneLine(job.task, 40)}: ${phase}`;
  if (!hasEnded(job)) return lead;
  const facts = [
    phase === "rejected" && (stopReason ?? oneLine(job.problems[0]?.message ?? "", 200)),
    phase === "accepted" && job.unverified && "unverified",
    ...checks.map(({ name, status }) => `${name} ${status}`),
    ...files.map(({ path, added, removed }) => `${path} +${added} -${removed}`),
    `${(job.durationMs / 1000).toFixed(1)} s`,
    typeof usage?.cost === "number" && `$${usage.cost.toFixed(4)}`,
  ];
  const adopt = canAdopt(job) ? `\n    To take its draft: ${again} "/adopt ${id}"` : "";
  return `${lead} (${facts.filter(Boolean).join(", ")})${adopt}`;
}

function describeGrade({ verdict, answer, explanation }: Grade): string {
  return `${VERDICTS[verdict]}\nAnswer: ${answer}\n${explanation}\n`;
}

function describeEnd({ status, failure, commits }: EventOf<"run.ended">, again: string): string | undefined {
  if (status === "completed" || status === "waiting") return undefined;
  const lines = [failure ? `Failed (${failure.code}): ${failure.message}` : "Stopped."];
  if (failure?.userRetryable !== false) lines.push(`Resume with: ${again}`);
  if (commits.length > 0) lines.push(`This run made ${commits.length} commit(s); drydock undo reverts one at a time.`);
  return lines.join("\n");
}
