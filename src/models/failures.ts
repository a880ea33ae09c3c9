import type { AssistantMessage, ProviderResponse } from "@earendil-works/pi-ai";
import { isContextOverflow } from "@earendil-works/pi-ai/utils/overflow";
import type { Failure } from "../protocol/errors.ts";
import { parseJson } from "../protocol/schema.ts";
import { field, textOf } from "./json.ts";
import { ENDLESS, type Target } from "./model-client.ts";

/** Enough for any real explanation; more is a stack trace or an echo of the prompt. */
const MAX_DETAIL_CHARS = 400;

// Wordings that pi's list lacks: vLLM, LM Studio, llama.cpp, TGI, SGLang and Anthropic's max_tokens form.
const OVERFLOW =
  /maximum (context|model) length|exceed_context_size|context (size|length|window|limit)\b.{0,30}\b(exceeded|too small)|(exceeds?|longer than|larger than|overflows?)\b.{0,40}\bcontext|context (the )?overflow|`inputs` (tokens|must have less)|input (is )?too long|exceeds token limit|cannot be greater than max_model_len/i;
const SPENT =
  /insufficient[_ ](quota|credits?|balance|funds)|credit balance|out of credits?|billing[_ ](hard[_ ]limit|not[_ ]active)|payment required|spending limit|no credits|specified\b.{0,30}\busage limits|usage_limit_(exceeded|reached)/i;
const QUOTA = /exceeded your current quota/i;
// Google words its per-minute limits like spent credit, but says when to come back.
const RETRY_HINT = /(?:retry|try again) in (\d+(?:\.\d+)?) ?(ms|s)|retryDelay\W+(\d+(?:\.\d+)?)s/i;
const BAD_KEY =
  /(invalid|incorrect|missing)[_ ](x-)?api[_ -]?key|api[_ ]key[_ ](not valid|invalid|expired)|authentication_error|unauthori[sz]ed|security token.{0,40}(invalid|expired)|could not load credentials/i;
const RATE = /rate[_ ]?limit|too many requests|throttl|resource_exhausted|tokens per minute/i;
const NO_MODEL =
  /model_not_found|(unknown|invalid|no such) model|\bmodel\b.{0,120}(not found|does not exist|is not a valid|identifier is invalid)|not_found_error.{0,40}model:/i;
const NO_CONNECTION =
  /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|EPROTO|ETIMEDOUT|connect(ion)? (error|timeout)|fetch failed/i;
const CUT =
  /ECONNRESET|EPIPE|socket hang up|other side closed|terminated|aborted|premature|timed out|ended (without|before)|without a (finish|stop)|malformed server-sent|network_error/i;
const FILTERED = /content[_ ]filter|safety|refus(al|ed to)|prohibited|recitation|moderation|flagged/i;
/** The providers' own words for a reply that their filter ended. The explanations that come with them vary. */
const FILTER_STOPS = /^(refusal|sensitive|guardrail_intervened|content_filtered|blocklist|spii)$/i;
const CERTIFICATE = /certificate|\bCERT_|unable to verify the first/i;
export const NO_TOOLS = /not support tool|support tool use|--enable-auto-tool-choice|requires --jinja/i;
export const ALTERNATION = /must alternate|unexpected role/i;
/** llama.cpp and Ollama answer these with a 500, although no retry changes them. */
const NO_IMAGES = /image input is not supported|missing data required for image input/i;

