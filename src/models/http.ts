import http, { type IncomingMessage } from "node:http";
import { codeOf } from "../protocol/errors.ts";
import { parseJson } from "../protocol/schema.ts";
import { ENDLESS } from "./model-client.ts";

/** A local model may read a prompt for ten minutes before its first byte; a server silent for longer has hung. */
const SILENCE_LIMIT_MS = 15 * 60_000;

/** Far more than any real reply has, in one line and in all. */
const MAX_LINE_BYTES = 10_000_000;
const MAX_RESPONSE_BYTES = 100_000_000;

/** Where a header's value has this, the key goes. */
const KEY_SLOT = "{key}";

let agentFor: (url: string) => http.Agent | undefined = () => undefined;

/** For the CLI's proxies. The editor needs none, since VS Code patches node:http. */
export function setAgents(choose: typeof agentFor): void {
  agentFor = choose;
}

/** The user's headers, with the key in its places. */
export function fillHeaders(headers: Record<string, string> = {}, key = ""): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value.replaceAll(KEY_SLOT, () => key)]),
  );
}

export interface HttpRequest {
  /** Sent as a bearer token, unless one of `headers` takes it. */
  key?: string;
  headers?: Record<string, string>;
  /** JSON, whole or in pieces. Makes the request a POST. */
  body?: string | Buffer[];
  signal?: AbortSignal;
}

/**
 * One request to an endpoint, with no credentials but `key` and no redirects followed.
 *
 * fetch gives up after 300 s of silence, and VS Code's proxy patch discards any dispatcher that would raise the limit.
 * node:http has no such limit, and VS Code patches it for proxies too.
 */
export async function request(url: string, options: HttpRequest): Promise<IncomingMessage> {
  const { key, body, signal } = options;
  const placed = Object.values(options.headers ?? {}).some((value) => value.includes(KEY_SLOT));
  const transport = url.startsWith("https:") ? (await import("node:https")).default : http;
  const pieces = typeof body === "string" ? [Buffer.from(body)] : (body ?? []);
  const size = pieces.reduce((sum, { length }) => sum + length, 0);
  const headers = {
    "user-agent": "Drydock",
    ...(key && !placed && { authorization: `Bearer ${key}` }),
    ...fillHeaders(options.headers, key),
    ...(body !== undefined && { "content-type": "application/json", "content-length": size }),
  };
  return new Promise((resolve, reject) => {
    const method = body === undefined ? "GET" : "POST";
    signal?.throwIfAborted();
    let response: IncomingMessage | undefined;
    const outgoing = transport.request(
      url,
      { method, headers, agent: agentFor(url), timeout: SILENCE_LIMIT_MS },
      (incoming) => {
        response = incoming;
        resolve(incoming);
      },
    );
    // Node's own `signal` also destroys the socket of a finished response, with an error that nothing then listens for.
    const abort = () => void (response?.complete || outgoing.destroy(new Error("The request was aborted")));
    signal?.addEventListener("abort", abort);
    outgoing.on("close", () => signal?.removeEventListener("abort", abort));
    outgoing.on("timeout", () => outgoing.destroy(new Error("The server stayed silent, and the request timed out")));
    outgoing.on("error", (error) => {
      // The server closed an idle connection just as it was taken up again.
      const stale = outgoing.reusedSocket && !response && codeOf(error) === "ECONNRESET";
      if (stale) resolve(request(url, options));
      else reject(error);
    });
    for (const piece of pieces) outgoing.write(piece);
    outgoing.end();
  });
}

/** `json` is undefined when the body is not JSON. Throws only if the server cannot be reached. */
export async function requestJson(url: string, options: HttpRequest): Promise<{ status: number; json: unknown }> {
  const response = await request(url, options);
  return { status: response.statusCode ?? 0, json: parseJson(await bodyOf(response)) };
}

export async function bodyOf(response: IncomingMessage): Promise<string> {
  const count = sizeLimit(MAX_LINE_BYTES);
  let body = "";
  for await (const text of response.setEncoding("utf8")) body += count(text);
  return body;
}

/** Passes on the pieces of one response, and throws once it has grown so large that it would fill the memory. */
export function sizeLimit(most = MAX_RESPONSE_BYTES): <T extends string | Uint8Array>(piece: T) => T {
  let [all, line] = [0, 0];
  return (piece) => {
    const lineEnd = typeof piece === "string" ? piece.lastIndexOf("\n") : piece.lastIndexOf(0x0a);
    line = lineEnd < 0 ? line + piece.length : piece.length - lineEnd;
    all += piece.length;
    if (line > MAX_LINE_BYTES || all > most) throw new Error(ENDLESS);
    return piece;
  };
}
