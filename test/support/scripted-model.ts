import http from "node:http";
import { text as readText } from "node:stream/consumers";

// A call is [name, arguments, id?]. Arguments given as a string are sent as they are.
export const read = (path, more = {}) => ["read_file", { path, ...more }];
export const edit = (path, old_text, new_text) => ["edit_file", { path, edits: [{ old_text, new_text }] }];
export const write = (path, content) => ["write_file", { path, content }];
export const commit = ["commit", { message: "Make the change" }];
export const finish = ["finish", { summary: "All done." }];
export const calls = (...list) => ({ calls: list });

const textOf = ({ content }) => (Array.isArray(content) ? content.map((p) => p.text ?? "").join("") : (content ?? ""));
export const promptText = (request) => request.messages.map(textOf).join("\n");
export const toolResults = (request) => request.messages.filter(({ role }) => role === "tool").map(textOf);
export const toolNames = (request) => (request.tools ?? []).map((tool) => tool.function.name);

/**
 * An OpenAI-compatible server on loopback with one model, "scripted". Requests that offer tools get the replies in
 * order, then plain text; those without get `summary`, a text or a function. The script may also be one function of the request.
 *
 * A reply, or a function of the request that returns one, has any of: `thinking`, `text`, `calls`, `finish` (the stop
 * reason), `usage` (false for none), `hold` (a promise awaited before the stream ends), `drop` (cut the connection),
 * or `status` with `message` and `headers`.
 */
export async function scriptedModel(script = [], { summary = "A summary." } = {}) {
  const requests = [];
  const sideRequests = [];
  const failures = [];
  let callCount = 0;

  async function answer(incoming, response) {
    if (incoming.url.endsWith("/models")) return response.end(JSON.stringify({ data: [{ id: "scripted" }] }));
    if (!incoming.url.endsWith("/chat/completions")) return response.writeHead(404).end();
    const body = await readText(incoming);
    const request = { ...JSON.parse(body), headers: incoming.headers, size: body.length };
    (request.tools?.length ? requests : sideRequests).push(request);
    const step = !request.tools?.length ? summary : Array.isArray(script) ? script.shift() : script;
    const given = (typeof step === "function" ? await step(request) : step) ?? "Done.";
    const reply = typeof given === "string" ? { text: given } : given;
    if (reply.status) {
      response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
      return response.end(JSON.stringify({ error: { message: reply.message ?? "Something went wrong" } }));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    const send = (chunk) => new Promise((sent) => response.write(`data: ${JSON.stringify(chunk)}\n\n`, sent));
    const delta = (fields, finish_reason = null) => send({ choices: [{ index: 0, delta: fields, finish_reason }] });
    await delta({ role: "assistant" });
    if (reply.thinking) await delta({ reasoning_content: reply.thinking });
    for (const content of reply.text?.match(/[\s\S]{1,24}/gu) ?? []) await delta({ content });
    for (const [index, [name, args, id = `call_${++callCount}`]] of (reply.calls ?? []).entries()) {
      const json = typeof args === "string" ? args : JSON.stringify(args);
      await delta({ tool_calls: [{ index, id, type: "function", function: { name, arguments: json } }] });
    }
    await reply.hold;
    if (reply.drop) return response.destroy();
    await delta({}, reply.finish ?? (reply.calls ? "tool_calls" : "stop"));
    const usage = reply.usage ?? { prompt_tokens: Math.ceil(body.length / 4), completion_tokens: 10 };
    if (usage) await send({ choices: [], usage });
    response.end("data: [DONE]\n\n");
  }

  const server = http.createServer((incoming, response) =>
    answer(incoming, response).catch((error) => {
      if (error.code !== "ECONNRESET") failures.push(error);
      if (!response.headersSent) response.writeHead(400);
      response.end(JSON.stringify({ error: { message: String(error) } }));
    }),
  );
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));

  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests,
    sideRequests,
    /** Adds replies to a script that is a list. */
    play: (...replies) => script.push(...replies),
    /** Throws what a scripted function threw, so that assertions made there count. */
    close() {
      server.closeAllConnections();
      server.close();
      if (failures.length > 0) throw failures[0];
    },
  };
}
