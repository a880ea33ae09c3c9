import { type ChildProcess, fork } from "node:child_process";
import { DrydockError } from "../../protocol/errors.ts";
import { withoutKeys } from "../keys.ts";
import type { Command, Load, Report, Turn } from "./messages.ts";

/** The model holds gigabytes, which an editor left open should give back. */
const IDLE_MS = 15 * 60_000;
/** One step of reading a prompt takes seconds on a slow CPU. A process that takes longer to stop has hung. */
const STOP_MS = 30_000;
const STDERR_CHARS = 300;

interface Running {
  child: ChildProcess;
  modelFile: string;
  loaded: boolean;
  /** Resolves with the cause when the process has ended. */
  ended: Promise<string>;
}

/** The child process that holds one model at a time. It is started on demand, and again after it has ended. */
export class ModelProcess {
  private running?: Running;
  private idle?: NodeJS.Timeout;
  private gpu = true;

  constructor(
    private readonly script: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /** Runs one turn. The next may begin only when this has settled, which after Stop is when the model has stopped. */
  async run(load: Omit<Load, "gpu">, turn: Turn, onReport: (report: Report) => void, signal?: AbortSignal) {
    signal?.throwIfAborted();
    clearTimeout(this.idle);
    if (this.running?.modelFile !== load.modelFile) this.end();
    this.running ??= this.start(load.modelFile);
    const running = this.running;
    const send = (command: Command) => running.child.send(command, () => {});

    const outcome = Promise.withResolvers<Report>();
    const listen = (report: Report) => {
      if (report.type === "loaded") running.loaded = true;
      onReport(report);
      if (report.type === "done" || report.type === "failed") outcome.resolve(report);
    };
    let patience: NodeJS.Timeout | undefined;
    const stop = () => {
      send({ type: "stop" });
      patience = setTimeout(() => this.end(), running.loaded ? STOP_MS : 0);
    };
    running.child.on("message", listen);
    signal?.addEventListener("abort", stop);
    send({ type: "turn", load: { ...load, gpu: this.gpu }, turn });

    const last = await Promise.race([outcome.promise, running.ended]);
    running.child.off("message", listen);
    signal?.removeEventListener("abort", stop);
    clearTimeout(patience);
    this.idle = setTimeout(() => this.end(), IDLE_MS).unref();
    signal?.throwIfAborted();
    if (typeof last === "string") {
      // A bad graphics driver takes the process down while it loads.
      if (!running.loaded) this.gpu = false;
      throw new DrydockError(
        "model.crashed",
        `The built-in model's process ended (${last}). Retry; if it happens again, free some memory or choose a smaller model.`,
      );
    }
    if (last.type !== "failed") return;
    if (last.code !== "model.overflow") this.end();
    throw new DrydockError(last.code, last.message);
  }

  end(): void {
    clearTimeout(this.idle);
    this.running?.child.kill("SIGKILL");
    this.running = undefined;
  }

  private start(modelFile: string): Running {
    const child = fork(this.script, {
      // In the desktop editor, Node is the editor's own executable.
      env: { ...withoutKeys(this.env), ELECTRON_RUN_AS_NODE: "1" },
      execArgv: [],
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    let stderr = "";
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-STDERR_CHARS);
    });
    const ended = new Promise<string>((resolve) => {
      const finish = (cause: string) => {
        if (this.running?.child === child) this.running = undefined;
        resolve([cause, stderr.replace(/\s+/g, " ").trim()].filter(Boolean).join(": "));
      };
      child.on("error", (error) => finish(error.message));
      child.on("close", (code, signal) => finish(signal ?? `exit code ${code}`));
    });
    return { child, modelFile, loaded: false, ended };
  }
}
