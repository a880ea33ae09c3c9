import { DrydockError } from "../protocol/errors.ts";
import { hashOf } from "../storage/blobs.ts";
import type { OpenRound } from "./ledger.ts";

const LONGEST_CYCLE = 4;
const WARN_AT = 3;
const STOP_AT = 5;
/** Timings and clock times differ between runs of a command that otherwise prints the same. */
const TIMES = /\b\d+(?:\.\d+)? ?(?:ms|s|secs?|seconds)\b|duration_ms:? [\d.]+|\b\d\d:\d\d:\d\d(?:\.\d+)?/g;

/** Notices a round, or a short cycle of rounds, that keeps coming back with the same results. */
export class LoopWatch {
  private readonly recent: string[] = [];

  /** Returns a warning for the model at the third time, and throws `agent.stuck` at the fifth. */
  see({ calls, results }: OpenRound): string | undefined {
    if (calls.length === 0) return undefined;
    const facts = calls.map(({ id, name, args }) => [name, sorted(args), results.get(id)?.text.replace(TIMES, "")]);
    this.recent.unshift(hashOf(JSON.stringify(facts)));
    this.recent.length = Math.min(this.recent.length, LONGEST_CYCLE * STOP_AT);

    const spans = Array.from({ length: LONGEST_CYCLE }, (_, index) => this.timesRepeated(index + 1));
    const times = Math.max(...spans);
    const names = [...new Set(calls.map(({ name }) => name))].join(", ");
    if (times >= STOP_AT) {
      throw new DrydockError(
        "agent.stuck",
        `The model repeated the same calls (${names}) ${STOP_AT} times with the same results. Its draft is kept. Give it a hint, or retry with another model.`,
      );
    }
    if (!spans.includes(WARN_AT) || times > WARN_AT) return undefined;
    return `You have repeated the same calls ${WARN_AT} times with the same results, and repeating them again will not help. Use what the results say and do something different, or say what blocks you.`;
  }

  /** How many times the latest `length` rounds have come in a row. Not a whole number in the middle of a cycle. */
  private timesRepeated(length: number): number {
    const { recent } = this;
    let span = length;
    while (span < recent.length && recent[span] === recent[span - length]) span++;
    return span / length;
  }
}

function sorted(args: Record<string, unknown>): unknown {
  return Object.entries(args).sort(([a], [b]) => (a < b ? -1 : 1));
}
