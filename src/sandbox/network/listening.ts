import { execFile } from "node:child_process";
import fs from "node:fs/promises";
import { promisify } from "node:util";
import { ifExists } from "../../storage/files.ts";

/** A TCP port on which a process accepts connections. */
export interface Listener {
  port: number;
  /** It is not bound to loopback, so other machines may reach it. */
  exposed: boolean;
}

/** In /proc/net/tcp: the address, port and inode of a socket that listens. */
const PROC_LISTENER = /^\s*\d+: ([0-9A-F]+):([0-9A-F]{4}) \S+ 0A(?:\s+\S+){5}\s+(\d+)/gm;
/** 127.0.0.0/8 and ::1, as that file writes them. */
const PROC_LOOPBACK = /^((0{16}FFFF0000)?.{6}7F|0{24}01000000)$/;
const WINDOWS_LISTENERS = `
$all = Get-CimInstance Win32_Process; $tree = @($root)
for ($i = 0; $i -lt $tree.Count; $i++) { $tree += @($all | ? { $_.ParentProcessId -eq $tree[$i] -and $tree -notcontains $_.ProcessId } | % ProcessId) }
Get-NetTCPConnection -State Listen | ? { $tree -contains $_.OwningProcess } | % { "n$($_.LocalAddress):$($_.LocalPort)" }`;

/** The ports on which a command, or any process that it started, listens. `pid` leads its own session. */
export async function listenersOf(pid: number): Promise<Listener[]> {
  const found = await (process.platform === "linux" ? fromProc(pid) : fromProgram(pid));
  const ports = [...new Set(found.map(({ port }) => port))].sort((a, b) => a - b);
  return ports.map((port) => ({ port, exposed: found.some((each) => each.port === port && each.exposed) }));
}

async function fromProc(root: number): Promise<Listener[]> {
  const listeners: Listener[] = [];
  for (const pid of await processTree(root)) {
    const descriptors = (await whileAlive(fs.readdir(`/proc/${pid}/fd`))) ?? [];
    const open = await Promise.all(descriptors.map((fd) => whileAlive(fs.readlink(`/proc/${pid}/fd/${fd}`))));
    if (!open.some((target) => target?.startsWith("socket:"))) continue;
    const tables = ["tcp", "tcp6"].map((name) => whileAlive(fs.readFile(`/proc/${pid}/net/${name}`, "latin1")));
    for (const [, address = "", port = "", inode] of (await Promise.all(tables)).join("\n").matchAll(PROC_LISTENER)) {
      if (!open.includes(`socket:[${inode}]`)) continue;
      listeners.push({ port: Number.parseInt(port, 16), exposed: !PROC_LOOPBACK.test(address) });
    }
  }
  return listeners;
}

async function processTree(root: number): Promise<Set<number>> {
  const pids = (await fs.readdir("/proc")).map(Number).filter(Number.isInteger);
  const processes = await Promise.all(
    pids.map(async (pid) => {
      const stat = (await whileAlive(fs.readFile(`/proc/${pid}/stat`, "latin1"))) ?? "";
      const [, parent, , session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      return { pid, parent: Number(parent), session: Number(session) };
    }),
  );
  const tree = new Set([root]);
  for (const member of tree) {
    for (const { pid, parent, session } of processes) if (parent === member || session === member) tree.add(pid);
  }
  return tree;
}

/** A process may end, or give up its privileges, while it is being read. */
function whileAlive<T>(read: Promise<T>): Promise<T | undefined> {
  return ifExists(read).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ESRCH" || error.code === "EACCES") return undefined;
    throw error;
  });
}

async function fromProgram(pid: number): Promise<Listener[]> {
  const [file, ...args] =
    process.platform === "win32"
      ? (["powershell.exe", "-NoProfile", "-Command", `$root = ${pid}; ${WINDOWS_LISTENERS}`] as const)
      : (["/usr/sbin/lsof", "-nP", "-a", "-g", `${pid}`, "-iTCP", "-sTCP:LISTEN", "-Fn"] as const);
  const { stdout } = await promisify(execFile)(file, args, { windowsHide: true }).catch((error) => {
    // lsof exits with 1 when it finds nothing.
    if (error.code === 1) return { stdout: "" };
    throw error;
  });
  return [...stdout.matchAll(/^n\[?(.*?)\]?:(\d+)\r?$/gm)].map(([, address = "", port]) => ({
    port: Number(port),
    exposed: !/^(127\.|::1$)/.test(address),
  }));
}
