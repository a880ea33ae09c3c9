import { isDeepStrictEqual } from "node:util";
import type { CheckResult } from "../../protocol/checks.ts";
import { describeFinding, type Finding, isDoubt } from "../../protocol/evidence.ts";
import { hashOf } from "../../storage/blobs.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { PublishContext } from "../context.ts";
import type { Evidence } from "./evidence.ts";

/** What journaling a draft's evidence needs. */
export type EvidenceContext = Pick<PublishContext, "draft" | "checks" | "signal" | "emit" | "run">;

const UNFINISHED: Finding = {
  code: "tests.unknown",
  message: "The draft was committed without comparing the tests on the old code and the new.",
};

/** Identifies a draft's contents, to tell which draft an `evidence` event is about. */
export function draftKey({ entries }: Draft): string {
  const files = [...entries].map(([path, { base, content }]) => `${path}\0${base}\0${content}`);
  return hashOf(files.sort().join("\n")).slice(0, 16);
}

/** Works out the draft's evidence and journals it. With `readOnly` nothing is run, and the event may say `pending`. */
export async function reportEvidence(context: EvidenceContext, { readOnly = false } = {}): Promise<Finding[]> {
  const key = draftKey(context.draft);
  return journal(context, key, await evidenceFor(context, readOnly));
}

/** The evidence for what is about to be committed. The user has decided, and is not kept waiting for what it lacks. */
export async function finalEvidence(context: EvidenceContext): Promise<Finding[]> {
  if (!context.run.evidence?.enabled) return [];
  const key = draftKey(context.draft);
  const latest = context.run.evidence.latest();
  if (latest?.draft === key && !latest.pending) return latest.findings;
  const { findings, pending } = await evidenceFor(context, true);
  return journal(context, key, { findings: pending ? [...findings, UNFINISHED] : findings, pending: false });
}

/** For the model. Empty if there are none. */
export function describeDoubts(findings: Finding[]): string[] {
  const doubts = findings.filter(isDoubt).map((finding) => `- ${describeFinding(finding)}`);
  return doubts.length > 0 ? ["Drydock compared the tests before and after, and has doubts:", ...doubts] : [];
}

async function evidenceFor(
  { draft, checks, signal, emit, run }: EvidenceContext,
  readOnly: boolean,
): Promise<Evidence> {
  // The parsers are large.
  const { findEvidence } = await import("./evidence.ts");
  const all = run.checkResults();
  const tree = all.length > 0 ? await run.treeOf(draft) : "";
  const results = all.filter((result) => result.tree === tree);
  const onResult = (result: CheckResult) => signal.aborted || emit({ type: "check.changed", result });
  const evidence = await findEvidence({ draft, checks, results, signal, readOnly, onResult });
  signal.throwIfAborted();
  return evidence;
}

function journal({ run, emit }: EvidenceContext, draft: string, { findings, pending }: Evidence): Finding[] {
  const latest = run.evidence?.latest();
  const isKnown = latest?.draft === draft && !latest.pending;
  // What was complete for this draft, as after a gate that asks for evidence, is not replaced by less.
  if (isKnown && (pending || isDeepStrictEqual(latest.findings, findings))) return latest.findings;
  emit({ type: "evidence", draft, findings, ...(pending && { pending }) });
  return findings;
}
