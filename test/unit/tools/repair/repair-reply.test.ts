import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { validate } from "../../../../src/platform/validate.ts";
import { repair, repaired, sent, tools } from "./sample-tools.ts";

const a = { path: "a.txt" };
const edits = [{ old_text: "x", new_text: "y" }];
const editAll = { ...a, edits: [{ ...edits[0], replace_all: true }] };

describe("a slip with one meaning", () => {
  test.each([
    ["null arguments", "list_files", "null", {}],
    ["an empty string", "list_files", '""', {}],
    ["an empty array", "list_files", "[]", {}],
    ["arguments encoded twice", "read_file", JSON.stringify(JSON.stringify(a)), a],
    ["arguments encoded three times", "read_file", JSON.stringify(JSON.stringify(JSON.stringify(a))), a],
    ["an array as a string", "edit_file", { ...a, edits: JSON.stringify(edits) }, { ...a, edits }],
    ["an item as a string", "edit_file", { ...a, edits: [JSON.stringify(edits[0])] }, { ...a, edits }],
    ["an item for its array", "edit_file", { ...a, edits: edits[0] }, { ...a, edits }],
    ["an item as a string for its array", "edit_file", { ...a, edits: JSON.stringify(edits[0]) }, { ...a, edits }],
    ["strings as a string", "check", { args: '["p","q"]' }, { args: ["p", "q"] }],
    ["one word for a list", "check", { args: "a.test.ts" }, { args: ["a.test.ts"] }],
    ["a number as a string", "read_file", { ...a, start_line: " 2" }, { ...a, start_line: 2 }],
    ["a boolean as a string", "search_files", { query: "q", regex: "False" }, { query: "q", regex: false }],
    ["a whole number for text", "search_files", { query: 404 }, { query: "404" }],
    ["null for optional fields", "list_files", { path: null, depth: null }, {}],
    ["words for nothing", "read_file", { ...a, start_line: "", line_count: "None" }, a],
    ["an empty optional choice", "plan", { status: "open", mode: "" }, { status: "open" }],
    ["trailing commas", "check", '{"args":["a,]",],}', { args: ["a,]"] }],
    ["raw line breaks", "shell", '{"command":"a\n\tb"}', { command: "a\n\tb" }],
    ["a Python dictionary", "search_files", "{'query': 'it\\'s', 'regex': True}", { query: "it's", regex: true }],
    ["bare keys and comments", "read_file", '{path: "a.txt" // the file\n}', a],
    ["a code fence", "read_file", '```json\n{"path":"a.txt"}\n```', a],
    ["a surplus brace", "read_file", '{"path":"a.txt"}}', a],
    ["{} before the arguments", "read_file", '{}{"path":"a.txt"}', a],
    ["the arguments twice", "read_file", '{"path":"a.txt"}{"path":"a.txt"}', a],
    ["backslashes that escape nothing", "search_files", '{"query":"\\d+\\.\\w"}', { query: "\\d+\\.\\w" }],
    ["a wrapper", "read_file", { arguments: a }, a],
    ["a whole call", "read_file", { name: "read_file", parameters: JSON.stringify(a) }, a],
    ["the tool's name as a wrapper", "read_file", { read_file: a }, a],
    ["an array around the arguments", "read_file", [a], a],
    ["another agent's name", "read_file", { file_path: "a.txt" }, a],
    ["camel case", "read_file", { filePath: "a.txt", startLine: 3 }, { ...a, start_line: 3 }],
    ["two names that agree", "read_file", { ...a, file_path: "a.txt" }, a],
    ["a last line", "read_file", { ...a, start_line: 3, end_line: "5" }, { ...a, start_line: 3, line_count: 3 }],
    ["a flat edit", "edit_file", { file_path: "a.txt", old_string: "x", new_string: "y", replace_all: true }, editAll],
    [
      "a flat deletion",
      "edit_file",
      { ...a, old_str: "x", new_str: "" },
      { ...a, edits: [{ old_text: "x", new_text: "" }] },
    ],
    ["a switch beside the only edit", "edit_file", { ...a, edits, replace_all: true }, editAll],
    ["other names in a list", "edit_file", { ...a, edits: [{ oldText: "x", new_string: "y" }] }, { ...a, edits }],
    ["a plain pattern", "search_files", { pattern: "todo" }, { query: "todo" }],
    ["a pattern of files", "list_files", { pattern: "*.ts" }, { glob: "*.ts" }],
    ["an expression in regex", "search_files", { regex: "a|b" }, { query: "a|b", regex: true }],
    ["a remark", "read_file", { ...a, explanation: "To see it.", encoding: "UTF-8", other: null }, a],
    ["stray marks on a choice", "plan", { status: "`Done`:" }, { status: "done" }],
    [
      "slips behind references and unions",
      "tracker__file_issue",
      { issue: '{"title":"t","due_days":"3","children":[{"Title":"u"}]}', counts: { n: "1.5" } },
      { issue: { title: "t", dueDays: 3, children: [{ title: "u" }] }, counts: { n: 1.5 } },
    ],
  ])("is repaired: %s", (_, name, given, args) => {
    const call = repaired(name, given);
    expect([call.fault, call.args]).toEqual([undefined, args]);
    expect(call.raw).toEqual({ name, args: sent(name, given).rawArguments });
    expect(call.repairs.length).toBeGreaterThan(0);
  });

  test.each([
    "Read_File",
    "readFile",
    "functions.read_file",
    "functions.read_file:0",
    "default_api:read_file",
    "mcp__drydock__read_file",
    "`read_file`",
    "read_file<|channel|>commentary",
    "Read",
  ])("in the name %s is repaired", (name) => {
    expect(repaired(name, a)).toMatchObject({ name: "read_file", args: a, raw: { name } });
  });
});

