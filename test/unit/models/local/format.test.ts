import { normalizeContext } from "@earendil-works/pi-ai/utils/transcript";
import fc from "fast-check";
import { expect, test } from "vitest";
import { grammarSchema } from "../../../../src/models/local/call-grammar.ts";
import { TaggedReader } from "../../../../src/models/local/tagged-reader.ts";
import { historyOf } from "../../../../src/models/local/turn.ts";

/** The text, the thinking and each call's arguments that the reader finds. */
function read(chunks, hasTools = true) {
  const found = { text: "", thinking: "" };
  const reader = new TaggedReader(hasTools, ({ type, index, text }) => {
    found[index ?? type] = (found[index ?? type] ?? "") + text;
  });
  for (const chunk of chunks) reader.add(chunk);
  reader.end();
  return found;
}

test("gives back any arguments exactly, wherever the tokens break", () => {
  const tricky = fc.constantFrom("}}", "</tool_call>", "<think>", '"', "} }\n");
  const args = fc.dictionary(fc.string(), fc.oneof(tricky, fc.jsonValue({ maxDepth: 2 })), { maxKeys: 3 });
  fc.assert(
    fc.property(args, fc.integer({ min: 1, max: 9 }), fc.constantFrom(0, 4), (value, size, indent) => {
      const json = JSON.stringify({ name: "tool", arguments: value }, null, indent);
      const split = (text) => text.match(new RegExp(`[^]{1,${size}}`, "g"));
      const found = read([
        ...split("a < b<think>t</think><tool_call>"),
        ...split(`\n${json}`),
        ...split("</tool_call><"),
      ]);
      expect(JSON.stringify(JSON.parse(found[0]))).toBe(JSON.stringify(value));
      expect(found).toMatchObject({ text: "a < b<", thinking: "t" });
    }),
    { seed: 4, numRuns: 300 },
  );
});

test("leaves a tag as text inside thinking, without tools, or where the call has run ahead of the grammar", () => {
  expect(read(["<think>", "<tool_call>", "</think>"])).toEqual({ text: "", thinking: "<tool_call>" });
  expect(read(["<tool_call>", "x", "</tool_call>"], false).text).toBe("<tool_call>x</tool_call>");
  expect(read(["<tool_call", '>{"', "name"]).text).toBe('<tool_call>{"name');
});

const text = { type: "string" };

test("lets a call leave out any of its optional arguments", () => {
  const { oneOf } = grammarSchema({ type: "object", properties: { a: text, b: text, c: text }, required: ["b"] });
  expect(oneOf.map(({ properties }) => Object.keys(properties).join("")).sort()).toEqual(["ab", "abc", "b", "bc"]);
});

test("keeps the grammar small for a tool with many optional arguments", () => {
  const properties = Object.fromEntries([..."abcdefghijklmnopqrstuvwxyz"].map((name) => [name, text]));
  expect(grammarSchema({ properties, required: ["a"] })).toEqual({
    type: "object",
    properties: { a: text },
    additionalProperties: true,
  });
});

test("does not turn what the grammar's dialect lacks into null", () => {
  expect(grammarSchema({ anyOf: [{ const: "a" }, { type: "integer" }] })).toEqual({
    oneOf: [{ enum: ["a"] }, { type: "integer" }],
  });
  for (const schema of [{}, true, { $ref: "#/definitions/x" }, { allOf: [text] }]) {
    expect(grammarSchema(schema).oneOf).toContainEqual({ type: "object", additionalProperties: true });
  }
});

test("puts each result with its call, and tells the model of images that it cannot see", () => {
  const call = (id) => ({ type: "toolCall", id, name: "read_file", arguments: { path: id } });
  const result = (id) => ({ role: "toolResult", toolCallId: id, content: [{ type: "text", text: `of ${id}` }] });
  const messages = [
    { role: "user", content: [{ type: "image", data: "", mimeType: "image/png" }] },
    { role: "assistant", content: [{ type: "text", text: "Looking." }, call("a"), call("b")] },
    result("b"),
    result("a"),
    { role: "assistant", content: [call("c")] },
    result("c"),
  ];
  const made = (id, startsNewChunk) => ({ params: { path: id }, result: `of ${id}`, startsNewChunk });
  expect(historyOf(normalizeContext({ systemPrompt: "Be brief.", messages })).history).toMatchObject([
    { type: "system", text: "Be brief." },
    { type: "user", text: expect.stringContaining("cannot see") },
    { type: "model", response: ["Looking.", made("a", true), made("b", false), made("c", true)] },
  ]);
});
