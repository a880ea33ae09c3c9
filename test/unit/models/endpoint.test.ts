import { expect, onTestFinished, test, vi } from "vitest";
import { unknownUsage } from "../../../src/protocol/usage.ts";
import { ask, catalogueOf, delta, endpointModel, events, hello, json, mockServer, sse } from "./mock-server.ts";

const text = (reply) => reply.content.map((block) => block.text).join("");

test("sends only what every local server accepts", async () => {
  const { client, requests } = await endpointModel(hello);
  expect(text(await ask(client))).toBe("Hello");
  const { body, headers } = requests[0];
  expect(Object.keys(body).sort()).toEqual(["max_tokens", "messages", "model", "stream", "stream_options", "tools"]);
  expect(body.messages[0]).toEqual({ role: "system", content: "Be brief." });
  expect(body.tools[0].function).not.toHaveProperty("strict");
  expect(headers).toMatchObject({ "user-agent": "Drydock" });
});

test.each(["/v1/", "/v1//", "/v1/chat/completions"])(
  "accepts a base URL ending in %s, and any model id",
  async (end) => {
    const { url, requests } = await mockServer({ "/v1/chat/completions": hello });
    const catalogue = catalogueOf({ endpoints: [{ id: "mine", baseUrl: url + end }] });
    expect(text(await ask(await catalogue.open("mine/hf.co/org/model:Q4_0")))).toBe("Hello");
    expect(requests.at(-1).body.model).toBe("hf.co/org/model:Q4_0");
  },
);

test("keeps a query at the end of the address", async () => {
  const { url, requests } = await mockServer({ "/v1/chat/completions": hello });
  await ask(await catalogueOf({ endpoints: [{ id: "mine", baseUrl: `${url}/v1?api-version=1` }] }).open("mine/m"));
  expect(requests.at(-1).url).toBe("/v1/chat/completions?api-version=1");
});

test.each([
  ["a 404", {}],
  ["LM Studio's 200", { "/chat/completions": { error: "Unexpected endpoint or method. (POST /chat/completions)" } }],
  ["a web page", { "/chat/completions": (r) => r.writeHead(200, { "content-type": "text/html" }).end("<html>") }],
])("names a missing /v1 on %s", async (_, routes) => {
  const { url } = await mockServer(routes);
  const { failure } = await ask(await catalogueOf({ endpoints: [{ id: "mine", baseUrl: url }] }).open("mine/m"));
  expect(failure.retryable).toBe(false);
  expect(failure.message).toContain(`try ${url}/v1`);
});

test("never sends a provider's credentials to an endpoint", async () => {
  const env = { OPENAI_API_KEY: "sk-private", OPENAI_ORG_ID: "org-private", OPENAI_CUSTOM_HEADERS: "X-Key: private" };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { client, requests } = await endpointModel(hello, { env });
  await ask(client, "Hi", { apiKey: "sk-private" });
  expect(requests[0].headers.authorization).toBeUndefined();
  expect(JSON.stringify(requests)).not.toContain("private");
});

test("leaves a small window room to reply", async () => {
  const { client, requests } = await endpointModel(hello, { contextWindow: 4096 });
  await ask(client);
  await ask(client, "word ".repeat(2000));
  expect(requests[0].body.max_tokens).toBe(2048);
  expect(requests[1].body.max_tokens).toBeGreaterThan(600);
  expect(requests[1].body.max_tokens).toBeLessThan(4096 - 2500);
});

test.each([
  ["max_tokens", "max_tokens must be at most 8192"],
  ["stream_options", "Unrecognized request argument: stream_options"],
  ["reasoning_effort", '"m" does not support thinking'],
  ["image_url", "image input is not supported"],
])("retries without %s once the server rejects it", async (part, message) => {
  const { client } = await endpointModel((response, { body }) =>
    (JSON.stringify(body).includes(part) ? json(400, { error: { message } }) : hello)(response),
  );
  const send = () => ask(client, [{ type: "image", data: "AAAA", mimeType: "image/png" }], { reasoning: "high" });
  expect((await send()).failure).toMatchObject({ retryable: true, retryAfterMs: 0 });
  expect(text(await send())).toBe("Hello");
});

test("shows reasoning_content as thinking", async () => {
  const { client } = await endpointModel(sse(delta({ reasoning_content: "Hmm" }), delta({ content: "Yes" }, "stop")));
  expect((await ask(client)).content).toMatchObject([{ thinking: "Hmm" }, { text: "Yes" }]);
});

test("takes a reply from a server that does not stream", async () => {
  const message = { content: "Whole", tool_calls: [{ id: "a", function: { name: "read_file", arguments: "{}" } }] };
  const { client } = await endpointModel(json(200, { choices: [{ message, finish_reason: "tool_calls" }] }));
  expect((await ask(client)).content).toMatchObject([{ text: "Whole" }, { id: "a", name: "read_file" }]);
});

test("keeps one connection for all rounds", async () => {
  const { client, server } = await endpointModel((response) =>
    response.end(`${events([delta({ content: "Hi" }, "stop")])}data: [DONE]\n\n`),
  );
  let connections = 0;
  server.on("connection", () => connections++);
  for (let round = 0; round < 3; round++) {
    await ask(client);
    await new Promise(setImmediate);
  }
  expect(connections).toBe(1);
});

test("reports usage that was not given as unknown, and never prices an endpoint", async () => {
  expect((await ask((await endpointModel(hello)).client)).reported).toEqual(unknownUsage);
  const usage = { prompt_tokens: 100, completion_tokens: 7, prompt_tokens_details: { cached_tokens: 60 } };
  const { client } = await endpointModel(sse(delta({ content: "Hi" }, "stop"), { choices: [], usage }));
  expect((await ask(client)).reported).toEqual({ input: 40, output: 7, cacheRead: 60, cacheWrite: 0, cost: null });
});

test("Stop keeps the text and usage so far, and hangs up", async () => {
  const hungUp = Promise.withResolvers();
  const { client } = await endpointModel((response) => {
    response.on("close", hungUp.resolve);
    response.write(events([{ ...delta({ content: "Half" }), usage: { prompt_tokens: 50 } }]));
  });
  const stop = new AbortController();
  const onProviderStreamEvent = () => void setImmediate(() => stop.abort());
  const reply = await ask(client, "Hi", { signal: stop.signal, onProviderStreamEvent });
  expect(reply).toMatchObject({ stopReason: "aborted", reported: { input: 50, output: null } });
  expect([text(reply), reply.failure]).toEqual(["Half", undefined]);
  await hungUp.promise;
});

test("waits more than ten minutes for the first byte", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const { client } = await endpointModel((response) => {
    vi.advanceTimersByTime(11 * 60_000);
    hello(response);
  });
  expect(text(await ask(client))).toBe("Hello");
});
