import type { Item, ItemOf } from "../../src/protocol/chat-state.ts";
import { isMerged, type Job } from "../../src/protocol/jobs.ts";
import { isPage } from "../../src/protocol/preview.ts";

// An HTML file in the project is often a template that cannot run alone, so it is offered only if the host has run it.
const RULE = "preview";

/** The pages that a subtask has brought into the draft. */
export function projectPages(job: Job): string[] {
  const ran = isMerged(job) && job.checks.some(({ name, status }) => name === RULE && status === "passed");
  return ran ? job.files.flatMap(({ path, kind }) => (isPage(path) && kind !== "deleted" ? path : [])) : [];
}

/** The pages that a run wrote and never previewed, which therefore have no card to be played from. */
export function unshownPages(items: Item[], end: ItemOf<"end">): string[] {
  const last = items.findLastIndex(({ key }) => key === end.key);
  const first = items.findLastIndex(({ kind }, index) => kind === "end" && index < last);
  const details = items.slice(first + 1, last).flatMap((item) => (item.kind === "call" && item.result?.detail) || []);
  const shown = details.flatMap((detail) => (detail.kind === "page" ? detail.path : []));
  const written = details.flatMap((detail) => (detail.kind === "diff" ? detail.path : []));
  const runs = (path: string) => isPage(path) && (path.startsWith("@artifacts/") || end.required.includes(RULE));
  return [...new Set(written)].filter((path) => runs(path) && !shown.includes(path));
}
