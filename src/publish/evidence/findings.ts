import type { CheckResult } from "../../protocol/checks.ts";
import { counted, type FailedTest, type Finding, type TestRef } from "../../protocol/evidence.ts";
import type { CheckOutcome } from "../checks/checks.ts";
import type { TestCase } from "./outline.ts";
import { finding, type TestChanges } from "./test-changes.ts";
import { hasTestName } from "./test-files.ts";
import { MISSING_NAME } from "./test-report.ts";

/** Beyond this, picking tests saves little, and the command line may get too long. */
const MAX_PICKED = 40;

/** A check that runs tests. */
export interface TestCheck {
  name: string;
  command: string;
  /** The canonical path of its folder, with a slash at the end unless it is empty. */
  folder: string;
  /** Its result on the draft, if it has run whole. */
  known?: CheckResult;
  /** Runs it on the draft less some of its files. Undefined if that would need an approval. */
  run(without: string[], args: string[]): Promise<CheckOutcome | undefined>;
}

/** A run that gave a verdict. */
type Run = Pick<CheckResult, "status" | "tests"> & { text?: string };

/** Whether there is anything to learn from running tests on a mix of the old files and the new. */
export function needsRuns(changes: TestChanges): boolean {
  return changes.testFiles.length + changes.setupFiles.length > 0;
}

/** What reading the diff is enough to tell. */
export function readFindings({ weakened, inseparable }: TestChanges): Finding[] {
  if (inseparable.length === 0) return weakened;
  const where = inseparable.length === 1 ? "is in a source file" : "are in source files";
  const message = `${counted(inseparable.length, "new or changed test")} ${where} whose code changes too, so the result on the old code cannot be known.`;
  return [...weakened, finding("tests.unknown", message, inseparable)];
}

/** Runs one check on the mixes of old and new that the draft makes relevant, and says what they show. */
export async function runFindings(changes: TestChanges, check: TestCheck): Promise<Finding[]> {
  const trees = new Trees(changes, check);
  if (!needsRuns(changes) && check.known?.status !== "failed") return [];
  const draft = await trees.draft();
  if (!draft) return [trees.unknown("on the draft")];
  const fresh = await newTestsOnOldCode(changes, trees, draft);
  const altered = await oldTestsOnNewCode(changes, trees, draft);
  // A test that was changed to fit the new code fails on the old as a matter of course, so only new tests then count.
  const wasBent = altered.some(({ code }) => code === "tests.changed_to_pass");
  return [
    ...altered,
    ...(wasBent ? await newTestsOnOldCode(changes, trees, draft, { onlyAdded: true }) : fresh),
    ...(await existingFailures(trees, draft)),
  ];
}

/** The runs of one check. Each covers only the tests that the draft touches, where the runner can be told which. */
class Trees {
  private args: string[];
  private refused = false;
  /** How many of the draft's tests ran on the old code, if they have. */
  ranOnOldCode = 0;

  constructor(
    readonly changes: TestChanges,
    readonly check: TestCheck,
  ) {
    this.args = pickTests(changes, check);
  }

  async draft(): Promise<Run | undefined> {
    const { known } = this.check;
    return known && isVerdict(known) ? known : this.run([]);
  }

  /** The draft's run with the same choice of tests as the other runs, for comparing counts. */
  async draftAlike(): Promise<Run | undefined> {
    return this.args.length > 0 ? this.run([]) : this.draft();
  }

  async oldCode(): Promise<Run | undefined> {
    // Manifests stay new, since the new tests may need what they add.
    const run = await this.run(this.changes.code);
    this.ranOnOldCode = run?.tests?.ran ?? 0;
    return run;
  }

  oldTests(): Promise<Run | undefined> {
    return this.run([...this.changes.testFiles, ...this.changes.setupFiles]);
  }

  old({ whole = false } = {}): Promise<Run | undefined> {
    const { code, testFiles, setupFiles, rest } = this.changes;
    return this.run([...code, ...testFiles, ...setupFiles, ...rest], whole);
  }

  unknown(where: string): Finding {
    const why = this.refused ? "it needs an approval first" : "it gave no verdict";
    return { code: "tests.unknown", message: `The check "${this.check.name}" shows nothing ${where}: ${why}.` };
  }

