import { setImmediate as tick } from "node:timers/promises";
import { expect, test } from "vitest";
import { ask, delta, endpointModel, events, hello, sse } from "./mock-server.ts";

const user = (content) => ({ role: "user", content, timestamp: 0 });
const result = (toolCallId, ...content) => ({ role: "toolResult", toolCallId, content });
const words = (text) => ({ type: "text", text });
const image = { type: "image", data: "AAAA", mimeType: "image/png" };
const call = (id) => ({ type: "toolCall", id, name: "read_file", arguments: { path: "a" } });
const send = (client, messages) => client.stream({ messages }, {}).result();

test("reads events split at any byte, with CRLF, comments and no blank lines", async () => {
  const lines = [
    ": ping",
    ...[delta({ content: "é🙂\u2028" }), delta({ content: "!" }, "stop")].map((c) => `data:${JSON.stringify(c)}`),
  ];
  const { client } = await endpointModel(async (response) => {
    for (const byte of Buffer.from(lines.join("\r\n"))) await tick(response.write(Buffer.of(byte)));
    response.end();
  });
  expect(await ask(client)).toMatchObject({ stopReason: "stop", content: [{ text: "é🙂\u2028!" }] });
});

test("ends at [DONE], though the server names no reason and keeps the response open", async () => {
  const { client } = await endpointModel((response) =>
    response.write(`${events([delta({ content: "Hi" })])}data: [DONE]\n\n`),
  );
  expect((await ask(client)).stopReason).toBe("stop");
});

test.each([
  ["a garbled event", `data: {"choices":[{"del\n\n${events([delta({}, "stop")])}`, "model.dropped"],
  ["an empty body", "", "model.dropped"],
  ["a filtered reply", events([delta({}, "content_filter")]), "model.rejected"],
  [
    "llama.cpp's error line",
    'error: {"code":400,"message":"exceeds the available context size"}\n\n',
    "model.overflow",
  ],
])("fails on %s", async (_, body, code) => {
  expect((await ask((await endpointModel((response) => response.end(body))).client)).failure.code).toBe(code);
});

test("takes the cost from a server that gives it", async () => {
  const usage = { prompt_tokens: 5, completion_tokens: 1, cost: 0.25 };
  const { client } = await endpointModel(sse({ ...delta({ content: "Hi" }, "stop"), usage }));
  expect((await ask(client)).reported.cost).toBe(0.25);
});

test.each([
  [{ reasoning_content: "Hmm" }],
  [{ reasoning: "Hmm" }],
  [{ reasoning_details: [{ type: "reasoning.encrypted", data: "sealed" }] }],
])("gives %o and a call's signature back to the model that wrote them, and to no other", async (thought) => {
  const extra_content = { google: { thought_signature: "signed" } };
  const made = { id: "c1", type: "function", function: { name: "read_file", arguments: "{}" } };
  const { client, requests } = await endpointModel(
    sse(delta(thought), delta({ tool_calls: [{ ...made, extra_content }] }, "tool_calls")),
  );
  const reply = await ask(client);
  for (const earlier of [reply, { ...reply, model: "other" }])
    await send(client, [user("Hi"), earlier, result("c1", words("x"))]);
  expect(requests.slice(1).map(({ body }) => body.messages[1])).toEqual([
    { role: "assistant", content: "", ...thought, tool_calls: [{ ...made, extra_content }] },
    { role: "assistant", content: "", tool_calls: [made] },
  ]);
});

test("puts the images of results after all of the round's results", async () => {
  const { client, requests } = await endpointModel(hello);
  const calls = { role: "assistant", content: [call("a"), call("b")] };
  await send(client, [user([words("See"), image]), calls, result("a", words("A"), image), result("b", words("B"))]);
  const shown = { image_url: { url: "data:image/png;base64,AAAA" } };
  expect(requests[0].body.messages).toMatchObject([
    { role: "user", content: [{ text: "See" }, shown] },
    { role: "assistant" },
    { role: "tool", tool_call_id: "a", content: "A" },
    { role: "tool", tool_call_id: "b", content: "B" },
    { role: "assistant" },
    { role: "user", content: [{ type: "text" }, shown] },
  ]);
});

test("sends another provider's long call id and half an emoji in a form that servers accept", async () => {
  const { client, requests } = await endpointModel(hello);
  const id = `call_1|${"f".repeat(400)}`;
  await send(client, [user("cut \ud83d"), { role: "assistant", content: [call(id)] }, result(id, words("A"))]);
  const [asked, answered, given] = requests[0].body.messages;
  expect([asked.content, given.tool_call_id]).toEqual(["cut \ufffd", answered.tool_calls[0].id]);
  expect(given.tool_call_id).toMatch(/^\w{9}$/);
});

test("sends a result's new content once its call has ended", async () => {
  const { client, requests } = await endpointModel(hello);
  const messages = [user("Hi"), { role: "assistant", content: [call("a")] }, result("a", words("Unknown"))];
  await send(client, messages);
  messages[2].content = [words("Known")];
  await send(client, messages);
  expect(requests.map(({ body }) => body.messages[2].content)).toEqual(["Unknown", "Known"]);
});

test("opens a new connection when the server has just closed the idle one", async () => {
  let count = 0;
  const { client } = await endpointModel((response) => (++count === 2 ? response.destroy() : hello(response)));
  await ask(client);
  await tick();
  expect([(await ask(client)).stopReason, count]).toEqual(["stop", 3]);
});
