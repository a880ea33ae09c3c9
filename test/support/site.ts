import http from "node:http";
import https from "node:https";
import net from "node:net";
import { text as readText } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** Only ever a value in a stubbed answer: nothing is sent there. */
export const PUBLIC = "93.184.215.14";

export const html = (body) => ({ type: "text/html", body });
export const redirect = (location) => ({ status: 302, headers: { location } });

/**
 * A loopback server that stands for the whole web. `pages` are by "host/path", and `dns` holds the answers that are
 * not PUBLIC. Whatever address `network` is told to connect to, it connects to this server, and notes it in `dialled`.
 */
export async function siteWith(pages, { dns = {}, tls } = {}) {
  const [requests, dialled, lookups] = [[], [], []];
  async function serve(request, response) {
    const { headers, url } = request;
    requests.push({ url, headers, body: await readText(request) });
    const page = pages[headers.host + url.split("?")[0]] ?? { status: 404, body: "No such page." };
    if (typeof page === "function") return page(response);
    response
      .writeHead(page.status ?? 200, { "content-type": page.type ?? "text/plain", ...page.headers })
      .end(page.body);
  }
  const server = tls ? https.createServer(tls, serve) : http.createServer(serve);
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  const network = {
    async resolve(host) {
      lookups.push(host);
      return typeof dns[host] === "function" ? dns[host]() : (dns[host] ?? [PUBLIC]);
    },
    connect(addresses) {
      dialled.push(...addresses);
      return net.connect(port, "127.0.0.1");
    },
  };
  return { network, port, requests, dialled, lookups };
}