  private async run(without: string[], whole = false): Promise<Run | undefined> {
    const { changes, check } = this;
    const isAbsent = (arg: string) =>
      changes.newFiles.includes(check.folder + arg) && without.includes(check.folder + arg);
    const args = whole ? [] : this.args.filter((arg) => !isAbsent(arg));
    if (args.length === 0 && this.args.length > 0 && !whole)
      return { status: "passed", tests: { runner: "", ran: 0, failed: [] } };
    const outcome = await check.run(without, args);
    this.refused ||= !outcome;
    if (!outcome) return undefined;
    const { status, tests } = outcome.result;
    // The command may not pass its arguments to the runner, or may demand the coverage of a whole run.
    const misfired = !tests || (tests.failed.length === 0 && (status !== "passed" || tests.ran === 0));
    if (args.length > 0 && misfired) {
      this.args = [];
      return this.run(without);
    }
    return isVerdict(outcome.result) ? { status, tests, text: outcome.text } : undefined;
  }
}

function isVerdict({ status }: CheckResult): boolean {
  return status === "passed" || status === "failed";
}

/** The arguments that make the check run only the touched tests, or none if it must run whole. */
function pickTests(changes: TestChanges, { command, folder }: TestCheck): string[] {
  const { testFiles, setupFiles, deletedFiles } = changes;
  const standsAlone = (file: string) => hasTestName(file) && file.startsWith(folder) && !deletedFiles.includes(file);
  if (!command.includes("{args}") || setupFiles.length > 0 || !testFiles.every(standsAlone)) return [];
  // Go and Cargo reuse what they built and need no help. The other runners take files.
  const takesFiles = testFiles.every((file) => /\.(?:[cm]?[jt]sx?|py)$/.test(file));
  const files = testFiles.map((file) => file.slice(folder.length));
  return takesFiles && files.length <= MAX_PICKED && !files.some((file) => file.startsWith("-")) ? files : [];
}

async function newTestsOnOldCode(
  changes: TestChanges,
  trees: Trees,
  draft: Run,
  { onlyAdded = false } = {},
): Promise<Finding[]> {
  const runs = (test: TestCase) => !test.skips.includes("always") && !changes.inseparable.includes(test);
  const added = changes.added.filter(runs);
  const newFiles = changes.newFiles.filter((file) => hasTestName(file) && !changes.parsed.includes(file));
  const present = changes.testFiles.filter((file) => !changes.deletedFiles.includes(file));
  if (changes.code.length === 0 || present.length === 0 || !isComparable(draft)) return [];
  if (onlyAdded && added.length + newFiles.length === 0) return [];
  const before = await trees.oldCode();
  if (!before) return [trees.unknown("on the old code")];

  if (before.status === "failed" && !namesFailures(before)) {
    if (draft.status !== "passed") return [];
    const message = `The check "${trees.check.name}" fails with the draft's tests on the old code, and passes on the new.`;
    return [finding("tests.red_green", message + (MISSING_NAME.test(before.text ?? "") ? weaker(1) : ""), added)];
  }
  const isNew = (test: TestRef) =>
    added.some(({ name }) => name === test.name) || changes.newFiles.includes(test.path ?? "");
  const red = newFailures(before, draft);
  if (red.length > 0) {
    const tests = locate(red, [...added, ...changes.edited]).filter((test) => !onlyAdded || isNew(test));
    const count = counted(tests.length, tests.every(isNew) ? "new test" : "test");
    const message = `${count} ${tests.length === 1 ? "fails before and passes" : "fail before and pass"} after.`;
    const note = red.every((test) => test.missingName) ? weaker(tests.length) : "";
    return tests.length > 0 ? [finding("tests.red_green", message + note, tests)] : [];
  }

  const failing = locate(draft.tests?.failed ?? [], added).map(({ name }) => name);
  const green: TestRef[] = [
    ...added.filter(({ name }) => !failing.includes(name)),
    ...newFiles.map((path) => ({ name: path, path })),
  ];
  if (green.length === 0) return [];
  if (before.tests?.partial) return [trees.unknown("on the old code")];
  const onlyAdds = changes.removed.length + changes.weakened.length === 0;
  const ranBefore = onlyAdds && before.tests?.ran !== undefined ? (await trees.old())?.tests?.ran : undefined;
  if (ranBefore !== undefined && ranBefore === before.tests?.ran) {
    return [finding("tests.unknown", `The check "${trees.check.name}" does not run the new tests.`, green)];
  }
  // The tests that cannot be run on the old code may be the ones that show the change.
  if (changes.inseparable.length > 0) return [];
  const [verb, pronoun] = green.length === 1 ? ["passes", "it does"] : ["pass", "they do"];
  const message = `${counted(green.length, "new test")} ${verb} on the old code too, so ${pronoun} not show that the change works.`;
  return [finding("tests.never_red", message, green)];
}

