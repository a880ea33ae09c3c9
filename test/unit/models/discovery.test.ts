import { expect, test } from "vitest";
import { discoverServers } from "../../../src/models/discovery.ts";
import { catalogueOf, json, mockServer } from "./mock-server.ts";

const listing = (...ids) => ({ data: ids.map((id) => ({ id })) });
const windows = ({ models }) => Object.fromEntries(models.map(({ ref, contextWindow }) => [ref, contextWindow]));

function ollamaRoutes() {
  const running = [{ name: "loaded:latest", context_length: 32_768 }];
  return {
    "/v1/models": listing("loaded:latest", "tuned:8b", "cold:4b", "nomic-embed-text"),
    "/api/ps": (response) => json(200, { models: running })(response),
    "/api/show": (response, { body }) =>
      json(200, {
        parameters: body.model === "tuned:8b" ? "top_k 20\nnum_ctx    16384" : "",
        model_info: { "qwen3.context_length": 262_144 },
        capabilities: ["completion", "tools"],
      })(response),
    "/api/generate": (response, { body }) => {
      running.push({ name: body.model, context_length: 8192 });
      json(200, {})(response);
    },
  };
}

test("finds each server with the window that it really gives, without loading a model", async () => {
  const ollama = await mockServer(ollamaRoutes());
  const lmstudio = await mockServer({
    "/v1/models": listing("warm", "cold"),
    "/api/v0/models": {
      data: [
        { id: "warm", max_context_length: 131_072, loaded_context_length: 12_000 },
        { id: "cold", max_context_length: 131_072 },
      ],
    },
  });
  const llamacpp = await mockServer({
    "/v1/models": { data: [{ id: "m.gguf", meta: { n_ctx_train: 65_536 } }] },
    "/props": { default_generation_settings: { n_ctx: 8192 } },
  });
  const ports = { ollama: ollama.port, lmstudio: lmstudio.port, llamacpp: llamacpp.port };
  const found = await discoverServers({ ports });
  expect(found.map(windows)).toEqual([
    { "ollama/loaded:latest": 32_768, "ollama/tuned:8b": 16_384, "ollama/cold:4b": 4096 },
    { "lmstudio/warm": 12_000, "lmstudio/cold": 4096 },
    { "llamacpp/m.gguf": 8192 },
  ]);
  expect(found[0].endpoint).toEqual({ id: "ollama", baseUrl: `${ollama.url}/v1` });
  expect(ollama.requests.filter(({ path, headers }) => path === "/api/generate" || headers.authorization)).toEqual([]);
});

test("ignores a port with some other program on it, or a server without models", async () => {
  const web = await mockServer({ "/v1/models": (response) => response.end("<html>") });
  const empty = await mockServer({ "/v1/models": { data: null } });
  expect(await discoverServers({ ports: { llamacpp: web.port, ollama: empty.port } })).toEqual([]);
});

async function windowOf(routes, id, endpoint = {}) {
  const { url, requests } = await mockServer(routes);
  const client = await catalogueOf({ endpoints: [{ id: "mine", baseUrl: `${url}/v1`, ...endpoint }] }).open(
    `mine/${id}`,
  );
  return { window: client.model.contextWindow, asked: requests.length };
}

test("has Ollama load a model that is about to be used, to learn its window", async () => {
  expect((await windowOf(ollamaRoutes(), "cold:4b")).window).toBe(8192);
});

test("takes the window from the setting, else the server, else 128k", async () => {
  const vllm = { "/v1/models": { data: [{ id: "m", max_model_len: 40_000 }] } };
  expect(await windowOf(vllm, "m", { contextWindow: 9000 })).toEqual({ window: 9000, asked: 0 });
  expect(await windowOf(vllm, "m")).toEqual({ window: 40_000, asked: 1 });
  expect((await windowOf({}, "m")).window).toBe(128_000);
});
