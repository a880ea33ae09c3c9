import { DrydockError } from "../protocol/errors.ts";
import { replyTexts } from "../protocol/reply-text.ts";
import type { Settings } from "../protocol/settings.ts";
import type { Usage } from "../protocol/usage.ts";
import { hashOf } from "../storage/blobs.ts";
import type { Agent } from "./agent.ts";
import { REMINDER_TOPIC, type Round, type Run } from "./run-state.ts";

// The limits that end a run which is getting nowhere. All count from the journal, so no approval or restart resets them.

const LONGEST_CYCLE = 4;
const WARN_AT = 3;
const STOP_AT = 5;
const MAX_REMINDERS = 20;
const MAX_IDENTICAL_REPLIES = 3;
/** Enough for planning, coding and reviewing several times over. */
const MAX_HANDOFFS = 12;
/** Timings and clock times differ between runs of a command that otherwise prints the same. */
const TIMES = /\b\d+(?:\.\d+)? ?(?:ms|s|secs?|seconds)\b|duration_ms:? [\d.]+|\b\d\d:\d\d:\d\d(?:\.\d+)?/g;

const fingerprints = new WeakMap<Round, string>();

/** Warns the model when a round, or a short cycle of rounds, comes a third time with the same results. Throws at the fifth. */
export function checkForLoop({ transcript, emit }: Agent): void {
  const { run } = transcript.state;
  const latest = run?.rounds.at(-1);
  if (!run || !latest?.calls.length) return;
  const recent: string[] = [];
  for (let index = run.rounds.length - 1; index >= run.attempt.firstRound; index--) {
    const round = run.rounds[index];
    if (round?.calls.length && recent.push(fingerprint(round)) === LONGEST_CYCLE * STOP_AT) break;
  }
  const repeats = Array.from({ length: LONGEST_CYCLE }, (_, index) => timesRepeated(recent, index + 1));
  const times = Math.max(...repeats);
  if (times >= STOP_AT) {
    const names = [...new Set(latest.calls.map(({ name }) => name))].join(", ");
    throw stuck(`The model repeated the same calls (${names}) ${STOP_AT} times with the same results.`);
  }
  if (!repeats.includes(WARN_AT) || times > WARN_AT) return;
  emit({
    type: "note",
    topic: "loop",
    text: `You have repeated the same calls ${WARN_AT} times with the same results, and repeating them again will not help. Use what the results say and do something different, or say what blocks you.`,
    label: "Warned the model that it is repeating itself.",
  });
}

/** Tells the model what its plain reply left undone, or throws `model.tool_call_required` if it has been told too often. */
export function remind(agent: Agent, round: Round, reminder: { text: string; label?: string; giveUp: string }): void {
  const { reminders = [] } = agent.transcript.state.run?.attempt ?? {};
  const reply = textOf(round).trim();
  const identical = reminders.length - reminders.findLastIndex((one) => textOf(one.round).trim() !== reply);
  if (identical >= MAX_IDENTICAL_REPLIES || reminders.length >= MAX_REMINDERS) {
    throw new DrydockError("model.tool_call_required", reminder.giveUp);
  }
  agent.emit({ type: "note", topic: REMINDER_TOPIC, text: reminder.text, label: reminder.label });
}

export function refuseEndlessHandoffs(run: Run | undefined): void {
  if (run && run.attempt.handoffs >= MAX_HANDOFFS) {
    throw stuck(`The run has passed from one profile to another ${MAX_HANDOFFS} times.`);
  }
}

export function refuseOverspending({ spendingLimit: limit }: Settings, spent: Usage | undefined): void {
  const cost = spent?.cost ?? 0;
  if (!limit || cost < limit) return;
  throw new DrydockError(
    "run.spending_limit",
    `This run has cost $${cost.toFixed(2)}, and the limit is $${limit}. Raise drydock.spendingLimit and retry, or send a new message.`,
  );
}

export function textOf(round: Round | undefined): string {
  return replyTexts(round?.reply.parts ?? []).join("");
}

function stuck(cause: string): DrydockError {
  return new DrydockError("agent.stuck", `${cause} Its draft is kept. Give it a hint, or retry with another model.`);
}

function fingerprint(round: Round): string {
  const known = fingerprints.get(round);
  if (known) return known;
  const facts = round.calls.map(({ id, name, args }) => [
    name,
    Object.entries(args).sort(([a], [b]) => (a < b ? -1 : 1)),
    round.results.get(id)?.text.replace(TIMES, ""),
  ]);
  const hash = hashOf(JSON.stringify(facts));
  fingerprints.set(round, hash);
  return hash;
}

/** How many times the latest `length` rounds have come in a row. Not a whole number in the middle of a cycle. */
function timesRepeated(recent: string[], length: number): number {
  let span = length;
  while (span < recent.length && recent[span] === recent[span - length]) span++;
  return span / length;
}
