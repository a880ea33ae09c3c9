import dns from "node:dns/promises";
import net from "node:net";

/** The web tools' only way out, so that a test can stand in for the whole network. */
export interface Network {
  resolve(host: string): Promise<string[]>;
  /** Opens a TCP connection to one of these addresses and no other: a second DNS answer could differ from the first. */
  connect(addresses: string[], port: number): net.Socket;
}

export const systemNetwork: Network = {
  resolve: async (host) => (await dns.lookup(host, { all: true })).map(({ address }) => address),
  connect(addresses, port) {
    const answers = addresses.map((address) => ({ address, family: net.isIP(address) }));
    const lookup: net.LookupFunction = (_host, _options, done) => process.nextTick(done, null, answers);
    // Node tries the addresses in turn only for a name, so it is given one that no resolver would answer.
    return new net.Socket().connect({ host: "resolved.invalid", port, lookup, autoSelectFamily: true });
  },
};
