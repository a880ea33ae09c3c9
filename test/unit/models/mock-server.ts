import http from "node:http";
import { text } from "node:stream/consumers";
import { normalizeContext } from "@earendil-works/pi-ai/utils/transcript";
import { onTestFinished } from "vitest";
import { ModelCatalogue } from "../../../src/models/catalogue.ts";
import { scratch } from "../../support/scratch.ts";

/** A loopback server for one test. A route is a handler or a JSON value; other paths get 404. */
export async function mockServer(routes) {
  const requests = [];
  const server = http.createServer(async (incoming, response) => {
    const body = await text(incoming);
    const path = incoming.url.split("?")[0];
    const request = { path, url: incoming.url, headers: incoming.headers, body: body && JSON.parse(body) };
    requests.push(request);
    const route = routes[path];
    if (route === undefined) response.writeHead(404).end();
    else if (typeof route === "function") route(response, request);
    else json(200, route)(response);
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  onTestFinished(close);
  const { port } = server.address();
  return { port, url: `http://127.0.0.1:${port}`, requests, close, server };
}

export const json =
  (status, body, headers = {}) =>
  (response) =>
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));

export const events = (chunks) =>
  chunks.map((chunk) => `${chunk.type ? `event: ${chunk.type}\n` : ""}data: ${JSON.stringify(chunk)}\n\n`).join("");

export const sse =
  (...chunks) =>
  (response) =>
    response.writeHead(200, { "content-type": "text/event-stream" }).end(events(chunks));

export const delta = (fields, finish_reason = null) => ({ choices: [{ index: 0, delta: fields, finish_reason }] });
export const hello = sse(delta({ content: "Hello" }, "stop"));

const readTool = {
  name: "read_file",
  description: "Read a file.",
  parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
};

export function ask(client, content = "Hi", options = {}) {
  const messages = [{ role: "user", content, timestamp: 0 }];
  return client.stream(normalizeContext({ systemPrompt: "Be brief.", tools: [readTool], messages }), options).result();
}

export function catalogueOf({ endpoints = [], env = {}, secrets = {}, sources = [], providers = {} } = {}) {
  return new ModelCatalogue({
    home: scratch().dir,
    settings: () => ({ endpoints, providers }),
    env,
    secrets: { get: async (id) => secrets[id] },
    sources,
  });
}

/** The model "m" on an endpoint that answers chat requests with `handler`. */
export async function endpointModel(handler, { env = {}, ...endpoint } = {}) {
  const server = await mockServer({ "/v1/chat/completions": handler });
  const endpoints = [{ id: "mine", baseUrl: `${server.url}/v1`, contextWindow: 32_000, ...endpoint }];
  return { ...server, client: await catalogueOf({ endpoints, env }).open("mine/m") };
}
