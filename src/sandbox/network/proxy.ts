import dns from "node:dns";
import type net from "node:net";
import { createHttpProxyServer } from "@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js";
import { resolveParentProxy } from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js";
import { ResolvedAddressDeniedError } from "@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js";
import type { HostPolicy } from "../tree.ts";

export interface Proxy {
  /** The variables that send a command's requests to it. */
  env: NodeJS.ProcessEnv;
  close(): void;
}

/** Serves the connections of `listener` as an HTTP proxy. It goes on through the user's own proxy, if `env` names one. */
export function startProxy(listener: net.Server, policy: HostPolicy, env: NodeJS.ProcessEnv): Proxy {
  const either = (name: string) => env[name] ?? env[name.toLowerCase()] ?? "";
  const server = createHttpProxyServer({
    filter: (port, host) => policy.allowsHost(host, port),
    // The connection is made to the addresses that were judged: a second answer could differ from the first.
    lookupFor: (port) => (host, options, done) =>
      dns.lookup(host, { ...options, all: true }, (error, answers) => {
        if (error) return done(error, []);
        const allowed = answers.filter(({ address }) => policy.allowsAddress(host, port, address));
        const [first] = allowed;
        if (!first)
          return done(
            new ResolvedAddressDeniedError(
              host,
              "a private address",
              answers.map(({ address }) => address),
            ),
            [],
          );
        return options.all ? done(null, allowed) : done(null, first.address, first.family);
      }),
    parentProxy: resolveParentProxy({
      http: either("HTTP_PROXY"),
      https: either("HTTPS_PROXY") || either("HTTP_PROXY"),
      noProxy: either("NO_PROXY"),
    }),
  });
  const connections = new Set<net.Socket>();
  listener.on("connection", (socket) => {
    connections.add(socket.once("close", () => connections.delete(socket)));
    server.emit("connection", socket);
  });
  const { port } = listener.address() as net.AddressInfo;
  const url = `http://127.0.0.1:${port}`;
  const bypass = policy.proxiesLoopback ? "" : "localhost,127.0.0.1,::1";
  const java = ["http", "https"]
    .map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${port}`)
    .join(" ");
  return {
    env: {
      ...{ HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: bypass, http_proxy: url, https_proxy: url, no_proxy: bypass },
      // These tools have settings of their own, which would win over the variables above or ignore them.
      ...{
        npm_config_proxy: url,
        npm_config_https_proxy: url,
        YARN_HTTP_PROXY: url,
        YARN_HTTPS_PROXY: url,
        NODE_USE_ENV_PROXY: "1",
        // Or else every Node process says that the line above is experimental.
        NODE_NO_WARNINGS: "1",
      },
      GRADLE_OPTS: `${env.GRADLE_OPTS ?? ""} ${java}`,
      MAVEN_OPTS: `${env.MAVEN_OPTS ?? ""} ${java} -Daether.connector.http.useSystemProperties=true`,
    },
    close() {
      listener.close();
      for (const socket of connections) socket.destroy();
    },
  };
}
