import fc from "fast-check";
import { expect, test } from "vitest";
import { callResults, engineWith } from "../../support/engine.ts";
import { picture } from "../../support/media.ts";
import { calls, commit, finish, read, toolResults } from "../../support/scripted-model.ts";
import { ask, catalogueOf, delta, endpointModel, hello, json, mockServer, sse } from "./mock-server.ts";

const hasImage = (request) => JSON.stringify(request.messages).includes("image_url");
const noticesOf = (chat) => chat.events.filter(({ type }) => type === "notice").map(({ text }) => text);

test.each([
  [{ status: 503, message: "The vision model is loading", headers: { "retry-after": "0" } }, true, []],
  [{ status: 400, message: "Image input is not allowed" }, false, [expect.stringMatching(/refused an image/)]],
])("only a lasting refusal turns images off: %o", async (refusal, stillSent, notices) => {
  const files = { "a.png": picture(8, 8).get_bytes() };
  const { run, model, chat } = await engineWith({ files, script: [calls(read("a.png")), refusal] });
  expect(await run()).toMatchObject({ status: "completed" });
  expect(model.requests.map(hasImage)).toEqual([false, true, stillSent]);
  expect(noticesOf(chat)).toEqual(notices);
});

test("a schema that the provider refuses is given as text, and the user hears which", async () => {
  const declared = ({ tools }) => tools.find((tool) => tool.function.name === "odd")?.function;
  const script = (request) => {
    if (!declared(request)) return calls(["load_tools", { names: ["odd"] }]);
    const refused = declared(request).parameters.properties.$filter;
    return refused ? { status: 400, message: `tools.${request.tools.length - 1}.input_schema: bad key` } : undefined;
  };
  const { run, engine, model, chat } = await engineWith({ script });
  const parameters = { type: "object", properties: { $filter: { type: "string" } } };
  const odd = { name: "odd", description: "Odd.", loadable: "odd", effect: "read", parameters };
  engine.addProvider({ source: "server", tools: async () => [odd] });
  expect(await run()).toMatchObject({ status: "completed" });
  expect(declared(model.requests.at(-1)).description).toContain("$filter");
  expect(noticesOf(chat)).toEqual([expect.stringContaining("refused the schema of odd")]);
});

test("thinking in tags is told from the answer, however the stream is cut", async () => {
  const written = "<think>\nPerhaps five? No.\n</think>\n\nIt is <think> four.";
  let pieces = [];
  const { client } = await endpointModel((response) =>
    sse(...pieces.map((content) => delta({ content })), delta({}, "stop"))(response),
  );
  const property = fc.asyncProperty(fc.uniqueArray(fc.nat(written.length)), async (cuts) => {
    const ends = [0, ...cuts.sort((a, b) => a - b), written.length];
    pieces = ends.slice(1).map((end, index) => written.slice(ends[index], end));
    const stream = client.stream({ messages: [{ role: "user", content: "2+2?", timestamp: 0 }] }, {});
    let shown = "";
    for await (const event of stream) if (event.type === "text_delta") shown += event.delta;
    expect(shown).toBe("It is <think> four.");
    expect((await stream.result()).content).toMatchObject([{ thinking: "Perhaps five? No." }, { text: shown }]);
  });
  await fc.assert(property, { seed: 20, numRuns: 40 });
});

test("a call inside unfinished thinking does not run", async () => {
  const text = '<think>Perhaps this.\n<tool_call>{"name":"read_file","arguments":{"path":"a"}}</tool_call>';
  const { run, chat } = await engineWith({ script: [{ text }] });
  await run();
  expect(callResults(chat)).toEqual([]);
});

test("the reply's limit follows the server's last count", async () => {
  const usage = { prompt_tokens: 20_000, completion_tokens: 0 };
  const { run, model } = await engineWith({
    files: { a: "a" },
    contextWindow: 32_000,
    script: [{ ...calls(read("a")), usage }],
  });
  await run();
  expect(model.requests.map(({ max_tokens }) => Math.round(max_tokens / 1000))).toEqual([16, 12]);
});

