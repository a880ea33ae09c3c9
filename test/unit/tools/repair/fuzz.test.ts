import fc from "fast-check";
import { expect, test } from "vitest";
import { validate } from "../../../../src/platform/validate.ts";
import { parseJson } from "../../../../src/tools/repair/loose-json.ts";
import { repair, tools } from "./sample-tools.ts";

const seeded = { seed: Number(process.env.DRYDOCK_TEST_SEED ?? 1), numRuns: 1500 };
const ARGS = '{"path":"a.txt"}';
const CALL = `{"name":"read_file","arguments":${ARGS}}`;
const WRITTEN_CALLS = [
  CALL,
  `<tool_call>\n${CALL}\n</tool_call>`,
  "<function=read_file>\n<parameter=path>\na.txt\n</parameter>\n</function>",
  '<function_calls>\n<invoke name="read_file">\n<parameter name="path">a.txt</parameter>\n</invoke>\n</function_calls>',
  "<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>a.txt</arg_value>\n</tool_call>",
  `[TOOL_CALLS]read_file[ARGS]${ARGS}`,
  `<|channel|>commentary to=functions.read_file <|message|>${ARGS}<|call|>`,
];
const piece = fc.constantFrom(
  ...["", " ", "\n", "{", "}", "[", "]", '"', "'", ",", ":", "\\", "\\u12", "//", "/*", "```", "\0", "\ud800"],
  ...["None", "1e999", "-", "__proto__", '"__proto__":{"x":1},', "[".repeat(5000), "<tool_call>", "</function>"],
);
const splices = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(6), piece), { minLength: 1, maxLength: 4 });
const mutated = (texts) =>
  fc.tuple(texts, splices).map(([text, changes]) =>
    changes.reduce((result, [at, removed, added]) => {
      const start = at % (result.length + 1);
      return result.slice(0, start) + added + result.slice(start + removed);
    }, text),
  );

/** A number too large to hold is no value either. */
function strictly(text) {
  try {
    let fits = true;
    const value = JSON.parse(text, (_, inner) => {
      fits &&= typeof inner !== "number" || Number.isFinite(inner);
      return inner;
    });
    return fits ? { value } : undefined;
  } catch {
    return undefined;
  }
}

test("loose JSON never throws, gives a reason when it refuses, and reads valid JSON as JSON.parse does", () => {
  const property = fc.property(fc.oneof(fc.json(), mutated(fc.json({ maxDepth: 3 }))), (text) => {
    const [result, strict] = [parseJson(text), strictly(text)];
    if (result.kind !== "value") expect(result.reason).not.toBe("");
    // Two different values for one key are refused, where JSON.parse takes the last.
    if (strict && result.kind !== "ambiguous") expect(JSON.stringify(result.value)).toBe(JSON.stringify(strict.value));
    expect({}.x).toBeUndefined();
  });
  fc.assert(property, seeded);
});

test("a damaged call in text stays text, is refused with a reason, or satisfies its tool's schema", () => {
  const outcomes = new Set();
  const property = fc.property(mutated(fc.constantFrom(...WRITTEN_CALLS)), (text) => {
    const parts = repair([{ type: "text", text }]);
    const calls = parts.filter(({ type }) => type === "call");
    if (calls.length === 0) expect(parts).toMatchObject([{ type: "text", text }]);
    for (const { name, args, fault } of calls) {
      if (fault) expect(fault.message).not.toBe("");
      else expect(validate(tools.find((tool) => tool.name === name).parameters, args)).toEqual([]);
    }
    outcomes.add(calls.length === 0 ? "text" : calls[0].fault ? "refused" : "runs");
  });
  fc.assert(property, seeded);
  expect(outcomes.size).toBe(3);
});
