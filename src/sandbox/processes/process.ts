import { type ChildProcess, spawn } from "node:child_process";
import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../../protocol/errors.ts";
import { commandEnv } from "./command-env.ts";
import { escapeStripper, OutputBuffer } from "./output-buffer.ts";
import { startGuard } from "./tree-guard.ts";
import { userShell } from "./user-shell.ts";

/** How long the last output may take to arrive. Only a daemon that escaped the tree keeps the pipes open longer. */
const DRAIN_MS = 500;

/** What shells exit with for a command that could not be started. */
const CANNOT_START = 127;

export interface ProcessOptions {
  command: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Where to look for a Python virtual environment if `cwd` has none. */
  venvRoot?: string;
  signal?: AbortSignal;
  onOutput?(text: string): void;
}

export interface ProcessResult {
  /** Null if it was stopped, or ended by a signal. */
  exitCode: number | null;
  /** Both streams, bounded, without terminal escapes. */
  output: string;
}

export interface RunningProcess {
  /** Never rejects. By the time it resolves, whatever the command left running has been ended too. */
  done: Promise<ProcessResult>;
  stop(): Promise<void>;
}

/** Runs a command in the user's shell, with no input. Its process tree ends with it, on abort, and when we die. */
export function startProcess(options: ProcessOptions): RunningProcess {
  const stopping = new AbortController();
  const done = run(options, options.signal ? AbortSignal.any([options.signal, stopping.signal]) : stopping.signal);
  return {
    done,
    async stop() {
      stopping.abort();
      await done;
    },
  };
}

async function run(options: ProcessOptions, signal: AbortSignal): Promise<ProcessResult> {
  if (signal.aborted) return { exitCode: null, output: "" };
  const guard = startGuard();
  let onAbort = () => {};
  const stopped = new Promise<null>((resolve) => {
    onAbort = () => resolve(null);
  });
  signal.addEventListener("abort", onAbort);
  try {
    const child = spawnShell(options);
    if (child.pid !== undefined) guard.watch(child.pid);
    const output = collect(child, options.onOutput);
    const closed = new Promise((resolve) => child.once("close", resolve));
    const exited = new Promise<number | null>((resolve, reject) => child.once("exit", resolve).once("error", reject));
    const exitCode = await Promise.race([exited, stopped]);
    await guard.end();
    child.kill("SIGKILL");
    await Promise.race([closed, delay(DRAIN_MS, undefined, { ref: false })]);
    child.stdout?.destroy();
    child.stderr?.destroy();
    return { exitCode, output: output.text };
  } catch (error) {
    await guard.end();
    return { exitCode: CANNOT_START, output: `Could not start the command in ${options.cwd}: ${messageOf(error)}` };
  } finally {
    signal.removeEventListener("abort", onAbort);
  }
}

function spawnShell({ command, cwd, env, venvRoot }: ProcessOptions): ChildProcess {
  const shell = userShell();
  return spawn(shell.file, shell.args(command), {
    cwd,
    env: commandEnv(env, venvRoot ? [cwd, venvRoot] : [cwd]),
    stdio: ["ignore", "pipe", "pipe"],
    // A session of its own gives it a process group to end, and no terminal to prompt on.
    detached: process.platform !== "win32",
    windowsHide: true,
  });
}

function collect(child: ChildProcess, onOutput: ProcessOptions["onOutput"]): OutputBuffer {
  const output = new OutputBuffer();
  for (const stream of [child.stdout, child.stderr]) {
    const strip = escapeStripper();
    stream?.setEncoding("utf8").on("data", (chunk: string) => {
      const text = strip(chunk);
      output.add(text);
      if (text) onOutput?.(text);
      // Node reads a busy pipe many times in one turn of the event loop; pausing lets other work in between.
      stream.pause();
      setImmediate(() => stream.resume());
    });
  }
  return output;
}
