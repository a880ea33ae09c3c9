import { expect, test } from "vitest";
import { jsonLine } from "../../../src/cli/terminal-text.ts";

test("a line of JSON holds no character that a terminal acts on, and parses to the same value", () => {
  const value = { text: "a\x1b[2J\x7f\x85\x9b31m\u202e\u2028\n\\\x9d" };
  expect(jsonLine(value)).toMatch(/^[ -~]+\n$/);
  expect(JSON.parse(jsonLine(value))).toEqual(value);
});