describe("a call without one meaning", () => {
  test.each([
    ["cut_off", "write_file", '{"path":"a.txt","content":"half of the', /smaller/],
    ["cut_off", "write_file", '{"path":"a.txt","content":"whole"', /brackets/],
    ["cut_off", "edit_file", { ...a, edits: '[{"old_text":"x","new_text":"y' }, /edits: /],
    ["ambiguous", "read_file", { ...a, file_path: "b.txt" }, /path: also given as file_path/],
    ["ambiguous", "read_file", '{"path":"a","path":"b"}', /twice/],
    ["ambiguous", "read_file", '{"path":"a"}{"path":"b"}', /several/],
    ["ambiguous", "read_file", '{"path":"C:\\new\\dir"}', /backslash/],
    ["ambiguous", "search_files", { pattern: "a.*b" }, /regex true or false/],
    ["invalid", "shell", '{"command":"echo "hi""}', /backslash/],
    ["invalid", "write_file", { ...a, content: null }, /content: expected string, got null/],
    ["invalid", "write_file", { ...a, content: { k: 1 } }, /content: expected string/],
    ["invalid", "write_file", '{"path":"a","content":1.10}', /content: expected string/],
    ["invalid", "write_file", { ...a, content: "x", mode: "append" }, /mode: unknown field.*path, content, append/],
    ["invalid", "read_file", { ...a, start_line: "1.7" }, /start_line: expected integer/],
    ["invalid", "read_file", { ...a, offset: 10 }, /offset: unknown field/],
    ["invalid", "read_file", { ...a, start_line: 5, end_line: 2 }, /end_line/],
    ["invalid", "read_file", '"a.txt"', /JSON object/],
    ["invalid", "run_command", { command: "x", timeout: 5000 }, /timeout_s/],
    ["invalid", "check", { args: "-t slow" }, /args: expected array/],
    ["invalid", "edit_file", { ...a, old_string: "x" }, /edits\[0\]\.new_text: missing/],
    ["invalid", "edit_file", { ...a, edits: [edits[0], edits[0]], replace_all: true }, /replace_all: unknown/],
    ["invalid", "edit_file", a, /edits: missing, expected array of objects with old_text, new_text/],
    ["invalid", "plan", { status: "finished" }, /status: expected one of: open, done, note:/],
    ["invalid", "read_file", "[".repeat(50_000), /nested/],
  ])("is refused as %s: %s %#", (kind, name, given, message) => {
    const { fault, repairs } = repaired(name, given);
    expect([fault?.code, repairs]).toEqual([`arguments.${kind}`, undefined]);
    expect(fault.message).toMatch(message);
  });

  test.each([
    ["github.read_file", /The tools are: list_files, read_file/],
    ["file_issue", /tracker__file_issue\?/],
    ["", /names no tool/],
  ])("to the unknown tool %j says what exists, and can be replayed", (name, message) => {
    const call = repaired(name, a);
    expect(call.fault).toEqual({ code: "tool.unknown", message: expect.stringMatching(message) });
    expect(call.name).toMatch(/^[\w-]+$/);
  });

  test("at the output limit, the last call never runs even if a server closed its JSON", () => {
    const calls = repair([sent("read_file", a), sent("write_file", { ...a, content: "hal" }, "c2")], { cutOff: true });
    expect(calls.map((call) => call.fault?.code)).toEqual([undefined, "arguments.cut_off"]);
  });

  test("a server's broken schema fails only that call", () => {
    const broken = { name: "odd", parameters: { properties: { a: { type: "string", pattern: "(" } } } };
    expect(repaired("odd", { a: "x" }, { tools: [broken] }).fault.message).toMatch(/schema is unusable/);
  });
});

