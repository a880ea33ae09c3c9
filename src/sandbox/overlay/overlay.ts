import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { Mutex } from "../../platform/concurrency.ts";
import { hashOf } from "../../storage/blobs.ts";
import { type FileState, sameContent } from "../../workspace/file-state.ts";
import { MAX_FILE_BYTES } from "../../workspace/limits.ts";
import type { Changes, Layout, Plan } from "../back-end.ts";
import { isIn } from "../confinement/access.ts";
import { createFresh, list, lstat, readState, realPath, removeAll } from "../disk.ts";
import { commandEnv } from "../processes/command-env.ts";
import type { Overlay } from "../tree.ts";
import { type Bind, confinedArguments, unconfinedArguments } from "./bubblewrap.ts";
import { type Holder, hold, newNamespaces, type Programs } from "./namespaces.ts";
import { Upper } from "./upper.ts";

/** `volatile` spares each command a flush of the whole disk when its mount goes. */
const OPTIONS = "userxattr,volatile,index=off";
/** A cache that cannot be mounted is shown empty. */
const MOUNT = 'cd "$1" && "$2" -n -a -T "$3/workspace" && { "$2" -n -a -T "$3/caches" || :; }';
/** Reads pairs of a staged file, or "-" for none, and the path that it replaces. */
const REPLACE = `while [ $# -gt 0 ]; do
  if [ "$1" = - ]; then rm -f -- "$2"; rmdir -p -- "\${2%/*}" 2>/dev/null
  else mkdir -p -- "\${2%/*}" && rm -rf -- "$2" && cp -P --preserve=mode -- "$1" "$2" || exit; fi
  shift 2
done; :`;

/** Where the command that writes an update finds its files. */
const STAGED = "/dev/shm/staged";

const keyOf = (dir: string) => hashOf(dir).slice(0, 8);
/** Where a slot keeps what was written over a folder. */
export const upperOf = (slot: string, dir: string): string => path.join(slot, "layers", keyOf(dir));

