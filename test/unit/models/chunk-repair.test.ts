import { expect, test } from "vitest";
import { ask, delta, endpointModel, sse } from "./mock-server.ts";

const name = "read_file";
const part = (fields, name, args) => ({ ...fields, function: { name, arguments: args } });
const [a, b] = ['{"path":"a"}', '{"path":"b"}'];

test.each([
  ["one id for both", [part({ index: 0, id: "x" }, name, a), part({ index: 1, id: "x" }, name, b)]],
  ["no ids", [part({ index: 0 }, name, a), part({ index: 1 }, name, b)]],
  ["one index for both", [part({ index: 0, id: "x" }, name, a), part({ index: 0, id: "y" }, name, b)]],
  ["neither ids nor indexes", [part({}, name, '{"path"'), part({}, undefined, ':"a"}'), part({}, name, b)]],
  [
    "parsed arguments",
    [part({ index: 0, id: 1 }, name, { path: "a" }), part({ index: 1, id: 2 }, name, { path: "b" })],
  ],
  [
    "interleaved fragments that repeat the name",
    [0, 1, 0, 1].map((index, at) => part({ index }, name, at < 2 ? '{"path":' : `"${"ab"[index]}"}`)),
  ],
])("keeps two calls apart when the server sends %s", async (_, fragments) => {
  const chunks = fragments.map((fragment) => delta({ tool_calls: [fragment] }));
  const { content } = await ask((await endpointModel(sse(...chunks, delta({}, "tool_calls")))).client);
  expect(content).toMatchObject([
    { name, arguments: { path: "a" } },
    { name, arguments: { path: "b" } },
  ]);
  expect(new Set(content.map(({ id }) => id).filter(Boolean)).size).toBe(2);
});

test("keeps arguments that are not JSON as they were written", async () => {
  const chunk = delta({ tool_calls: [part({ index: 0, id: "x" }, name, '{"path":"a",}')] }, "tool_calls");
  expect((await ask((await endpointModel(sse(chunk))).client)).content[0].rawArguments).toBe('{"path":"a",}');
});

test.each([
  ["eos", "stop"],
  ["MAX_TOKENS", "length"],
])("reads the finish reason %s as %s", async (given, stopReason) => {
  const { client } = await endpointModel(sse(delta({ content: "Hi" }, given)));
  expect((await ask(client)).stopReason).toBe(stopReason);
});
