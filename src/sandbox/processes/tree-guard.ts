import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import os from "node:os";
import { logged } from "../../platform/log.ts";

/**
 * Ends the process groups of the command's session (`timeout` and `set -m` make groups of their own), and those of
 * descendants that left it (a test runner's browser). It prints their names, and gives them two seconds to clean up.
 * Linux is read from /proc because small containers have no ps. macOS shows no sessions, so there a group's leader is
 * known by the mark in its environment.
 */
const POSIX_GUARD = `
trap '' PIPE
read root || exit
read _
living() {
  if [ -r /proc/self/stat ]; then
    cat /proc/[0-9]*/stat | sed 's/^\\([0-9]*\\) (\\(.*\\)) \\([^ ]* [^ ]* [^ ]* [^ ]*\\) .*/\\1 \\3 \\2/'
  else
    ps -AEww -o pid= -o state= -o ppid= -o pgid= -o command= | awk -v root="$root" -v mark="$0" '
      { sub(".*/", "", $5); print $1, $2, $3, $4, (($1 == $4 && $2 !~ /s/ && index($0, mark)) ? root : 0), $5 }'
  fi | awk '$2 !~ /^Z/ { print $1, $3, $4, $5, $6 }'
}
groups=$(living | awk -v root="$root" '
  { parent[$1] = $2; group[$1] = $3; name[$1] = $5; if ($3 == root || $4 == root) ours[$3] }
  END {
    do {
      grew = 0
      for (p in group) if (!(group[p] in ours) && (parent[p] in group) && (group[parent[p]] in ours)) { ours[group[p]]; grew = 1 }
    } while (grew)
    for (g in ours) if (g + 0 > 1) printf "%s ", g
    printf "/"
    for (p in group) if (group[p] in ours) printf "%s ", name[p]
  }')
echo "\${groups#*/}"
groups=\${groups%%/*}
[ -n "$groups" ] || { kill -0 "-$root" || exit; groups="$root "; }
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
 * parent's id, though, so the tree is walked by that, among processes no older than the command. Ids are soon used
 * again, so nothing is ended if the root's now belongs to a process that we did not start.
 */
const WINDOWS_GUARD = `
const since = new Date(Number(process.argv[1])).toISOString();
const root = Number.parseInt(require("node:fs").readFileSync(0, "utf8"), 10);
if (root > 0) require("node:child_process").spawnSync(process.env.SystemRoot + "/System32/WindowsPowerShell/v1.0/powershell.exe", [
  "-NoProfile", "-NonInteractive", "-Command",
  "$all = Get-CimInstance Win32_Process | Where-Object { $_.CreationDate -ge [datetime]'" + since + "' };" +
  "if ($all | Where-Object { $_.ProcessId -eq " + root + " -and $_.ParentProcessId -ne " + process.argv[2] + " }) { exit };" +
  "function Stop-Tree($id) { if ($all.ProcessId -contains $id) { Stop-Process -Id $id -Force -ErrorAction SilentlyContinue };" +
  "$all | Where-Object { $_.ParentProcessId -eq $id } | ForEach-Object { Stop-Tree $_.ProcessId } }; Stop-Tree " + root,
], { windowsHide: true, stdio: "ignore" });
`;

export interface TreeGuard {
  /** To add to the environment of the tree's root. */
  env: NodeJS.ProcessEnv;
  /** `pid` leads its own session. */
  watch(pid: number): void;
  /** Resolves once the tree has ended, to the names of the processes that were left in it. */
  end(): Promise<string[]>;
}

/**
 * Starts a small process that ends a process tree when its input closes. We close it to stop a command, and the
 * system closes it when we die, so even kill -9 leaves nothing behind.
 */
export function startGuard(): TreeGuard {
  const mark = randomUUID();
  const [file, args, env] =
    process.platform === "win32"
      ? [
          process.execPath,
          ["-e", WINDOWS_GUARD, String(Date.now()), String(process.pid)],
          { SystemRoot: process.env.SystemRoot, ELECTRON_RUN_AS_NODE: "1" },
        ]
      : ["/bin/sh", ["-c", POSIX_GUARD, mark], { PATH: `/usr/bin:/bin:${process.env.PATH ?? ""}` }];
  const guard = spawn(file, args, {
    cwd: os.tmpdir(),
    env,
    detached: true,
    windowsHide: true,
    stdio: ["pipe", "pipe", "ignore"],
  });
  let names = "";
  guard.stdout.setEncoding("utf8").on("data", (text: string) => {
    names += text;
  });
  const gone = new Promise((resolve) => guard.once("error", resolve).once("close", resolve));
  guard.on("error", logged("Starting a process guard"));
  guard.stdin.on("error", logged("Writing to a process guard"));
  return {
    env: process.platform === "darwin" ? { DRYDOCK_COMMAND: mark } : {},
    watch: (pid) => void guard.stdin.write(`${pid}\n`),
    async end() {
      guard.stdin.end();
      await gone;
      return names.split(/\s+/).filter(Boolean).sort();
    },
  };
}
