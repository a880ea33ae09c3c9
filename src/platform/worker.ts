import { createRequire } from "node:module";
import { parentPort, Worker } from "node:worker_threads";
import { codeOf, DrydockError, messageOf } from "../protocol/errors.ts";
import { Mutex } from "./concurrency.ts";
import { logged } from "./log.ts";

export interface WorkerOptions {
  /** How long the thread waits for another job. Ending it frees all the memory that its jobs took. */
  idleMs: number;
  timeoutMs?: number;
  maxHeapMb?: number;
  /** The message for a thread that failed in itself, given the cause. Its code is `<name>.failed`. */
  failure(cause: string): string;
}

/** The default lets 48 MB of short-lived garbage pile up in each thread. */
const YOUNG_HEAP_MB = 12;

type Reply<Result> = { value: Result } | { code: string; message: string };

/** Runs jobs, one at a time, in the thread that `<name>.worker.ts` is built into. That file calls `serveJobs`. */
export class WorkerThread {
  private readonly mutex = new Mutex();
  private worker?: Worker;
  private idle?: NodeJS.Timeout;

  constructor(
    private readonly name: string,
    private readonly options: WorkerOptions,
  ) {}

  /** Rethrows the job's DrydockError. An abort or a timeout ends the thread, even in a busy loop. */
  run<Result>(job: unknown, signal?: AbortSignal): Promise<Result> {
    return this.mutex.run(async () => {
      clearTimeout(this.idle);
      const reply = await this.send<Result>(job, signal).catch((error: unknown) => {
        this.end();
        throw error;
      });
      this.worker?.unref();
      if (this.options.idleMs === 0) this.end();
      else this.idle = setTimeout(() => this.end(), this.options.idleMs).unref();
      if ("code" in reply) throw new DrydockError(reply.code, reply.message);
      return reply.value;
    }, signal);
  }

  /** Ends the thread after the jobs that were given so far, which frees their memory at once. */
  rest(): Promise<void> {
    return this.mutex.run(async () => {
      const { worker } = this;
      this.worker = undefined;
      await worker?.terminate();
    });
  }

  private async send<Result>(job: unknown, signal?: AbortSignal): Promise<Reply<Result>> {
    this.worker ??= this.start();
    const { worker } = this;
    const { timeoutMs, failure } = this.options;
    const { promise, resolve, reject } = Promise.withResolvers<Reply<Result>>();
    const fail = (cause: string) => reject(new DrydockError(`${this.name}.failed`, failure(cause)));
    const onError = (error: unknown) =>
      fail(codeOf(error) === "ERR_WORKER_OUT_OF_MEMORY" ? "out of memory" : messageOf(error));
    const onExit = () => fail("its thread stopped");
    const onAbort = () => reject(signal?.reason);
    const timer = timeoutMs && setTimeout(() => fail(`that took over ${timeoutMs / 1000} s`), timeoutMs);
    signal?.addEventListener("abort", onAbort);
    worker.on("message", resolve).on("error", onError).on("exit", onExit).ref();
    try {
      worker.postMessage(job);
      return await promise;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", onAbort);
      worker.off("message", resolve).off("error", onError).off("exit", onExit);
    }
  }

  private start(): Worker {
    const { maxHeapMb } = this.options;
    const worker = new Worker(workerFile(this.name), {
      execArgv: [],
      env: {},
      // What a library prints must not land in the CLI's output.
      stdout: true,
      stderr: true,
      resourceLimits: {
        maxYoungGenerationSizeMb: YOUNG_HEAP_MB,
        ...(maxHeapMb && { maxOldGenerationSizeMb: maxHeapMb }),
      },
    });
    return worker.on("error", logged(`The ${this.name} thread`)).on("exit", () => {
      if (this.worker === worker) this.worker = undefined;
    });
  }

  private end(): void {
    void this.worker?.terminate();
    this.worker = undefined;
  }
}

/** The thread's side of `WorkerThread`. Any error but a DrydockError ends the thread, and so fails the job. */
export function serveJobs<Job, Result>(work: (job: Job) => Result | Promise<Result>): void {
  parentPort?.on("message", async (job: Job) => {
    try {
      parentPort?.postMessage({ value: await work(job) });
    } catch (error) {
      if (!(error instanceof DrydockError)) throw error;
      parentPort?.postMessage({ code: error.code, message: error.message });
    }
  });
}

/** `imports` in package.json maps the name to dist/, from the sources and from the bundle alike. */
function workerFile(name: string): string {
  try {
    return createRequire(import.meta.url).resolve(`#workers/${name}`);
  } catch (cause) {
    const message = `dist/${name}.worker.js is missing. Build or install Drydock again.`;
    throw new DrydockError("install.incomplete", message, { cause });
  }
}
