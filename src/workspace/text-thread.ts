import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { DrydockError } from "../protocol/errors.ts";
import { workerFile } from "./worker-file.ts";

/** One edit makes several calls, so the thread is kept for a while. Ending it frees what a large file took. */
const IDLE_MS = 10_000;

export type TextReply = { value: unknown } | { code: string; message: string } | undefined;

let worker: Worker | undefined;
let idle: NodeJS.Timeout | undefined;
let last: Promise<unknown> = Promise.resolve();

/**
 * Runs a function of `TEXT_WORK` in the thread, one at a time. Undefined if the thread failed: the caller then does
 * the work itself, since a commit or its recovery must not depend on a thread.
 */
export async function inTextThread(name: string, args: unknown[]): Promise<{ value: unknown } | undefined> {
  const turn = last.then(() => ask(name, args)).catch(end);
  last = turn;
  const reply = await turn;
  if (reply && "code" in reply) throw new DrydockError(reply.code, reply.message);
  return reply;
}

async function ask(name: string, args: unknown[]): Promise<TextReply> {
  clearTimeout(idle);
  worker ??= new Worker(workerFile("text"), { execArgv: [] });
  worker.ref();
  worker.postMessage({ name, args });
  const [reply] = await once(worker, "message");
  worker.unref();
  idle = setTimeout(end, IDLE_MS).unref();
  return reply;
}

function end(): undefined {
  void worker?.terminate();
  worker = undefined;
}
