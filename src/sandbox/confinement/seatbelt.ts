import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { DrydockError } from "../../protocol/errors.ts";
import type { Launch, Plan } from "../back-end.ts";
import { lstat } from "../disk.ts";
import { listenersOf } from "../network/listening.ts";
import { quoteWord } from "../processes/user-shell.ts";
import type { Access } from "./access.ts";

/** The library's rule that opens all of the loopback. Later rules win. */
const ANY_LOCAL_PORT = '(allow network-outbound (remote ip "localhost:*"))';

export interface SeatbeltOptions {
  /** Where the copy keeps an absolute path. */
  pathOf(absolute: string): string;
  /** The ports of this machine's own servers. */
  closedPorts: number[];
}

/** Runs a launch under macOS's Seatbelt, which can deny a path but cannot put another in its place. */
export function underSeatbelt(
  launch: Launch,
  plan: Pick<Plan, "access" | "slot" | "python" | "installs" | "options">,
  { pathOf, closedPorts }: SeatbeltOptions,
): Launch {
  const { access } = plan;
  const home = path.join(plan.slot.dir, "home");
  const writable = [pathOf("/"), plan.python.dir, ...(plan.options.writable ?? [])];
  const readOnly = access.repositories.map(pathOf);
  const env = { ...launch.env, ...ownHome(access, home, launch.env, plan.installs?.dir), TMPDIR: access.tmp };
  // The library sets a TMPDIR of its own.
  const command = ["exec", "env", `TMPDIR=${access.tmp}`, launch.file, ...launch.args]
    .map((word) => quoteWord(word, "posix"))
    .join(" ");
  const own = [...writable, home, access.tmp];
  const wrapped = wrapCommandWithSandboxMacOS({
    command,
    commandId: "drydock",
    binShell: "/bin/sh",
    needsNetworkRestriction: true,
    allowLocalBinding: true,
    allowUnixSockets: own,
    allowPty: true,
    readConfig: {
      denyOnly: ["/", ...access.masked, ...access.filtered.keys()],
      allowWithinDeny: [...access.readable, ...access.caches, ...access.repositories, ...own],
    },
    writeConfig: {
      allowOnly: [...own, "/dev/null", "/dev/stdout", "/dev/stderr", "/dev/fd", "/dev/tty", "/dev/dtracehelper"],
      denyWithinAllow: readOnly,
    },
  });
  if (!wrapped.includes(ANY_LOCAL_PORT))
    throw new DrydockError("sandbox.failed", "Seatbelt's profile has no rule for the loopback.");
  const denials = closedPorts.map((port) => `\n(deny network-outbound (remote ip "localhost:${port}"))`).join("");
  // Paths such as /tmp and /var are links, which must be readable to be followed.
  const links = ["/etc", "/tmp", "/var"].map((link) => `\n(allow file-read-metadata (literal "${link}"))`).join("");
  const profile = wrapped
    .replace(ANY_LOCAL_PORT, `${ANY_LOCAL_PORT}${denials}`)
    .replace("; File write", `${links}\n; File write`);
  return { file: "/bin/sh", args: ["-c", `exec ${profile}`], cwd: launch.cwd, env };
}

/** The ports on which something listens that is in none of these process groups. */
export async function foreignPorts(groups: number[]): Promise<number[]> {
  const run = promisify(execFile);
  const { stdout } = await run("/usr/sbin/netstat", ["-an", "-p", "tcp"], { maxBuffer: 2 ** 26 });
  const own = await portsOf(groups);
  return listeningPorts(stdout).filter((port) => !own.includes(port));
}

export async function portsOf(groups: number[]): Promise<number[]> {
  return (await Promise.all(groups.map(listenersOf))).flat().map(({ port }) => port);
}

export function listeningPorts(netstat: string): number[] {
  return [
    ...new Set(
      [...netstat.matchAll(/^tcp\S*\s+\d+\s+\d+\s+\S+\.(\d+)\s+\S+\s+LISTEN/gm)].map(([, port]) => Number(port)),
    ),
  ];
}

/**
 * Tools must be able to write their caches, and the real ones stay read-only. So commands get a home of their own,
 * with the user's settings less their credentials, and with links to the toolchains and to packages that are only read.
 */
function ownHome(
  { home: real, readable, caches, filtered }: Access,
  home: string,
  env: NodeJS.ProcessEnv,
  installs?: string,
): NodeJS.ProcessEnv {
  const inHome = (file: string) =>
    file.startsWith(real + path.sep) ? path.join(home, file.slice(real.length)) : undefined;
  const packages = [
    ".cargo/bin",
    ".cargo/registry/index",
    ".cargo/registry/cache",
    ".nuget/packages",
    "Library/Caches/ms-playwright",
    ".cache/node",
  ];
  const linked = [...readable, ...packages.map((name) => path.join(real, name)).filter(lstat)];
  // Only a home that no command has been in is filled: one that has may hold links that lead anywhere.
  if (!lstat(home) && installs && lstat(path.join(installs, "home"))) {
    fs.cpSync(path.join(installs, "home"), home, {
      recursive: true,
      verbatimSymlinks: true,
      mode: fs.constants.COPYFILE_FICLONE,
    });
  } else if (!lstat(home)) {
    fs.mkdirSync(home, { recursive: true });
    for (const [file, text] of [...filtered, ...linked.map((each) => [each] as const)]) {
      const at = inHome(file);
      if (!at || lstat(at)) continue;
      fs.mkdirSync(path.dirname(at), { recursive: true });
      if (text !== undefined) fs.writeFileSync(at, text);
      else if (file.includes(".cargo/registry"))
        fs.cpSync(file, at, { recursive: true, mode: fs.constants.COPYFILE_FICLONE });
      else fs.symlinkSync(file, at);
    }
  }
  const modules = path.join(real, "go/pkg/mod/cache/download");
  const goProxy = caches.includes(path.join(real, "go/pkg")) && {
    GOPROXY: `file://${modules},${env.GOPROXY ?? "https://proxy.golang.org"}`,
  };
  const maven = caches.includes(path.join(real, ".m2")) && {
    MAVEN_ARGS: `-Dmaven.repo.local.tail=${real}/.m2/repository`,
  };
  const gradle = caches.includes(path.join(real, ".gradle")) && {
    GRADLE_RO_DEP_CACHE: path.join(real, ".gradle/caches"),
  };
  return { HOME: home, CARGO_HOME: path.join(home, ".cargo"), ...goProxy, ...maven, ...gradle };
}
