import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { onTestFinished } from "vitest";
import { installDir } from "../../../../support/scratch.ts";

const node = (file, ...args) => ({ command: process.execPath, args: [path.join(installDir, file), ...args] });

export const small = (...args) => node("test/fixtures/mcp/small-server.mjs", ...args);
export const everything = node("node_modules/@modelcontextprotocol/server-everything/dist/index.js", "stdio");
export const current = node("test/fixtures/mcp/current-server.mjs", "stdio");
export const mcpJson = (mcpServers) => ({ ".mcp.json": JSON.stringify({ mcpServers }) });

/** All that a chat has stored. */
export const storedText = ({ dir }) =>
  fs
    .readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => fs.readFileSync(path.join(entry.parentPath, entry.name), "utf8"))
    .join("\n");

/** The reference server over streamable HTTP. Its own launcher listens on every interface, and this on loopback only. */
export async function everythingOverHttp(token) {
  const sessions = new Map();
  const server = http.createServer(async (request, response) => {
    if (token && request.headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
    const id = request.headers["mcp-session-id"];
    if (id) return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (session) => sessions.set(session, transport),
      onsessionclosed: (session) => sessions.delete(session),
    });
    await createServer().server.connect(transport);
    await transport.handleRequest(request, response);
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, sessions, close };
}

/** Serves a function from a `Request` to a `Response` on loopback, and returns its address. */
export async function serve(handle) {
  const server = http.createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming;
    const body = method === "POST" ? Buffer.concat(await Array.fromAsync(incoming)) : undefined;
    const response = await handle(new Request(`http://${headers.host}${incoming.url}`, { method, headers, body }));
    outgoing.writeHead(response.status, Object.fromEntries(response.headers)).flushHeaders();
    for await (const chunk of response.body ?? []) outgoing.write(chunk);
    outgoing.end();
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A server of the older revisions that gives these answers, by method, as plain JSON. */
export const answering = (answers) => async (request) => {
  if (request.method !== "POST") return new Response(null, { status: 405 });
  const { id, method, params } = await request.json();
  if (id === undefined) return new Response(null, { status: 202 });
  const hello = { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "x", version: "1" } };
  const result = method === "initialize" ? hello : answers[method]?.(params, request);
  return Response.json({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "No." } }) });
};

/** An MCP server behind OAuth with registration and PKCE. Its sign-in page agrees at once. */
export async function behindOAuth(handle) {
  const state = { access: undefined, refresh: undefined, challenge: undefined, grants: [] };
  const url = await serve(async (request) => {
    const { pathname, searchParams } = new URL(request.url);
    if (pathname === "/about") return Response.json({ resource: `${url}/mcp`, authorization_servers: [url] });
    if (pathname === "/.well-known/oauth-authorization-server") {
      const endpoints = ["authorization", "token", "registration"].map((name) => [
        `${name}_endpoint`,
        `${url}/${name}`,
      ]);
      const abilities = { response_types_supported: ["code"], code_challenge_methods_supported: ["S256"] };
      return Response.json({ issuer: url, ...Object.fromEntries(endpoints), ...abilities });
    }
    if (pathname === "/registration") return Response.json({ ...(await request.json()), client_id: "registered" });
    if (pathname === "/authorization") {
      state.challenge = searchParams.get("code_challenge");
      return Response.redirect(`${searchParams.get("redirect_uri")}?code=granted&state=${searchParams.get("state")}`);
    }
    if (pathname === "/token") {
      const form = new URLSearchParams(await request.text());
      const proof = createHash("sha256").update(form.get("code_verifier") ?? "");
      const isValid = form.has("code")
        ? proof.digest("base64url") === state.challenge
        : form.get("refresh_token") === state.refresh;
      if (!isValid) return Response.json({ error: "invalid_grant" }, { status: 400 });
      state.grants.push(form.get("grant_type"));
      Object.assign(state, { access: randomUUID(), refresh: randomUUID() });
      return Response.json({ access_token: state.access, refresh_token: state.refresh, token_type: "Bearer" });
    }
    if (pathname !== "/mcp") return new Response(null, { status: 404 });
    if (state.access && request.headers.get("authorization") === `Bearer ${state.access}`) return handle(request);
    return new Response(null, {
      status: 401,
      headers: { "www-authenticate": `Bearer resource_metadata="${url}/about"` },
    });
  });
  return { url: `${url}/mcp`, state };
}
