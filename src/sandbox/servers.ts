import { setTimeout as delay } from "node:timers/promises";
import type { ServerPort } from "../protocol/background.ts";
import { listenersOf } from "./network/listening.ts";
import type { RunningProcess } from "./processes/process.ts";
import type { Sandbox } from "./sandbox.ts";
import type { SandboxTree } from "./tree.ts";

const POLL_MS = 250;
const PORT_IN_USE = /EADDRINUSE|address already in use|port \S+ is already in use/i;

/** The servers of a running command, each with the port of this machine that leads to it. */
export async function serversOf(
  { pid }: RunningProcess,
  on?: { sandbox: Sandbox; tree: SandboxTree; chat: string },
): Promise<ServerPort[]> {
  const listeners = pid === undefined ? [] : await listenersOf(pid);
  if (!on?.tree.confined || on.tree.backEnd !== "overlay") {
    return listeners.map((listener) => ({ ...listener, local: listener.port }));
  }
  // Whatever it binds in its private network, only the forwarded port leads there, and that is on loopback.
  const forwarded = await on.sandbox.ports(on.chat);
  return forwarded.filter(({ port }) => listeners.some((listener) => listener.port === port));
}

/** Polls until there is a port. Returns none once `ended` has resolved, or after `seconds`. */
export async function untilListening(
  ports: () => Promise<ServerPort[]>,
  { ended, seconds, signal }: { ended: Promise<unknown>; seconds: number; signal: AbortSignal },
): Promise<ServerPort[]> {
  const deadline = Date.now() + seconds * 1000;
  const over = ended.then(() => true);
  for (;;) {
    const found = await ports();
    if (found.length > 0 || Date.now() >= deadline) return found;
    if (await Promise.race([over, delay(POLL_MS, false, { signal })])) return [];
  }
}

/** Why there is no server, for a command that has ended by itself (`exitCode` is set) or has been waited for. */
export function whyNoServer(
  { exitCode, output }: { exitCode?: number | null; output: string },
  seconds: number,
): string {
  if (PORT_IN_USE.test(output)) return "Its port is in use. Stop what is using it, or give the server another port.";
  if (exitCode === undefined || exitCode === null) return `It did not listen on any port within ${seconds} s.`;
  return `It exited with ${exitCode} before it listened on any port.`;
}
