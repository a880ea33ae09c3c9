import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { logged } from "../platform/log.ts";
import { Pace } from "../platform/pace.ts";
import { codeOf, messageOf } from "../protocol/errors.ts";
import { MAX_FILE_BYTES } from "../workspace/limits.ts";
import { ancestorsOf } from "../workspace/paths/roots.ts";
import { Changes, type Launch, type Layout, type Plan, TOO_MUCH } from "./back-end.ts";
import { confinedEnv } from "./confinement/access.ts";
import { explainDenials } from "./confinement/denials.ts";
import { list, lstat, readText } from "./disk.ts";
import { manifestsOf } from "./installs.ts";
import { MAX_SCRATCH_BYTES, MAX_WHILE_RUNNING, MAX_WRITTEN } from "./limits.ts";
import { type RunningProcess, startProcess } from "./processes/process.ts";
import { userShell } from "./processes/user-shell.ts";
import type { Command, Overlay, SandboxTree, Writes } from "./tree.ts";
import { movedToScratch, readWrites } from "./writes.ts";

const WATCH_MS = 250;
const LAST_LINES = 6;
/** How much more of the disk must be in use before a running command's files are counted again. */
const WATCH_STEP = { files: 5_000, bytes: 512 * 2 ** 20 };
const LEFT_RUNNING = "drydock-left-running:";
/** The first process of a confined command. All others end with it, so it names those that are left. */
const FIRST_PROCESS = `"$@"; code=$?
for p in /proc/[0-9]*; do
  [ "$p" = /proc/1 ] || { read -r stat < "$p/stat" && case $stat in *") Z "*) ;; *) stat=\${stat#*(}; echo "${LEFT_RUNNING}\${stat%)*}";; esac; } 2>/dev/null
done
exit $code`;
/** Without a network these tools would try again for minutes before they say so. */
const OFFLINE = {
  npm_config_fetch_retries: "0",
  PIP_RETRIES: "0",
  CARGO_NET_RETRY: "0",
  UV_OFFLINE: "1",
  PIP_DISABLE_PIP_VERSION_CHECK: "1",
};

/** What must be undone when a tree closes, or cannot be opened. */
export class Cleanup {
  private readonly steps: (() => unknown)[] = [];

  add(step: () => unknown): void {
    this.steps.push(step);
  }

  /** The last first. One that fails does not keep the others from running. */
  async run(): Promise<void> {
    for (const step of this.steps.splice(0).reverse())
      await Promise.resolve().then(step).catch(logged("Closing a sandbox"));
  }
}

/** What a tree needs from the sandbox that opened it. */
export interface TreeHost {
  backEnd: SandboxTree["backEnd"];
  /** When the back end began to read the workspace. */
  startedAt: number;
  cleanup: Cleanup;
  update(files: Overlay): Promise<void>;
  /** Set if there is a proxy. */
  proxyEnv?: NodeJS.ProcessEnv;
  /** Confines a launch, where the layout itself does not. */
  confine?(launch: Launch): Launch;
}

/** What is the same on every back end: starting commands, bounding what they write, and reading it. */
export class OpenTree implements SandboxTree {
  /** Each leads the process group of one command. */
  readonly pids: number[] = [];
  private launchedAt?: number;
  private readonly running = new Set<RunningProcess>();
  private refusal?: string;
  private isOverfull = false;
  private closing?: Promise<void>;

  constructor(
    private readonly plan: Plan,
    private readonly layout: Layout,
    private readonly host: TreeHost,
  ) {}

  get backEnd() {
    return this.host.backEnd;
  }

  get confined() {
    return this.plan.confined;
  }

  get installs() {
    return this.plan.installs?.commands ?? [];
  }

  get secrets() {
    return this.plan.survey.secrets;
  }

  get leftOut() {
    return this.layout.leftOut;
  }

  get python() {
    return this.backEnd === "copy" ? this.plan.python : undefined;
  }

  relocate(text: string): string {
    return this.layout.relocate(text);
  }