test("a window that was overstated is taken from the server's refusal", async () => {
  const message = "This model's maximum context length is 8192 tokens. However, you requested 16000 output tokens";
  const { client } = await endpointModel((response, { body }) =>
    (body.max_tokens ? json(400, { message }) : hello)(response),
  );
  expect((await ask(client)).failure).toMatchObject({ retryable: true, retryAfterMs: 0 });
  expect((await ask(client)).failure).toBeUndefined();
  expect(client.model.contextWindow).toBe(8192);
});

test("a Japanese file is read in whole parts that fit the window", async () => {
  const line = "在庫の数は毎晩集計され、翌朝に担当者へ通知されます。\n";
  const script = [calls(read("a.md"), ["search_files", { query: "在庫", limit: 1500 }])];
  const { run, model } = await engineWith({ files: { "a.md": line.repeat(1500) }, contextWindow: 20_000, script });
  await run();
  const [part, found] = toolResults(model.requests[1]);
  expect(part).toMatch(new RegExp(`^(${line})+\\[Lines 1-\\d+.* Read on`));
  expect(found).toContain("characters are left out");
  expect(found).not.toContain("\ufffd");
  expect((part + found).length).toBeLessThan(20_000 / 2);
});

test("Claude behind a gateway gets cache marks", async () => {
  const { url, requests } = await mockServer({ "/v1/chat/completions": hello });
  const endpoints = [{ id: "team", baseUrl: `${url}/v1`, contextWindow: 200_000 }];
  await ask(await catalogueOf({ endpoints }).open("team/claude-sonnet"));
  expect(requests[0].body.messages.map(({ content }) => content[0].cache_control.type)).toEqual([
    "ephemeral",
    "ephemeral",
  ]);
});

test.each([
  [{ remote_host: "cloud" }, 262_144, {}],
  [{ parameters: "num_ctx 500000\ntop_p 0.5" }, 262_144, { temperature: 0.8, top_p: 0.5 }],
])(
  "Ollama's model with %o gets its window and sampling, and is told not to think",
  async (fields, window, sampling) => {
    const { url, requests } = await mockServer({
      "/api/ps": { models: [] },
      "/api/show": { ...fields, model_info: { "moe.context_length": 262_144 }, capabilities: ["tools", "thinking"] },
      "/v1/chat/completions": hello,
    });
    const client = await catalogueOf({ endpoints: [{ id: "ollama", baseUrl: `${url}/v1` }] }).open("ollama/m");
    await ask(client);
    const { temperature, top_p, reasoning_effort } = requests.at(-1).body;
    expect([client.model.contextWindow, { temperature, top_p }, reasoning_effort]).toEqual([window, sampling, "none"]);
  },
);

test("llama.cpp's router is asked for the window of the model by name", async () => {
  const { url } = await mockServer({
    "/props": (response, { url }) =>
      json(200, { default_generation_settings: { n_ctx: url.endsWith("=m") ? 8192 : 0 } })(response),
  });
  const client = await catalogueOf({ endpoints: [{ id: "mine", baseUrl: `${url}/v1` }] }).open("mine/m");
  expect(client.model.contextWindow).toBe(8192);
});

const PATCH = "*** Begin Patch\n*** Update File: a.txt\n-one\n+two\n*** End Patch";

test.each([
  ["code", { input: PATCH }, "two\r\n"],
  ["code", { patch: PATCH }, "two\r\n"],
  ["code", PATCH, "two\r\n"],
  ["lean", { input: PATCH }, "two\r\n"],
  ["careful", { input: PATCH }, "one\r\n"],
])("apply_patch is understood from any model, wherever edit_file is allowed: %s, %j", async (profile, args, after) => {
  const files = { "a.txt": "one\r\n", ".drydock/profiles/careful.md": "---\ntools:\n  deny: [edit_file]\n---\n" };
  const { run, disk } = await engineWith({ files, script: [calls(["apply_patch", args]), calls(commit, finish)] });
  await run("Change it.", { profile });
  expect(disk.read("a.txt")).toBe(after);
});
