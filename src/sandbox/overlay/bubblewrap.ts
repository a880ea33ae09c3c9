import fs from "node:fs";
import path from "node:path";
import { type Access, isIn } from "../confinement/access.ts";
import { lstat, realPath } from "../disk.ts";

/** A mounted overlay, and the folder whose place it takes. */
export interface Bind {
  from: string;
  to: string;
}

/** As the user again, without the rights that mounting took. The first process takes all others with it when it ends. */
function ownProcesses(): string[] {
  const user = ["--unshare-user", "--uid", String(process.getuid?.()), "--gid", String(process.getgid?.())];
  return [...user, "--cap-drop", "ALL", "--die-with-parent"];
}

/** Everything as it is, but for the overlays. */
export function unconfinedArguments(binds: Bind[], repositories: string[]): string[] {
  return [
    ...ownProcesses(),
    ...["--dev-bind", "/", "/"],
    ...binds.flatMap(({ from, to }) => ["--bind", from, to]),
    ...repositories.flatMap((dotGit) => ["--ro-bind", dotGit, dotGit]),
  ];
}

/** An empty root, into which only what `access` names is put. `dir` takes the files that stand in for masked ones. */
export function confinedArguments(binds: Bind[], access: Access, dir: string): string[] {
  const writable = [...binds, { from: access.tmp, to: "/tmp" }];
  const readOnly = [...access.readable, ...access.repositories].map((file) => {
    const isTopLink = path.dirname(file) === "/" && lstat(file)?.isSymbolicLink();
    return { to: file, args: isTopLink ? ["--symlink", fs.readlinkSync(file), file] : ["--ro-bind-try", file, file] };
  });
  const standIn = (file: string, text: string, index: string) => {
    fs.writeFileSync(path.join(dir, index), text);
    // A link inside a folder that is shown would lead the mount elsewhere.
    const isShown = isIn([...access.readable, ...access.caches], file);
    const to = (isShown && realPath(file)) || file;
    return { to, args: ["--ro-bind", path.join(dir, index), to] };
  };
  const mounts = [
    ...readOnly,
    ...writable.map(({ from, to }) => ({ to, args: ["--bind", from, to] })),
    ...[...access.filtered].map(([file, text], index) => standIn(file, text, `filtered-${index}`)),
    ...access.masked.map((file, index) =>
      lstat(file)?.isDirectory() ? { to: file, args: ["--tmpfs", file] } : standIn(file, "", `masked-${index}`),
    ),
  ];
  return [
    ...ownProcesses(),
    ...["--unshare-pid", "--as-pid-1", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"],
    ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/var/tmp"],
    // A folder is mounted before what lies in it.
    ...mounts.sort((a, b) => a.to.length - b.to.length).flatMap(({ args }) => args),
    ...["--remount-ro", "/"],
  ];
}
