import { expect, test } from "vitest";
import { Shape } from "../../../../src/platform/schema-shape.ts";
import { schemaFault, validate } from "../../../../src/platform/validate.ts";
import { matchKnown } from "../../../../src/tools/repair/known-value.ts";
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

test("a pattern that backtracks without end refuses the value, and the next check works", () => {
  const schema = { type: "object", properties: { name: { type: "string", pattern: "^(\\w+\\s?)*$" } } };
  expect(validate(schema, { name: `${"a".repeat(60)}!` })).toMatchObject([{ code: "schema.too_slow" }]);
  expect(validate(schema, { name: "two words" })).toEqual([]);
});

test("repair learns a field's type although its references branch at every level", () => {
  const next = (level) => ({ $ref: `#/$defs/d${level + 1}` });
  const levels = Array.from({ length: 40 }, (_, level) => [`d${level}`, { anyOf: [next(level), next(level)] }]);
  const $defs = { ...Object.fromEntries(levels), d40: { type: "string" } };
  const shape = new Shape({ $defs, ...next(-1) });
  expect([shape.allows("string"), shape.allows("number")]).toEqual([true, false]);
});
