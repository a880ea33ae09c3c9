import { builtinModels } from "@earendil-works/pi-ai/providers/all";
import { expect, test } from "vitest";
import { PROVIDER_KEYS, withoutKeys } from "../../../src/models/keys.ts";
import { ask, catalogueOf, endpointModel, hello, json, mockServer } from "./mock-server.ts";

test.each([
  ["gpt", "model.unknown", /Write it as provider\/id/],
  ["nowhere/m", "model.unknown", /no provider or endpoint "nowhere"/],
  ["anthropic/claude-sonet", "model.unknown", /such as claude-/],
  ["anthropic/claude-haiku-4-5", "model.no_key", /ANTHROPIC_API_KEY/],
])("explains why %s cannot be opened", async (ref, code, message) => {
  await expect(catalogueOf().open(ref)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
});

test.each([
  [{ id: "openai", baseUrl: "http://unused.invalid/v1" }, /name of a provider/],
  [{ id: "mine", baseUrl: "unused.invalid:11434" }, /Write it in full/],
  [{ id: "mine", baseUrl: "http://me:pass@unused.invalid/v1" }, /password in its base URL/],
])("refuses the endpoint %o", async (endpoint, message) => {
  await expect(catalogueOf({ endpoints: [endpoint] }).open(`${endpoint.id}/m`)).rejects.toThrow(message);
});

test("does not take a subscription token for a key", async () => {
  const catalogue = catalogueOf({ secrets: { anthropic: "sk-ant-oat01-token" } });
  await expect(catalogue.open("anthropic/claude-haiku-4-5")).rejects.toThrow(/subscription token/);
});

test("lists what can be used now, and one failing endpoint hides nothing", async () => {
  const good = await mockServer({ "/v1/models": { data: [{ id: "m" }] } });
  const locked = await mockServer({ "/v1/models": json(401, {}) });
  const endpoints = Object.entries({ good, locked }).map(([id, { url }]) => ({ id, baseUrl: `${url}/v1` }));
  const { models, problems } = await catalogueOf({ endpoints, secrets: { anthropic: "sk-ant-key" } }).list();
  expect([...new Set(models.map(({ provider }) => provider))]).toEqual(["good", "anthropic"]);
  expect(problems).toEqual([expect.stringContaining("wants a valid API key")]);
});

test("sends DRYDOCK_API_KEY to an endpoint, and keeps every key from commands", async () => {
  const env = { DRYDOCK_API_KEY: "team-key-123", Openai_Api_Key: "x", PATH: "/bin" };
  const { client, requests } = await endpointModel(hello, { env });
  await ask(client);
  expect(requests[0].headers.authorization).toBe("Bearer team-key-123");
  expect(withoutKeys(env)).toEqual({ PATH: "/bin" });
});

test("knows every variable from which pi takes a key", async () => {
  const unknown = [];
  for (const { id } of builtinModels().getProviders()) {
    const env = async (name) => {
      if (/(KEY|TOKEN)$/.test(name) && !PROVIDER_KEYS.get(id)?.includes(name)) unknown.push(`${id}: ${name}`);
    };
    await builtinModels({ authContext: { env, fileExists: async () => false } }).getAuth(id);
  }
  expect(unknown).toEqual([]);
});
