import { Worker } from "node:worker_threads";
import { codeOf, DrydockError, messageOf } from "../../protocol/errors.ts";
import { MAX_HEAP_MB } from "./limits.ts";
import type { FromWorker, Script, ScriptResult, ToWorker } from "./messages.ts";

/** Long enough to span a model's next reply, so that only the first script of a run pays for the start. */
const IDLE_MS = 120_000;

export type Outcome = ({ kind: "done" } & ScriptResult) | { kind: "stopped" | "timeout" | "memory" };

export interface Job extends Script {
  /** Answers one of the worker's file calls. */
  serve(call: Extract<FromWorker, { type: "call" }>): Promise<unknown>;
  signal: AbortSignal;
  timeoutMs: number;
}

/** Gives each script a thread to itself, since only ending the thread stops a busy loop. One is kept warm. */
export class ShellWorkers {
  private readonly living = new Set<Worker>();
  private idle?: { worker: Worker; timer: NodeJS.Timeout };

  constructor(private readonly file: string) {}

  async run(job: Job): Promise<Outcome> {
    if (job.signal.aborted) return { kind: "stopped" };
    const worker = this.take();
    const outcome = await supervise(worker, job).catch((cause: unknown) => {
      void worker.terminate();
      const message = `The sandbox failed, and the draft is unchanged: ${messageOf(cause)}. Try a simpler command, or the file tools.`;
      throw new DrydockError("shell.crashed", message, { cause });
    });
    if (outcome.kind === "done" && !this.idle) {
      worker.unref();
      this.idle = { worker, timer: setTimeout(() => void this.take().terminate(), IDLE_MS).unref() };
    } else void worker.terminate();
    return outcome;
  }

  async dispose(): Promise<void> {
    await Promise.all([...this.living].map((worker) => worker.terminate()));
  }

  private take(): Worker {
    const worker = this.idle?.worker ?? this.start();
    this.forgetIdle();
    worker.ref();
    return worker;
  }

  private start(): Worker {
    const worker = new Worker(this.file, {
      // Node's warning that type stripping is experimental would land in the user's terminal.
      execArgv: ["--no-warnings"],
      env: {},
      resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
    });
    this.living.add(worker);
    // An error matters only to a running script, which listens for itself.
    worker.on("error", () => {});
    worker.once("exit", () => {
      this.living.delete(worker);
      if (this.idle?.worker === worker) this.forgetIdle();
    });
    return worker;
  }

  private forgetIdle(): void {
    clearTimeout(this.idle?.timer);
    this.idle = undefined;
  }
}

function supervise(worker: Worker, { command, root, serve, signal, timeoutMs }: Job): Promise<Outcome> {
  const { promise, resolve, reject } = Promise.withResolvers<Outcome>();
  const post = (message: ToWorker) => worker.postMessage(message);
  const onMessage = (message: FromWorker) => {
    if (message.type === "done") return resolve({ kind: "done", ...message });
    const { id } = message;
    serve(message).then(
      (value) => post({ type: "reply", id, value }),
      (error: unknown) => post({ type: "reply", id, error: { code: codeOf(error), message: messageOf(error) } }),
    );
  };
  const onError = (error: Error) =>
    codeOf(error) === "ERR_WORKER_OUT_OF_MEMORY" ? resolve({ kind: "memory" }) : reject(error);
  const onStop = () => resolve({ kind: "stopped" });
  const timer = setTimeout(() => resolve({ kind: "timeout" }), timeoutMs);
  worker.on("message", onMessage).on("error", onError).on("exit", onStop);
  signal.addEventListener("abort", onStop);
  post({ type: "run", command, root });
  return promise.finally(() => {
    clearTimeout(timer);
    worker.off("message", onMessage).off("error", onError).off("exit", onStop);
    signal.removeEventListener("abort", onStop);
  });
}