function weaker(count: number): string {
  return ` ${count === 1 ? "It fails" : "They fail"} only because a name does not exist yet, which is weaker evidence.`;
}

async function oldTestsOnNewCode(changes: TestChanges, trees: Trees, draft: Run): Promise<Finding[]> {
  if (!changes.altersOldTests || !isComparable(draft)) return [];
  const old = await trees.oldTests();
  if (!old) return [trees.unknown("for the old tests")];
  const path = [...changes.testFiles, ...changes.setupFiles][0];
  if (old.status === "failed" && !namesFailures(old)) {
    const message = `The check "${trees.check.name}" fails with the old tests on the new code, and the draft changed them.`;
    return draft.status === "passed" ? [{ path, ...finding("tests.changed_to_pass", message, changes.edited) }] : [];
  }

  const broken = newFailures(old, draft);
  if (broken.length > 0) {
    const tests = locate(broken, [...changes.edited, ...changes.removed]);
    const [verb, pronoun] = tests.length === 1 ? ["fails", "it"] : ["fail", "them"];
    const cause = broken.every((test) => test.missingName) ? ` The cause is a name that no longer exists.` : "";
    const message = `${counted(tests.length, "old test")} ${verb} on the new code, and the draft changed ${pronoun}.${cause}`;
    return [finding("tests.changed_to_pass", message, tests)];
  }

  // The diff has already said why, or has shown where the missing tests went.
  if (changes.weakened.length + changes.removed.length > 0 || old.tests?.ran === undefined || old.tests.partial)
    return [];
  if (trees.ranOnOldCode >= old.tests.ran) return [];
  const now = (await trees.draftAlike())?.tests;
  if (now?.ran === undefined || now.partial || now.failed.some(({ unloaded }) => unloaded) || now.ran >= old.tests.ran)
    return [];
  return [{ code: "tests.weakened", message: `Fewer tests ran: ${now.ran}, where ${old.tests.ran} ran before.`, path }];
}

async function existingFailures(trees: Trees, draft: Run): Promise<Finding[]> {
  if (draft.status !== "failed") return [];
  const old = await trees.old({ whole: draft === trees.check.known });
  if (old?.status !== "failed") return [];
  if (!namesFailures(draft) || !namesFailures(old)) {
    return [{ code: "tests.failed_before", message: `The check "${trees.check.name}" fails without the draft too.` }];
  }
  const tests = draft.tests?.failed.filter((test) => failsIn(old, test)) ?? [];
  const message = `${counted(tests.length, "test")} ${tests.length === 1 ? "fails" : "fail"} without the draft too.`;
  return tests.length > 0 ? [finding("tests.failed_before", message, tests)] : [];
}

function namesFailures({ tests }: Run): boolean {
  return tests !== undefined && tests.failed.length > 0;
}

/** Whether the run is complete enough to tell which tests pass in it. */
function isComparable(run: Run): boolean {
  return run.status === "passed" || (namesFailures(run) && !run.tests?.partial);
}

function failsIn({ tests }: Run, test: FailedTest): boolean {
  const isSame = ({ name, path, unloaded }: FailedTest) =>
    path === test.path && (name === test.name || (unloaded && path));
  return tests?.failed.some(isSame) ?? false;
}

/** The tests that fail in one run and not in the other. */
function newFailures(run: Run, other: Run): FailedTest[] {
  return (run.tests?.failed ?? []).filter((test) => !failsIn(other, test));
}

/** The tests of the source that these failures belong to, each once. A failure that matches none stands for itself. */
function locate(failures: FailedTest[], tests: TestCase[]): TestRef[] {
  const found = failures.flatMap((failure): TestRef[] => {
    const inFile = tests.filter(({ path }) => path === failure.path);
    const candidates = inFile.length > 0 ? inFile : tests;
    if (failure.unloaded)
      return failure.path && inFile.length === 0 ? [failure] : candidates.length > 0 ? candidates : [failure];
    const titles = failure.name.split(" > ").flatMap((title) => [title, title.replace(/\[.*\]$| \(.*\)$/, "")]);
    const named = candidates.filter(({ title }) => titles.includes(title));
    return [named.find(({ name }) => failure.name.endsWith(name)) ?? named.at(-1) ?? failure];
  });
  return [...new Set(found)];
}
