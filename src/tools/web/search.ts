import { DrydockError } from "../../protocol/errors.ts";
import { isRecord, parseJson } from "../../protocol/schema.ts";
import type { WebSearch } from "../../protocol/settings.ts";
import { asData } from "./as-data.ts";
import type { Network } from "./network.ts";
import { request } from "./request.ts";

const MAX_RESULTS = 8;
const MAX_SNIPPET_CHARS = 400;

interface Service {
  /** Absent for a service that users host themselves, which needs no key either. */
  url?: string;
  ask(query: string, key: string): { params?: Record<string, string>; headers?: Record<string, string>; body?: string };
  results(reply: Record<string, unknown>): unknown;
}

const SERVICES: Record<WebSearch["service"], Service> = {
  searxng: {
    ask: (q) => ({ params: { q, format: "json" } }),
    results: (reply) => reply.results,
  },
  brave: {
    url: "https://api.search.brave.com/res/v1/web/search",
    ask: (q, key) => ({ params: { q, count: `${MAX_RESULTS}` }, headers: { "x-subscription-token": key } }),
    results: (reply) => (isRecord(reply.web) ? reply.web.results : []),
  },
  tavily: {
    url: "https://api.tavily.com/search",
    ask: (query, key) => ({
      headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
      body: JSON.stringify({ query, max_results: MAX_RESULTS }),
    }),
    results: (reply) => reply.results,
  },
};

/** Asks the service that the user has chosen, which is why it needs no approval and may be a private host. */
export async function search(
  query: string,
  settings: WebSearch,
  options: { key?: string; network: Network; signal: AbortSignal },
): Promise<string> {
  const { key = "", network, signal } = options;
  const service = SERVICES[settings.service];
  const fail = (fault: string) => new DrydockError("web.search_failed", `Search with ${settings.service} ${fault}`);
  const address = settings.url || service.url || "";
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address))
    throw fail('needs a full "url" in drydock.webSearch. Tell the user.');
  const setKey = "Tell the user to run Drydock: Set Search Key, or to set DRYDOCK_SEARCH_KEY.";
  if (service.url && !/^[\x21-\x7e]+$/.test(key)) throw fail(`has no usable key. ${setKey}`);

  const url = new URL(address);
  if (!service.url) url.pathname = url.pathname.replace(/(\/search)?\/*$/, "/search");
  const { params = {}, headers, body } = service.ask(query, key);
  for (const [name, value] of Object.entries(params)) url.searchParams.set(name, value);
  const { status, bytes } = await request({
    url,
    trusted: true,
    network,
    signal,
    body,
    headers: { accept: "application/json", ...headers },
  });
  if ([401, 403, 422].includes(status)) {
    throw fail(
      `was refused (HTTP ${status}). ${service.url ? setKey : "Tell the user to add json to search.formats in its settings.yml."}`,
    );
  }
  if (status !== 200) throw fail(`failed with HTTP ${status}. Try again later, or tell the user.`);
  const reply = parseJson(new TextDecoder().decode(bytes));
  const results = service.results(isRecord(reply) ? reply : {});
  if (!Array.isArray(results)) throw fail("did not answer with results. Tell the user to check drydock.webSearch.");

  const lines = results
    .filter(isRecord)
    .filter((result) => typeof result.url === "string")
    .slice(0, MAX_RESULTS)
    .map(({ title, url, content, description }, index) =>
      `${index + 1}. ${plain(title)}\n${url}\n${plain(content ?? description)}`.trim(),
    );
  return lines.length > 0 ? asData(settings.service, lines.join("\n\n")) : "No results. Try fewer or other words.";
}

/** Services mark the words that matched with tags. */
function plain(text: unknown): string {
  return String(text ?? "")
    .replace(/<\/?(strong|b|em|mark)>/g, "")
    .replace(/\s+/g, " ")
    .slice(0, MAX_SNIPPET_CHARS);
}
