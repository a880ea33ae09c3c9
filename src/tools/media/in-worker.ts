import { parentPort, Worker, workerData } from "node:worker_threads";
import { codeOf, DrydockError, messageOf } from "../../protocol/errors.ts";
import { workerFile } from "../../workspace/worker-file.ts";

/** Ample for any honest file. A decoder that a damaged one sends into a loop is ended here. */
const TIMEOUT_MS = 60_000;
const MAX_HEAP_MB = 1024;

type Reply<T> = { value: T } | { code: string; message: string };

/** Runs one job in `dist/<name>.worker.js`. The thread ends with the job, which frees all that a decoder took. */
export async function inWorker<T>(name: string, job: unknown, signal?: AbortSignal): Promise<T> {
  signal?.throwIfAborted();
  const worker = new Worker(workerFile(name), {
    workerData: job,
    execArgv: [],
    env: {},
    // What a library prints must not land in the CLI's output.
    stdout: true,
    stderr: true,
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
  });
  const { promise, resolve, reject } = Promise.withResolvers<T>();
  const fail = (cause: string) => reject(new DrydockError(`${name}.failed`, `It could not be decoded: ${cause}.`));
  const stop = () => reject(signal?.reason);
  const timer = setTimeout(() => fail(`that took over ${TIMEOUT_MS / 1000} s`), TIMEOUT_MS);
  signal?.addEventListener("abort", stop);
  worker
    .on("message", (reply: Reply<T>) =>
      "value" in reply ? resolve(reply.value) : reject(new DrydockError(reply.code, reply.message)),
    )
    .on("error", (error) => fail(codeOf(error) === "ERR_WORKER_OUT_OF_MEMORY" ? "out of memory" : messageOf(error)))
    .on("exit", () => fail("the decoder stopped"));
  try {
    return await promise;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
    void worker.terminate();
  }
}

/** The worker's side of `inWorker`. */
export async function serveJob<Job, T>(work: (job: Job) => T | Promise<T>): Promise<void> {
  try {
    parentPort?.postMessage({ value: await work(workerData) });
  } catch (error) {
    if (!(error instanceof DrydockError)) throw error;
    parentPort?.postMessage({ code: error.code, message: error.message });
  }
}
