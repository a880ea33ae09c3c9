import { once } from "node:events";
import net from "node:net";
import { Socks5Server } from "@pondwader/socks5-server";
import { messageOf } from "../../../protocol/errors.ts";

/** Opens the connection that a page asks for, or throws the reason why it may not have it. */
export type Route = (host: string, port: number) => Promise<net.Socket>;

/** A page's only way out. Its documents, requests, sockets and workers all connect through here. */
export class PageProxy {
  /** Why the latest connection to each `host:port` failed. */
  readonly failures = new Map<string, string>();
  private readonly sockets = new Set<net.Socket>();
  private readonly server: net.Server;

  constructor(route: Route) {
    const socks = new Socks5Server().setConnectionHandler(async ({ socket, destAddress, destPort }, answer) => {
      const place = `${destAddress}:${destPort}`;
      try {
        const target = this.track(await route(destAddress, destPort));
        socket.once("close", () => target.destroy());
        await once(target, "connect");
        this.failures.delete(place);
        answer("REQUEST_GRANTED");
        socket.pipe(target.on("error", () => socket.destroy())).pipe(socket);
      } catch (error) {
        this.failures.set(place, messageOf(error));
        answer("CONNECTION_NOT_ALLOWED");
      }
    });
    this.server = net.createServer((socket) => socks._handleConnection(this.track(socket)));
  }

  /** Returns its address. */
  async listen(): Promise<string> {
    await once(this.server.listen(0, "127.0.0.1").unref(), "listening");
    return `socks5://127.0.0.1:${(this.server.address() as net.AddressInfo).port}`;
  }

  close(): void {
    this.server.close();
    for (const socket of this.sockets) socket.destroy();
  }

  /** Either end may hang up at any time. */
  private track(socket: net.Socket): net.Socket {
    this.sockets.add(socket);
    return socket.on("error", () => socket.destroy()).once("close", () => this.sockets.delete(socket));
  }
}
