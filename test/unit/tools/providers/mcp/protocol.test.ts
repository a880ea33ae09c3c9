import http from "node:http";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { expect, onTestFinished, test } from "vitest";
import { storedCredentials } from "../../../../../src/cli/login.ts";
import { addServer, readConfig } from "../../../../../src/tools/providers/mcp/config.ts";
import { listResources, readResource } from "../../../../../src/tools/providers/mcp/prompts-and-resources.ts";
import { currentServer } from "../../../../fixtures/mcp/current-server.mjs";
import { answer, callResults, engineWith } from "../../../../support/engine.ts";
import { scratch } from "../../../../support/scratch.ts";
import { calls, promptText } from "../../../../support/scripted-model.ts";
import { answering, behindOAuth, current, everythingOverHttp, mcpJson, serve, storedText } from "./servers.ts";

const notices = (chat) => chat.events.filter(({ type }) => type === "notice").map(({ text }) => text);
const question = (chat) => chat.state.requests[0].request;
const reply = (chat, ...values) => answer(chat, { kind: "reply", values });

test.each(["stdio", "http"])("a server of the current revision asks the user in a call, over %s", async (transport) => {
  const handler = createMcpHandler(currentServer, { legacy: "reject" });
  const printer = transport === "stdio" ? { ...current, type: "local" } : { url: await serve(handler.fetch) };
  const print = calls(["printer_print", {}]);
  const { run, chat, model } = await engineWith({ files: mcpJson({ printer }), script: [print, print] });
  expect(await run()).toMatchObject({ status: "waiting" });
  expect(question(chat).question).toBe("The MCP server printer asks: Which job?\n\ncopies");
  await reply(chat, "0");
  expect(question(chat).question).toContain("That does not fit");
  await reply(chat, "2");
  expect(question(chat).options).toEqual(["Large", "Decline"]);
  await reply(chat, "Large");
  await reply(chat, "Leave it empty");
  expect(await reply(chat, "Decline")).toMatchObject({ status: "completed" });
  expect(callResults(chat).map(({ text }) => JSON.parse(text))).toEqual([
    { action: "accept", content: { copies: 2, size: "a4" } },
    { action: "decline" },
  ]);
  expect(model.requests.map((request) => promptText(request).match(/in reams/g)?.length)).toEqual([undefined, 1, 1]);
});

test("an older server's question is put too, and its call is not sent again after a restart", async () => {
  const ask = calls(["ref_trigger-elicitation-request", {}]);
  const files = mcpJson({ ref: { url: (await everythingOverHttp()).url } });
  const { run, chat, engine, open } = await engineWith({ files, script: [ask, ask] });
  await run();
  expect(await reply(chat, "Decline")).toMatchObject({ status: "waiting" });
  expect(callResults(chat)[0].text).toContain("declined");
  await engine.dispose();
  const reopened = await (await open()).chat(chat.id);
  expect(await reply(reopened, "Ada")).toMatchObject({ status: "completed" });
  expect(callResults(reopened)[1]).toMatchObject({ code: "mcp.died" });
});

