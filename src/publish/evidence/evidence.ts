import { decodeUserText } from "../../library/user-files.ts";
import { logError } from "../../platform/log.ts";
import type { CheckResult } from "../../protocol/checks.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Finding } from "../../protocol/evidence.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { CheckSet } from "../checks/checks.ts";
import { needsRuns, readFindings, runFindings, type TestCheck } from "./findings.ts";
import { type FileVersions, readTestChanges } from "./test-changes.ts";
import { RUNNER } from "./test-config.ts";
import { roleOf } from "./test-files.ts";

export interface EvidenceOptions {
  draft: Draft;
  checks: CheckSet;
  /** The results of the checks that have run on the draft as it is. */
  results: CheckResult[];
  signal: AbortSignal;
  /** Leaves out whatever takes a run. */
  readOnly?: boolean;
  /** Hears of a check that had to be run on the draft itself. */
  onResult?(result: CheckResult): void;
}

export interface Evidence {
  findings: Finding[];
  /** Runs that were left out would say more. */
  pending: boolean;
}

/** What the draft's tests show. It never asks the user, and throws only when it is stopped. */
export async function findEvidence(options: EvidenceOptions): Promise<Evidence> {
  try {
    return await examine(options);
  } catch (error) {
    options.signal.throwIfAborted();
    logError("Working out the evidence", error);
    const message = `The tests could not be compared: ${messageOf(error)}`;
    return { findings: [{ code: "tests.unknown", message }], pending: false };
  }
}

async function examine(options: EvidenceOptions): Promise<Evidence> {
  const { draft, results, signal, readOnly, onResult } = options;
  const changes = await readTestChanges(await versionsOf(draft), signal);
  let checked = results.length > 0;
  const checks = testChecks(options, (result) => {
    checked = true;
    onResult?.(result);
  }).filter(({ known }) => needsRuns(changes) || known?.status === "failed");
  const findings = readFindings(changes);
  if (readOnly && checks.length > 0) return { findings, pending: true };

  const found: Finding[] = [];
  for (const check of checks) found.push(...(await runFindings(changes, check)));
  // With several checks, one that has seen the new tests fail speaks for those that do not run them.
  const proven = found.some(({ code }) => code === "tests.red_green");
  const kept = found.filter(({ code }) => !proven || code !== "tests.never_red");
  findings.push(...new Map(kept.map((finding) => [finding.message, finding])).values());
  if (!checked && changes.code.length > 0) {
    findings.push({ code: "tests.none", message: "The code changed, and no check ran on it." });
  }
  return { findings, pending: false };
}

/** The checks that run tests and have run on the draft or, if none has, the project's main one. */
function testChecks(
  { draft, checks, results, signal }: EvidenceOptions,
  onResult: (result: CheckResult) => void,
): TestCheck[] {
  const all = checks.names.flatMap((name): TestCheck[] => {
    const command = checks.commandOf(name);
    const own = results.filter((result) => result.name === name && result.definition === checks.definitionOf(name));
    const { junit, evidence, folder } = checks.optionsOf(name);
    const runsTests =
      junit || evidence || /test|spec/i.test(name) || RUNNER.test(command ?? "") || own.some(({ tests }) => tests);
    if (!command || !runsTests) return [];
    const run: TestCheck["run"] = async (without, args) => {
      const outcome = await checks.runOn(name, { draft, without, args, signal });
      if (outcome && without.length === 0 && !known) onResult(outcome.result);
      return outcome;
    };
    const known = own.findLast(({ args }) => !args?.length);
    return [{ name, command, folder: folder && `${folder}/`, known, run }];
  });
  const touched = all.filter(({ folder }) => draft.changes.some(({ path }) => path.startsWith(folder)));
  const ran = touched.filter(({ name }) => results.some((result) => result.name === name));
  // Another, such as an end-to-end suite, may take long, and nobody has asked for it.
  return ran.length > 0
    ? ran
    : touched.filter(({ name }) => /(?:^|\/)(?:tests?|unit)$/.test(name) || touched.length === 1);
}

async function versionsOf(draft: Draft): Promise<FileVersions[]> {
  const files: FileVersions[] = [];
  for (const { path, binary } of draft.changes) {
    const { before, after } = await draft.versions(path);
    const text = (bytes: Uint8Array | null) =>
      !bytes ? undefined : binary || roleOf(path) === "other" ? "" : decodeUserText(bytes);
    files.push({ path, before: await text(before), after: await text(after) });
  }
  return files;
}
