import { spawn } from "node:child_process";
import { DrydockError } from "../../protocol/errors.ts";
import { findProgram, SYSTEM_PATH } from "../disk.ts";

const PROGRAMS = ["bwrap", "nsenter", "unshare", "mount", "mknod", "cat"] as const;

/** The absolute path of each program that the overlay needs. All but bwrap come with every distribution. */
export type Programs = Record<(typeof PROGRAMS)[number], string>;

/** Throws `sandbox.missing`. `searchPath` must hold no folder that the workspace controls. */
export function findPrograms(searchPath: string): Programs {
  const found = PROGRAMS.map((name) => {
    const file = findProgram(name, name === "bwrap" ? `${searchPath}:${SYSTEM_PATH}` : `${SYSTEM_PATH}:${searchPath}`);
    if (!file) throw new DrydockError("sandbox.missing", `${name} is not installed.`);
    return [name, file];
  });
  return Object.fromEntries(found);
}

/** A process that does nothing but keep namespaces alive. It ends when its input closes, so also when Drydock dies. */
export interface Holder {
  pid: number;
  /** The start of a command line that runs a program in its namespaces, as their root. */
  enter: string[];
  isAlive(): boolean;
  end(): Promise<void>;
}

/**
 * A user namespace, with mounts of its own and perhaps a loopback. Only bubblewrap makes it, since that is the program
 * which distributions exempt from their ban on user namespaces.
 */
export function newNamespaces({ bwrap }: Programs, { network }: { network: boolean }): string[] {
  const asRoot = ["--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"];
  return [bwrap, "--dev-bind", "/", "/", ...asRoot, ...(network ? [] : ["--unshare-net"]), "--"];
}

/** Runs `setUp`, a shell command with `args` as "$@", in the namespaces that `prefix` makes, and keeps them. */
export async function hold(
  programs: Programs,
  prefix: string[],
  { setUp = ":", args = [], network }: { setUp?: string; args?: string[]; network: boolean },
): Promise<Holder> {
  const [file = "", ...rest] = [...prefix, "/bin/sh", "-c", `${setUp} && echo $$ && exec "$0"`, programs.cat, ...args];
  // The newer mount interface takes no option longer than 255 bytes.
  const child = spawn(file, rest, { cwd: "/", env: { LIBMOUNT_FORCE_MOUNT2: "always", LC_ALL: "C" }, detached: true });
  let alive = true;
  let complaint = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => (complaint += text));
  child.on("error", (error) => (complaint += error.message));
  child.stdin.on("error", (error) => (complaint += error.message));
  const ended = new Promise<undefined>((resolve) => child.once("close", () => resolve(undefined))).finally(
    () => (alive = false),
  );
  const ready = new Promise<number>((resolve) =>
    child.stdout.once("data", (line) => resolve(Number.parseInt(line, 10))),
  );
  const pid = await Promise.race([ready, ended]);
  if (!pid) throw new DrydockError("sandbox.failed", complaint.trim().split("\n", 1)[0] || `${file} ended at once.`);
  return {
    pid,
    enter: [
      programs.nsenter,
      "-t",
      String(pid),
      "-U",
      "-m",
      ...(network ? [] : ["-n"]),
      "--preserve-credentials",
      "--",
    ],
    isAlive: () => alive,
    async end() {
      child.stdin.end();
      await ended;
    },
  };
}
