import path from "node:path";
import { codeOf, messageOf } from "../../protocol/errors.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { findProgram, lstat, readText } from "../disk.ts";
import { findPrograms, type Programs } from "../overlay/namespaces.ts";
import type { SandboxStatus, SandboxTree } from "../tree.ts";
import { isIn } from "./access.ts";
import { selfTest } from "./self-test.ts";

/** What works on this machine. */
export interface Machine {
  status: SandboxStatus;
  /** Set if the overlay does. */
  programs?: Programs;
}

interface Trial {
  setting: "auto" | "copy";
  env: NodeJS.ProcessEnv;
  workspace: Workspace;
  /** A folder that commands must not reach. */
  dir: string;
  /** Opens a confined tree as if the machine were known to work. */
  open(machine: Machine): Promise<SandboxTree>;
}

/** Picks the best back end that passes the self-test on this workspace. */
export async function detect({ setting, env, workspace, dir, open }: Trial): Promise<Machine> {
  const roots = workspace.folders.map((folder) => folder.path);
  // A program that came with the project must not run before anything is confined.
  const searchPath = (env.PATH ?? env.Path ?? "")
    .split(path.delimiter)
    .filter((each) => !isIn(roots, each))
    .join(path.delimiter);
  const bash = findBash(env, searchPath);
  const unconfined = (problem: string): Machine => ({ status: { backEnd: "copy", bash, problem } });
  const { platform } = process;
  if (setting === "copy") return unconfined('The setting "sandbox" is "copy". Set it to "auto" to confine commands.');
  if (platform !== "linux" && platform !== "darwin") {
    return unconfined("Drydock cannot confine commands on this system. On Windows, open the project in WSL 2.");
  }
  if (!bash) return unconfined("bash is not installed. Install it to confine commands.");
  const foreign = roots.find(
    (root) => lstat(root)?.uid !== process.getuid?.() || lstat(root)?.gid !== process.getgid?.(),
  );
  if (platform === "linux" && foreign) {
    return unconfined(
      `${foreign} belongs to another user or group, whose files an overlay cannot change. Make it yours with chown.`,
    );
  }
  try {
    const machine: Machine =
      platform === "linux"
        ? { status: { backEnd: "overlay", confinement: "bubblewrap", bash }, programs: findPrograms(searchPath) }
        : { status: { backEnd: "copy", confinement: "Seatbelt", bash } };
    const failure = await selfTest(() => open(machine), dir, bash);
    return failure ? unconfined(explain(failure)) : machine;
  } catch (error) {
    if (codeOf(error) !== "sandbox.missing") return unconfined(explain(messageOf(error)));
    return unconfined(`${messageOf(error)} Install the packages bubblewrap and util-linux to confine commands.`);
  }
}

/** On Windows, the bash on PATH is WSL's, which has other programs and other paths. Git's is the user's own. */
function findBash(env: NodeJS.ProcessEnv, searchPath: string): string | undefined {
  if (process.platform !== "win32") return findProgram("bash", `${searchPath}:/bin:/usr/bin`);
  const git = findProgram("git.exe", searchPath);
  const folders = [
    git && path.resolve(git, "../../bin"),
    env.ProgramFiles && path.join(env.ProgramFiles, "Git", "bin"),
  ];
  return findProgram("bash.exe", folders.join(path.delimiter));
}

function explain(failure: string): string {
  return `The self-test failed: ${failure.replace(/\.?$/, ".")} ${remedyFor(failure)}`.trim();
}

function remedyFor(failure: string): string {
  if (process.platform !== "linux") return "Seatbelt does not work inside another sandbox.";
  if (failure.startsWith("mount:")) {
    return "An overlay needs Linux 5.11, a workspace with no other disk mounted inside it, and DRYDOCK_HOME on a local disk that is not itself an overlay (in a container, a volume).";
  }
  if (readText("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")?.trim() === "1") {
    return 'AppArmor denies user namespaces. As root, write "abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }" to /etc/apparmor.d/bwrap, and reload AppArmor.';
  }
  if (lstat("/.dockerenv") || lstat("/run/.containerenv")) {
    return "This container denies user namespaces. Start it with --security-opt seccomp=unconfined, apparmor=unconfined and systempaths=unconfined.";
  }
  return "Confinement needs user namespaces (sysctl user.max_user_namespaces), which WSL 1 lacks.";
}
