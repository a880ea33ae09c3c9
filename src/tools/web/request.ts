import net from "node:net";
import tls from "node:tls";
import { type buildConnector, Client, fetch, type Response } from "undici";
import { codeOf, DrydockError, messageOf } from "../../protocol/errors.ts";
import { hostOf, isPublicAddress, portOf } from "./addresses.ts";
import type { Network } from "./network.ts";

/** Counted after decompression. */
const MAX_BODY_BYTES = 10_000_000;
const TIMEOUT_MS = 30_000;

export interface WebRequest {
  url: URL;
  /** The user has named this host in their settings, so it may be private. */
  trusted: boolean;
  network: Network;
  signal: AbortSignal;
  headers?: Record<string, string>;
  /** Makes it a POST. */
  body?: string;
  timeoutMs?: number;
}

export interface WebResponse {
  status: number;
  contentType: string;
  /** Of a redirect, which is not followed. */
  location?: string;
  bytes: Uint8Array;
}

/** One HTTP exchange, within the limits, with the very addresses that were checked. */
export async function request(options: WebRequest): Promise<WebResponse> {
  const { url, network, headers, body, timeoutMs = TIMEOUT_MS } = options;
  const deadline = AbortSignal.timeout(timeoutMs);
  const signal = AbortSignal.any([options.signal, deadline]);
  const connect: buildConnector.connector = (_, done) =>
    void addressesOf(options)
      .then((addresses) => openSocket(url, addresses, network, signal))
      .then(
        (socket) => done(null, socket),
        (error: Error) => done(error, null),
      );
  const dispatcher = new Client(url.origin, { connect });
  try {
    const response = await fetch(url, {
      method: body ? "POST" : "GET",
      headers: { "user-agent": "Mozilla/5.0 (compatible; Drydock)", ...headers },
      redirect: "manual",
      body,
      dispatcher,
      signal,
    });
    const { status } = response;
    const target = (status >= 300 && status < 400 && response.headers.get("location")) || undefined;
    // A header comes as one character a byte, and browsers send those bytes back as they were.
    const location = target?.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
    const bytes = location ? new Uint8Array() : await readBody(response);
    return { status, location, bytes, contentType: response.headers.get("content-type") ?? "" };
  } catch (error) {
    options.signal.throwIfAborted();
    if (deadline.aborted) {
      throw new DrydockError(
        "web.timeout",
        `${url.host} did not finish answering in ${timeoutMs / 1000} s. Try another source.`,
      );
    }
    const cause = error instanceof TypeError ? (error.cause ?? error) : error;
    if (cause instanceof DrydockError) throw cause;
    const reason = codeOf(cause) === "ENOTFOUND" ? "there is no such host" : messageOf(cause) || codeOf(cause);
    throw new DrydockError(
      "web.unreachable",
      `${url.host} cannot be reached: ${reason}. Check the address, or try another source.`,
    );
  } finally {
    void dispatcher.destroy();
  }
}

/** Refuses a host that is private by its very spelling, which needs neither the resolver nor a question to the user. */
export function refusePrivateName(url: URL): void {
  const host = hostOf(url);
  if (net.isIP(host) ? !isPublicAddress(host) : /(^|\.)localhost$/.test(host)) throw privateHost(url);
}

export async function addressesOf({
  url,
  trusted,
  network,
}: Pick<WebRequest, "url" | "trusted" | "network">): Promise<string[]> {
  const host = hostOf(url);
  const addresses = net.isIP(host) ? [host] : await network.resolve(host);
  if (addresses.length === 0) throw new Error("it has no address");
  if (!trusted && !addresses.every(isPublicAddress)) throw privateHost(url);
  return addresses;
}

function openSocket(url: URL, addresses: string[], network: Network, signal: AbortSignal): Promise<net.Socket> {
  signal.throwIfAborted();
  const host = hostOf(url);
  const plain = network.connect(addresses, portOf(url));
  const secure = url.protocol === "https:";
  // The certificate is checked against `host`. SNI may not carry an address.
  const socket = secure ? tls.connect({ socket: plain, host, servername: net.isIP(host) ? undefined : host }) : plain;
  signal.addEventListener("abort", () => plain.destroy());
  return new Promise((resolve, reject) => {
    plain.on("error", reject);
    socket.on("error", reject).once(secure ? "secureConnect" : "connect", () => resolve(socket));
  });
}

async function readBody({ body }: Response): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) {
      throw new DrydockError(
        "web.too_large",
        `The response is over ${MAX_BODY_BYTES / 1e6} MB. Look for a smaller page.`,
      );
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function privateHost({ host }: URL): DrydockError {
  return new DrydockError(
    "web.private_address",
    `${host} is a private, loopback or link-local address, and is refused. Only the user can allow it, by adding it to drydock.webAllowedHosts.`,
  );
}