/** Says why a request failed, from the adapter's error text and the HTTP response, if one came. */
export function classify(reply: AssistantMessage, response: ProviderResponse | undefined, target: Target): Failure {
  const text = reply.errorMessage ?? "";
  const status = response && response.status >= 300 ? response.status : statusIn(text);
  const said = `(${[status && `HTTP ${status}`, detailOf(text)].filter(Boolean).join(": ") || "no reason given"})`;
  const { name, keyAdvice, addressAdvice = "Check the network connection and any proxy." } = target;
  const { modelAdvice = "Choose one that it lists." } = target;
  const retryAfterMs = retryAfter(response?.headers ?? {}, text);
  const permanent = (code: string, message: string) => ({ code, message, retryable: false, userRetryable: true });
  const transient = (code: string, message: string) => ({
    ...permanent(code, message),
    retryable: true,
    ...(retryAfterMs !== undefined && { retryAfterMs }),
  });
  const rejected = (advice: string) => permanent("model.rejected", `${name} rejected the request ${said}. ${advice}`);

  if (text.includes(ENDLESS)) {
    return permanent("model.endless", `${name} sent a reply that did not end. Retry, or choose another model.`);
  }
  if (FILTER_STOPS.test(reply.rawStopReason ?? "") || (status === 403 && FILTERED.test(text))) {
    return rejected("Rephrase it, or choose another model.");
  }
  if (/oauth refresh failed/i.test(text)) {
    return /\(4\d\d\)/.test(text) && status !== 429
      ? permanent("model.auth", `The sign-in to ${name} has ended ${said}. ${keyAdvice}`)
      : transient("model.unreachable", `The sign-in to ${name} could not be renewed ${said}. ${addressAdvice}`);
  }
  if (status === 402 || SPENT.test(text) || (QUOTA.test(text) && !RETRY_HINT.test(text))) {
    return permanent("model.credit", `${name} has no credit left ${said}. Add credit, or choose another model.`);
  }
  if (status === 401 || status === 403 || (!status || status === 400 ? BAD_KEY.test(text) : false)) {
    return permanent("model.auth", `${name} did not accept the API key ${said}. ${keyAdvice}`);
  }
  if (status === 407) {
    return permanent("model.unreachable", `The proxy wants a name and password ${said}. Put them in its address.`);
  }
  // Groq: this one request is over the plan's tokens a minute, so neither waiting nor the window is the cause.
  if (status === 413 && RATE.test(text)) {
    const advice = "Raise the plan's limit, or choose another model.";
    return permanent(
      "model.rate_limited",
      `${name} allows fewer tokens a minute than this request has ${said}. ${advice}`,
    );
  }
  if (status !== 429 && (status === 413 || OVERFLOW.test(text) || isContextOverflow(reply))) {
    return permanent(
      "model.overflow",
      `The chat no longer fits the model's context window ${said}. Use /compact, or choose a model with a larger window.`,
    );
  }
  if (status !== 429 && (status ?? 0) <= 500) {
    if (NO_TOOLS.test(text)) return rejected("Choose a model that can call tools, or turn that on in the server.");
    if (ALTERNATION.test(text) || NO_IMAGES.test(text)) return rejected("Choose another model.");
  }
  if (status === 429 || RATE.test(text)) {
    return transient("model.rate_limited", `${name} is limiting requests ${said}. Wait a little, then retry.`);
  }
  if ((status ?? 0) < 500 && NO_MODEL.test(text)) {
    return permanent("model.unknown", `${name} has no model "${reply.model}" ${said}. ${modelAdvice}`);
  }
  if (status && status < 400) {
    const location = response?.headers.location ?? "another address";
    return permanent("model.bad_endpoint", `${name} redirects to ${location}. Use the final address as the base URL.`);
  }
  if (status === 404 || status === 405) {
    const advice = target.addressAdvice ?? modelAdvice;
    return permanent(
      "model.unknown",
      `${name} has no chat API for "${reply.model}" at that address ${said}. ${advice}`,
    );
  }
  if (status && (status >= 500 || [408, 409, 425].includes(status))) {
    return transient("model.unavailable", `${name} is unavailable ${said}. Retry, or choose another model.`);
  }
  if (status || FILTERED.test(text) || /invalid_request/.test(text)) {
    return rejected("Rephrase it, or choose another model.");
  }
  if (!response && CERTIFICATE.test(text)) {
    const advice = "If its issuer is your organisation, name that certificate's file in NODE_EXTRA_CA_CERTS.";
    return permanent("model.unreachable", `The certificate of ${name} is not trusted ${said}. ${advice}`);
  }
  if (CUT.test(text)) {
    return transient("model.dropped", `${name} broke off before the reply was complete ${said}. Retry.`);
  }
  if (!response && NO_CONNECTION.test(text)) {
    return transient("model.unreachable", `${name} cannot be reached ${said}. ${addressAdvice}`);
  }
  // With no response and no network error, the request was never sent, and sending it again changes nothing.
  const outcome = response ? transient : permanent;
  return outcome("model.unavailable", `${name} failed ${said}. Retry, or choose another model.`);
}

/** Errors inside a 200 stream, and those of SDKs that hide the response, carry their status in the text. */
function statusIn(text: string): number | undefined {
  const match = /^([45]\d\d)\b|\(([45]\d\d)\):|"(?:code|status|status_code)": ?"?([45]\d\d)\b/.exec(text);
  return match ? Number(match[1] ?? match[2] ?? match[3]) : undefined;
}

function retryAfter(headers: Record<string, string>, text: string): number | undefined {
  const after = headers["retry-after"] ?? "";
  const [, amount, unit, seconds] = RETRY_HINT.exec(text) ?? [];
  const delay = [
    Number.parseFloat(headers["retry-after-ms"] ?? ""),
    /^\s*[\d.]+\s*$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
    Number(amount ?? seconds) * (unit === "ms" ? 1 : 1000),
  ].find(Number.isFinite);
  return delay === undefined ? undefined : Math.max(0, Math.ceil(delay));
}

/** The server's own sentence, out of whatever JSON or HTML it came wrapped in. */
function detailOf(text: string): string {
  if (/<(!doctype|html|head|body)\b/i.test(text)) {
    const title = /<(?:title|h1)[^>]*>([^<]{1,200})/i.exec(text)?.[1]?.trim();
    return title ? `a web page titled "${title}"` : "a web page";
  }
  const json = parseJson(text.slice(Math.max(0, text.indexOf("{"))));
  // OpenRouter's own message is only "Provider returned error".
  const inner = [
    ["error", "metadata", "raw"],
    ["metadata", "raw"],
    ["error", "message"],
    ["message"],
    ["error"],
    ["detail"],
  ]
    .map((path) => textOf(field(json, ...path)))
    .find(Boolean);
  if (inner) return detailOf(inner);
  const line = text
    .replace(/^\d{3}\b:?( status code \(no body\))?/, "")
    .replace(/\s+/g, " ")
    .trim()
    .replace(/\.$/, "");
  return line.length > MAX_DETAIL_CHARS ? `${line.slice(0, MAX_DETAIL_CHARS)}…` : line;
}
