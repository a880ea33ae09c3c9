import { expect, test } from "vitest";
import { engineWith } from "../../support/engine.ts";
import { anthropic, bedrock } from "../../support/providers/claude.ts";
import { gemini } from "../../support/providers/gemini.ts";
import { openai } from "../../support/providers/openai.ts";
import { KEY, standIn } from "../../support/providers/stand-in.ts";
import { EDITOR_MODELS, editorStandIn, LanguageModelError } from "../../support/providers/vscode-lm.ts";
import { calls, read } from "../../support/scripted-model.ts";
import { ask, catalogueOf, json, mockServer } from "./mock-server.ts";

async function chatOn(protocol, script, { model = protocol.models[0], ...options } = {}) {
  const provider = await standIn(protocol, script);
  const rig = await engineWith({ files: { "a.txt": "one\n" }, env: provider.env, ...options });
  return { ...provider, ...rig, say: (more) => rig.run("Look.", { model, ...more }) };
}

test.each([
  ["/v1/messages", anthropic],
  ["/v1/responses", openai],
  ["/v1beta/models/gemini-3.1-pro-preview:streamGenerateContent", gemini],
])("%s: a rate limit gives the wait that it asks for, and a reply its price", async (route, protocol) => {
  const { url } = await mockServer({ [route]: json(429, { error: { message: "Slow" } }, { "retry-after": "7" }) });
  const replyOf = async ({ env }) => ask(await catalogueOf({ env }).open(protocol.models[0]));
  expect((await replyOf(protocol.reach(url))).failure).toMatchObject({
    code: "model.rate_limited",
    retryAfterMs: 7000,
  });
  expect((await replyOf(await standIn(protocol, []))).reported.cost).toBeGreaterThan(0);
});

test("a refusal is not sent again, whatever its explanation", async () => {
  const stop = { stop_reason: "refusal", stop_details: { type: "refusal", explanation: "Not today." } };
  const { say, requests } = await chatOn(anthropic, [{ text: "No.", stop }]);
  expect((await say()).failure.code).toBe("model.rejected");
  expect(requests).toHaveLength(1);
});

test("off is the lowest effort on a model that always thinks", async () => {
  const { say, requests } = await chatOn(anthropic, []);
  await say({ thinking: "off" });
  expect(requests[0].items.at(-1).output_config).toEqual({ effort: "low" });
});

test("thinking that a change of the prompt has made stale is left out, where the provider refuses it", async () => {
  const gateway = {
    ...bedrock,
    check: (request, memory) =>
      bedrock.check({ ...request, body: { ...request.body, additionalModelRequestFields: {} } }, memory),
  };
  const { say, disk, refusals } = await chatOn(gateway, [calls(read("a.txt")), { text: "One." }, calls(read("a.txt"))]);
  await say();
  disk.write("AGENTS.md", "Be kind.\n");
  expect(await say()).toMatchObject({ status: "completed" });
  expect(refusals).toEqual([expect.stringContaining("bound to a different conversation")]);
});

test("tuples and a choice at the root are declared in a form that Claude takes", async () => {
  const { say, engine, requests, refusals } = await chatOn(anthropic, [calls(["load_tools", { names: ["plot"] }])]);
  const point = { type: "array", items: [{ type: "number" }, { type: "number" }] };
  const parameters = { anyOf: [{ properties: { point } }, { properties: { name: { type: "string" } } }] };
  const plot = { name: "plot", description: "Plot.", loadable: "plot", effect: "read", parameters };
  engine.addProvider({ source: "maps", tools: async () => [plot] });
  expect(await say()).toMatchObject({ status: "completed" });
  expect(refusals).toEqual([]);
  expect(JSON.stringify(requests[1].items)).toMatch(/"point":.*"prefixItems".*"name":\{"type":"string"/);
});

test("a model that the catalogue lacks is sent by its name, with the user's headers", async () => {
  const settings = { providers: { anthropic: { headers: { "X-Gateway": "token {key}" } } } };
  const { say, requests } = await chatOn(anthropic, [], { model: "anthropic/claude-opus-9", settings });
  expect(await say()).toMatchObject({ status: "completed" });
  expect(requests[0].request).toMatchObject({
    body: { model: "claude-opus-9" },
    headers: { "x-gateway": `token ${KEY}` },
  });
});

test("Azure is reached at its resource's address, under the deployment's name", async () => {
  const { url, requests } = await mockServer({});
  const azure = { baseUrl: `${url}/openai/v1`, options: { deployments: "gpt-5.5=ours" } };
  await ask(await catalogueOf({ secrets: { azure: KEY }, providers: { azure } }).open("azure/gpt-5.5"));
  expect(requests[0]).toMatchObject({
    path: "/openai/v1/responses",
    body: { model: "ours" },
    headers: { "api-key": KEY },
  });
  await expect(catalogueOf({ secrets: { azure: KEY } }).open("azure/gpt-5.5")).rejects.toThrow(/resource's address/);
});

test("Vertex answers with a key", async () => {
  const { url, requests } = await standIn({ ...gemini, path: /publishers\/google\/models/ }, [{ text: "Hello." }]);
  const catalogue = catalogueOf({
    secrets: { "google-vertex": KEY },
    providers: { "google-vertex": { baseUrl: url } },
  });
  const reply = await ask(await catalogue.open("google-vertex/gemini-3.8-flash"));
  expect([reply.content.at(-1).text, requests[0].names]).toEqual(["Hello.", ["read_file"]]);
});

const copilotError = (message, code) => Object.assign(new LanguageModelError(message), { code });

test.each([
  [new Error("Response too long."), { stopReason: "length", content: [{ text: "Half" }] }],
  [new Error("Response contained no choices."), { failure: { retryable: true } }],
  [new Error("Invalid JSON for tool call"), { failure: { retryable: true } }],
  [new Error("Message exceeds token limit."), { failure: { code: "model.overflow" } }],
  [copilotError("You have reached your monthly chat messages quota."), { failure: { code: "model.credit" } }],
  [copilotError("The extension is blocked", "Blocked"), { failure: { code: "model.rate_limited", retryable: true } }],
])("Copilot's %s", async (error, outcome) => {
  const { source } = editorStandIn([{ text: "Half", error }]);
  expect(await ask(await catalogueOf({ sources: [source] }).open(EDITOR_MODELS[0]))).toMatchObject(outcome);
});
