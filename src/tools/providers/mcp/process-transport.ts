import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import type { Readable } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import {
  type JSONRPCMessage,
  parseJSONRPCMessage,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import spawn from "cross-spawn";
import { codeOf } from "../../../protocol/errors.ts";
import { startGuard, type TreeGuard } from "../../../sandbox/processes/tree-guard.ts";
import type { ProcessLaunch } from "./launch.ts";
import { withoutNulls } from "./results.ts";

/** How long a server has to leave by itself once its input is closed, and for its last output to arrive. */
const GRACE_MS = 300;
/** Room for the largest image that is accepted, in base64. */
const MAX_LINE_CHARS = 32_000_000;

/**
 * MCP over a child's standard streams. The SDK's own transport ends only the process that it started, which for `npx`
 * or `uvx` is a launcher, and nothing if Drydock is killed. This one ends the whole tree in both cases.
 */
export class ProcessTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** How the process ended, once it has. */
  ending?: string;
  private running?: { child: ChildProcess; guard: TreeGuard; drained: Promise<unknown> };
  private closing?: Promise<void>;

  constructor(
    private readonly launch: ProcessLaunch,
    private readonly log: (line: string) => void,
  ) {}

  async start(): Promise<void> {
    const { command, args, cwd, env } = this.launch;
    if (!existsSync(cwd)) throw new Error(`Its folder ${cwd} does not exist`);
    const child = spawn(command, args, { cwd, env, detached: process.platform !== "win32", windowsHide: true });
    const guard = startGuard();
    if (child.pid !== undefined) guard.watch(child.pid);
    this.running = { child, guard, drained: new Promise((resolve) => child.once("close", resolve)) };
    // A write to a dead server fails here, and its exit says more.
    child.stdin?.on("error", () => {});
    this.readLines(child.stdout, (line) => this.receive(line));
    this.readLines(child.stderr, this.log);
    child.once("exit", (code, signal) =>
      this.end(signal ? `It was ended by ${signal}` : `It exited with code ${code}`),
    );
    child.on("error", (error) =>
      this.end(
        codeOf(error) === "ENOENT"
          ? `The program ${command} was not found. Install it, or give its full path`
          : error.message,
      ),
    );
    await once(child, "spawn");
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.running?.child.stdin?.write(serializeMessage(message));
  }

  close(): Promise<void> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  private end(how: string): void {
    if (!this.closing) this.ending = how;
    void this.close();
  }

  private async shutDown(): Promise<void> {
    if (this.running) {
      const { child, guard, drained } = this.running;
      child.stdin?.end();
      await Promise.race([drained, delay(GRACE_MS)]);
      await guard.end();
      child.stdout?.destroy();
      child.stderr?.destroy();
    }
    this.onclose?.();
  }

  /** Many servers print a banner among their messages. */
  private receive(line: string): void {
    let message: JSONRPCMessage;
    try {
      message = parseJSONRPCMessage(withoutNulls(JSON.parse(line)));
    } catch {
      this.log(line);
      return;
    }
    this.onmessage?.(message);
  }

  private readLines(stream: Readable | null, onLine: (line: string) => void): void {
    let rest = "";
    stream?.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = chunk.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const line of lines) onLine(line);
      if (rest.length <= MAX_LINE_CHARS) return;
      rest = "";
      stream.destroy();
      this.end(`It sent a message of over ${MAX_LINE_CHARS / 1e6} MB`);
    });
    stream?.on("end", () => onLine(rest));
  }
}
