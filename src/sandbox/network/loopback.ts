import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import net from "node:net";
import { logError, logged } from "../../platform/log.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { readText } from "../disk.ts";
import type { Holder } from "../overlay/namespaces.ts";
import type { ForwardedPort } from "../tree.ts";

/** Runs in the network namespace, opens sockets there, and hands them over. No data passes through it. */
const BRIDGE = `
const net = require("node:net");
process.on("disconnect", () => process.exit());
process.on("message", ({ id, host, port }) => {
  const socket = port ? net.connect({ host, port, allowHalfOpen: true }).pause() : net.createServer().listen(0, "127.0.0.1");
  socket.on("error", (error) => process.send({ id, error: error.message }));
  socket.on(port ? "connect" : "listening", () => process.send({ id }, socket, () => port || socket.close()));
});
`;
/** In /proc/net/tcp: a socket that listens, with its address and port. */
const LISTENING = /^\s*\d+: ([0-9A-F]+):([0-9A-F]{4}) \S+ 0A /gm;
const IPV6_LOOPBACK = "00000000000000000000000001000000";

/** The ways in and out of a private loopback. */
export class Loopback {
  private bridge?: ChildProcess;
  private readonly waiting = new Map<number, PromiseWithResolvers<unknown>>();
  private lastId = 0;
  private readonly forwarded = new Map<number, Promise<net.Server>>();
  private readonly connections = new Set<net.Socket>();
  /** The ports of Drydock's own servers in it. */
  private readonly own = new Set<number>();

  constructor(readonly holder: Holder) {}

  /** A server of this process, which listens inside. */
  async listen(): Promise<net.Server> {
    const server = (await this.request({})) as net.Server;
    const { port } = server.address() as net.AddressInfo;
    this.own.add(port);
    return server.once("close", () => this.own.delete(port));
  }

  /** Makes each server inside reachable on this machine's loopback, at the same port if that is free. */
  async forward(): Promise<ForwardedPort[]> {
    const servers = this.servers();
    for (const [port, server] of this.forwarded) {
      if (servers.has(port)) continue;
      this.forwarded.delete(port);
      (await server).close();
    }
    const ports = [...servers].map(async ([port, host]) => {
      const server = this.forwarded.get(port) ?? this.expose(host, port);
      this.forwarded.set(port, server);
      return { port, local: ((await server).address() as net.AddressInfo).port };
    });
    return Promise.all(ports);
  }

  async close(): Promise<void> {
    for (const server of this.forwarded.values()) (await server.catch(logged("Forwarding a port")))?.close();
    this.forwarded.clear();
    for (const socket of this.connections) socket.destroy();
    if (this.bridge?.connected) this.bridge.disconnect();
    await this.holder.end();
  }

  private servers(): Map<number, string> {
    const table = ["tcp6", "tcp"].map((name) => readText(`/proc/${this.holder.pid}/net/${name}`) ?? "").join("\n");
    const found = [...table.matchAll(LISTENING)].map(
      ([, address, port = ""]) => [Number.parseInt(port, 16), address === IPV6_LOOPBACK ? "::1" : "127.0.0.1"] as const,
    );
    return new Map(found.filter(([port]) => !this.own.has(port)));
  }

  private async expose(host: string, port: number): Promise<net.Server> {
    const server = net.createServer({ allowHalfOpen: true }, (outer) => {
      const track = (socket: net.Socket, other: () => net.Socket | undefined) => {
        this.connections.add(socket);
        // Either end may hang up at any time.
        socket.on("error", () => other()?.destroy()).once("close", () => this.connections.delete(socket));
      };
      let inner: net.Socket | undefined;
      track(outer, () => inner);
      this.request({ host, port }).then(
        (socket) => {
          inner = socket as net.Socket;
          track(inner, () => outer);
          if (outer.destroyed) inner.destroy();
          else outer.pipe(inner).pipe(outer);
        },
        (error) => outer.destroy(error),
      );
    });
    const listen = (at: number) => once(server.listen(at, "127.0.0.1"), "listening");
    await listen(port).catch(() => listen(0));
    return server.unref();
  }

  private request(message: { host?: string; port?: number }): Promise<unknown> {
    this.bridge ??= this.startBridge();
    const reply = Promise.withResolvers();
    this.waiting.set(++this.lastId, reply);
    this.bridge.send({ id: this.lastId, ...message }, (error) => error && reply.reject(error));
    return reply.promise;
  }

  private startBridge(): ChildProcess {
    const [file = "", ...args] = [...this.holder.enter, process.execPath, "-e", BRIDGE];
    const bridge = spawn(file, args, {
      cwd: "/",
      env: { ELECTRON_RUN_AS_NODE: "1" },
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      detached: true,
    });
    bridge.on("message", ({ id, error }: { id: number; error?: string }, handle) => {
      if (error) this.waiting.get(id)?.reject(new Error(error));
      else this.waiting.get(id)?.resolve(handle);
      this.waiting.delete(id);
    });
    bridge.on("error", (error) => logError("Reaching the sandbox's loopback", error));
    return bridge.once("close", () => {
      this.bridge = undefined;
      const error = new DrydockError("sandbox.failed", "The sandbox's network could not be reached. Try again.");
      for (const reply of this.waiting.values()) reply.reject(error);
      this.waiting.clear();
    });
  }
}
