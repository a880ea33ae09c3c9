import { type ChildProcess, spawn } from "node:child_process";
import fs from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import type { Readable, Writable } from "node:stream";
import { logged } from "../../../platform/log.ts";
import { codeOf, DrydockError } from "../../../protocol/errors.ts";

const PROFILE_PREFIX = "drydock-browser-";
const CLOSE_GRACE_MS = 2000;
const FLAGS = [
  "--headless",
  // The browser quits when this pipe closes, so it cannot outlive a parent that was killed.
  "--remote-debugging-pipe",
  // Only a tab that is given a proxy has one, and WebRTC may use nothing else.
  "--no-proxy-server",
  "--webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-breakpad",
  "--disable-extensions",
  "--disable-sync",
  "--disable-dev-shm-usage",
  "--no-first-run",
  "--no-default-browser-check",
  "--no-startup-window",
  "--password-store=basic",
  "--use-mock-keychain",
  "--mute-audio",
];

/** No name or address resolves. Loopback is left out only so that a tab can reach its proxy. */
const resolverRules = (reachesProxy: boolean) =>
  `--host-resolver-rules=MAP * ~NOTFOUND${reachesProxy ? ", EXCLUDE 127.0.0.1" : ""}`;

/** A headless browser with an empty profile and no network of its own. */
export class Browser {
  /** For the DevTools protocol: to the browser, and from it. */
  readonly pipes: [Writable, Readable];
  /** Resolves, with why, once the process has gone. */
  readonly ended: Promise<DrydockError>;
  private readonly child: ChildProcess;

  private constructor(
    program: string,
    private readonly profile: string,
    env: NodeJS.ProcessEnv,
    reachesProxy: boolean,
  ) {
    // Chromium refuses to start as root with its sandbox.
    const asRoot = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
    const child = spawn(program, [...FLAGS, resolverRules(reachesProxy), ...asRoot, `--user-data-dir=${profile}`], {
      env,
      cwd: os.tmpdir(),
      stdio: ["ignore", "ignore", "pipe", "pipe", "pipe"],
      windowsHide: true,
    });
    this.child = child;
    this.pipes = [child.stdio[3] as Writable, child.stdio[4] as Readable];
    // A broken pipe means that the browser has ended, which `ended` reports with the cause.
    for (const pipe of this.pipes) pipe.on("error", () => {});
    let said = "";
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      said = (said + text).slice(-400);
    });
    this.ended = new Promise<string>((resolve) => {
      child.on("error", (error) => resolve(error.message)).on("exit", () => resolve(said.trim()));
    }).then((cause) => {
      const next = "Try once more, then tell the user; DRYDOCK_BROWSER can name another browser.";
      return new DrydockError("preview.browser_ended", `The browser ${program} ended. ${next}\n${cause}`.trim());
    });
  }

  static async launch(program: string, env: NodeJS.ProcessEnv, { reachesProxy = false } = {}): Promise<Browser> {
    await removeOrphanedProfiles();
    return new Browser(
      program,
      await fs.mkdtemp(path.join(os.tmpdir(), `${PROFILE_PREFIX}${process.pid}-`)),
      env,
      reachesProxy,
    );
  }

  async close(): Promise<void> {
    // The browser quits when its pipe closes.
    this.pipes[0].end();
    const timer = setTimeout(() => this.child.kill("SIGKILL"), CLOSE_GRACE_MS);
    await this.ended;
    clearTimeout(timer);
    for (const pipe of this.child.stdio) pipe?.destroy();
    await remove(this.profile);
  }
}

/** A parent that was killed leaves its profile behind. */
async function removeOrphanedProfiles(): Promise<void> {
  for (const name of await fs.readdir(os.tmpdir())) {
    if (!name.startsWith(PROFILE_PREFIX)) continue;
    try {
      process.kill(Number.parseInt(name.slice(PROFILE_PREFIX.length), 10), 0);
    } catch (error) {
      if (codeOf(error) === "ESRCH") await remove(path.join(os.tmpdir(), name));
    }
  }
}

/** What cannot be removed now is tried again at a later launch. */
function remove(profile: string): Promise<void> {
  return fs.rm(profile, { recursive: true, force: true, maxRetries: 3 }).catch(logged("Removing a browser's profile"));
}
