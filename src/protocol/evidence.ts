import { type Static, Type } from "@sinclair/typebox";
import { oneOf } from "./schema.ts";

/** A test, and where it is if that is known. */
export const TestRef = Type.Object({
  name: Type.String(),
  path: Type.Optional(Type.String()),
  line: Type.Optional(Type.Integer()),
});
export type TestRef = Static<typeof TestRef>;

export const FailedTest = Type.Object({
  ...TestRef.properties,
  /** It stands for a whole file or package that did not load or compile. */
  unloaded: Type.Optional(Type.Boolean()),
  /** It failed on a name that does not exist, and not on a wrong result. */
  missingName: Type.Optional(Type.Boolean()),
});
export type FailedTest = Static<typeof FailedTest>;

/** What a test runner said about one run. Most name only the tests that failed. */
export const TestReport = Type.Object({
  runner: Type.String(),
  /** The tests that passed or failed, if the runner counts them. */
  ran: Type.Optional(Type.Integer()),
  failed: Type.Array(FailedTest),
  /** More tests may fail than `failed` names: the runner stopped early, or the list is cut. */
  partial: Type.Optional(Type.Boolean()),
});
export type TestReport = Static<typeof TestReport>;

export const Finding = Type.Object({
  code: oneOf(
    "tests.red_green",
    "tests.never_red",
    "tests.changed_to_pass",
    "tests.weakened",
    "tests.failed_before",
    "tests.none",
    "tests.unknown",
  ),
  message: Type.String(),
  /** The first file that it is about. */
  path: Type.Optional(Type.String()),
  tests: Type.Optional(Type.Array(TestRef)),
});
export type Finding = Static<typeof Finding>;

const DOUBTS: Finding["code"][] = ["tests.never_red", "tests.changed_to_pass", "tests.weakened"];

export const isDoubt = ({ code }: Finding): boolean => DOUBTS.includes(code);

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function describeTest({ name, path, line }: TestRef): string {
  const place = path && (line ? `${path}:${line}` : path);
  return place && name !== path ? `${name} (${place})` : (place ?? name);
}

const TESTS_NAMED = 5;

/** One line of plain text. */
export function describeFinding({ message, tests = [] }: Finding): string {
  const more = tests.length > TESTS_NAMED ? ", …" : "";
  const names = tests.slice(0, TESTS_NAMED).map(describeTest).join(", ");
  return names ? `${message} See ${names}${more}.` : message;
}