/** The overlay back end: the draft and the scratch are mounted over the workspace, at its own path. */
export async function openOverlay(plan: Plan, programs: Programs, loopback?: Holder): Promise<Layout> {
  const { slot, slots, access, confined } = plan;
  const roots = plan.workspace.files.roots.all.toSorted((a, b) => b.path.length - a.path.length);
  const rootPaths = roots.map((root) => root.path);
  if (slot.stale) for (const name of ["layers", "laid.json"]) slots.discard(path.join(slot.dir, name));
  const home = isIn(rootPaths, access.home) || access.home === "/" ? [] : [access.home];
  // An unconfined command has the real caches, unless an install has added to them.
  const installed = (dir: string) => plan.installs && list(upperOf(plan.installs.dir, dir)).length > 0;
  const caches = confined ? [...home, ...access.caches] : access.caches.filter(installed);
  if (plan.installsChanged) for (const dir of caches) slots.discard(upperOf(slot.dir, dir));

  const run = path.join(slot.dir, "run");
  slots.discard(run);
  fs.mkdirSync(path.join(run, "empty"), { recursive: true });
  // Names in mount options can hold no comma or colon, so each is relative, or a link.
  const short = (dir: string) => path.relative(slots.dir, dir);
  const binds: Bind[] = [];
  const entry = (dir: string) => {
    const [upper, base] = [upperOf(slot.dir, dir), path.join(run, keyOf(dir))];
    for (const folder of [upper, `${base}-work`, base]) fs.mkdirSync(folder, { recursive: true });
    fs.symlinkSync(dir === access.home && !rootPaths.includes(dir) ? "empty" : dir, `${base}-lower`);
    const others = [...plan.beneath, ...(plan.installs ? [plan.installs.dir] : [])].map((other) => upperOf(other, dir));
    const lower = [...others.filter(lstat), `${base}-lower`].map(short).join(":");
    binds.push({ from: base, to: dir });
    const mountPoint = base.replace(
      /[\s\\#]/g,
      (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`,
    );
    return `overlay ${mountPoint} overlay lowerdir=${lower},upperdir=${short(upper)},workdir=${short(base)}-work,${OPTIONS} 0 0\n`;
  };
  fs.writeFileSync(path.join(run, "workspace"), rootPaths.map(entry).join(""));
  fs.writeFileSync(path.join(run, "caches"), caches.map(entry).join(""));

  const upper = new Upper(
    plan,
    roots.map((root) => ({ root, upper: upperOf(slot.dir, root.path) })),
    slot.dir,
    programs.mknod,
  );
  await upper.lay(plan.files, plan.absent);
  const prefix = loopback
    ? [...loopback.enter, programs.unshare, "-m", "--"]
    : newNamespaces(programs, { network: !confined });
  const holder = await hold(programs, prefix, {
    setUp: MOUNT,
    args: [slots.dir, programs.mount, run],
    network: !confined,
  });
  return new Mounted(plan, programs, { holder, upper, binds, run });
}

class Mounted implements Layout {
  readonly leftOut = [];
  readonly unsteady = [];
  private shown: Overlay;
  private readonly updating = new Mutex();
  private sandbox?: string[];

  constructor(
    private readonly plan: Plan,
    private readonly programs: Programs,
    private readonly parts: { holder: Holder; upper: Upper; binds: Bind[]; run: string },
  ) {
    this.shown = plan.files;
  }

  relocate = (text: string) => text;
  pathOf = (absolute: string) => absolute;
  readable = (output: string) => output;
  original = (bytes: Uint8Array) => bytes;
  has = (file: string) => Boolean(lstat(this.merged(this.plan.workspace.absolute(file))));
  fileOf = (file: string) => this.parts.upper.fileOf(file);

  launch(argv: string[], cwd: string, base: NodeJS.ProcessEnv) {
    // A virtual environment may exist only in the scratch, so it is looked for through the mount.
    const dirs = [cwd, ...this.plan.workspace.folders.slice(0, 1).map((folder) => folder.path)];
    const env: NodeJS.ProcessEnv = {
      ...commandEnv(
        base,
        dirs.map((dir) => this.merged(dir)),
      ),
      PWD: cwd,
    };
    for (const dir of dirs) {
      for (const name of ["PATH", "VIRTUAL_ENV"]) env[name] &&= env[name].replace(this.merged(dir), () => dir);
    }
    const [file = "", ...args] = [...this.enter(), "--chdir", cwd, "--", ...argv];
    return { file, args, cwd: this.plan.slots.dir, env };
  }

  findChanges(changes: Changes): Promise<void> {
    return this.parts.upper.findChanges(changes, (file) => this.merged(this.plan.workspace.absolute(file)));
  }

  /** A mount does not notice what changes beneath it, so changes are written through it, from inside the sandbox. */
  update(files: Overlay): Promise<void> {
    return this.updating.run(() => this.replace(files));
  }

  private async replace(files: Overlay): Promise<void> {
    const { workspace } = this.plan;
    const staging = path.join(this.parts.run, "staged");
    const pairs: string[] = [];
    for (const file of new Set([...this.shown.keys(), ...files.keys()])) {
      const target = workspace.absolute(file);
      const [wanted, shown] = [files.has(file) ? files.get(file) : onDisk(target), this.shown.get(file)];
      if (wanted === undefined || (shown !== undefined && sameContent(shown, wanted) && shown?.mode === wanted?.mode))
        continue;
      const staged = path.join(staging, String(pairs.length));
      fs.mkdirSync(staging, { recursive: true });
      if (wanted) createFresh(staged, wanted);
      pairs.push(wanted ? path.join(STAGED, path.basename(staged)) : "-", target);
    }
    // What left the draft stays listed: the mount now has its own copy, which must follow the disk.
    const left = [...this.shown.keys()].filter((file) => !files.has(file));
    this.shown = new Map([...left.map((file) => [file, onDisk(workspace.absolute(file)) ?? null] as const), ...files]);
    if (pairs.length === 0) return;
    const [file = "", ...args] = [
      ...this.enter(),
      "--tmpfs",
      path.dirname(STAGED),
      "--ro-bind",
      staging,
      STAGED,
      "--chdir",
      "/",
      "--",
      "/bin/sh",
      "-c",
      REPLACE,
      "sh",
      ...pairs,
    ];
    await promisify(execFile)(file, args, { env: { PATH: process.env.PATH } }).finally(() => removeAll(staging));
  }

  async close(): Promise<void> {
    const { holder, upper } = this.parts;
    await this.updating.run(holder.end);
    // The kernel leaves folders in it that even their owner cannot list, which would trip up whoever deletes the storage.
    this.plan.slots.discard(this.parts.run);
    // Other commands will see this layer beneath theirs, so only its scratch may stay.
    if (this.plan.options.purpose) await upper.lay(new Map(), [], { reverted: false });
    upper.ended();
  }

  private enter(): string[] {
    const { access, confined, python } = this.plan;
    const { holder, binds, run } = this.parts;
    const ordered = binds.toSorted((a, b) => a.to.length - b.to.length);
    const own = [python.dir, ...(this.plan.options.writable ?? [])];
    this.sandbox ??= confined
      ? confinedArguments([...binds, ...own.map((dir) => ({ from: dir, to: dir }))], access, run)
      : unconfinedArguments(ordered, access.repositories);
    return [...holder.enter, this.programs.bwrap, ...this.sandbox];
  }

  /** Where this process can look at an absolute path of the workspace through the mount. Never write there. */
  private merged(absolute: string): string {
    const bind = this.parts.binds.find(({ to }) => isIn([to], absolute));
    return bind ? `/proc/${this.parts.holder.pid}/root${bind.from}${absolute.slice(bind.to.length)}` : absolute;
  }
}

/** Undefined for what is too large to show, or lies beyond a link. */
function onDisk(file: string): FileState | null | undefined {
  const stats = lstat(file);
  if (!stats || stats.isDirectory()) return null;
  const isPlain = (stats.isFile() || stats.isSymbolicLink()) && realPath(path.dirname(file)) === path.dirname(file);
  return isPlain && stats.size <= MAX_FILE_BYTES ? readState(file, stats) : undefined;
}