  start({ command, cwd, env, shell, input, signal, onOutput }: Command): RunningProcess {
    const text = this.relocate(command);
    const argv = shell ? [shell, "-c", text] : [userShell().file, ...userShell().args(text)];
    const hasOwnProcesses = this.confined && this.backEnd === "overlay";
    // dash drops variables such as npm_config_@scope:registry.
    const first = shell?.endsWith("/bash") ? shell : "/bin/sh";
    const launch = this.launch(hasOwnProcesses ? [first, "-c", FIRST_PROCESS, "sh", ...argv] : argv, cwd, env);
    const marks = new RegExp(`${LEFT_RUNNING}(.*)\\n`, "g");
    const shown = (output: string) => this.layout.readable(output).replace(marks, "");
    const started = startProcess({
      ...{ command, input, signal, env: launch.env, cwd: this.plan.slots.dir },
      launch: () => launch,
      contained: hasOwnProcesses,
      onSpawn: (pid) => this.pids.push(pid),
      onOutput: onOutput && ((output) => onOutput(shown(output))),
    });
    const stopWatching = this.watchSize(started);
    const running: RunningProcess = {
      pid: started.pid,
      done: started.done.then(async (result) => {
        await stopWatching();
        this.running.delete(running);
        const leftRunning = hasOwnProcesses
          ? [...result.output.matchAll(marks)].map(([, name = ""]) => name)
          : result.leftRunning;
        return { ...result, output: shown(result.output), leftRunning };
      }),
      takeOutput: async () => shown(await started.takeOutput()),
      stop: () =>
        started
          .stop()
          .then(() => running.done)
          .then(() => undefined),
    };
    this.running.add(running);
    return running;
  }

  terminal(shell: string[], env: NodeJS.ProcessEnv): Launch {
    const launch = this.launch(shell, undefined, env);
    // Somebody is there to page and to edit.
    for (const name of Object.keys(launch.env))
      if (/PAGER$|EDITOR$|^VISUAL$|^GIT_TERMINAL_PROMPT$|^TERM$/.test(name)) launch.env[name] = env[name];
    return launch;
  }

  async writes({ ignored = false } = {}): Promise<Writes> {
    // Stop must not cut this short: what a command had written by then still counts.
    this.plan.pace = new Pace();
    const changes = new Changes(MAX_WRITTEN, true, ignored ? this.launchedAt : undefined);
    if (!this.refusal) await this.count(changes);
    if (this.refusal) return { files: [], dropped: [], refusal: this.refusal };
    const writes = await readWrites(changes, this.plan, this.layout, this.host.startedAt);
    const refusal = ignored ? undefined : await movedToScratch(writes, this.layout, this.launchedAt ?? 0);
    return refusal ? { files: [], dropped: [], refusal } : writes;
  }

  written(file: string): Uint8Array | undefined {
    const place = this.layout.fileOf(file);
    const stats = lstat(place);
    const isNew = stats?.isFile() && stats.ctimeMs >= (this.launchedAt ?? Infinity) && stats.size <= MAX_FILE_BYTES;
    // A command may have made a folder on the way a link, to a place that it could not read itself.
    const isBeyondLink = ancestorsOf(file).some((dir) => lstat(this.layout.fileOf(dir))?.isSymbolicLink());
    return isNew && !isBeyondLink ? fs.readFileSync(place) : undefined;
  }

  async wroteScratch(file: string): Promise<boolean> {
    const [own, real] = [lstat(this.layout.fileOf(file)), lstat(this.plan.workspace.absolute(file))];
    const isNew = own?.isFile() && own.ctimeMs >= (this.launchedAt ?? Infinity);
    const isGone = real && !this.layout.has(file) && !this.plan.absent.includes(file);
    return (
      Boolean(isNew || isGone) && (await this.plan.rules()).isScratch(file, !isNew && Boolean(real?.isDirectory()))
    );
  }

  installed(command: string, files: Overlay): void {
    const { slot, workspace } = this.plan;
    const commands = [...(slot.owner.installed?.commands ?? []), command];
    slot.owner.installed = { id: randomUUID(), commands, manifests: manifestsOf(workspace, files) };
    slot.save();
  }

  update(files: Overlay): Promise<void> {
    return this.closing ?? this.host.update(files);
  }

  async doubts(): Promise<string[]> {
    const unsteady = this.layout.unsteady
      .slice(0, 3)
      .map((file) => `${file} kept changing while it was copied. Stop what writes it.`);
    return [...unsteady, ...this.plan.python.doubts()];
  }

  explain(output: string, failed = true): string[] {
    // A command that succeeded may only have printed a file that speaks of such errors.
    return explainDenials(failed ? output : output.split("\n").slice(-LAST_LINES).join("\n"), this.plan);
  }

  close(): Promise<void> {
    this.closing ??= (async () => {
      this.plan.pace = new Pace();
      await Promise.all([...this.running].map((running) => running.stop()));
      await this.host.cleanup.run();
      if (this.isOverfull) this.plan.slots.discard(this.plan.access.tmp);
      if (this.isOverfull || (this.refusal && this.backEnd === "overlay"))
        await this.plan.slots.drop(this.plan.slot.owner.name, { below: false });
    })();
    return this.closing;
  }

