import { EventEmitter } from "node:events";
import type { Readable, Writable } from "node:stream";

interface Incoming {
  id?: number;
  result?: unknown;
  error?: { message: string };
  method?: string;
  params?: unknown;
  sessionId?: string;
}

/** The Chrome DevTools Protocol over a pair of pipes: JSON messages, each ended by a NUL. */
export class DevTools {
  private readonly events = new EventEmitter();
  private readonly waiting = new Map<number, PromiseWithResolvers<unknown>>();
  private lastId = 0;
  private ended?: Error;

  constructor(
    private readonly output: Writable,
    input: Readable,
  ) {
    let partial = "";
    input.setEncoding("utf8").on("data", (chunk: string) => {
      const [first = "", ...others] = chunk.split("\0");
      partial += first;
      for (const next of others) {
        this.receive(JSON.parse(partial));
        partial = next;
      }
    });
  }

  send<T = unknown>(method: string, params: object = {}, sessionId?: string): Promise<T> {
    if (this.ended) return Promise.reject(this.ended);
    const reply = Promise.withResolvers<unknown>();
    this.waiting.set(++this.lastId, reply);
    this.output.write(`${JSON.stringify({ id: this.lastId, method, params, sessionId })}\0`);
    return reply.promise as Promise<T>;
  }

  /** Returns a function that stops listening. */
  on<T>(sessionId: string, method: string, listener: (params: T) => void): () => void {
    this.events.on(`${sessionId} ${method}`, listener);
    return () => this.events.off(`${sessionId} ${method}`, listener);
  }

  end(reason: Error): void {
    this.ended ??= reason;
    for (const reply of this.waiting.values()) reply.reject(this.ended);
    this.waiting.clear();
  }

  private receive({ id, result, error, method, params, sessionId }: Incoming): void {
    if (id === undefined) return void this.events.emit(`${sessionId} ${method}`, params);
    const reply = this.waiting.get(id);
    this.waiting.delete(id);
    if (error) reply?.reject(new Error(`The browser refused a request: ${error.message}`));
    else reply?.resolve(result);
  }
}
