import { expect, test } from "vitest";
import { Connections } from "../../../src/models/connections.ts";
import { BLANK_FORM } from "../../../src/protocol/connections.ts";
import { anthropic } from "../../support/providers/claude.ts";
import { KEY, standIn } from "../../support/providers/stand-in.ts";
import { scratch } from "../../support/scratch.ts";
import { hello, json, mockServer } from "./mock-server.ts";

function connectionsWith(settings = {}, secrets = {}) {
  const connections = new Connections({
    home: scratch().dir,
    env: {},
    settings: () => settings,
    secrets: { get: async (id) => secrets[id], set: async (id, value) => Object.assign(secrets, { [id]: value }) },
    written: (name) => settings[name],
    write: async (name, value) => Object.assign(settings, { [name]: value }),
  });
  return {
    connections,
    settings,
    secrets,
    save: (form, options) => connections.save({ ...BLANK_FORM, ...form }, options),
  };
}

const server = () =>
  mockServer({
    "/v1/models": { data: [{ id: "m", max_model_len: 32_000 }] },
    "/v1/chat/completions": (response, { headers }) =>
      (Object.values(headers).some((value) => value.includes(KEY)) ? hello : json(401, { error: "No" }))(response),
  });

test("a server is stored only once it has answered, with its headers and sampling", async () => {
  const [{ url, requests }, { save, settings, secrets }] = [await server(), connectionsWith()];
  const form = { name: "team", baseUrl: url, headers: "Api-Key: {key}", sampling: "top_k: 20" };
  expect((await save({ ...form, key: "wrong-key-1234" })).problem).toMatch(/did not accept the API key \(.*\)\.$/);
  expect([settings, secrets]).toEqual([{}, {}]);
  expect(await save({ ...form, key: ` ${KEY}\n` })).toEqual({ id: "team", model: "m", models: ["m"] });
  expect(requests.at(-1)).toMatchObject({ headers: { "api-key": KEY }, body: { top_k: 20 } });
  const endpoint = { id: "team", baseUrl: `${url}/v1`, headers: { "Api-Key": "{key}" }, sampling: { top_k: 20 } };
  expect([settings, secrets]).toEqual([{ endpoints: [endpoint] }, { team: KEY }]);
});

test("a corrected address keeps the key only on the same host, and other entries stay as they were written", async () => {
  const { url, requests } = await server();
  const broken = { id: 7 };
  const start = (baseUrl) => connectionsWith({ endpoints: [{ id: "team", baseUrl }, broken] }, { team: KEY });
  expect((await start("http://other.invalid/v1").save({ id: "team", baseUrl: url })).problem).toBeDefined();
  expect(JSON.stringify(requests)).not.toContain(KEY);

  const { save, connections, settings, secrets } = start(`${url}/v2`);
  await save({ id: "team", baseUrl: url });
  expect(settings.endpoints).toEqual([{ id: "team", baseUrl: `${url}/v1` }, broken]);
  await connections.remove("team");
  expect([settings.endpoints, secrets]).toEqual([[broken], {}]);
});

test("a provider is tested with a model that the catalogue lacks, which is then listed", async () => {
  const [{ url }, { save, connections }] = [await standIn(anthropic, []), connectionsWith()];
  expect(await save({ id: "anthropic", baseUrl: url, key: KEY, model: "claude-opus-9" })).not.toHaveProperty("problem");
  const [entry] = await connections.list();
  expect(entry).toMatchObject({ access: "key", saved: true, form: { id: "anthropic", key: "" } });
  expect(entry.models).toEqual(expect.arrayContaining(["claude-opus-9", "claude-opus-5-5"]));
});

test("a new server takes neither a provider's name nor its key", async () => {
  const { save, secrets } = connectionsWith({}, { openai: KEY });
  expect((await save({ name: "openai", baseUrl: (await server()).url }, { insist: true })).id).toBe("openai-2");
  expect(secrets).toEqual({ openai: KEY });
});

test.each([
  [{ baseUrl: "localhost:8000" }, /address in full/],
  [{ baseUrl: "http://me:secret@host.invalid/v1" }, /without a password/],
  [{ key: "two words" }, /space or a stray character/],
  [{ headers: "X-Team: a\nnonsense" }, /header line 2/],
  [{ sampling: "temperature: warm" }, /sampling line 1/],
  [{ contextWindow: "32k" }, /whole number/],
  [{ name: "a/b" }, /only letters/],
])("%o is a mistake that insisting does not save", async (fields, message) => {
  const { save, settings } = connectionsWith();
  await expect(save({ baseUrl: "http://host.invalid/v1", ...fields }, { insist: true })).rejects.toThrow(message);
  expect(settings).toEqual({});
});

test("an Ollama model that has no tools passes without one", async () => {
  const { url } = await mockServer({
    "/api/ps": { models: [] },
    "/api/show": { capabilities: ["completion"] },
    "/v1/chat/completions": (response, { body }) =>
      (body.tools ? json(400, { error: "m does not support tools" }) : hello)(response),
  });
  expect(await connectionsWith().save({ name: "ollama", baseUrl: url, model: "m" })).toMatchObject({ id: "ollama" });
});