  private launch(argv: string[], cwd: string | undefined, base: NodeJS.ProcessEnv): Launch {
    const { confined, workspace, python, files } = this.plan;
    const dir = cwd ?? workspace.folders[0]?.path ?? path.sep;
    const network = this.host.proxyEnv ?? OFFLINE;
    const env = confined
      ? { ...confinedEnv(base), ...network, ...this.packageStore(dir), TMPDIR: "/tmp", HOME: this.plan.access.home }
      : base;
    const isGuarded = this.backEnd === "copy" || [...files.keys()].some((file) => file.endsWith(".py"));
    const launch = this.layout.launch(argv, dir, env);
    if (isGuarded) Object.assign(launch.env, python.env(launch.env));
    // A file's time lags behind this clock by up to one tick of the kernel's.
    this.launchedAt ??= Date.now() - 10;
    return this.host.confine?.(launch) ?? launch;
  }

  /** No hard link reaches from a cache into the tree. pnpm would take that as a reason to start a store of its own. */
  private packageStore(dir: string): NodeJS.ProcessEnv {
    const used = /^\s*"?storeDir"?: "?([^"\n]+?)(\/v\d+)?"?,?$/m.exec(
      readText(path.join(dir, "node_modules/.modules.yaml")) ?? "",
    )?.[1];
    const store = used ?? path.join(this.plan.access.home, ".local/share/pnpm/store");
    const isPnpm = this.backEnd === "overlay" && (used || lstat(path.join(dir, "pnpm-lock.yaml")));
    return { UV_LINK_MODE: "copy", ...(isPnpm && { npm_config_store_dir: store, pnpm_config_store_dir: store }) };
  }

  private async count(changes: Changes): Promise<void> {
    try {
      await this.layout.findChanges(changes);
    } catch (error) {
      if (codeOf(error) !== TOO_MUCH) throw error;
      this.refusal = messageOf(error);
    }
  }

  /** Stops a command that fills the disk. Asking the disk is cheap, so files are counted only once it has filled up. */
  private watchSize(command: RunningProcess): () => Promise<void> {
    const { slot, access, options } = this.plan;
    const used = () => {
      const { blocks, bfree, bsize, files, ffree } = fs.statfsSync(slot.dir);
      return { bytes: (blocks - bfree) * bsize, files: files - ffree };
    };
    let last = used();
    let looking: Promise<void> | undefined;
    const look = async () => {
      const now = used();
      if (now.bytes - last.bytes < WATCH_STEP.bytes && now.files - last.files < WATCH_STEP.files) {
        last = { bytes: Math.min(last.bytes, now.bytes), files: Math.min(last.files, now.files) };
        return;
      }
      const grew = now.bytes - last.bytes >= WATCH_STEP.bytes;
      last = now;
      if (options.purpose !== "background") await this.count(new Changes(MAX_WHILE_RUNNING, false));
      const since = this.backEnd === "copy" ? this.host.startedAt : 0;
      if (grew && (await bytesIn([slot.dir, access.tmp], since)) > MAX_SCRATCH_BYTES) {
        this.isOverfull = true;
        this.refusal = `Its ignored and temporary files passed the limit of ${MAX_SCRATCH_BYTES / 2 ** 30} GB, and were deleted. Write less, or use run_command.`;
      }
      if (this.refusal) await command.stop();
    };
    const timer = setInterval(() => {
      // Files come and go under a running command, so a count may fail. The next one makes up for it.
      looking ??= look()
        .catch(logged("Measuring a command's files"))
        .finally(() => (looking = undefined));
    }, WATCH_MS);
    return async () => {
      clearInterval(timer);
      await looking;
    };
  }
}

/** The disk space of the files below these folders that were written since a time. */
async function bytesIn(dirs: string[], since: number): Promise<number> {
  const pace = new Pace();
  const pending = [...new Set(dirs)];
  let bytes = 0;
  for (const dir of pending) {
    for (const entry of list(dir)) {
      if (pace.due) await pace.rest();
      const file = dir + path.sep + entry.name;
      const stats = entry.isFile() ? lstat(file) : undefined;
      if (entry.isDirectory() && !dirs.includes(file)) pending.push(file);
      else if (stats && stats.ctimeMs >= since) bytes += Math.min(stats.size, stats.blocks * 512 || stats.size);
    }
  }
  return bytes;
}