test("prompts are slash commands, and resources can be listed and read", async () => {
  const { run, model, engine } = await engineWith({
    files: mcpJson({ ref: { url: (await everythingOverHttp()).url } }),
  });
  await expect(run("/ref:args-prompt")).rejects.toThrow("Give city: /ref:args-prompt <city> [state]");
  await run('/ref:args-prompt "San José" state=CA');
  expect(promptText(model.requests[0])).toContain("San José, CA");
  expect((await engine.library()).commands.map(({ name }) => name)).toContain("ref:simple-prompt");
  expect((await (await engine.library()).expand("/mcp__ref__simple-prompt")).text).toContain("simple prompt");
  const [{ server, uri }] = await listResources(engine.mcp);
  expect(await readResource(engine.mcp, server, uri)).toMatch(/^\[Resource demo:.*\n.*Everything/s);
});

test("a repository's server is not started by a prompt, and the chat says when it runs without one", async () => {
  const { run, chat } = await engineWith({ files: mcpJson({ printer: current }), yes: false });
  await expect(run("/printer:any")).rejects.toThrow("has not been allowed to start");
  await run();
  await answer(chat, { kind: "reject" });
  expect(notices(chat)).toEqual([expect.stringContaining("runs without the MCP server printer. You did not allow it")]);
});

test("boolean schemas, null fields and an empty cursor cost nothing", async () => {
  const save = { name: "save", description: null, inputSchema: { properties: { value: true }, required: null } };
  const url = await serve(
    answering({
      "tools/list": ({ cursor }) =>
        cursor === "" ? { tools: [save], nextCursor: null } : { tools: [], nextCursor: "" },
      "tools/call": ({ arguments: structuredContent }) => ({
        content: [{ type: "text", text: "Saved.", annotations: null }],
        isError: null,
        structuredContent,
      }),
    }),
  );
  const script = [calls(["store_save", { value: [1, { a: null }] }])];
  const { run, chat } = await engineWith({ files: mcpJson({ store: { url, headers: null } }), script });
  await run();
  expect(callResults(chat)).toEqual([{ text: 'Saved.\n{"value":[1,{"a":null}]}' }]);
});

test("an address without a type falls back to SSE", async () => {
  let transport;
  const server = http.createServer((request, response) => {
    if (request.url.startsWith("/messages")) return transport.handlePostMessage(request, response);
    if (request.method !== "GET") return response.writeHead(405).end();
    transport = new SSEServerTransport("/messages", response);
    return createServer().server.connect(transport);
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => void server.close().closeAllConnections());
  const files = mcpJson({ old: { url: `http://127.0.0.1:${server.address().port}/sse` } });
  const { run, chat } = await engineWith({ files, script: [calls(["old_echo", { message: "hi" }])] });
  await run();
  expect(callResults(chat)).toEqual([{ text: "Echo: hi" }]);
});

test("signs in with OAuth, renews the token, keeps it out of the chat, and signs out", async () => {
  const { url, state } = await behindOAuth(
    answering({
      "tools/list": () => ({ tools: [{ name: "whoami" }] }),
      "tools/call": (_, { headers }) => ({ content: [{ type: "text", text: headers.get("authorization") }] }),
    }),
  );
  const whoami = calls(["site_whoami", {}]);
  const expired = () => {
    state.access = undefined;
    return whoami;
  };
  const secrets = storedCredentials(scratch().dir);
  const script = [{ text: "No tools." }, whoami, expired];
  const { run, chat, engine } = await engineWith({ files: mcpJson({ site: { url } }), script, secrets });
  await run();
  expect(notices(chat)).toEqual([expect.stringContaining("Sign In to MCP Server")]);
  const server = await engine.mcp.named("site");
  expect(server.needsSignIn).toBe(true);

  const { signal } = new AbortController();
  const wrongAddress = {
    signal,
    open() {},
    pastedAddress: async () => "http://127.0.0.1/callback?code=granted&state=x",
  };
  await expect(server.changeSignIn(wrongAddress)).rejects.toThrow("does not belong to it");
  await server.changeSignIn({ signal, open: (page) => void fetch(page), pastedAddress: () => new Promise(() => {}) });
  await run();
  expect(callResults(chat)).toEqual([{ text: "Bearer [secret removed]" }, { text: "Bearer [secret removed]" }]);
  expect(state.grants).toEqual(["authorization_code", "refresh_token"]);
  expect(storedText(chat)).not.toContain(state.access);

  Object.assign(state, { access: undefined, refresh: "revoked" });
  await server.stop("idle");
  await expect(server.ready()).rejects.toThrow("Sign in");
  await server.changeSignIn({ signal, open: (page) => void fetch(page), pastedAddress: () => new Promise(() => {}) });
  await server.ready();
  await server.changeSignIn(undefined);
  await expect(server.ready()).rejects.toThrow("Sign in");
});

test("adding a server keeps the file's comments, and replaces no entry", async () => {
  const home = scratch({ "mcp.json": '{\r\n  // Mine.\r\n  "servers": {},\r\n}\r\n' });
  await addServer(home.at("mcp.json"), "files", 'npx -y files "My Documents"');
  await addServer(home.at("mcp.json"), "web", "https://example.com/mcp");
  await expect(addServer(home.at("mcp.json"), "web", "x")).rejects.toThrow("already has a server called web");
  expect(home.read("mcp.json")).toContain("// Mine.\r\n");
  expect((await readConfig([], home.dir)).servers.map(({ definition }) => definition)).toEqual([
    { command: "npx", args: ["-y", "files", "My Documents"] },
    { type: "http", url: "https://example.com/mcp" },
  ]);
});
