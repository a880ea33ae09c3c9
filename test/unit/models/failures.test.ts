import { expect, test } from "vitest";
import { ask, catalogueOf, delta, endpointModel, events, json, mockServer, sse } from "./mock-server.ts";

const failureOf = async (handler, options) => (await ask((await endpointModel(handler, options)).client)).failure;
const refuse = (status, message, headers) => json(status, { error: { message } }, headers);

test.each([
  [401, "Incorrect API key provided", "model.auth", false],
  [400, "API key not valid. Please pass a valid API key.", "model.auth", false],
  [402, "Payment required", "model.credit", false],
  [429, "You exceeded your current quota, please check your plan", "model.credit", false],
  [400, "Your credit balance is too low", "model.credit", false],
  [429, "You exceeded your current quota. Please retry in 7s", "model.rate_limited", true],
  [429, "Too many tokens, slow down", "model.rate_limited", true],
  [400, "This model's maximum context length is 8192 tokens", "model.overflow", false],
  [400, "request (9000 tokens) exceeds the available context size (8192 tokens)", "model.overflow", false],
  [413, "Request too large", "model.overflow", false],
  [404, "model 'm' not found", "model.unknown", false],
  [400, "Unsupported role", "model.rejected", false],
  [403, "Your input was flagged by moderation", "model.rejected", false],
  [404, "No endpoints found that support tool use", "model.rejected", false],
  [413, "Request too large for tokens per minute (TPM)", "model.rate_limited", false],
  [400, "You have reached your specified API usage limits", "model.credit", false],
  [408, "Timeout", "model.unavailable", true],
  [500, "Internal error", "model.unavailable", true],
  [503, "Loading model", "model.unavailable", true],
  [529, "Overloaded", "model.unavailable", true],
])("HTTP %i, %s, is %s", async (status, message, code, retryable) => {
  const { client, requests } = await endpointModel(refuse(status, message));
  const { failure } = await ask(client);
  expect(failure).toMatchObject({ code, retryable, userRetryable: true });
  expect(failure.message).toContain(message.slice(0, -1));
  expect(requests).toHaveLength(1);
});

test.each([
  [{ "retry-after": "12" }, "Slow down", 12_000],
  [{ "retry-after": "1", "retry-after-ms": "250" }, "Slow down", 250],
  [{ "retry-after": "Wed, 21 Oct 2015 07:28:00 GMT" }, "Slow down", 0],
  [{ "retry-after": "soon" }, "Slow down", undefined],
  [{}, "Please try again in 1.5s", 1500],
])("takes the wait from %o and %s", async (headers, message, ms) => {
  expect((await failureOf(refuse(429, message, headers))).retryAfterMs).toBe(ms);
});

test.each([
  ["is cut", (response) => response.write(events([delta({ content: "Ha" })]), () => response.destroy())],
  ["ends without a finish reason", sse(delta({ content: "Ha" }))],
  ["never starts", (response) => response.destroy()],
])("a stream that %s is retryable", async (_, handler) => {
  expect(await failureOf(handler)).toMatchObject({ code: "model.dropped", retryable: true });
});

test("classifies an error inside a stream that began well", async () => {
  const failure = await failureOf(
    sse(delta({ content: "Ha" }), { error: { code: 429, message: "Rate limit reached" } }),
  );
  expect(failure).toMatchObject({ code: "model.rate_limited", retryable: true });
});

test("names the address of a server that is not running", async () => {
  const { client, close, url } = await endpointModel(() => {});
  close();
  const { failure } = await ask(client);
  expect(failure).toMatchObject({ code: "model.unreachable", message: expect.stringContaining(url) });
});

test("does not follow a redirect with the key", async () => {
  const { client, requests } = await endpointModel(json(307, {}, { location: "/elsewhere" }));
  expect((await ask(client)).failure).toMatchObject({ code: "model.bad_endpoint", retryable: false });
  expect(requests).toHaveLength(1);
});

test("gives a proxy's page by its title, and an echoed key not at all", async () => {
  const page = (response) => response.writeHead(502).end(`<html><title>Bad Gateway</title>${"<p>x".repeat(999)}`);
  expect((await failureOf(page)).message).toContain('(HTTP 502: a web page titled "Bad Gateway")');
  const { message } = await failureOf(refuse(401, "Bad key sk-very-secret"), {
    env: { DRYDOCK_API_KEY: "sk-very-secret" },
  });
  expect(message).toContain("Bad key [key removed]");
});

test("gives the upstream provider's own words, which OpenRouter nests", async () => {
  const error = { message: "Provider returned error", metadata: { raw: '{"message":"Too many images"}' } };
  expect((await failureOf(json(400, { error }))).message).toContain("Too many images");
});

const endless = (status, piece) => (response) => {
  const pump = () => {
    while (!response.destroyed && response.write(piece));
  };
  response.writeHead(status).on("drain", pump);
  pump();
};

test.each([
  ["text", endless(200, events([delta({ content: "and so on ".repeat(2000) })]))],
  ["calls", endless(200, events([delta({ tool_calls: [{ function: { name: "finish", arguments: "{}" } }] })]))],
  ["one line", endless(200, "data".repeat(20_000))],
  ["an error page", endless(500, "error\n".repeat(20_000))],
])("gives up an endless reply of %s, and keeps nothing of it", async (_, handler) => {
  const { client } = await endpointModel(handler, { contextWindow: 8192 });
  expect(await ask(client)).toMatchObject({ content: [], failure: { code: "model.endless", retryable: false } });
});

test("gives up an endless line from a hosted provider", async () => {
  const { url } = await mockServer({ "/v1/chat/completions": endless(200, "data".repeat(20_000)) });
  const catalogue = catalogueOf({ secrets: { groq: "key" }, providers: { groq: { baseUrl: `${url}/v1` } } });
  expect((await ask(await catalogue.open("groq/any"))).failure.code).toBe("model.endless");
});
