import { spawn } from "node:child_process";
import os from "node:os";

/**
 * Ends the command's process group, and the groups of descendants that left it (a test runner's browser). They get
 * two seconds to clean up. Linux is read from /proc because small containers have no ps.
 */
const POSIX_GUARD = `
read root || exit
read _
kill -0 "-$root" || exit
living() {
  if [ -r /proc/self/stat ]; then cat /proc/[0-9]*/stat | sed 's/(.*) //'; else ps -A -o pid= -o state= -o ppid= -o pgid=; fi |
    awk '$2 !~ /^Z/ { print $1, $3, $4 }'
}
groups=$(living | awk -v root="$root" '
  { parent[$1] = $2; group[$1] = $3 }
  END {
    ours[root]
    do {
      grew = 0
      for (p in group) if (!(group[p] in ours) && (parent[p] in group) && (group[parent[p]] in ours)) { ours[group[p]]; grew = 1 }
    } while (grew)
    for (g in ours) if (g + 0 > 1) printf "%s ", g
  }')
[ -n "$groups" ] || groups="$root "
signal() { for group in $groups; do kill "$1" "-$group"; done; }
signal -TERM
tries=0
while [ $tries -lt 20 ] && living | awk -v groups=" $groups" 'index(groups, " " $3 " ") { found = 1 } END { exit !found }'; do
  sleep 0.1
  tries=$((tries + 1))
done
signal -KILL
`;

/**
 * Windows has no process groups, and taskkill /T finds nothing once the root has gone. A process keeps its dead
 * parent's id, though, so the tree is walked by that, among processes no older than the command.
 */
const WINDOWS_GUARD = `
const since = new Date(Number(process.argv[1])).toISOString();
const root = Number.parseInt(require("node:fs").readFileSync(0, "utf8"), 10);
if (root > 0) require("node:child_process").spawnSync(process.env.SystemRoot + "/System32/WindowsPowerShell/v1.0/powershell.exe", [
  "-NoProfile", "-NonInteractive", "-Command",
  "$all = Get-CimInstance Win32_Process | Where-Object { $_.CreationDate -ge [datetime]'" + since + "' };" +
  "function Stop-Tree($id) { Stop-Process -Id $id -Force -ErrorAction SilentlyContinue;" +
  "$all | Where-Object { $_.ParentProcessId -eq $id } | ForEach-Object { Stop-Tree $_.ProcessId } }; Stop-Tree " + root,
], { windowsHide: true, stdio: "ignore" });
`;

export interface TreeGuard {
  /** `pid` leads its own process group. */
  watch(pid: number): void;
  /** Resolves once the tree has ended. */
  end(): Promise<void>;
}

/**
 * Starts a small process that ends a process tree when its input closes. We close it to stop a command, and the
 * system closes it when we die, so even kill -9 leaves nothing behind.
 */
export function startGuard(): TreeGuard {
  const [file, args, env] =
    process.platform === "win32"
      ? [
          process.execPath,
          ["-e", WINDOWS_GUARD, String(Date.now())],
          { SystemRoot: process.env.SystemRoot, ELECTRON_RUN_AS_NODE: "1" },
        ]
      : ["/bin/sh", ["-c", POSIX_GUARD], { PATH: `/usr/bin:/bin:${process.env.PATH ?? ""}` }];
  const guard = spawn(file, args, {
    cwd: os.tmpdir(),
    env,
    detached: true,
    windowsHide: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const gone = new Promise<void>((resolve) => guard.once("error", () => resolve()).once("exit", () => resolve()));
  // A guard that is already gone has nothing left to be told.
  guard.stdin.on("error", () => {});
  return {
    watch: (pid) => void guard.stdin.write(`${pid}\n`),
    end() {
      guard.stdin.end();
      return gone;
    },
  };
}
