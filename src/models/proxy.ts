import { resolveHttpProxyUrlForTarget } from "@earendil-works/pi-ai/utils/node-http-proxy";
import { HttpProxyAgent } from "http-proxy-agent";
import { HttpsProxyAgent } from "https-proxy-agent";
import { Agent, type Dispatcher, Pool, ProxyAgent, setGlobalDispatcher } from "undici";
import { setAgents } from "./http.ts";

/** A model on this machine is never behind a company's proxy, whatever NO_PROXY leaves out. */
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** Sends this process's requests through HTTPS_PROXY, HTTP_PROXY or ALL_PROXY, except to the hosts in NO_PROXY. */
export function useProxies(): void {
  const proxyFor = (url: string | URL) =>
    LOOPBACK.test(new URL(url).hostname) ? undefined : resolveHttpProxyUrlForTarget(String(url));
  const factory = (origin: string | URL, options: object): Dispatcher => {
    const proxy = proxyFor(origin);
    return proxy ? new ProxyAgent({ uri: proxy.href, proxyTunnel: false }) : new Pool(origin, options);
  };
  setGlobalDispatcher(new Agent({ factory }));
  setAgents((url) => {
    const proxy = proxyFor(url);
    return proxy && (url.startsWith("https:") ? new HttpsProxyAgent(proxy) : new HttpProxyAgent(proxy));
  });
}
