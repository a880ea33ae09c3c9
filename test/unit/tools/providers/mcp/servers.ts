import { randomUUID } from "node:crypto";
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