test.each([
  ["read_file", { path: "`a.txt`:" }],
  ["write_file", { path: "null", content: '["p","q"]' }],
  ["plan", { status: "note:" }],
  ["check", { name: "check", args: ["x"] }],
  [
    "tracker__file_issue",
    { issue: { title: "1", kind: "BUG", dueDays: null }, parent: null, extra: { file_path: null } },
  ],
])("a valid call to %s is left as it is", (name, args) => {
  expect(repaired(name, args)).toEqual({ type: "call", id: "c1", name, args });
});

test("missing, repeated and reused ids become unique", () => {
  const parts = ["", "same", "same", "old"].map((id) => sent("read_file", a, id));
  const ids = repair(parts, { isUsedId: (id) => id === "old" }).map((call) => call.id);
  const fresh = expect.stringMatching(/^[a-z0-9]{9}$/);
  expect([ids, new Set(ids).size]).toEqual([[fresh, "same", fresh, fresh], 4]);
});

test("a field named __proto__ stays a field", () => {
  const call = repaired("tracker__file_issue", '{"issue":{"title":"t"},"extra":{"__proto__":{"x":1}}}');
  expect([Object.keys(call.args.extra), call.args.extra.x]).toEqual([["__proto__"], undefined]);
});

describe("for any input", () => {
  const seeded = { seed: 4, numRuns: 300 };
  const text = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.json(),
    fc.constantFrom("", "null", "```\nx\n```", "C:\\new"),
  );
  const edit = fc.record(
    { old_text: text, new_text: text, replace_all: fc.boolean() },
    { requiredKeys: ["old_text", "new_text"] },
  );
  const valid = fc.oneof(
    fc.tuple(
      fc.constant("edit_file"),
      fc.record({ path: text, edits: fc.array(edit, { minLength: 1, maxLength: 3 }) }),
    ),
    fc.tuple(fc.constant("check"), fc.record({ name: text, args: fc.array(text) }, { requiredKeys: [] })),
    fc.tuple(fc.constant("search_files"), fc.record({ query: text, regex: fc.boolean(), glob: text })),
    fc.tuple(
      fc.constant("tracker__file_issue"),
      fc.record({ issue: fc.record({ title: text, kind: text }), extra: fc.dictionary(fc.string(), fc.jsonValue()) }),
    ),
  );

  test("valid calls are never altered, and survive being encoded twice or written as text", () => {
    const property = fc.property(valid, ([name, value]) => {
      const json = JSON.stringify(value);
      const args = JSON.parse(json);
      expect(repaired(name, json)).toEqual({ type: "call", id: "c1", name, args });
      expect(repaired(name, JSON.stringify(json)).args).toEqual(args);
      const written = `<tool_call>${JSON.stringify({ name, arguments: args })}</tool_call>`;
      expect(repair([{ type: "text", text: written }]).map((call) => call.args)).toEqual([args]);
    });
    fc.assert(property, seeded);
  });

  test("no beginning of a call runs", () => {
    const property = fc.property(valid, fc.nat(), ([name, args], at) => {
      const json = JSON.stringify(args);
      expect(repaired(name, json.slice(0, 1 + (at % (json.length - 1)))).fault?.code).toBe("arguments.cut_off");
    });
    fc.assert(property, seeded);
  });

  test("a call without a fault satisfies its schema", () => {
    const key = fc.constantFrom("path", "file", "edits", "old", "new", "args", "arguments", "name", "regex", "issue");
    const junk = fc.oneof(text, fc.dictionary(key, fc.oneof(fc.jsonValue({ maxDepth: 2 }), text), { maxKeys: 3 }));
    const property = fc.property(fc.constantFrom(...tools), junk, ({ name, parameters }, given) => {
      const call = repaired(name, given);
      if (call.fault) expect(call.fault.message).toMatch(/^The call did not run/);
      else expect(validate(parameters, call.args)).toEqual([]);
    });
    fc.assert(property, { ...seeded, numRuns: 1500 });
  });
});
