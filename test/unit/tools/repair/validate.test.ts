import { expect, test } from "vitest";
import { matchKnown } from "../../../../src/tools/repair/known-value.ts";
import { schemaFault, validate } from "../../../../src/tools/repair/validate.ts";
import { tools } from "./sample-tools.ts";

test("problems name the field and the valid values, and nothing is coerced", () => {
  const row = { properties: { n: { type: "integer" }, "a/b": { enum: ["x", "y"] } }, required: ["a/b"] };
  const problems = validate({ properties: { rows: { items: row } } }, { rows: [{ n: "1", "a/b": "z" }, {}] });
  expect(problems.map(({ path, message }) => `${path}: ${message}`).sort()).toEqual([
    "rows[0].a/b: expected one of: x, y",
    "rows[0].n: expected integer, got string",
    "rows[1].a/b: missing, expected one of: x, y",
  ]);
});

test.each([
  ["text", /must be an object/],
  [{ type: "strnig" }, /type must be one of: object/],
  [{ properties: { a: "string" } }, /properties\.a must be a schema/],
  [{ items: { required: true } }, /items\.required must be an array/],
  [{ pattern: "(" }, /regular expression/i],
  [{ $ref: "#/$defs/none" }, /none/],
  [{ $ref: "#" }, /itself/],
])("%j is not a usable schema", (schema, reason) => {
  expect(schemaFault(schema)).toMatch(reason);
});

test("real schemas are usable, even with fields named like keywords", () => {
  const schemas = [{}, { properties: { type: { type: "string" }, required: true } }, ...tools.map((t) => t.parameters)];
  expect(schemas.map(schemaFault).filter(Boolean)).toEqual([]);
});

test.each([
  ["note:", ["note", "note:"], "note:"],
  ['"note"', ["note", "note:"], undefined],
  [" `Test`: ", ["test", "lint"], "test"],
  ["'a'", ["a", "A"], "a"],
  ["tests", ["test"], undefined],
  ["''", [":"], undefined],
])("%j among %j is %j", (value, known, match) => {
  expect(matchKnown(value, known)).toBe(match);
});
