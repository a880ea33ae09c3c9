import type { Item } from "../../src/protocol/chat-state.ts";
import type { Job } from "../../src/protocol/jobs.ts";
import type { ToolLabels } from "../../src/protocol/tool-label.ts";
import { discards } from "../cards/describe-call.ts";

/** What the list shows: an item, a run of reads on one line, the entrants of a race, or the reply being written. */
export type Row =
  | Item
  | { kind: "reads"; key: string; items: Item[] }
  | { kind: "race"; key: string; jobs: Job[] }
  | { kind: "live"; key: "live" };

/** Failures that the request's own row already tells. */
const USER_DECISIONS = new Set(["review.rejected", "review.skipped"]);

const isThought = (item: Item) => item.kind === "reply" && !item.text.trim() && !item.stopped;

export function isShown(item: Item, labels: ToolLabels): boolean {
  if (item.kind === "call") {
    const code = item.result?.code;
    const label = labels[item.call.name];
    if (!label?.quiet || discards(label, item.call.args)) return true;
    return code !== undefined && !USER_DECISIONS.has(code);
  }
  // The commit's card takes the place of a review that was accepted whole.
  if (item.kind !== "request" || item.request.kind !== "review" || item.answer?.kind !== "accept") return true;
  return Boolean(item.answer.rejected?.length || item.answer.reason || item.answer.withoutCommit);
}

/** An approval is asked after its call has appeared, but once it is answered it is what came before the call ran. */
function withAnswersFirst(items: readonly Item[]): Item[] {
  const calls = new Map(items.flatMap((item, index) => (item.kind === "call" ? [[item.call.id, index]] : [])));
  const placeOf = (item: Item, index: number) => {
    const isAnswered = item.kind === "request" && item.request.kind === "approval" && item.answer;
    const call = isAnswered ? calls.get(item.call ?? "") : undefined;
    return call === undefined ? index : call - 0.5;
  };
  const placed = items.map((item, index) => ({ item, place: placeOf(item, index) }));
  return placed.sort((a, b) => a.place - b.place).map(({ item }) => item);
}

export function rowsOf(allItems: readonly Item[], labels: ToolLabels): Row[] {
  const isRead = (item: Item) => item.kind === "call" && labels[item.call.name]?.explores && !item.result?.code;
  // A subtask's card stands for the call that started it.
  const delegated = new Set(allItems.map((item) => item.kind === "job" && item.job.call));
  const items = withAnswersFirst(allItems).filter(
    (item) => isShown(item, labels) && !(item.kind === "call" && delegated.has(item.call.id)),
  );
  const rows: Row[] = [];
  for (let start = 0; start < items.length; ) {
    const first = items[start] as Item;
    if (first.kind === "job" && first.job.race) {
      const [key, last] = [`race:${first.job.race}`, rows.at(-1)];
      if (last?.kind === "race" && last.key === key) last.jobs.push(first.job);
      else rows.push({ kind: "race", key, jobs: [first.job] });
      start++;
      continue;
    }
    // A run begins and ends with a read, and takes in the thinking between its reads.
    let end = start + 1;
    for (let next = end; isRead(first) && next < items.length; next++) {
      const item = items[next] as Item;
      if (isRead(item)) end = next + 1;
      else if (!isThought(item)) break;
    }
    rows.push(end - start > 1 ? { kind: "reads", key: first.key, items: items.slice(start, end) } : first);
    start = end;
  }
  return rows;
}

/**
 * The keys under which the list tracks rows. The row that a streamed reply turns into takes over the live row's key, and
 * with it its height and place, so that someone who is reading it sees no jump. `slots` remembers those keys.
 */
export function listKeys(rows: readonly Row[], slots: Set<string>): string[] {
  return rows.map(({ kind, key }, index) => {
    const slot = `after:${rows[index - 1]?.key}`;
    if (kind === "live") slots.add(slot);
    return slots.has(slot) ? slot : key;
  });
}
