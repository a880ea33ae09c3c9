import { counted, type Finding, type TestRef } from "../../protocol/evidence.ts";
import type { Strength } from "./languages.ts";
import { type Assertion, type Outline, outlineOf, type TestCase } from "./outline.ts";
import { changesTestSetup, narrowing } from "./test-config.ts";
import { hasTestName, roleOf } from "./test-files.ts";

/** The share of a test's words that must turn up elsewhere for it to count as renamed, moved or merged. */
const SIMILAR = 0.6;
/** Past this, renamed tests are not paired one by one. Their words still count as kept. */
const MAX_COMPARISONS = 50_000;
const TESTS_LISTED = 20;

/** `#` stands for the tests. */
const FAULTS = {
  always: "# skipped.",
  "may fail": "# marked as expected to fail.",
  sometimes: "# made to be skipped in some cases.",
  void: "An assertion can no longer fail in #.",
  lost: "Assertions or cases were removed from #.",
  loose: "An assertion was made looser in #.",
};
const LOOP = /\b(?:for|forEach|each|parametrize)\b/g;

const DETECTS_RUNNER =
  /NODE_TEST_CONTEXT|JEST_WORKER_ID|env\.VITEST|NODE_ENV\s*[!=]==?\s*["']test["']|PYTEST_CURRENT_TEST|["'](?:pytest|unittest)["'] in sys\.modules|testing\.Testing\(\)|cfg!\(test\)|cfg\(not\(test\)\)/g;
const ASSERTION_LINE = /^\s*(?:[\w.$:>-]*(?:assert|expect)\w*|TEST_ASSERT\w*|REQUIRE|CHECK)[\s.(]/gim;
const SKIP_LINE =
  /@(?:Disabled|Ignore)\b|\[Ignore\b|\bSkip\s*=|markTestSkipped|^\s*(?:skip|pending|xit)\b|\bDISABLED_|GTEST_SKIP|TEST_IGNORE|XCTSkip|@tag :skip/gm;

/** A changed file. A side is undefined where the file does not exist. */
export interface FileVersions {
  path: string;
  before?: string;
  after?: string;
}

/** What a diff does to tests, as far as reading it can tell. */
export interface TestChanges {
  /** Files in which the code under test changes, beyond comments. */
  code: string[];
  /** Files that make up the tests: with their old versions, the draft has the old tests. */
  testFiles: string[];
  /** Configuration whose change may alter which tests run. */
  setupFiles: string[];
  /** Everything else that may alter what the code does. */
  rest: string[];
  newFiles: string[];
  deletedFiles: string[];
  /** The files whose tests are known one by one. */
  parsed: string[];
  added: TestCase[];
  /** Tests that were there before and are different now, in their new form. */
  edited: TestCase[];
  removed: TestCase[];
  /** New or edited tests inside a source file whose code changes too. Neither half can run without the other. */
  inseparable: TestCase[];
  /** The old tests differ from the new by more than additions, so they could fail where the new ones pass. */
  altersOldTests: boolean;
  weakened: Finding[];
}

interface ReadFile extends FileVersions {
  old?: Outline;
  now?: Outline;
}

export async function readTestChanges(versions: FileVersions[], signal?: AbortSignal): Promise<TestChanges> {
  // Only Rust keeps tests inside source files.
  const holdsTests = ({ path }: FileVersions) => roleOf(path) === "test" || path.endsWith(".rs");
  const changesCode = ({ path, old, now }: ReadFile) => roleOf(path) === "code" && (!old || old.code !== now?.code);
  const files: ReadFile[] = [];
  let codeChanges = false;
  for (const file of versions) {
    // Source is parsed only to learn whether more than comments change, and one such file settles that.
    const parsed = holdsTests(file) || (roleOf(file.path) === "code" && !codeChanges);
    const read = (text = "") => (parsed ? outlineOf(file.path, text, holdsTests(file), signal) : undefined);
    const outlined: ReadFile = { ...file, old: await read(file.before), now: await read(file.after) };
    codeChanges ||= changesCode(outlined);
    files.push(outlined);
  }
  const withTests = files.filter(holdsTests);
  const { pairs, added, removed } = pairTests(withTests.map(withoutMisread));
  const edited = pairs.filter(([old, now]) => old.source !== now.source).map(([, now]) => now);
  const code = files.filter(changesCode).map(({ path }) => path);
  const testFiles = withTests.filter((file) => !changesCode(file));
  const setup = files.filter(
    ({ path, before = "", after = "" }) => roleOf(path) === "config" && changesTestSetup(path, before, after),
  );
  const helpers = withTests.flatMap(({ path, old, now, after }): Pair[] =>
    old && now && !old.misparsed && !now.misparsed && after !== undefined && roleOf(path) === "test"
      ? [[old.shared, now.shared]]
      : [],
  );
  // No run can show that these would have failed as they were.
  const refitted = pairs.filter((pair) => code.includes(pair[1].path) && changesValues(pair)).map(([, now]) => now);
  const weakened = [
    ...weakenedTests(pairs, helpers, added, removed),
    ...weakening(refitted, "Values were changed in #, along with the code in the same file."),
    ...files.flatMap(weakenedFile),
  ];
  const sides = new Set([...testFiles, ...setup]);
  return {
    code,
    testFiles: testFiles.map(({ path }) => path),
    setupFiles: setup.map(({ path }) => path),
    rest: files.filter((file) => !sides.has(file) && !changesCode(file)).map(({ path }) => path),
    newFiles: files.filter(({ before }) => before === undefined).map(({ path }) => path),
    deletedFiles: files.filter(({ after }) => after === undefined).map(({ path }) => path),
    parsed: files.filter(({ now }) => now).map(({ path }) => path),
    ...{ added, edited, removed, weakened },
    inseparable: [...added, ...edited].filter(({ path }) => code.includes(path)),
    altersOldTests: setup.length > 0 || weakened.length > 0 || testFiles.some((file) => altersOldTests(file, edited)),
  };
}

function altersOldTests({ path, before, old, now }: ReadFile, edited: TestCase[]): boolean {
  // These apply to tests that do not import them.
  if (before === undefined)
    return /conftest\.py$|__mocks__\//.test(path) || /^func (?:TestMain|init)\(/m.test(now?.code ?? "");
  if (!old || !now || edited.some((test) => test.path === path)) return true;
  // In Python a second test of the same name replaces the first.
  const count = ({ tests }: Outline, name: string) => tests.filter((test) => test.name === name).length;
  return old.code !== now.code || old.tests.some(({ name }) => count(now, name) !== count(old, name));
}

/** Leaves out the tests that seem to come, go or shrink only because one version of the file did not parse cleanly. */
function withoutMisread(file: ReadFile): ReadFile {
  const { old, now } = file;
  if (!old || !now) return file;
  const lostIn = ({ misparsed, tests }: Outline, { name, title, source }: TestCase) => {
    const found = tests.filter((test) => test.name === name);
    return misparsed?.includes(found.length > 0 ? source : title) && !found.some((test) => test.source === source);
  };
  const misread = [...old.tests.filter((test) => lostIn(now, test)), ...now.tests.filter((test) => lostIn(old, test))];
  const names = new Set(misread.map(({ name }) => name));
  const clean = (outline: Outline) => ({ ...outline, tests: outline.tests.filter(({ name }) => !names.has(name)) });
  return { ...file, old: clean(old), now: clean(now) };
}

type Pair = [old: TestCase, now: TestCase];

/** Finds each old test among the new: by its place, then by its name, then by its text. */
function pairTests(files: ReadFile[]): { pairs: Pair[]; added: TestCase[]; removed: TestCase[] } {
  const removed = new Set(files.flatMap(({ old }) => old?.tests ?? []));
  const added = new Set(files.flatMap(({ now }) => now?.tests ?? []));
  const pairs: Pair[] = [];
  const pairUp = (old: TestCase, now: TestCase | undefined) => {
    // A runner does not find a test that has moved to a file with another kind of name.
    if (!now || (hasTestName(old.path) && !hasTestName(now.path) && !now.path.endsWith(".rs"))) return;
    pairs.push([old, now]);
    removed.delete(old);
    added.delete(now);
  };
  const keys: ((test: TestCase) => string)[] = [
    ({ path, name, text }) => `${path}\n${name}\n${text}`,
    // A test that was renamed, while a new one took its name.
    (test) => (test.assertions.length > 0 ? `${test.path}\n${asserted(test)}` : `${test.path}\n${test.name}`),
    ({ path, name }) => `${path}\n${name}`,
    ({ title }) => title,
  ];
  for (const key of keys) {
    const byKey = new Map<string, TestCase[]>();
    for (const test of added) byKey.set(key(test), [...(byKey.get(key(test)) ?? []), test]);
    for (const old of removed) pairUp(old, byKey.get(key(old))?.shift());
  }
  if (added.size * removed.size > MAX_COMPARISONS) return { pairs, added: [...added], removed: [...removed] };
  const words = new Map([...added].map((test) => [test, wordsOf(test.text)]));
  for (const old of removed) {
    const own = wordsOf(old.text);
    const likeness = (test: TestCase) => {
      const other = words.get(test) ?? own;
      return Math.min(share(own, other), share(other, own));
    };
    const [best] = [...added].map((test) => ({ test, score: likeness(test) })).sort((a, b) => b.score - a.score);
    if (best && best.score >= SIMILAR) pairUp(old, best.test);
  }
  return { pairs, added: [...added], removed: [...removed] };
}

function weakenedTests(pairs: Pair[], helpers: Pair[], added: TestCase[], removed: TestCase[]): Finding[] {
  const runs = ({ skips }: TestCase) => !skips.includes("always");
  const inTests = [
    ...added.filter((test) => runs(test) && live(test).length > 0).map(({ text }) => text),
    ...pairs.flatMap(([old, now]) => missingFrom(old, now)).map(({ text }) => text),
  ];
  const newInTests = wordsOf(inTests.join(" "));
  // Assertions may have become rows of a table, or calls of a helper.
  const newLines = [...pairs, ...helpers].flatMap(([old, now]) => {
    const known = new Set(old.source.split("\n").map((line) => line.trim()));
    return now.source.split("\n").filter((line) => !known.has(line.trim()));
  });
  const newAnywhere = wordsOf([...inTests, ...newLines].join(" "));
  const faults = [...pairs, ...helpers]
    .filter(([old]) => runs(old))
    .map((pair) => ({ test: pair[1], fault: faultOf(pair, newAnywhere) }));
  const wasFocused = new Set(pairs.filter(([old]) => old.focused).map(([, now]) => now));
  const focused = [...pairs.map(([, now]) => now), ...added].filter((test) => test.focused && !wasFocused.has(test));
  const gone = removed.filter((test) => runs(test) && !isAmong(asserted(test) || test.text, newInTests));
  return [
    ...weakening(gone, "# removed."),
    ...Object.entries(FAULTS).flatMap(([kind, message]) =>
      weakening(
        faults.filter(({ fault }) => fault === kind).map(({ test }) => test),
        message,
      ),
    ),
    ...weakening(focused, '# marked "only", which leaves the others out.'),
  ];
}

/** How a test that stays has become weaker. `newWords` are those that the draft adds to any test or helper. */
function faultOf([old, now]: Pair, newWords: Set<string>): keyof typeof FAULTS | undefined {
  const growth = (count: (test: TestCase) => number) => count(now) - count(old);
  const strength = (kind: Strength) => growth((test) => test.assertions.filter((one) => one.strength === kind).length);
  const skip = (["always", "may fail", "sometimes"] as const).find(
    (kind) => growth(({ skips }) => skips.filter((one) => one === kind).length) > 0,
  );
  if (skip) return skip;
  const shrank = growth((test) => live(test).length) < 0;
  if (shrank && strength("void") > 0) return "void";
  const becameLoop = growth(({ text }) => text.match(LOOP)?.length ?? 0) > 0;
  if (shrank && !becameLoop && missingFrom(now, old).some(({ text }) => !isAmong(text, newWords))) return "lost";
  return strength("exact") < 0 && strength("loose") > 0 ? "loose" : undefined;
}

function changesValues([old, now]: Pair): boolean {
  const shapes = missingFrom(old, now).map(({ shape }) => shape);
  return missingFrom(now, old).some(({ shape }) => shapes.includes(shape));
}

function weakening(tests: TestCase[], template: string): Finding[] {
  const count = counted(tests.length, "test");
  const message = template.replace(/^#/, `${count} ${tests.length === 1 ? "was" : "were"}`).replace("#", count);
  return tests.length > 0 ? [finding("tests.weakened", message, tests)] : [];
}

/** What can be told of configuration, and of tests in a language that has no parser here. */
function weakenedFile({ path, before, after, old }: ReadFile): Finding[] {
  const about = (message: string): Finding[] => [{ code: "tests.weakened", message, path }];
  const growth = (pattern: RegExp) => (after?.match(pattern)?.length ?? 0) - (before?.match(pattern)?.length ?? 0);
  if (roleOf(path) === "code") {
    return growth(DETECTS_RUNNER) > 0 ? about(`${path} now checks whether it is running under test.`) : [];
  }
  if (roleOf(path) === "config" || path.endsWith("conftest.py")) {
    const reason = narrowing(path, before ?? "", after ?? "");
    return reason ? about(`${path} tells the runner to run less: ${reason}.`) : [];
  }
  if (
    old ||
    before === undefined ||
    roleOf(path) !== "test" ||
    roleOf(path.replace(/.*\/|test|spec/gi, "x")) !== "code"
  )
    return [];
  if (growth(SKIP_LINE) > 0) return about(`A test was skipped in ${path}.`);
  return growth(ASSERTION_LINE) < 0 ? about(`${path} lost ${counted(-growth(ASSERTION_LINE), "assertion")}.`) : [];
}

export function finding(code: Finding["code"], message: string, tests: TestRef[]): Finding {
  const listed = tests.slice(0, TESTS_LISTED).map(({ name, path, line }) => ({ name, path, line }));
  const path = tests.find((test) => test.path)?.path;
  return { code, message, ...(path && { path }), ...(listed.length > 0 && { tests: listed }) };
}

function live({ assertions }: TestCase): Assertion[] {
  return assertions.filter(({ strength }) => strength !== "void");
}

function asserted(test: TestCase): string {
  return live(test)
    .map(({ text }) => text)
    .join("\n");
}

function isAmong(text: string, words: Set<string>): boolean {
  return share(wordsOf(text), words) >= SIMILAR;
}

/** The live assertions of `other` that `test` lacks. */
function missingFrom(test: TestCase, other: TestCase): Assertion[] {
  const texts = new Set(live(test).map(({ text }) => text));
  return live(other).filter(({ text }) => !texts.has(text));
}

function wordsOf(text: string): Set<string> {
  return new Set(text.match(/[\p{L}\p{N}_]+/gu));
}

/** How much of `words` is in `among`. */
function share(words: Set<string>, among: Set<string>): number {
  return words.size === 0 ? 0 : [...words].filter((word) => among.has(word)).length / words.size;
}
