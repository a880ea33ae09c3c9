import { randomBytes } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { readText, removeAll } from "../disk.ts";
import type { SandboxTree } from "../tree.ts";

const TIME_LIMIT_MS = 20_000;

/** Its first and last lines show that it ran, so that silence is no pass. */
const SCRIPT = `
echo ran > "$TMPDIR/probe" && cat "$TMPDIR/probe"
cat "$PROBE/read"
echo written > "$PROBE/write"
echo hello > "/dev/tcp/127.0.0.1/$PORT" && echo connected
echo ended
`;

/**
 * Tries a read, a write and a connection from a confined tree, on a file and a loopback server made for the purpose in
 * `parent`. Returns what went wrong, or undefined if all three were denied.
 */
export async function selfTest(
  open: () => Promise<SandboxTree>,
  parent: string,
  bash: string,
): Promise<string | undefined> {
  const dir = fs.mkdtempSync(path.join(parent, "self-test-"));
  const word = randomBytes(8).toString("hex");
  fs.writeFileSync(path.join(dir, "read"), word);
  let reached = false;
  const server = net.createServer((socket) => {
    reached = true;
    socket.destroy();
  });
  try {
    await once(server.listen(0, "127.0.0.1"), "listening");
    const env = {
      PATH: "/usr/bin:/bin:/run/current-system/sw/bin",
      PROBE: dir,
      PORT: String((server.address() as net.AddressInfo).port),
    };
    const tree = await open();
    const signal = AbortSignal.timeout(TIME_LIMIT_MS);
    const { output } = await tree.start({ command: SCRIPT, shell: bash, env, signal }).done.finally(() => tree.close());
    if (!/^ran$/m.test(output) || !/^ended$/m.test(output))
      return output.trim().split("\n", 1)[0] || "A test command did not run.";
    const allowed = [
      output.includes(word) && "read a hidden file",
      readText(path.join(dir, "write")) !== undefined && "write outside the sandbox",
      (reached || /^connected$/m.test(output)) && "reach a server of this machine",
    ].filter(Boolean);
    return allowed.length > 0 ? `A test command could ${allowed.join(", and ")}.` : undefined;
  } finally {
    server.close();
    await removeAll(dir);
  }
}
