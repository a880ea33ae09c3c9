import http, { type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { codeOf } from "../protocol/errors.ts";
import { parseJson } from "../protocol/schema.ts";

/** A local model may read a prompt for ten minutes before its first byte; a server silent for longer has hung. */
const SILENCE_LIMIT_MS = 15 * 60_000;

export interface HttpRequest {
  key?: string;
  /** JSON. Makes the request a POST. */
  body?: string | Buffer;
  signal?: AbortSignal;
}

/**
 * One request to an endpoint, with no credentials but `key` and no redirects followed.
 *
 * fetch gives up after 300 s of silence, and VS Code's proxy patch discards any dispatcher that would raise the limit.
 * node:http has no such limit, and VS Code patches it for proxies too.
 */
export async function request(url: string, { key, body, signal }: HttpRequest): Promise<IncomingMessage> {
  const transport = url.startsWith("https:") ? (await import("node:https")).default : http;
  const headers = {
    "user-agent": "Drydock",
    ...(key && { authorization: `Bearer ${key}` }),
    ...(body !== undefined && { "content-type": "application/json", "content-length": Buffer.byteLength(body) }),
  };
  return new Promise((resolve, reject) => {
    const method = body === undefined ? "GET" : "POST";
    signal?.throwIfAborted();
    let response: IncomingMessage | undefined;
    const outgoing = transport.request(url, { method, headers, timeout: SILENCE_LIMIT_MS }, (incoming) => {
      response = incoming;
      resolve(incoming);
    });
    // Node's own `signal` also destroys the socket of a finished response, with an error that nothing then listens for.
    const abort = () => void (response?.complete || outgoing.destroy(new Error("The request was aborted")));
    signal?.addEventListener("abort", abort);
    outgoing.on("close", () => signal?.removeEventListener("abort", abort));
    outgoing.on("timeout", () => outgoing.destroy(new Error("The server stayed silent, and the request timed out")));
    outgoing.on("error", (error) => {
      // The server closed an idle connection just as it was taken up again.
      const stale = outgoing.reusedSocket && !response && codeOf(error) === "ECONNRESET";
      if (stale) resolve(request(url, { key, body, signal }));
      else reject(error);
    });
    outgoing.end(body);
  });
}

/** `json` is undefined when the body is not JSON. Throws only if the server cannot be reached. */
export async function requestJson(url: string, options: HttpRequest): Promise<{ status: number; json: unknown }> {
  const response = await request(url, options);
  return { status: response.statusCode ?? 0, json: parseJson(await text(response)) };
}
