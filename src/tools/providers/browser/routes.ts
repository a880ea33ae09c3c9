import net from "node:net";
import type { ServerPort } from "../../../protocol/background.ts";
import { isListedHost } from "../../web/addresses.ts";
import type { Network } from "../../web/network.ts";
import { addressesOf } from "../../web/request.ts";
import { isThisMachine } from "./app-page.ts";
import type { Route } from "./page-proxy.ts";

export interface Reach {
  /** The only ports of this machine that a page may reach. */
  servers(): Promise<ServerPort[]>;
  /** The setting `webAllowedHosts`, whose hosts may be private. */
  listed(): readonly string[];
  /** Whether the user has approved this `host`, or `host:port`. */
  isApproved(host: string): Promise<boolean>;
  network: Network;
}

/** Leads a page to its own servers, by the ports that they know themselves by, and to the hosts that the user allows. */
export function routeWithin({ servers, listed, isApproved, network }: Reach): Route {
  return async (host, port) => {
    const url = new URL(`${port === 443 ? "https" : "http"}://${net.isIPv6(host) ? `[${host}]` : host}:${port}`);
    if (isThisMachine(host)) {
      const own = await servers();
      const server = own.find((each) => each.port === port) ?? own.find((each) => each.local === port);
      if (server) return net.connect({ host: "localhost", port: server.local, autoSelectFamily: true });
      throw new Error(`Port ${port} of this machine is not one of this chat's servers.`);
    }
    const trusted = isListedHost(url, listed());
    if (!trusted && !(await isApproved(url.host))) throw new Error(`The user has not allowed ${url.host}.`);
    return network.connect(await addressesOf({ url, trusted, network }), port);
  };
}
