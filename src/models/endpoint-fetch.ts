import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import type { ProviderResponse } from "@earendil-works/pi-ai";
import { request } from "./http.ts";
import { field, isRecord, parseJson, records } from "./json.ts";
import { type Server, urlOf } from "./server-models.ts";

/**
 * The fetch that pi's Chat Completions adapter is given for an endpoint. Only the body is taken from the SDK, whose
 * headers may hold OpenAI credentials from the environment.
 */
export function endpointFetch(
  { baseUrl, key }: Server,
  onResponse: (response: ProviderResponse) => void,
): typeof fetch {
  return async (_url, init) => {
    const signal = init?.signal ?? undefined;
    const incoming = await request(urlOf(baseUrl, "/chat/completions"), { key, body: String(init?.body), signal });
    const headers = Object.fromEntries(Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]));
    const status = incoming.statusCode ?? 500;
    onResponse({ status, headers });
    if (status !== 200) return errorResponse(status < 300 ? 502 : status, await text(incoming), headers);
    if (!/json|html/.test(headers["content-type"] ?? "")) return new Response(streamOf(incoming), { headers });

    const body = await text(incoming);
    if (/^\s*(data|event)?:/.test(body)) return new Response(body, { headers });
    const json = parseJson(body);
    const [choice] = records(field(json, "choices"));
    if (isRecord(json) && choice) {
      // The server ignored `stream`, and sent the whole reply at once.
      const chunk = { ...json, choices: [{ ...choice, delta: choice.message }] };
      return new Response(`data: ${JSON.stringify(chunk)}\n\n`, { headers });
    }
    // A web page, or LM Studio's answer to a path that it does not serve, means that the address is wrong.
    const isApiError = field(json, "error") !== undefined && !/unexpected endpoint/i.test(body);
    return isApiError ? new Response(`data: ${JSON.stringify(json)}\n\n`) : errorResponse(404, body, headers);
  };
}

/** The SDK keeps only a body's `error` member, and many servers put their reason elsewhere. */
function errorResponse(status: number, body: string, headers: Record<string, string>): Response {
  return new Response(JSON.stringify({ error: { message: body || "no reason given" } }), { status, headers });
}

function streamOf(incoming: IncomingMessage): ReadableStream<Uint8Array> {
  const chunks = incoming.iterator({ destroyOnReturn: false });
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    // The SDK stops reading at [DONE]. Draining a finished response keeps its connection for the next round.
    async cancel() {
      if (!incoming.complete) return void incoming.destroy();
      await chunks.return?.();
      incoming.resume();
    },
  });
}
