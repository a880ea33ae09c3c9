import type { RunState } from "../agent/run-state.ts";
import { logged } from "../platform/log.ts";
import type { CheckResult } from "../protocol/checks.ts";
import type { Finding } from "../protocol/evidence.ts";
import type { Receipt } from "../protocol/receipt.ts";
import type { Draft } from "../workspace/draft.ts";
import type { Services } from "./services.ts";

interface ReceiptSource {
  id: string;
  state: RunState;
  draft: Draft;
  services: Services;
  emptyDraft(): Draft;
}

/** The receipt for what the chat has done from event `since` on. */
export async function receiptOf(chat: ReceiptSource, since: number, signal: AbortSignal): Promise<Receipt> {
  const { state, services, draft } = chat;
  const changed = new Set<string>();
  const findings: Finding[] = [];
  const results: CheckResult[] = [];
  let committedTree: string | undefined;
  let [evidence, untracked]: [Finding[], boolean] = [[], false];
  for (const event of state.conversation.events.filter(({ seq }) => seq >= since)) {
    if (event.type === "evidence") evidence = event.findings;
    if (event.type === "check.changed") results.push(event.result);
    if (event.type === "call.started") untracked ||= event.untracked === true;
    if (event.type !== "commit.changed" || !event.checks) continue;
    if (state.commits.get(event.commit.id)?.commit.state !== "undone") {
      for (const { path } of event.commit.files) changed.add(path);
      // The receipt has its own word on whether the final files were checked.
      findings.push(...evidence.filter(({ code }) => code !== "tests.none"));
    }
    results.push(...event.checks);
    committedTree = event.checks.find(({ stale }) => !stale)?.tree;
    evidence = [];
  }

  const drafted = draft.changes.map(({ path }) => path);
  const scans = results.length > 0 && !signal.aborted;
  // Stop does not wait for a scan of the workspace, so the last commit then stands for the final files.
  const tree = scans
    ? await services.checks.treeOf(chat.emptyDraft()).catch(logged("Writing a receipt"))
    : committedTree;
  // A pass on a draft that never landed says nothing about the user's files.
  const final = results.filter((result) => result.tree === tree);
  const whole = (result: CheckResult) => Number(!result.args?.length);
  const checks = new Map(final.sort((a, b) => whole(a) - whole(b)).map((result) => [result.name, result]));
  const inBackground = services.hasBackgroundCommands(chat.id);
  const { overridden, debt } = state.gates;
  // While a background command runs, the debt stays open even after a pass.
  const owedGates = overridden || inBackground ? undefined : debt?.gates;
  return {
    ...{ changed: [...changed], drafted, findings },
    checks: [...checks.values()].map(({ tests: _, stale: __, ...result }) => result),
    ...((untracked || inBackground) && { untracked: true }),
    ...(owedGates && { owedGates }),
    ...(overridden && { overridden }),
  };
}
