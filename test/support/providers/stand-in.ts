// A stand-in is a loopback server that speaks one provider's protocol and refuses what that provider refuses.
//
// A protocol has:
//   models      two names, for a change of model
//   reach(url)  the variables or the endpoint that lead to it
//   addsTools   whether a tool can be declared in the middle of a chat
//   facts       its answers to questions about a model, by path
//   read(body)  { system, tools, items } as the model sees them, and the `names` of the tools
//   check(request, memory)           throws `refusal(…)`. `memory` lasts for the server's life.
//   reply(request, reply, memory)    the body of a reply with `thinking`, `text`, `calls` and `tokens`

import { createHash } from "node:crypto";
import http from "node:http";
import http2 from "node:http2";
import { text } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";

export const KEY = "stand-in-key-0123456789";

export const digest = (value) => createHash("sha256").update(JSON.stringify(value)).digest("base64");

export const refusal = (status, message, headers = {}) => Object.assign(new Error(message), { status, headers });

export function demand(holds, message, status = 400) {
  if (!holds) throw refusal(status, message);
}

export const eventStream = (events) =>
  events.map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`).join("");

/** Every object inside a value, itself included. */
export const objectsIn = (value) =>
  value && typeof value === "object" ? [value, ...Object.values(value).flatMap(objectsIn)] : [];

/** Plays `script`, a list of replies or of functions of the tools' names. A request without tools gets a summary. */
export function player(script) {
  const requests = [];
  let calls = 0;
  return {
    /** Those that offered tools and were not refused. */
    requests,
    refusals: [],
    next(seen) {
      if (seen.names.length === 0) return { text: "The notes so far.", calls: [], tokens: 500 };
      const step = script.shift() ?? { text: "The script has ended." };
      const reply = typeof step === "function" ? step(seen.names) : step;
      requests.push({ ...seen, reply });
      if (reply.status) throw Object.assign(refusal(reply.status, reply.message), { scripted: true });
      const numbered = (reply.calls ?? []).map(([name, args]) => ({ name, args, n: ++calls }));
      return { thinking: `Thought ${requests.length}.`, tokens: 3000, ...reply, calls: numbered };
    },
  };
}

export async function standIn(protocol, script) {
  const played = player(script);
  const memory = { signatures: new Map(), lostThoughts: 0 };
  const sockets = new Set();
  const server = (protocol.http2 ? http2 : http).createServer(async (incoming, response) => {
    const sent = await text(incoming);
    const request = { url: incoming.url, headers: incoming.headers, body: sent && JSON.parse(sent) };
    const json = (status, value, headers = {}) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value));
    if (protocol.facts?.[request.url]) return json(200, protocol.facts[request.url]);
    if (!protocol.path.test(request.url)) return json(404, {});
    try {
      protocol.check(request, memory);
      const reply = played.next({ ...protocol.read(request.body), request });
      const body = protocol.reply(request, reply, memory);
      response.writeHead(200, { "content-type": protocol.contentType ?? "text/event-stream" }).end(body);
    } catch ({ status = 400, message, headers, scripted }) {
      if (!scripted) played.refusals.push(message);
      json(status, protocol.error?.(message) ?? { error: { code: status, message } }, headers);
    }
  });
  server.on("connection", (socket) => sockets.add(socket));
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
    vi.unstubAllEnvs();
  });
  const url = `http://127.0.0.1:${server.address().port}`;
  const { env = {}, endpoint } = protocol.reach(url);
  // The AWS SDK reads the process's own variables, and without them would look for credentials elsewhere.
  for (const [name, value] of Object.entries(env)) if (name.startsWith("AWS_")) vi.stubEnv(name, value);
  return { ...played, memory, url, env, endpoint };
}
