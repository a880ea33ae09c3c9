import { type ChildProcess, spawn } from "node:child_process";
import { setTimeout as delay } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { logError } from "../../platform/log.ts";
import { codeOf, messageOf } from "../../protocol/errors.ts";
import { commandEnv } from "./command-env.ts";
import { fromUtf8, OutputBuffer, splitUnfinished } from "./output-buffer.ts";
import { startGuard, type TreeGuard } from "./tree-guard.ts";
import { userShell } from "./user-shell.ts";

/** How long the last output may take to arrive. Only a daemon that escaped the tree keeps the pipes open longer. */
const DRAIN_MS = 500;

/** What shells exit with for a command that could not be started. */
const CANNOT_START = 127;

const NO_GUARD: TreeGuard = { env: {}, watch() {}, end: async () => [] };

export interface ProcessOptions {
  command: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Where to look for a Python virtual environment if `cwd` has none. */
  venvRoot?: string;
  /** What it reads on its standard input. Without this it has none. */
  input?: string;
  /** The program that runs the command, and where it starts, if that is not the user's shell in `cwd`. */
  launch?(command: string): { file: string; args: string[]; cwd?: string };
  /** All that it starts dies with it, and it with us, as in a namespace of its own. It then needs no guard. */
  contained?: boolean;
  signal?: AbortSignal;
  onSpawn?(pid: number): void;
  /** Output as it comes, for display: read as UTF-8, without terminal escapes. */
  onOutput?(text: string): void;
}

export interface ProcessResult {
  /** Null if it was stopped, or ended by a signal. */
  exitCode: number | null;
  /** Both streams, bounded, as a terminal would leave them. What `takeOutput` has given is not repeated. */
  output: string;
  /** The names of the processes that were still running when it exited, and were ended. */
  leftRunning: string[];
}

export interface RunningProcess {
  /** Undefined if it could not be started. */
  pid?: number;
  /** Never rejects. By the time it resolves, whatever the command left running has been ended too. */
  done: Promise<ProcessResult>;
  /** What it has printed since the last call. */
  takeOutput(): Promise<string>;
  stop(): Promise<void>;
}

/** Runs a command. Its process tree ends with it, on abort, and when we die. */
export function startProcess(options: ProcessOptions): RunningProcess {
  const stopping = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, stopping.signal]) : stopping.signal;
  let unread = new OutputBuffer();
  const takeOutput = () => {
    const taken = unread;
    unread = new OutputBuffer();
    return taken.decoded();
  };
  let pid: number | undefined;
  const onSpawn = (spawned: number) => {
    pid = spawned;
    options.onSpawn?.(spawned);
  };
  const done = run({ ...options, onSpawn }, signal, (bytes) => unread.add(bytes))
    .then(async (ended) => ({ ...ended, output: await takeOutput() }))
    .catch((error: unknown) => ({
      exitCode: CANNOT_START,
      output: `Could not start the command in ${options.cwd}: ${messageOf(error)}`,
      leftRunning: [],
    }));
  return {
    pid,
    done,
    takeOutput,
    async stop() {
      stopping.abort();
      await done;
    },
  };
}

/** Tells the model about `leftRunning`. Empty if there was nothing. */
export function describeLeftRunning(names: string[]): string {
  if (names.length === 0) return "";
  return `It left ${[...new Set(names)].join(", ")} running, which was ended with it. To keep a process, start it with background: true.`;
}

async function run(
  options: ProcessOptions,
  signal: AbortSignal,
  onBytes: (bytes: string) => void,
): Promise<Omit<ProcessResult, "output">> {
  if (signal.aborted) return { exitCode: null, leftRunning: [] };
  const guard = options.contained ? NO_GUARD : startGuard();
  let onAbort = () => {};
  const stopped = new Promise<null>((resolve) => {
    onAbort = () => resolve(null);
  });
  signal.addEventListener("abort", onAbort);
  try {
    const child = spawnCommand(options, guard.env);
    const exited = new Promise<number | null>((resolve, reject) => child.once("exit", resolve).once("error", reject));
    const closed = new Promise((resolve) => child.once("close", resolve));
    if (child.pid !== undefined) {
      guard.watch(child.pid);
      options.onSpawn?.(child.pid);
    }
    const flushes = [child.stdout, child.stderr].map((stream) => collect(stream, onBytes, options.onOutput));
    const exitCode = await Promise.race([exited, stopped]);
    const ended = await guard.end();
    child.kill("SIGKILL");
    await Promise.race([closed, delay(DRAIN_MS, undefined, { ref: false })]);
    for (const flush of flushes) flush();
    return { exitCode, leftRunning: exitCode === null ? [] : ended };
  } finally {
    signal.removeEventListener("abort", onAbort);
    await guard.end();
  }
}

function spawnCommand(options: ProcessOptions, guardEnv: NodeJS.ProcessEnv): ChildProcess {
  const { command, cwd, env, venvRoot, input } = options;
  const shell = userShell();
  const launched = options.launch?.(command) ?? { file: shell.file, args: shell.args(command) };
  const child = spawn(launched.file, launched.args, {
    cwd: launched.cwd ?? cwd,
    env: { ...commandEnv(env, venvRoot ? [cwd, venvRoot] : [cwd]), ...guardEnv },
    stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
    // A session of its own marks the processes to end, and gives them no terminal to prompt on.
    detached: process.platform !== "win32",
    windowsHide: true,
  });
  child.stdin?.on("error", (error) => {
    // A command need not read its input.
    if (codeOf(error) !== "EPIPE") logError("Writing a command's input", error);
  });
  child.stdin?.end(input);
  return child;
}

/** Passes on a stream's bytes, as Latin-1. Returns a function that closes it and passes on what was held back. */
function collect(
  stream: ChildProcess["stdout"],
  onBytes: (bytes: string) => void,
  onOutput: ProcessOptions["onOutput"],
): () => void {
  let held = "";
  stream?.setEncoding("latin1").on("data", (chunk: string) => {
    const [bytes, unfinished] = splitUnfinished(held + chunk);
    held = unfinished;
    onBytes(bytes);
    const text = onOutput && stripVTControlCharacters(fromUtf8(bytes));
    if (text) onOutput(text);
    // Node reads a busy pipe many times in one turn of the event loop; pausing lets other work in between.
    stream.pause();
    setImmediate(() => stream.resume());
  });
  return () => {
    stream?.destroy();
    onBytes(held);
  };
}
